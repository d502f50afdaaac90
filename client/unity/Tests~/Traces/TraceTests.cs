using System;
using System.Linq;
using Coins.V1;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>Replays the deltas that the tests of game/battle write, and prints what a game would be told.</summary>
    public static class TraceTests
    {
        /// <summary>
        /// Reads lines of "joined HEX", "reliable HEX" and "unreliable HEX". For each delta it prints "has ID OWNER CLASS HEX"
        /// or "gone ID" for each callback, and then "report HEX" with the newest report that has left.
        /// </summary>
        [Test]
        public static void Replay(string[] none)
        {
            Stage stage = null;
            var report = new Report();
            var output = new System.Text.StringBuilder();
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ');
                if (words[0] == "joined")
                {
                    stage = new Stage().SignIn();
                    Battle battle = stage.Join(new Joined().Decode(Hex.Parse(words[1])));
                    Action<string> print = text => output.Append(text).Append('\n');
                    Listen<Chest>(battle, print);
                    Listen<Coin>(battle, print);
                    Listen<Coins.V1.Runner>(battle, print);
                    Listen<Note>(battle, print);
                    Listen<Route>(battle, print);
                    Listen<Round>(battle, print);
                    continue;
                }
                stage.Worker.Delta(new Delta().Decode(Hex.Parse(words[1])), words[0] == "reliable");
                stage.Client.Poll();
                Check.True(stage.Thrown.Count == 0 && !stage.Worker.Closed, "the battle goes on");
                report = stage.Worker.All(f => f.Report != null).LastOrDefault()?.Report ?? report;
                output.Append("report ").Append(Hex.Of(report.ToByteArray())).Append('\n');
            }
            Console.Write(output);
        }

        static void Listen<T>(Battle battle, Action<string> print) where T : class, IMessage, new()
        {
            EntitySet<T> set = battle.Entities<T>();
            Action<Entity<T>> has = e =>
            {
                Check.True(e.UserData != null && set.Find(e.Id) == e, "it has spawned and is in its set");
                print($"has {e.Id} {e.Owner} {e.State.TypeName} {Hex.Of(e.State.ToByteArray())}");
            };
            set.Spawned += e =>
            {
                Check.True(e.UserData == null, "it spawns once");
                e.UserData = e;
                has(e);
            };
            set.Changed += has;
            set.HandedOver += has;
            set.Removed += e => print("gone " + e.Id);
        }
    }
}
