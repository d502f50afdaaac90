using System;
using System.Collections.Generic;
using System.Threading;
using Arena.V1;

namespace Muster.Tests
{
    /// <summary>The client of "tools/bench engines".</summary>
    public static class Meter
    {
        const int Warm = 600, Measured = 600;

        /// <summary>
        /// Takes Login's address, and "udp" or "tcp". Prints the bytes for each delta that this thread allocates in Poll, from the
        /// socket to the callbacks; then the same with a callback that copies each changed state.
        /// </summary>
        [Test]
        public static void BytesPerDelta(string[] args)
        {
            var client = new MusterClient(args[0], new ClientOptions { Udp = args[1] == "udp" });
            Operation<Battle> joining = Join(client);
            for (; !joining.IsDone; Thread.Sleep(2)) client.Poll();
            Battle battle = joining.Result;
            long deltas = 0, told = 0;
            battle.Ticked += () => deltas++;
            battle.On<Hit>(hit => told++);
            battle.Entities<Fighter>().Changed += fighter => told += fighter.State.X != fighter.Before.X ? 1 : 0;
            battle.Entities<Bullet>().Spawned += bullet => told++;
            battle.Entities<Bullet>().Removed += bullet => told++;
            battle.Entities<Scoreboard>().Changed += board => told++;
            Func<int, double> measure = count =>
            {
                long first = deltas, firstTold = told, before = GC.GetAllocatedBytesForCurrentThread();
                for (; deltas - first < count && !battle.Ended.IsDone; Thread.Sleep(2)) client.Poll();
                long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
                Check.True(deltas - first >= count && told - firstTold > 10 * count, "the deltas reach the callbacks");
                return (double)bytes / (deltas - first);
            };
            measure(Warm);
            long datagrams = battle.Stats.DatagramsIn;
            double steady = measure(Measured);
            datagrams = battle.Stats.DatagramsIn - datagrams;
            Check.True(args[1] == "udp" ? datagrams >= Measured : datagrams == 0, "they came by " + args[1]);

            var copies = new Dictionary<uint, Fighter>();
            battle.Entities<Fighter>().Changed += fighter => (copies[fighter.Id] = new Fighter()).CopyFrom(fighter.State);
            Console.WriteLine(FormattableString.Invariant($"{steady} {measure(Measured / 10)}"));
            client.Dispose();
        }

        static async Operation<Battle> Join(MusterClient client)
        {
            Session session = await client.SignIn(Credential.Guest(Credential.NewDeviceId()));
            await session.OpenRoom("crowd");
            await session.StartRoom();
            return await session.Join(await session.WaitForAssignment());
        }
    }
}
