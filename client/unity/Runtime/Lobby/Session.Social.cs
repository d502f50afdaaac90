using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    // Friends, the party and chats.
    public sealed partial class Session
    {
        /// <summary>The newest state of the player's party, or null.</summary>
        public Party Party { get; private set; }

        /// <summary>Lists friends, requests, and blocked and muted players. Friend events follow changes.</summary>
        public Operation<Friends> ListFriends() => Call<Friends>(new ListFriends());

        /// <summary>Asks a player of the same zone, online or not, or accepts its request.</summary>
        public Operation<Friend> AddFriend(string playerId) => Call<Friend>(new AddFriend { PlayerId = playerId });

        /// <summary>Ends a friendship, or declines or withdraws a request.</summary>
        public Operation RemoveFriend(string playerId) => Call(new RemoveFriend { PlayerId = playerId });

        /// <summary>Ends any friendship, and keeps away a player's requests, invitations and lines, and the player itself in matches. False lifts that.</summary>
        public Operation Block(string playerId, bool blocked) => Call(new Block { PlayerId = playerId, Blocked = blocked });

        /// <summary>Hides a player's lines in every chat, or shows them again.</summary>
        public Operation Mute(string playerId, bool muted) => Call(new Mute { PlayerId = playerId, Muted = muted });

        /// <summary>Sends a player who is online an Invitation, and first opens a party if this player has none. Only the leader may.</summary>
        public Operation<Party> InviteToParty(string playerId) => EnterParty(new InviteToParty { PlayerId = playerId });

        /// <summary>Accepts an Invitation.</summary>
        public Operation<Party> JoinParty(string partyId) => EnterParty(new JoinParty { PartyId = partyId });

        /// <summary>Also ends the party's ticket.</summary>
        public async Operation LeaveParty()
        {
            await Call(new LeaveParty());
            Party = null;
        }

        /// <summary>Only the leader may.</summary>
        public Operation KickFromParty(string playerId) => Call(new KickFromParty { PlayerId = playerId });

        /// <summary>Makes another member the leader.</summary>
        public Operation HandOverParty(string playerId) => Call(new HandOverParty { PlayerId = playerId });

        /// <summary>Enters the world chat for this session, and gives its last lines. Later ones come as ChatLine events.</summary>
        public async Operation<List<ChatLine>> JoinWorld() => (await Call<ChatHistory>(new JoinWorld())).Lines;

        public Operation LeaveWorld() => Call(new LeaveWorld());

        /// <summary>Adds a line, which comes as an event to everyone in the chat, this player too.</summary>
        /// <param name="chat">One of <see cref="Chats"/>.</param>
        public Operation<ChatLine> Say(Chat chat, string text) => Call<ChatLine>(new Say { Chat = chat, Text = text });

        /// <summary>Gives a chat's last 50 lines, oldest first.</summary>
        public async Operation<List<ChatLine>> ReadChat(Chat chat) => (await Call<ChatHistory>(new ReadChat { Chat = chat })).Lines;

        /// <summary>Lists the player's direct chats, the latest first.</summary>
        public async Operation<List<Conversation>> ListConversations() => (await Call<Conversations>(new ListConversations())).Conversations_;

        async Operation<Party> EnterParty(IMessage request)
        {
            Party party = await Call<Party>(request);
            Follow(party);
            return party;
        }

        bool Follow(Party party)
        {
            if (Party != null && party.PartyId == Party.PartyId && party.Revision < Party.Revision) return false;
            Party = party;
            return true;
        }
    }
}
