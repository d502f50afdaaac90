using System;
using System.Collections.Generic;
using System.Linq;
using Arena.V1;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>Each takes Login's address.</summary>
    public static class LobbyScenarios
    {
        [Test]
        public static void Accounts(string[] args) => Play.Run(args[0], async play =>
        {
            MusterClient client = play.Client();
            Zone zone = (await client.ListZones()).Single();
            await Play.Refused(Code.NotFound, client.SignIn(Credential.Guest(Credential.NewDeviceId()), "nowhere"));
            Session guest = await client.SignIn(Credential.Guest(Credential.NewDeviceId(), "Zoë"), zone.Name);
            string token = guest.Token.Token_, name = "n" + Credential.NewDeviceId().Substring(0, 8);
            await Play.Refused(Code.Invalid, client.LinkAccount(token, Credential.FromToken(token)));
            await client.LinkAccount(token, Credential.Register(name, "a long password"));
            await client.LinkAccount(token, Credential.External("echo", name));
            Check.Equal("echo guest password", string.Join(" ", (await client.GetAccount(token)).Methods));
            await Play.Refused(Code.WrongPassword, client.SignIn(Credential.Password(name, "another password")));
            await Play.Refused(Code.NameTaken, client.SignIn(Credential.Register(name, "a long password")));

            token = (await client.RefreshToken(token)).Token_;
            Session last = guest;
            foreach (Credential way in new[] { Credential.Password(name, "a long password"), Credential.External("echo", name), Credential.FromToken(token) })
            {
                Session earlier = last;
                last = await client.SignIn(way);
                await play.Until("the earlier session's end", () => earlier.Error != null);
                Check.True(earlier.Error.Code == Code.Replaced && last.PlayerId == guest.PlayerId && last.SessionId != earlier.SessionId, "it replaces the session");
            }
            await client.SignOut(token);
            await Play.Refused(Code.TokenInvalid, client.GetAccount(token));
            Session other = await client.SignIn(Credential.Password(name, "a long password"));
            await client.SignOutEverywhere(other.Token.Token_);
            await play.Until("the session's end", () => other.Error != null);
        });

        [Test]
        public static void Wallet(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada");
            Session s = ada.Session;
            await s.Call(new ClaimBonus());
            Check.Equal("claimed", (await Play.Refused(Code.Rejected, s.Call(new ClaimBonus()))).Reason);
            Check.Equal("lime", (await s.Call<Locker>(new Buy { OrderId = "1", Paint = "lime" })).Worn);
            await Play.Refused(Code.BadFrame, s.Call<Locker>(new GetShop()));
            await play.Order("mail " + ada.Id);
            Mail mail = await ada.Next<Mail>();
            Check.Equal(mail.MailId, (await s.ListMail()).Single().MailId);
            Check.Equal(27, (await s.ClaimMail(mail.MailId)).Wallet["coins"]);
            await s.DeleteMail(mail.MailId);
            Check.Equal(0, (await s.ListMail()).Count);
            List<Order> orders = await s.ListOrders();
            Check.Equal("7 -30 50", string.Join(" ", orders.Select(order => order.Change["coins"])));
            Check.Equal(1, (await s.ListOrders(orders[1].Number)).Count);

            Export export = await s.Export();
            Check.True(export.Profile.Name == "Ada" && export.Orders.Count == 3 && export.Data.Is(Locker.FullName), "the export is whole");
            await s.DeleteAccount();
            await play.Until("the session's end", () => s.Error != null);
            Check.Equal(Code.Deleted, s.Error.Code);
        });

        [Test]
        public static void FriendsAndChats(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada"), bob = await play.Guest("Bob");
            Check.Equal(Friendship.Sent, (await ada.Session.AddFriend(bob.Id)).Friendship);
            await bob.Next<Friend>(friend => friend.Friendship == Friendship.Received);
            await bob.Session.AddFriend(ada.Id);
            await ada.Next<Friend>(friend => friend.Friendship == Friendship.Mutual);

            await bob.Session.JoinWorld();
            await ada.Session.JoinWorld();
            await ada.Session.Say(Chats.World, "héllo 🌍");
            await bob.Next<ChatLine>(line => line.Text == "héllo 🌍" && line.From.Name == "Ada");
            await bob.Session.LeaveWorld();
            await ada.Session.Say(Chats.Direct(bob.Id), "psst");
            await bob.Next<ChatLine>(line => line.Kind == ChatKind.Direct);
            Check.Equal("psst", (await bob.Session.ReadChat(Chats.Direct(ada.Id))).Single().Text);
            Check.Equal(ada.Id, (await bob.Session.ListConversations()).Single().Player.PlayerId);

            await ada.Session.RemoveFriend(bob.Id);
            await bob.Next<Friend>(friend => friend.Friendship == Friendship.Unspecified);
            await bob.Session.Mute(ada.Id, true);
            await bob.Session.Block(ada.Id, true);
            Friends list = await bob.Session.ListFriends();
            Check.True(list.Friends_.Count == 0 && list.Muted.Single() == ada.Id && list.Blocked.Single() == ada.Id, "Ada is kept away");
        });

        [Test]
        public static void Parties(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada"), bob = await play.Guest("Bob");
            await ada.Session.InviteToParty(bob.Id);
            await bob.Session.JoinParty((await bob.Next<Invitation>()).PartyId);
            await play.Until("two members", () => ada.Session.Party.Members.Count == 2);
            await bob.Session.Say(Chats.Party, "ready");
            await ada.Next<ChatLine>(line => line.Kind == ChatKind.Party);

            Queued ticket = await ada.Session.Queue("arena");
            Check.Equal(ticket.TicketId, (await bob.Next<Queued>()).TicketId);
            Operation<Assigned> waiting = bob.Session.WaitForAssignment();
            await bob.Session.LeaveQueue();
            await Play.Refused(Code.Left, waiting);
            await ada.Next<QueueFailed>();

            await ada.Session.HandOverParty(bob.Id);
            await play.Until("the new leader", () => bob.Session.Party.LeaderId == bob.Id);
            await bob.Session.KickFromParty(ada.Id);
            Check.Equal(Code.Kicked, (await ada.Next<PartyLeft>()).Reason.Code);
            await bob.Session.LeaveParty();
            Check.True(ada.Session.Party == null && bob.Session.Party == null, "both are out");
        });

        [Test]
        public static void Rooms(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada"), bob = await play.Guest("Bob");
            Check.True((await ada.Session.ListModes()).Any(mode => mode.Name == "duel"), "duel is listed");
            Room room = await ada.Session.OpenRoom("duel", "Come in", "secret");
            await bob.Insist(() => bob.Session.ListRooms("duel"), all => all.Any(listed => listed.RoomId == room.RoomId && listed.Locked && listed.Title == "Come in"));
            await Play.Refused(Code.WrongPassword, bob.Session.JoinRoom(room.RoomId));
            await bob.Session.JoinRoom(room.RoomId, "secret");
            await bob.Session.Say(Chats.Room, "hi");
            await ada.Next<ChatLine>(line => line.Kind == ChatKind.Room);
            await ada.Session.KickFromRoom(bob.Id);
            await Play.Refused(Code.Kicked, bob.Session.WaitForAssignment());

            await ada.Session.InviteToRoom(bob.Id);
            await bob.Session.JoinRoom((await bob.Next<Invitation>()).RoomId);
            await bob.Session.SetReady(true);
            await play.Until("Bob is ready", () => ada.Session.Room.Ready.Contains(bob.Id));
            await bob.Session.LeaveRoom();
            await play.Until("Bob has gone", () => ada.Session.Room.Members.Count == 1 && bob.Session.Room == null);
        });

        /// <summary>The mode "race" has a ready check, and a worker is in the region "home".</summary>
        [Test]
        public static void Matchmaking(string[] args) => Play.Run(args[0], async play =>
        {
            var players = new List<Player> { await play.Guest("Ada") };
            players.Add(await play.Guest("Bob"));
            var playing = new List<Operation<Battle>>();
            foreach (Player p in players)
            {
                Session s = p.Session;
                await p.Insist(s.MeasureRegions, times => times.ContainsKey("home"));
                await s.SetRoles();
                s.On<ReadyCheck>(check => s.AnswerReadyCheck(check.MatchId, true));
                playing.Add(s.Play("race", new SearchFields { Tags = { "any" } }));
            }
            Battle won = await playing[0], lost = await playing[1];
            Check.True(won.Id == lost.Id && won.Mode == "race" && won.Roster.Count == 2, "they meet");
            Operation<Result> booked = players[0].Session.WaitForResult(won.Id);
            await play.Until("the first tick", () => won.Tick > 0);
            won.Send(0, new Protobuf.StringValue { Value = "win" });
            Check.Equal(players[0].Id, (await lost.Ended).Winners.Single());
            Check.Equal(players[0].Id, (await booked).Winners.Single());
            Check.Equal(25, (await players[0].Next<Rewarded>()).Wallet["coins"]);
            Check.Equal(1u, (await players[0].Next<Locker>()).Streak);
            Check.True((await players[0].Session.ListBoards()).Any(board => board.Name == "wins"), "the board is listed");
            await players[0].Insist(() => players[0].Session.GetRanking(new GetRanking { Board = "wins", AroundMe = true }), board => board.Own?.Score == 1);
        });

        /// <summary>It drains one of the two Lobbies.</summary>
        [Test]
        public static void LobbyDrain(string[] args) => Play.Run(args[0], async play =>
        {
            Session s = (await play.Guest("Ada")).Session;
            string from = s.Lobby.NodeId, id = s.SessionId;
            Room room = await s.OpenRoom("duel");
            await play.Order("drain " + from);
            await play.Until("the move", () => s.Lobby.NodeId != from);
            await s.Say(Chats.Room, "still here");
            Check.True(s.Stats.Moves == 1 && s.SessionId == id && s.Room.RoomId == room.RoomId, "the session has moved whole");
        });

        /// <summary>It kills the only Lobby, and has another started.</summary>
        [Test]
        public static void LobbyLoss(string[] args) => Play.Run(args[0], async play =>
        {
            Player ada = await play.Guest("Ada", new ClientOptions { Relogin = TimeSpan.FromMinutes(3) });
            string id = ada.Session.SessionId;
            await ada.Session.JoinWorld();
            await ada.Session.OpenRoom("duel");
            await play.Order("replace lobby");
            Check.Equal(Code.Unavailable, (await ada.Next<RoomLeft>()).Reason.Code);
            Check.True((await ada.Next<SignedIn>()).SessionId != id && ada.Session.SessionId != id, "it has a new session");
            await ada.Session.Say(Chats.World, "back");
            await ada.Next<ChatLine>(line => line.Text == "back");
        });
    }
}
