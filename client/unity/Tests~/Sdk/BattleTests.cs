using System;
using System.Collections.Generic;
using System.Linq;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>Rating stands in for a game's class, with Mean as its position, and for its input.</summary>
    public static class BattleTests
    {
        [Test]
        public static void ChangesComeInOrderAfterTheWholeDeltaAndBeforeItsEvents()
        {
            var stage = new Stage().SignIn();
            Operation<Battle> joining = stage.Session.Join(Stage.Place());
            stage.Greet("worker", Stage.Joined(Rating.FullName)).Delta(new Records().Whole(1, 0, "", At(1)).Whole(2, 0, "", At(2)).Whole(3, 0, "", At(3)).At(1))
                .Event(new Mail());
            Battle battle = stage.Await(joining);
            List<string> told = Listen(battle);
            battle.On<Mail>(mail => told.Add("mail"));
            battle.Entities<Rating>().HandedOver += e => told.Add("sees " + string.Join(",", battle.Entities<Rating>().Select(all => all.State.Mean)));
            stage.Client.Poll();
            Delta delta = new Records().Remove(1).Patch(2, At(5)).Whole(4, 0, "", At(4)).Whole(3, 0, Stage.Me, At(6)).At(2);
            delta.Events.Add(new Any().Pack(new Mail()));
            stage.Worker.Delta(delta, reliable: false).Delta(delta, reliable: false).Delta(new Records().Patch(2, At(5)).At(3));
            stage.Client.Poll();
            Check.Equal("+1 +2 +3 mail 3:>a sees 5,6,4 +4 2:2>5 -1 mail", string.Join(" ", told));
            Check.True(battle.Entities<Rating>().Mine == battle.Entities<Rating>().Find(3) && battle.Entities<Rating>().Find(1) == null, "they are found");
            Check.Equal(2, battle.TrafficByMessage()[Mail.FullName].Count);
            Check.Equal(8, battle.TrafficByClass()[Rating.FullName].Count);
        }

        [Test]
        public static void InputsRepeatUntilConfirmedAndReplayUntilIncluded()
        {
            Battle battle = Begin(out Stage stage);
            Entity<Rating> me = battle.Entities<Rating>().Mine;
            Func<double> predicted = () => me.Predict((state, input) => state.Mean += ((Rating)input).Mean).Mean;
            Rating step = At(1);
            battle.Input(1, step);
            step.Mean = 2;
            battle.Input(1, step);
            Check.Equal(13, predicted());
            stage.Worker.All(f => true);
            stage.Pass(0.09);
            Check.Equal("1 2", Numbers(stage.Worker.All(f => f.Report != null).Single()));

            stage.Worker.Delta(new Records().Patch(1, At(10.5), input: 1).At(2, input: 1));
            stage.Pass(0.09);
            Check.Equal(12.5, predicted());
            Check.Equal("2", Numbers(stage.Worker.All(f => f.Report != null).Last()));
            stage.Worker.Delta(new Records().At(3, input: 2));
            stage.Pass(1);
            Check.Equal(12.5, predicted());
            Check.Equal("", Numbers(stage.Worker.All(f => f.Report != null).Single()));

            Check.Equal(255, Enumerable.Range(0, 300).Count(i => battle.Input(1, step)));
            Check.True(stage.Worker.All(f => f.Report != null).All(f => f.Report.ToByteArray().Length <= 1100), "reports fit a datagram");
            Check.Equal(Code.TooLarge, Check.Throws<MusterException>(() => battle.Input(1, new Member { Name = new string('x', 1100) })).Code);
        }

        [Test]
        public static void ThePictureIsTwoTicksBehindAndCallsAreJudgedByIt()
        {
            Battle battle = Begin(out Stage stage);
            Entity<Rating> entity = battle.Entities<Rating>()[0];
            for (uint tick = 2; tick <= 20; tick++)
            {
                stage.Time += 50 * Micros.Millisecond;
                if (tick != 19) stage.Worker.Delta(new Records().Patch(1, At(10 * tick)).At(tick));
                stage.Client.Poll();
            }
            battle.Send(0, new Stay());
            stage.Time += 20 * Micros.Millisecond;
            stage.Client.Poll();
            float share = entity.Interpolate(out Rating from, out Rating to);
            Check.Equal("180 200 0.2", FormattableString.Invariant($"{from.Mean} {to.Mean} {share:0.###}"));
            battle.Send(0, new Stay());
            Check.Equal("20 18", string.Join(" ", stage.Worker.All(f => f.Request != null).Select(f => f.Request.SeenTick)));
            stage.Pass(1);
            Check.True(entity.Interpolate(out from, out to) == 0 && from.Mean == 200, "it rests at the last state");
        }

        [Test]
        public static void ReportsRideTheSocketWheneverThePathIsDown()
        {
            Battle battle = Begin(out Stage stage);
            var server = new DatagramPath(new LinkState(), Stage.Keys(ofServer: true));
            stage.Udp.Send(server.Sealed, server.Seal(new Frame { Pong = new Pong { Challenge = 9 } }));
            stage.Client.Poll();
            stage.Worker.All(f => true);
            battle.SendUnreliable(0, At(1));
            Check.True(battle.Stats.Udp && stage.Worker.Next() == null, "it went in a datagram");
            stage.Pass(3.1);
            battle.SendUnreliable(0, At(1));
            Check.True(!battle.Stats.Udp && stage.Worker.Next(f => f.Report != null) != null, "it rode the socket");
        }

        [Test]
        public static void AResumeOpensAnotherUdpSocketWithTheSameKeys()
        {
            Begin(out Stage stage);
            Pipe old = stage.Udp;
            ulong counter = 0;
            stage.Worker.Broken = true;
            Pipe next = stage.Accept("worker").Welcome();
            stage.Client.Poll();
            for (byte[] datagram; (datagram = old.NextBytes()) != null;) counter = BigEndian.Read(datagram, 8, 8);
            Check.True(!next.Hello.Hello.Udp && old.Closed && !stage.Udp.Closed, "only the socket is new");
            Check.Equal(counter + 1, BigEndian.Read(stage.Udp.NextBytes(), 8, 8), "the counter, which no datagram may share");
        }

        [Test]
        public static void ChunksKeepToTheirWindowAndWaitForAListener()
        {
            Battle battle = Begin(out Stage stage);
            var data = new ArraySegment<byte>(new byte[Battle.MaxChunk]);
            Check.Equal(4 + 128, Enumerable.Range(0, 200).Count(i => battle.SendChunk(1, data, true)));
            Check.Equal(4, stage.Worker.All(f => f.Chunk != null).Count);
            stage.Worker.Reliable(new Frame { Credit = new Credit { Bytes = Battle.MaxChunk } }).Reliable(new Frame { Chunk = new Chunk { Channel = 7 } });
            stage.Client.Poll();
            Check.Equal("1", string.Join(" ", stage.Worker.All(f => f.Chunk != null || f.Credit != null).Select(f => f.Chunk?.Channel)));
            int heard = 0;
            battle.ChunkReceived += (channel, bytes, reliable) => heard = channel;
            stage.Client.Poll();
            Check.True(heard == 7 && stage.Worker.Next(f => f.Credit != null).Credit.Bytes == 512, "it is heard and credited");
            Check.Equal(100, Enumerable.Range(0, 200).Count(i => battle.SendChunk(1, new ArraySegment<byte>(new byte[1]), false)));
            Check.Equal(Code.TooLarge, Check.Throws<MusterException>(() => battle.SendChunk(1, data, false)).Code);
        }

        [Test]
        public static void ABattleThatMovedWhileTheClientWasAwayIsFoundThroughTheLobby()
        {
            Battle battle = Begin(out Stage stage);
            Operation call = battle.Call(0, new Stay());
            Pipe old = stage.Worker, oldUdp = stage.Udp;
            stage.Dead.Add("worker");
            old.Broken = true;
            stage.Lobby.Answer(stage.Expect<FindBattle>(stage.Lobby), Stage.Place("worker2"));
            Pipe heir = stage.Accept("worker2");
            Check.True(heir.Hello.Hello.Udp && heir.Hello.Hello.Resume == "r" && heir.Hello.Ack == old.Seq && oldUdp.Closed, "it resumes with new keys");
            heir.Seq = old.Seq;
            heir.Welcome().Answer(stage.Expect<Stay>(heir));
            stage.Until(() => call.IsDone, "the answer");
            Check.True(call.Error == null && battle.Stats.Moves == 1 && battle.Hop.NodeId == "worker2" && battle.Entities<Rating>().Count == 1, "nothing is lost");
        }

        [Test]
        public static void ARestoreRemovesAllAndBringsItAgain()
        {
            Battle battle = Begin(out Stage stage);
            List<string> told = Listen(battle);
            Operation call = battle.Call(0, new Stay());
            stage.Worker.Shut(Code.Unavailable);
            Check.Equal(Code.OutcomeUnknown, stage.Failure(call).Code);
            Check.True(battle.Stats.Suspended && !battle.Send(0, new Stay()), "it is being looked for");
            stage.Lobby.Answer(stage.Expect<FindBattle>(stage.Lobby), refusal: Code.Unavailable);
            stage.Lobby.Answer(stage.Expect<FindBattle>(stage.Lobby), Stage.Place("worker2"));
            Joined joined = Stage.Joined(Rating.FullName);
            joined.Restores = 1;
            stage.Greet("worker2", joined).Delta(new Records().Whole(1, 0, Stage.Me, At(7)).At(1));
            stage.Pass(0.1);
            Check.Equal("-1 restored +1", string.Join(" ", told));
            Check.True(battle.Restores == 1 && battle.Entities<Rating>().Mine.State.Mean == 7, "time has gone back");
        }

        [Test]
        public static void ALostBattlesResultComesFromTheProfile()
        {
            Battle battle = Begin(out Stage stage);
            stage.Worker.Shut(Code.ShuttingDown);
            stage.Lobby.Answer(stage.Expect<FindBattle>(stage.Lobby), refusal: Code.NotFound);
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile());
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile { Results = { new Result { BattleId = "b", Ending = Ending.Lost } } });
            Check.Equal(Ending.Lost, stage.Await(battle.Ended).Ending);
        }

        [Test]
        public static void ATripThatFailsSaysStayAndOneThatWorksOutlivesTheOldLink()
        {
            Battle battle = Begin(out Stage stage);
            List<string> told = Listen(battle);
            Pipe old = stage.Worker;
            stage.Dead.Add("nowhere");
            old.Event(Stage.Place("nowhere", "c"));
            stage.Expect<Stay>(old);
            old.Event(Stage.Place("worker2", "c")).Shut(Code.Replaced);
            Joined joined = Stage.Joined(Rating.FullName);
            joined.BattleId = "c";
            stage.Greet("worker2", joined).Delta(new Records().Whole(9, 0, "", At(1)).At(1)).Event(new Result { BattleId = "c" });
            Check.Equal("c c", stage.Await(battle.Ended).BattleId + " " + battle.Id);
            Check.Equal("Unavailable -1 travelled +9", string.Join(" ", told));
        }

        [Test]
        public static void APassThatExpiredWhileTheGameLoadedIsReplacedOnce()
        {
            var stage = new Stage().SignIn();
            Operation<Battle> joining = stage.Session.Join(Stage.Place());
            for (int i = 0; i < 2; i++)
            {
                stage.Accept("worker").Shut(Code.PassExpired);
                stage.Lobby.Answer(stage.Expect<FindBattle>(stage.Lobby), Stage.Place());
            }
            Check.Equal(Code.PassExpired, stage.Failure(joining).Code);
        }

        [Test]
        public static void WhatHasNoLinkOrNoUsableDataIsNotJoined()
        {
            var stage = new Stage().SignIn();
            Assigned place = Stage.Place();
            place.Dedicated = true;
            Check.True(stage.Session.Join(place).Error.Message.Contains("WaitForResult"), "a dedicated server is named");
            Check.True(stage.Session.Join(new Assigned { StreamUrl = "u" }).Error.Message.Contains("StreamUrl"), "a stream is named");

            Operation joining = stage.Session.Join(Stage.Place());
            Joined joined = Stage.Joined();
            joined.Content = new Content { Digest = "short" };
            stage.Greet("worker", joined);
            Check.True(stage.Failure(joining).Code == Code.BadFrame && stage.Worker.Closed, "it leaves");
        }

        [Test]
        public static void AResultIsLookedForAtEachRewardAndAfterAFailure()
        {
            var stage = new Stage().SignIn();
            Operation<Result> result = stage.Session.WaitForResult("b");
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile());
            stage.Pass(5);
            Check.True(stage.Lobby.Next(f => f.Request != null) == null, "it does not poll");
            stage.Lobby.Event(new Rewarded()).Answer(stage.Expect<GetProfile>(stage.Lobby), refusal: Code.Unavailable);
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile { Results = { new Result { BattleId = "b", Reason = "crashed" } } });
            Check.Equal("crashed", stage.Await(result).Reason);

            result = stage.Session.WaitForResult("never", TimeSpan.FromSeconds(2));
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile());
            Check.Equal(Code.TimedOut, stage.Failure(result).Code);
        }

        [Test]
        public static void DisposingInACallbackStopsTheRest()
        {
            Battle battle = Begin(out Stage stage);
            List<string> told = Listen(battle);
            battle.Entities<Rating>().Spawned += e => battle.Dispose();
            stage.Worker.Delta(new Records().Whole(2, 0, "", At(1)).Whole(3, 0, "", At(1)).At(2)).Event(new Result());
            Check.Equal(Code.Left, stage.Failure(battle.Ended).Code);
            Check.True(told.Single() == "+2" && stage.Thrown.Count == 0, "one was told");
        }

        [Test]
        public static void AWarmClientAllocatesNothingOnEitherCarrier()
        {
            foreach (bool udp in new[] { true, false })
            {
                var stage = new Stage().SignIn();
                Battle battle = stage.Join(Stage.Joined(Rating.FullName, Member.FullName));
                var server = new DatagramPath(new LinkState(), Stage.Keys(ofServer: true));
                EntitySet<Rating> ratings = battle.Entities<Rating>();
                double sum = 0;
                ratings.Changed += e => sum += e.State.Mean - e.Before.Mean;
                battle.Entities<Member>().Spawned += e => sum += e.State.Name.Length;
                battle.On<ChatLine>(line => sum++);
                Action<Rating, IMessage> step = (state, input) => state.Mean++;
                Rating move = At(1);
                Action frame = () =>
                {
                    stage.Client.Poll();
                    battle.Input(1, move);
                    foreach (Entity<Rating> e in ratings) sum += e.Interpolate(out Rating from, out Rating to) * 0 + e.Predict(step).Deviation;
                };
                stage.Worker.Delta(new Records().Whole(1, 0, Stage.Me, At(1000)).At(1));
                long allocated = 0;
                for (uint tick = 2; tick < 1002; tick++)
                {
                    Delta delta = new Records().Patch(1, At(999 + tick), tick - 2).Whole(tick + 1000, 1, "b", new Member { Name = "é" + tick % 3 }).Remove(tick + 995).At(tick, tick - 2);
                    delta.Events.Add(new Any().Pack(new ChatLine { Text = "hit" + tick % 2 }));
                    if (udp && tick % 20 == 2) stage.Udp.Send(server.Sealed, server.Seal(new Frame { Pong = new Pong() }));
                    if (udp) stage.Udp.Send(server.Sealed, server.Seal(new Frame { Key = 1, Serial = tick, Delta = delta }));
                    else stage.Worker.Delta(delta, reliable: tick % 2 == 0);
                    stage.Time += 50 * Micros.Millisecond;
                    long cost = Check.Allocated(frame);
                    if (tick > 500) allocated += cost;
                    stage.Worker.FromClient.Clear();
                    stage.Udp.FromClient.Clear();
                    stage.Lobby.FromClient.Clear();
                }
                Check.True(sum == 4000 && battle.Stats.Udp == udp && stage.Thrown.Count == 0, "every delta was told: " + sum);
                Check.Equal(0, allocated, "the bytes allocated with udp " + udp);
                Check.True(Check.Allocated(() => At(1)) > 0, "the meter sees an allocation");
            }
        }

        static Rating At(double position) => new Rating { Mean = position };

        static string Numbers(Frame report) => string.Join(" ", report.Report.Calls.Select(call => call.Input));

        // The player has entity 1 at 10, as of tick 1, which came in the last Poll.
        static Battle Begin(out Stage stage)
        {
            stage = new Stage().SignIn();
            Battle battle = stage.Join(Stage.Joined(Rating.FullName));
            stage.Worker.Delta(new Records().Whole(1, 0, Stage.Me, At(10)).At(1));
            stage.Client.Poll();
            return battle;
        }

        static List<string> Listen(Battle battle)
        {
            var told = new List<string>();
            EntitySet<Rating> set = battle.Entities<Rating>();
            set.Spawned += e => told.Add("+" + e.Id);
            set.Removed += e => told.Add("-" + e.Id);
            set.Changed += e => told.Add($"{e.Id}:{e.Before.Mean}>{e.State.Mean}");
            set.HandedOver += e => told.Add($"{e.Id}:{e.OwnerBefore}>{e.Owner}");
            battle.Restored += () => told.Add("restored");
            battle.Travelled += () => told.Add("travelled");
            battle.Refused += e => told.Add(e.Code.ToString());
            return told;
        }
    }
}
