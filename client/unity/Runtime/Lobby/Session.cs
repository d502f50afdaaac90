using System;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// A signed-in player's link to its Lobby. It stays open during battles, and follows the player to another Lobby.
    /// If its Lobby is lost, it signs in again by itself while requests wait: the ticket, the room and the party then end
    /// with Code.Unavailable, and a SignedIn event follows. Nothing is raised until the Poll after the one that gave
    /// it, so listeners added at once miss nothing.
    /// </summary>
    public sealed partial class Session : IDisposable
    {
        readonly Tether tether;
        readonly Listeners listeners = new Listeners(reuse: false);
        // Null once events are raised.
        Backlog backlog = new Backlog();

        Session(MusterClient client)
        {
            Client = client;
            tether = new Tether(client, Receive, Lost);
        }

        /// <summary>The session has ended, for the reason that Error also holds.</summary>
        public event Action<MusterException> Closed;

        /// <summary>An event of a type that nobody listens for with On. It holds only until the callback returns.</summary>
        public event Action<Any> OtherEvent;

        /// <summary>The same at every sign-in.</summary>
        public string PlayerId => tether.SignedIn.PlayerId;

        /// <summary>Names the newest sign-in.</summary>
        public string SessionId => tether.SignedIn.SessionId;

        /// <summary>Stands for the account on this device. Keep it in place of a password. Each sign-in gives a fresh one.</summary>
        public Token Token => tether.SignedIn.Token;

        /// <summary>The battle that the player was still in when it signed in, or empty. FindBattle leads back to it.</summary>
        public string BattleId => tether.SignedIn.BattleId;

        /// <summary>The game's data as of the last sign-in. Null if the game has none.</summary>
        public GameData Content => tether.Data;

        /// <summary>The door that the session is at now.</summary>
        public Hop Lobby => tether.Link.Hop;

        /// <summary>Why the session ended, or null. Code.Replaced means that the account has signed in elsewhere.</summary>
        public MusterException Error => tether.Error;

        /// <summary>Estimates the Lobby's clock, in UTC.</summary>
        public DateTime ServerTime => tether.Link.ServerTime;

        public LinkStats Stats
        {
            get
            {
                LinkStats stats = tether.Link.Stats;
                stats.Suspended |= tether.Link.Error != null && Error == null;
                return stats;
            }
        }

        internal MusterClient Client { get; }

        /// <summary>
        /// Listens for the events of one type, until the result is disposed: ChatLine, Friend, Invitation, Party, PartyLeft,
        /// Room, RoomLeft, Queued, ReadyCheck, QueueFailed, Assigned, Profile, Rewarded, Mail, Announcement, SignedIn, or a
        /// message that the game pushes. The message may be kept, and the session's Room and Party are up to date by then.
        /// </summary>
        public IDisposable On<T>(Action<T> callback) where T : class, IMessage, new() => listeners.Add(callback);

        /// <summary>Sends a request, such as one of the game's own, whose answer is of no interest.</summary>
        public Operation Call(IMessage request) => tether.Ask(new Any().Pack(request), Client.RequestTimeout);

        /// <summary>Sends a request and gives its answer. An empty answer is an empty T.</summary>
        public Operation<T> Call<T>(IMessage request) where T : class, IMessage, new() => Call<T>(request, Client.RequestTimeout);

        /// <summary>Signs out. A Battle has a link of its own and goes on.</summary>
        public void Dispose() => tether.Close(new MusterException(Code.Left, "the client closed the session"));

        internal Operation<T> Call<T>(IMessage request, long timeout) where T : class, IMessage, new() =>
            Answer<T>(tether.Ask(new Any().Pack(request), timeout));

        static async Operation<T> Answer<T>(Operation<Any> answer) where T : class, IMessage, new() => MusterClient.Unpack<T>(await answer);

        internal static async Operation<Session> Open(MusterClient client, SignIn request)
        {
            var session = new Session(client);
            await session.tether.Open(request);
            client.Loop.After(0, session.GoLive);
            return session;
        }

        void GoLive()
        {
            Backlog waited = backlog;
            backlog = null;
            try
            {
                waited.Replay(Receive);
            }
            catch (MalformedException e)
            {
                tether.Link.Close(MusterException.Of(e));
            }
            tether.Ended.OnCompleted(() =>
            {
                assignment?.End(Error);
                profileChanged?.End(null);
                Loop.Call(Closed, Error);
            });
            tether.Hold();
        }

        void Receive(Frame frame)
        {
            if (frame.Event == null || Error != null) return;
            if (backlog != null) backlog.Add(frame);
            else Raise(frame.Event);
        }

        void Raise(Any packed)
        {
            if (!Follow(packed)) return;
            if (!listeners.Tell(packed)) Loop.Call(OtherEvent, packed);
            HandOutcome();
            if (!packed.Is(Rewarded.FullName) && !packed.Is(SignedIn.FullName)) return;
            Operation changed = profileChanged;
            profileChanged = null;
            changed?.End(null);
        }

        // Ends what went with the session's Lobby.
        void Lost()
        {
            var reason = new V1.Error { Code = Code.Unavailable, Message = "the player's Lobby was lost" };
            if (ticketId != "") Raise(new Any().Pack(new QueueFailed { TicketId = ticketId, Error = reason }));
            if (Room != null) Raise(new Any().Pack(new RoomLeft { RoomId = Room.RoomId, Reason = reason }));
            if (Party != null) Raise(new Any().Pack(new PartyLeft { PartyId = Party.PartyId, Reason = reason }));
        }

        // Keeps track of the room, the party and the ticket. Returns false for an event that is older than what is known.
        bool Follow(Any packed)
        {
            switch (listeners.NameOf(packed))
            {
                case V1.Room.FullName:
                    return Follow(new Room().Decode(packed.Value));
                case V1.Party.FullName:
                    return Follow(new Party().Decode(packed.Value));
                case PartyLeft.FullName:
                    Party = null;
                    break;
                case Queued.FullName:
                    Follow(new Queued().Decode(packed.Value));
                    break;
                case Assigned.FullName:
                    Room = null;
                    ticketId = "";
                    outcome = new Outcome { Assigned = new Assigned().Decode(packed.Value) };
                    break;
                case RoomLeft.FullName:
                    RoomLeft left = new RoomLeft().Decode(packed.Value);
                    Room = null;
                    outcome = Outcome.Failure(left.Reason, left.RoomId);
                    break;
                case QueueFailed.FullName:
                    QueueFailed failed = new QueueFailed().Decode(packed.Value);
                    ticketId = "";
                    outcome = Outcome.Failure(failed.Error, failed.TicketId);
                    break;
            }
            return true;
        }
    }
}
