using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>The link, the session and Poll's promises.</summary>
    public static class LinkTests
    {
        [Test]
        public static void SilenceBreaksTheSocketAndTheResumeRepeatsWhatWasMissed()
        {
            var stage = new Stage().SignIn();
            stage.Lobby.Silent = true;
            stage.Session.GetProfile();
            Operation<Friends> friends = stage.Session.ListFriends();
            Pipe next = stage.Accept("lobby");
            Check.True(stage.Lobby.Closed && stage.Session.Stats.Suspended && stage.Time > 9 * Micros.Second, "it waited three heartbeats");
            Check.Equal("r", next.Hello.Hello.Resume);
            next.Welcome(ack: 1).Answer(stage.Expect<ListFriends>(next), new Friends());
            stage.Await(friends);
            Check.True(stage.Session.Stats.Resumes == 1 && !stage.Session.Stats.Suspended, "it has resumed");
        }

        [Test]
        public static void ASocketThatEitherEndShutsBreaksWithoutAHeartbeat()
        {
            var door = new TcpListener(IPAddress.Loopback, 0);
            door.Start();
            foreach (bool byServer in new[] { true, false })
            {
                using (var near = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp))
                {
                    near.Connect(door.LocalEndpoint);
                    using (Socket far = door.AcceptSocket())
                    {
                        var wire = new SocketWire(near);
                        Check.Equal(0, wire.Read(new byte[1], 0, 1));
                        (byServer ? far : near).Shutdown(SocketShutdown.Both);
                        near.Poll(90000000, SelectMode.SelectRead);
                        Check.Throws<System.IO.IOException>(() => wire.Read(new byte[1], 0, 1));
                    }
                }
            }
            door.Stop();
        }

        [Test]
        public static void AWriteToAServerThatDoesNotReadReturnsAndLosesNothing()
        {
            var door = new TcpListener(IPAddress.Loopback, 0);
            door.Start();
            using (var near = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp))
            {
                near.Connect(door.LocalEndpoint);
                using (Socket far = door.AcceptSocket())
                {
                    byte[] all = new byte[64 << 20], read = new byte[all.Length];
                    new Random(1).NextBytes(all);
                    int sent = new SocketWire(near).Write(all, 0, all.Length), count = 0;
                    Check.True(sent > 0 && sent < all.Length, $"it took {sent} bytes");
                    near.Shutdown(SocketShutdown.Send);
                    for (int more; (more = far.Receive(read, count, read.Length - count, SocketFlags.None)) > 0;) count += more;
                    Check.True(count == sent && all.Take(sent).SequenceEqual(read.Take(count)), $"{count} bytes came");
                }
            }
            door.Stop();
        }

        [Test]
        public static void APauseOfTheGameTimesNothingOut()
        {
            var stage = new Stage().SignIn();
            Operation<Profile> profile = stage.Session.GetProfile();
            stage.Time += 3600 * Micros.Second;
            stage.Pass(1);
            Check.True(!profile.IsDone && !stage.Lobby.Closed, "it still waits");
            stage.Lobby.Send(new Frame { Ack = 1, Pong = new Pong() });
            Check.Equal(Code.OutcomeUnknown, stage.Failure(profile).Code);
        }

        [Test]
        public static void AResumeGivesUpAfterTheGraceOrAtAFinalRefusal()
        {
            var stage = new Stage(new ClientOptions { Relogin = TimeSpan.Zero }).SignIn();
            stage.Lobby.Broken = true;
            stage.Until(() => stage.Session.Error != null, "the end");
            Check.True(stage.Session.Error.Code == Code.ConnectionLost || stage.Session.Error.Code == Code.TimedOut, stage.Session.Error.Message);

            stage = new Stage().SignIn();
            stage.Lobby.Broken = true;
            stage.Accept("lobby").Shut(Code.Full);
            stage.Accept("lobby").Shut(Code.Replaced);
            MusterException closed = null;
            stage.Session.Closed += e => closed = e;
            Check.Equal(Code.Replaced, stage.Failure(stage.Session.WaitForAssignment()).Code);
            Check.Equal(Code.Replaced, closed.Code);
        }

        [Test]
        public static void ALostLobbyEndsWhatItHeldAndIsToldTheWishesAgain()
        {
            var stage = new Stage().SignIn();
            var told = new List<string>();
            stage.Session.OtherEvent += packed => told.Add(packed.MessageName.Substring(10));
            stage.Session.SetRoles("healer");
            stage.Lobby.Answer(stage.Expect<SetRoles>(stage.Lobby)).Event(new Party { PartyId = "p" });
            Operation<Battle> playing = stage.Session.Play("duel");
            stage.Lobby.Answer(stage.Expect<JoinQueue>(stage.Lobby), new Queued { TicketId = "t" }).Shut(Code.ShuttingDown);
            Check.Equal(Code.Unavailable, stage.Failure(playing).Code);

            Operation<Profile> waiting = stage.Session.GetProfile();
            SignIn again = stage.Admit("second");
            Check.Equal("t first", again.Token + " " + again.AfterSession);
            stage.Lobby.Answer(stage.Expect<SetRoles>(stage.Lobby));
            stage.Lobby.Answer(stage.Expect<GetProfile>(stage.Lobby), new Profile { Name = "Ada" });
            Check.Equal("Ada second", stage.Await(waiting).Name + " " + stage.Session.SessionId);
            Check.Equal("Party QueueFailed PartyLeft SignedIn", string.Join(" ", told));
        }

        [Test]
        public static void ANewSignInAndAResumeWaitAsLongAsTheyAreTold()
        {
            var stage = new Stage().SignIn();
            Action<int, Action> waits = (seconds, next) =>
            {
                long from = stage.Time;
                next();
                double waited = (double)(stage.Time - from) / Micros.Second;
                Check.True(waited >= seconds && waited < seconds + 3, $"it waits {seconds} s and a jitter, and not {waited} s");
            };
            stage.Lobby.Broken = true;
            Pipe door = stage.Accept("lobby").Shut(Code.RateLimited, retryAfterMs: 5000);
            waits(5, () => door = stage.Accept("lobby"));
            door.Welcome().Shut(Code.ShuttingDown, retryAfterMs: 7000);
            waits(7, () => door = stage.Accept(""));
            door.Welcome(resume: "").Answer(stage.Expect<SignIn>(door), refusal: Code.RateLimited, retryAfterMs: 11000);
            waits(11, () => stage.Admit("second"));
            stage.Until(() => stage.Session.SessionId == "second", "the new session");

            // A wait past its patience ends the session when that does.
            stage.Lobby.Shut(Code.ShuttingDown, retryAfterMs: ulong.MaxValue);
            waits(60, () => stage.Until(() => stage.Session.Error != null, "the end"));
            Check.True(stage.Session.Error.Code == Code.ShuttingDown && stage.Dialled.Count == 0, "it has not tried");
        }

        [Test]
        public static void AnOutcomeMayOvertakeItsAnswerAndAnOlderRoomIsIgnored()
        {
            var stage = new Stage().SignIn();
            stage.Lobby.Event(new QueueFailed { TicketId = "old", Error = new Error { Code = Code.Full } });
            stage.Pass(0.1);
            Operation<Queued> queued = stage.Session.Queue("duel");
            stage.Lobby.Event(Stage.Place()).Answer(stage.Expect<JoinQueue>(stage.Lobby), new Queued { TicketId = "new" });
            stage.Await(queued);
            Check.Equal("b", stage.Await(stage.Session.WaitForAssignment()).BattleId);

            Operation<Room> room = stage.Session.JoinRoom("r");
            stage.Lobby.Event(new Room { RoomId = "r", Revision = 3 }).Answer(stage.Expect<JoinRoom>(stage.Lobby), new Room { RoomId = "r", Revision = 2 });
            stage.Await(room);
            Check.Equal(3u, stage.Session.Room.Revision);
        }

        [Test]
        public static void AnExportWaitsWhenAskedAndMergesItsPages()
        {
            var stage = new Stage().SignIn();
            Operation<Export> export = stage.Session.Export();
            stage.Lobby.Answer(stage.Expect<ExportPlayer>(stage.Lobby), new Export { Next = "2", Mail = { new Mail { MailId = "a" } } });
            stage.Lobby.Answer(stage.Expect<ExportPlayer>(stage.Lobby), refusal: Code.RateLimited);
            Request again = stage.Expect<ExportPlayer>(stage.Lobby);
            Check.Equal("2", new ExportPlayer().Decode(again.Message.Value).Cursor);
            stage.Lobby.Answer(again, new Export { Mail = { new Mail { MailId = "b" } } });
            Check.Equal("ab", string.Concat(stage.Await(export).Mail.Select(mail => mail.MailId)) + export.Result.Next);
        }

        [Test]
        public static void RequestsPastTheLimitsFailAtOnceAndCostNothing()
        {
            var stage = new Stage().SignIn();
            Check.Equal(Code.TooLarge, stage.Session.Say(Chats.World, new string('x', 70000)).Error.Code);
            for (int i = 0; i < 1024; i++) Check.True(!stage.Session.GetProfile().IsDone, "it waits");
            Check.Equal(Code.RateLimited, stage.Session.GetProfile().Error.Code);
            Check.Equal(1ul, stage.Lobby.Next(f => f.Request != null).Seq);
        }

        [Test]
        public static void WhatACallbackThrowsIsReportedAndCostsNothing()
        {
            var stage = new Stage().SignIn();
            int lines = 0;
            stage.Session.On<Mail>(mail => { throw new MalformedException("the game's"); });
            stage.Session.On<Friend>(friend => stage.Client.Poll());
            IDisposable listening = stage.Session.On<ChatLine>(line => lines++);
            stage.Session.GetProfile().Then((Operation<Profile> done) => { throw new FormatException(); });
            stage.Lobby.Event(new Mail()).Event(new Friend()).Answer(stage.Expect<GetProfile>(stage.Lobby)).Event(new ChatLine());
            stage.Client.Poll();
            listening.Dispose();
            stage.Lobby.Event(new ChatLine());
            stage.Client.Poll();
            Check.Equal("MalformedException InvalidOperationException FormatException", string.Join(" ", stage.Thrown.Select(e => e.GetType().Name)));
            Check.True(lines == 1 && stage.Session.Error == null, "the session goes on");
        }

        [Test]
        public static void AnOperationEndsOnlyInPollAndSuitsCoroutinesAndTasks()
        {
            var stage = new Stage().SignIn();
            Operation<Profile> profile = stage.Session.GetProfile();
            System.Threading.Tasks.Task<Profile> task = profile.AsTask();
            Check.Throws<InvalidOperationException>(() => profile.Result.Clear());
            stage.Session.Dispose();
            Check.True(((IEnumerator)profile).MoveNext() && !task.IsCompleted, "it waits for Poll");
            Check.Equal(Code.Left, stage.Lobby.Next(f => f.Close != null).Close.Code);
            stage.Client.Poll();
            Check.True(!((IEnumerator)profile).MoveNext() && task.Exception.InnerException == profile.Error, "it has failed");
            Check.Equal(Code.Left, stage.Session.GetProfile().Error.Code);
        }

        [Test]
        public static void DisposingTheClientSaysGoodbyeAndSilencesIt()
        {
            var stage = new Stage().SignIn();
            stage.Join(Stage.Joined());
            int calls = 0;
            stage.Session.Closed += e => calls++;
            stage.Session.On<Mail>(mail =>
            {
                calls++;
                stage.Client.Dispose();
            });
            stage.Lobby.Event(new Mail()).Event(new Mail());
            stage.Pass(1);
            Check.True(calls == 1 && stage.Thrown.Count == 0, "nothing ran after it");
            Check.True(stage.Worker.Next(f => f.Close != null) != null && stage.Worker.Closed && stage.Udp.Closed && stage.Lobby.Closed, "all is closed");
            Check.Equal(Code.Left, stage.Client.ListZones().Error.Code);
        }

        [Test]
        public static void AMalformedAddressIsRefusedAtOnce()
        {
            foreach (string bad in new[] { null, "", "host", "host:port", "host:70000", "http://host:1", "tls://host", "host:1/path" })
            {
                Check.Throws<ArgumentException>(() => new MusterClient(bad).Dispose());
            }
            foreach (string good in new[] { "host:1", " [::1]:7100\r\n", "tls://host:1", "ws://host", "wss://host/game/ws" }) new MusterClient(good).Dispose();
        }
    }
}
