using System;
using System.Collections.Generic;
using System.Linq;
using System.Security.Cryptography.X509Certificates;
using System.Threading.Tasks;
using Arena.V1;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>Each takes Login's address first. internal/e2e/unity/game.go has the rules of the mode "range".</summary>
    public static class BattleScenarios
    {
        /// <summary>The arena's own bot is the opponent.</summary>
        [Test]
        public static void Duel(string[] args) => Play.Run(args[0], async play =>
        {
            var scissors = new Scissors();
            Player ada = await play.Guest("Ada", new ClientOptions { Connect = scissors.Connect });
            Battle battle = await ada.Session.Play("duel");
            EntitySet<Fighter> fighters = battle.Entities<Fighter>();
            Check.True(battle.Content != null && battle.Content == ada.Session.Content, "both have the game's data");
            int spawns = 0, shots = 0, turns = 0, deltas = 0;
            fighters.Spawned += fighter => { if (fighter.IsMine) spawns++; };
            fighters.Changed += fighter =>
            {
                // A bullet may come and go between two deltas, but its shooter's next shot stays put off.
                if (fighter.IsMine && fighter.State.NextShotMs > fighter.Before.NextShotMs) shots++;
                if (!fighter.IsMine && fighter.State.MoveX != fighter.Before.MoveX) turns++;
            };
            battle.Ticked += () => deltas++;
            await play.Until("the start", () => fighters.Mine != null && battle.Entities<Scoreboard>().Any(board => board.State.Running));

            // Steers and shoots until both have shown, the bot has steered, and twenty deltas and twenty inputs have certainly been datagrams.
            float aim = 0.5f;
            Func<Task> fight = async () =>
            {
                int shotsBefore = shots, turnsBefore = turns, deltasBefore = deltas, received = 0, sent = 0;
                LinkStats before = battle.Stats;
                long due = 0, steps = 0;
                await play.Until("a fight over UDP", () =>
                {
                    LinkStats now = battle.Stats;
                    if (now.PacketsIn - now.DatagramsIn == before.PacketsIn - before.DatagramsIn) received += deltas - deltasBefore;
                    before = now;
                    deltasBefore = deltas;
                    if (Micros.Now() < due) return false;
                    due = Micros.Now() + Micros.Second / battle.TickRate;
                    if (shots == shotsBefore && steps % 10 == 0) battle.Send(fighters.Mine.Id, new Shoot { Aim = aim });
                    battle.Input(fighters.Mine.Id, new Steer { Y = steps++ / 8 % 2 * 2f - 1, Aim = aim });
                    if (battle.Stats.DatagramsOut > now.DatagramsOut) sent++;
                    return fighters.Mine.State.Aim == aim && shots > shotsBefore && turns > turnsBefore && received >= 20 && sent >= 20;
                });
                aim += 0.5f;
            };

            await fight();
            for (int cut = 0; cut < 3; cut++)
            {
                int resumes = battle.Stats.Resumes, lobbyResumes = ada.Session.Stats.Resumes;
                scissors.Cut();
                Operation<Profile> asked = ada.Session.GetProfile();
                await Play.Refused(Code.Rejected, battle.Call(fighters.Mine.Id, new Dash { X = 1000 }));
                Check.Equal("Ada", (await asked).Name);
                Check.True(battle.Stats.Resumes > resumes && ada.Session.Stats.Resumes > lobbyResumes, "both links have resumed");
            }
            await fight();

            string from = battle.Hop.NodeId;
            await play.Order("drain " + from);
            await play.Until("the move", () => battle.Hop.NodeId != from);
            await fight();
            Check.True(battle.Stats.Moves == 1 && battle.Restores == 0 && spawns == 1, "it has moved, and kept its entities");

            await play.Order("leave");
            Result result = await battle.Ended;
            Check.True(result.Ending == Ending.Finished && result.Winners.Single() == ada.Id, "Ada wins by forfeit");
            Check.Equal("forfeit", battle.Entities<Scoreboard>()[0].State.DecidedBy);
            Check.Equal(25, (await ada.Next<Rewarded>()).Wallet["coins"]);
        });

        /// <summary>Then takes "udp" or "socket", for how unreliable messages should travel, and the file of a certificate to trust, if any.</summary>
        [Test]
        public static void Carrier(string[] args) => Play.Run(args[0], async play =>
        {
            var scissors = new Scissors();
            var options = new ClientOptions { Connect = scissors.Connect, Udp = args[1] == "udp" };
            if (args.Length > 2)
            {
                MusterException doubt = await Play.Refused(Code.Unavailable, play.Client().ListZones());
                Check.True(doubt.Message.Contains("CERTIFICATE"), "an unknown certificate is named: " + doubt.Message);
                string trusted = new X509Certificate(args[2]).GetCertHashString();
                options.CheckCertificate = (sender, certificate, chain, errors) => certificate.GetCertHashString() == trusted;
            }
            Player ada = await play.Guest("Ada", options);
            Battle battle = await ada.Range();
            await Exercise(play, battle, scissors.Cut);
            if (options.Udp) await play.Until("UDP", () => battle.Stats.Udp);
            else Check.Equal(0, battle.Stats.DatagramsOut);
            Check.True(Math.Abs((battle.ServerTime - DateTime.UtcNow).TotalMinutes) < 1 && battle.Stats.RoundTrip > TimeSpan.Zero, "the clock is read");

            // The goodbye must get there: the server would otherwise keep the place for ten minutes.
            battle.Dispose();
            await ada.Session.WaitForResult(battle.Id);
        });

        [Test]
        public static void ForgottenTls(string[] args) => Play.Run(args[0], async play =>
        {
            Operation zones = play.Client().ListZones();
            await zones.Settled();
            Check.True(zones.Error.Message.Contains("tls://" + args[0]), "the cure is named: " + zones.Error.Message);
        });

        [Test]
        public static void TravelWatchAndComeBack(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada"), bob = await play.Guest("Bob");
            Battle battle = await ada.Range(), watched = await bob.Insist(() => bob.Session.Watch(battle.Id));
            await play.Until("Ada is seen", () => watched.Entities<Fighter>().Any(fighter => fighter.Owner == ada.Id) && battle.Tick > 0);
            Check.True(watched.Spectator && !battle.Spectator, "Bob only watches");
            await Play.Refused(Code.Forbidden, watched.Call(0, Say("win")));

            string first = battle.Id;
            bool travelled = false;
            battle.Travelled += () => travelled = true;
            battle.Send(0, Say("travel"));
            await play.Until("the trip", () => travelled && battle.Entities<Fighter>().Mine != null);
            Check.True(battle.Id != first, "it is another battle");

            // The Lobby hears of an arrival by another way than the client, and may hear later.
            await ada.Insist(ada.Session.FindBattle, place => place.BattleId == battle.Id);
            Session again = await ada.Client.SignIn(Credential.FromToken(ada.Session.Token.Token_));
            Battle back = await again.Join(await ada.Insist(again.FindBattle));
            Check.Equal(battle.Id, back.Id);
            await Play.Refused(Code.Replaced, battle.Ended);
            await Exercise(play, back, () => { });
        });

        /// <summary>It kills the only worker, and has another started.</summary>
        [Test]
        public static void Restore(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada");
            Battle battle = await ada.Range();
            EntitySet<Fighter> fighters = battle.Entities<Fighter>();
            await Exercise(play, battle, () => { });
            float x = fighters.Mine.State.X;
            await play.Order("checkpoint " + battle.Id);
            string from = battle.Hop.NodeId;
            int restores = 0;
            battle.Restored += () => restores += fighters.Count == 0 ? 1 : 100;
            await play.Order("replace battle");
            await play.Until("the restore", () => restores > 0 && fighters.Mine != null && battle.Stats.Udp);
            Check.True(restores == 1 && battle.Restores == 1 && battle.Hop.NodeId != from && fighters.Mine.State.X == x, "it goes on from its checkpoint");
            await Exercise(play, battle, () => { });
            battle.Send(0, Say("win"));
            Check.Equal(ada.Id, (await battle.Ended).Winners.Single());
        });

        static StringValue Say(string order) => new StringValue { Value = order };

        // Sends every kind of message, with a disturbance in the middle. None may be lost, doubled or out of order.
        static async Operation Exercise(Play play, Battle battle, Action disturb)
        {
            const int Rounds = 30;
            EntitySet<Fighter> fighters = battle.Entities<Fighter>();
            await play.Until("the first tick", () => fighters.Mine != null && battle.Tick > 0);
            var echoes = new List<string>();
            var chunks = new List<byte>();
            bool voice = false, hit = false;
            string refusal = null;
            battle.On<StringValue>(echo => echoes.Add(echo.Value));
            battle.On<Hit>(e => hit = true);
            battle.Refused += e => refusal = e.Reason;
            battle.ChunkReceived += (channel, data, reliable) =>
            {
                if (reliable) chunks.AddRange(data);
                else voice = channel == 5;
            };

            Entity<Fighter> me = fighters.Mine;
            float x = me.State.X;
            var file = new byte[Rounds * Battle.MaxChunk];
            new Random(1).NextBytes(file);
            for (int i = 0; i < Rounds; i++)
            {
                if (i == Rounds / 2) disturb();
                Check.True(battle.Input(me.Id, new Step { X = 1 }) && battle.Send(0, Say(i.ToString())), "they are sent");
                Check.True(battle.SendChunk(1, new ArraySegment<byte>(file, i * Battle.MaxChunk, Battle.MaxChunk), true), "it is sent");
                Check.Equal(x + i + 1, me.Predict((state, input) => state.X += ((Step)input).X).X, "the prediction");
                await play.Until("a frame", () => true);
            }
            battle.Send(0, Say("refuse"));
            await battle.Call(0, Say(new string('x', 12000)));
            await play.Until("all to come back", () => echoes.Count == Rounds + 1 && chunks.Count == file.Length && me.State.X == x + Rounds && hit);
            Check.True(echoes.Take(Rounds).SequenceEqual(Enumerable.Range(0, Rounds).Select(i => i.ToString())) && chunks.SequenceEqual(file), "all came in order");
            Check.Equal("no", refusal);
            float y = me.State.Y;
            long due = 0;
            await play.Until("what may be lost", () =>
            {
                // Once a tick, or a server that is slow to answer would see a flood.
                if (Micros.Now() < due) return false;
                due = Micros.Now() + Micros.Second / battle.TickRate;
                battle.SendChunk(5, new ArraySegment<byte>(file, 0, Battle.MaxUnreliableChunk), false);
                if (me.State.Y == y) battle.SendUnreliable(me.Id, new Step { Y = 1 });
                return voice && me.State.Y > y;
            });
        }
    }
}
