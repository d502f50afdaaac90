using System;
using System.Collections.Generic;
using System.Linq;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>Bad input. Muster's own messages stand in for a game's: Member and Rating are the classes.</summary>
    public static class GarbleTests
    {
        const int Seeds = 1500;

        [Test]
        public static void AGarbledStreamClosesWithAReasonOrIsHarmless()
        {
            var reasons = new HashSet<Code>();
            for (int seed = 0; seed < Seeds; seed++)
            {
                var random = new Random(seed);
                var stage = new Stage().SignIn();
                Operation<Battle> joining = stage.Session.Join(Stage.Place());
                joining.Then((Operation<Battle> joined) => { if (joined.Error == null) Listen(joined.Result); });
                Pipe worker = stage.Greet("worker", Stage.Joined(Member.FullName, Rating.FullName));
                foreach (Frame frame in Script()) worker.Reliable(frame);
                worker.Portion = 1 + random.Next(300);
                Garble(random, worker.ToClient.Buffer, worker.ToClient.Start, worker.ToClient.Count);
                stage.Pass(0.1);

                Error told = worker.Next(f => f.Close != null)?.Close;
                Check.Equal(0, stage.Thrown.Count, "exceptions with seed " + seed);
                if (told == null) continue;
                reasons.Add(told.Code);
                Check.True(worker.Closed && told.Message != "" && told.Code != Code.Internal, $"seed {seed} closes with a reason: {told.Code} {told.Message}");
            }
            Check.True(reasons.Contains(Code.BadFrame) && reasons.Contains(Code.TooLarge), "the seeds reach both kinds of fault");
        }

        [Test]
        public static void AGarbledLobbyClosesWithAReasonOrIsHarmless()
        {
            int closed = 0;
            for (int seed = 0; seed < Seeds; seed++)
            {
                var stage = new Stage().SignIn();
                stage.Session.On<ChatLine>(line => { });
                Operation<Profile> profile = stage.Session.GetProfile();
                stage.Lobby.Event(new Room { RoomId = "r", Revision = 2 }).Event(new ChatLine { Text = "héllo", From = new Member { Name = "n" } })
                    .Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile { Name = "n" })
                    .Event(new QueueFailed { Error = new Error { Code = Code.Full, RetryAfterMs = ulong.MaxValue } }).Event(Stage.Place());
                Garble(new Random(seed), stage.Lobby.ToClient.Buffer, stage.Lobby.ToClient.Start, stage.Lobby.ToClient.Count);
                stage.Pass(0.1);
                Check.Equal(0, stage.Thrown.Count, "exceptions with seed " + seed);
                Check.True(stage.Session.Error?.InnerException == null && profile.Error?.InnerException == null, $"seed {seed} is no fault of the client's");
                if (stage.Session.Error?.Code == Code.BadFrame) closed++;
            }
            Check.True(closed > Seeds / 10, "many seeds close the session");
        }

        [Test]
        public static void AGarbledDatagramIsDroppedWithAReason()
        {
            var reasons = new HashSet<DropReason>();
            for (int seed = 0; seed < Seeds; seed++)
            {
                var random = new Random(seed);
                var stage = new Stage().SignIn();
                Battle battle = Listen(stage.Join(Stage.Joined(Member.FullName, Rating.FullName)));
                byte[] plain = new Frame { Key = 1, Serial = 1, Delta = Script()[0].Delta }.ToByteArray(), sound = Seal(plain, 2);
                bool inside = seed % 2 == 0;
                if (inside) Garble(random, plain, 0, plain.Length);
                byte[] datagram = Seal(plain, 1);
                if (!inside && seed % 5 == 0) Array.Resize(ref datagram, random.Next(2) == 0 ? 1 + random.Next(datagram.Length - 1) : 1201);
                else if (!inside) datagram[random.Next(datagram.Length)] ^= (byte)(1 + random.Next(255));
                stage.Udp.Send(datagram, datagram.Length);
                stage.Pass(0.05);
                reasons.Add(battle.Stats.LastDrop);
                Check.Equal(0, stage.Thrown.Count, "exceptions with seed " + seed);
                Check.True(!battle.Ended.IsDone || inside && battle.Ended.Error.Code == Code.BadFrame, $"seed {seed} ends in order: {battle.Ended.Error}");
                if (inside) continue;

                // What did not open has cost nothing.
                Check.Equal(1, battle.Stats.Dropped, "drops with seed " + seed);
                stage.Udp.Send(sound, sound.Length);
                stage.Pass(0.05);
                Check.Equal(1, battle.Entities<Member>().Count, "members with seed " + seed);
            }
            Check.Equal("None WrongSize WrongLink Forged Malformed", string.Join(" ", reasons.Where(r => r != DropReason.Repeated && r != DropReason.Overtaken).OrderBy(r => r)));
        }

        [Test]
        public static void ADatagramIsTakenOnceAndNotAfterANewerOne()
        {
            var link = new LinkState();
            var path = new DatagramPath(link, Stage.Keys());
            Func<ulong, ulong, DropReason> open = (counter, serial) =>
            {
                byte[] datagram = Seal(new Frame { Key = 1, Serial = serial, Delta = new Delta() }.ToByteArray(), counter);
                return path.Open(datagram, datagram.Length) == null ? link.Stats.LastDrop : DropReason.None;
            };
            Check.Equal(DropReason.Repeated, open(0, 1));
            Check.Equal(DropReason.None, open(1, 1));
            Check.Equal(DropReason.Repeated, open(1, 2));
            Check.Equal(DropReason.None, open(4, 4));
            Check.Equal(0.5, path.LossIn);
            Check.Equal(DropReason.Overtaken, open(3, 3));
            Check.Equal(DropReason.None, open(68, 5));
            Check.Equal(DropReason.Repeated, open(2, 6));
            Check.Equal(DropReason.None, open(5, 7));
            Check.Equal(DropReason.None, open(67, 8));
        }

        [Test]
        public static void EachFaultOfADeltaIsNamed()
        {
            var deep = new Writer();
            var starts = new Stack<int>();
            deep.WriteRaw(Hex.Parse("12 00 00"), 0, 3);
            for (int depth = 0; depth < 33; depth++)
            {
                starts.Push(deep.BeginDelimited());
                deep.WriteRaw(Hex.Parse("7b 00"), 0, 2);
            }
            deep.WriteUInt32(0);
            while (starts.Count > 0) deep.EndDelimited(starts.Pop());
            var faults = new Dictionary<string, string>
            {
                { "0b 00", "unknown kind" }, { "12 05 00 00", "unknown class" }, { "11 00", "unknown entity" }, { "0a 01 00 00", "changes an entity's class" },
                { "09 05 08", "past the end" }, { "09 01 0f", "wire type" }, { "09 00 09 00", "two records" }, { "09 03 0a 01 ff", "is not a muster.v1.Member" },
                { "ff ff ff ff ff 7f", "out of range" }, { Hex.Of(deep.ToArray()), "32 deep" },
            };
            foreach (var fault in faults)
            {
                var stage = new Stage().SignIn();
                Battle battle = Listen(stage.Join(Stage.Joined(Member.FullName, Rating.FullName)));
                stage.Worker.Delta(new Records().Whole(1, 0, "", new Member()).At(1)).Delta(new Delta { Serial = 2, Changes = Hex.Parse(fault.Key) });
                MusterException e = stage.Failure(battle.Ended);
                Check.True(e.Code == Code.BadFrame && e.Message.Contains(fault.Value), $"{fault.Key} fails with {fault.Value}: {e.Message}");
            }
        }

        [Test]
        public static void AWebServerIsNamed()
        {
            var stage = new Stage();
            Operation zones = stage.Client.ListZones();
            stage.Accept("").ToClient.Add(System.Text.Encoding.ASCII.GetBytes("HTTP/1.1 400"), 0, 12);
            Check.True(stage.Failure(zones).Message.StartsWith("bad_frame: got the text \"HTTP\"", StringComparison.Ordinal), zones.Error.Message);
        }

        [Test]
        public static void WebSocketPartsAreJoinedAndGarbledOnesAreNamed()
        {
            // A message in two parts with a ping between them, and one with a long length.
            byte[] sound = Hex.Parse("02 01 aa  89 01 07  80 01 bb  82 7e 00 01 cc"), buffer = new byte[64];
            var pipe = new Pipe { Portion = 1, Silent = true };
            var wire = new WebSocketWire(pipe);
            pipe.ToClient.Add(sound, 0, sound.Length);
            int count = wire.Read(buffer, 0, 64);
            count += wire.Read(buffer, count, 32);
            Check.Equal("00000002aabb00000001cc", Hex.Of(buffer.Take(count).ToArray()));
            Check.Equal("8a 81 7", $"{pipe.FromClient[0]:x} {pipe.FromClient[1]:x} {pipe.FromClient[2] ^ pipe.FromClient[6]}", "the pong");
            for (int seed = 0; seed < Seeds; seed++)
            {
                wire = new WebSocketWire(pipe = new Pipe { Silent = true, Broken = true });
                pipe.ToClient.Add(sound, 0, sound.Length);
                Garble(new Random(seed), pipe.ToClient.Buffer, 0, sound.Length);
                Exception e = Check.Throws<Exception>(() => { for (int i = 0; i < 100; i++) wire.Read(buffer, 0, 64); });
                Check.True(e is MusterException || e is System.IO.IOException, $"seed {seed} has a named end: {e}");
            }
        }

        internal static byte[] Seal(byte[] plain, ulong counter)
        {
            byte[] datagram = new byte[16].Concat(plain).Concat(new byte[16]).ToArray();
            BigEndian.Write(datagram, 0, 8, Stage.Keys().Id);
            BigEndian.Write(datagram, 8, 8, counter);
            new ChaCha20Poly1305(Stage.Keys().ServerKey.Buffer).Seal(datagram, 4, datagram, 16, plain.Length);
            return datagram;
        }

        static Battle Listen(Battle battle)
        {
            battle.Entities<Member>().Changed += member => Check.True(member.Before != null, "it has a past");
            battle.Entities<Rating>().Spawned += rating => rating.Interpolate(out Rating from, out Rating to);
            battle.On<ChatLine>(line => { });
            battle.ChunkReceived += (channel, data, reliable) => { };
            return battle;
        }

        static Frame[] Script()
        {
            Delta first = new Records().Whole(1, 0, Stage.Me, new Member { Name = "né" }).Whole(2, 1, "", new Rating { Mean = 1 }).At(1);
            first.Events.Add(new Any().Pack(new ChatLine { Text = "hi" }));
            return new[]
            {
                new Frame { Delta = first },
                new Frame { Delta = new Records().Patch(1, new Member { Name = "x" }, 1).Remove(2).At(2) },
                new Frame { Delta = new Delta { Serial = 3, Changes = Hex.Parse("09 0e 3b 01 6b 06 0a 01 6b 10 ac02 46 00 40 03") } },
                new Frame { Chunk = new Chunk { Channel = 1, Data = new byte[3] } },
                new Frame { Response = new Response { Error = new Error { Code = Code.Rejected, Reason = "no" } } },
                new Frame { Event = new Any().Pack(new Arrived { Participant = new Participant { PlayerId = "c" } }) },
                new Frame { Event = new Any().Pack(new Result { BattleId = "b" }) },
            };
        }

        static void Garble(Random random, byte[] data, int offset, int count)
        {
            for (int left = 1 + random.Next(3); left > 0; left--)
            {
                int at = offset + random.Next(count);
                data[at] = (byte)(random.Next(2) == 0 ? random.Next(256) : data[at] ^ 1 << random.Next(8));
            }
        }
    }
}
