using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>Bytes from a custom channel. They hold only until the callback returns.</summary>
    public delegate void ChunkHandler(int channel, ArraySegment<byte> data, bool reliable);

    /// <summary>
    /// A player's link to a battle, and its view of the entities. If the game sends the player into another battle, it
    /// follows and is then that battle. It also follows the battle to another worker; after a crash, only while the
    /// Session is open. Nothing is raised until the Poll after the one that gave it, so listeners added at once miss nothing.
    /// </summary>
    public sealed partial class Battle : IDisposable
    {
        /// <summary>The limits of custom channels.</summary>
        public const int MaxChannel = Limits.MaxChannel, MaxChunk = Limits.MaxChunk, MaxUnreliableChunk = Limits.MaxUnreliableChunk;

        const int MaxNamesCounted = 1024;

        readonly Session session;
        readonly Picture picture = new Picture();
        readonly Listeners listeners = new Listeners(reuse: true);
        readonly Dictionary<string, Traffic> messages = new Dictionary<string, Traffic>();
        readonly Dictionary<string, Any> envelopes = new Dictionary<string, Any>();
        readonly Call unnumbered = new Call();
        readonly Action<Chunk> tellChunk;
        Leg leg;

        Battle(Session session, Leg first)
        {
            this.session = session;
            leg = first;
            tellChunk = chunk => ChunkReceived((int)chunk.Channel, new ArraySegment<byte>(chunk.Data.Buffer, 0, chunk.Data.Length), !chunk.Unreliable);
        }

        /// <summary>A delta has been applied, and its changes and events have been told.</summary>
        public event Action Ticked;

        /// <summary>
        /// The server has refused a Send or an Input, and the entities already hold its state. Or the player could not
        /// follow into another battle, and stays.
        /// </summary>
        public event Action<MusterException> Refused;

        /// <summary>The player is now in another battle. The old entities have been removed, and the new ones follow.</summary>
        public event Action Travelled;

        /// <summary>
        /// The link was lost, and the player is in the battle again. The entities have been removed, and come again. If its
        /// worker died, Restores has risen and time has gone back to the last checkpoint: later calls and inputs are undone.
        /// </summary>
        public event Action Restored;

        /// <summary>An event of a type that nobody listens for with On. It holds only until the callback returns.</summary>
        public event Action<Any> OtherEvent;

        /// <summary>While nobody listens, the server holds reliable chunks back, and the newest 128 unreliable ones wait.</summary>
        public event ChunkHandler ChunkReceived;

        /// <summary>Gives the saved result, or fails with why the battle was lost to this client. Dispose fails it with Code.Left.</summary>
        public Operation<Result> Ended { get; } = new Operation<Result>();

        public string Id => leg.Joined.BattleId;

        public string Mode => leg.Joined.Mode;

        /// <summary>As in the roster and in Entity.Owner.</summary>
        public string PlayerId => leg.Joined.PlayerId;

        /// <summary>Whether this client only watches.</summary>
        public bool Spectator => leg.Joined.Spectator;

        /// <summary>Ticks a second.</summary>
        public int TickRate => (int)leg.Joined.TickRate;

        /// <summary>That of the newest delta.</summary>
        public uint Tick => leg.Clock.Tick;

        /// <summary>How often the battle has gone back to a checkpoint.</summary>
        public int Restores => (int)leg.Joined.Restores;

        /// <summary>The players and their teams. An Arrived event says that it has changed.</summary>
        public IReadOnlyList<Participant> Roster => leg.Joined.Roster;

        /// <summary>The version of the game's data that the battle runs on, which may differ from the session's. Null if the game has none.</summary>
        public GameData Content => leg.Data;

        /// <summary>Leads to the battle's present worker.</summary>
        public Hop Hop => leg.Link.Hop;

        /// <summary>Estimates the worker's clock, in UTC. For the first round trip it is this machine's.</summary>
        public DateTime ServerTime => leg.Link.ServerTime;

        public LinkStats Stats
        {
            get
            {
                LinkStats stats = leg.Link.Stats;
                stats.Moves += earlierMoves;
                stats.Suspended |= leg.Link.Error != null && !Ended.IsDone && !disposed;
                return stats;
            }
        }

        /// <summary>The entities of class T. Every call gives the same set, which already holds those in view.</summary>
        public EntitySet<T> Entities<T>() where T : class, IMessage, new() => picture.Of<T>();

        /// <summary>Listens for the events of one type, until the result is disposed. The message holds only until the callback returns.</summary>
        public IDisposable On<T>(Action<T> callback) where T : class, IMessage, new() => listeners.Add(callback);

        /// <summary>
        /// Makes a reliable call on an entity, or with 0 on the battle, and does not wait for the verdict. Returns false
        /// if it is not sent, because the battle has ended or is being looked for, or because too many wait for the network.
        /// </summary>
        /// <exception cref="MusterException">The message is too large.</exception>
        public bool Send(uint entity, IMessage message)
        {
            Any packed = Pack(message);
            return Counted(leg.Link.Send(0, packed, entity, SeenTick), packed);
        }

        /// <summary>Is Send, and waits for the verdict. It fails with Code.OutcomeUnknown if the worker was lost.</summary>
        public Operation Call(uint entity, IMessage message)
        {
            Any packed = Pack(message);
            Operation answer = leg.Link.Ask(packed, session.Client.RequestTimeout, entity, SeenTick);
            Counted(answer.Error == null, packed);
            return Verdict(answer, leg.Link);
        }

        /// <summary>
        /// Makes a numbered call on an entity that the player owns, or with 0 on the battle. It travels unreliably, and
        /// is repeated until the server has handled it, once and in order with the other inputs. Until the entity's state
        /// includes it, Entity.Predict replays it. The message is copied. Returns false as Send does, and while 256 are unanswered.
        /// </summary>
        /// <exception cref="MusterException">The message is too large for a datagram.</exception>
        public bool Input<T>(uint entity, T message) where T : class, IMessage, new()
        {
            Any packed = Pack(message);
            Inputs.CheckSize(packed);
            if (leg.Link.Error != null || !leg.Inputs.Add(entity, message, packed, SeenTick)) return false;
            leg.Report(null);
            return Counted(true, packed);
        }

        /// <summary>Is Send for a call that may be lost. It is never handled twice, or after a later unreliable call.</summary>
        /// <exception cref="MusterException">The message is too large for a datagram.</exception>
        public bool SendUnreliable(uint entity, IMessage message)
        {
            Inputs.CheckSize(unnumbered.Message = Pack(message));
            unnumbered.Entity = entity;
            unnumbered.SeenTick = SeenTick;
            leg.Report(unnumbered);
            return Counted(leg.Link.Error == null, unnumbered.Message);
        }

        /// <summary>
        /// Sends a copy of data on a custom channel, without holding up the game's own messages. Reliable chunks arrive once
        /// and in order. Returns false while a megabyte of them waits, past 100 unreliable ones a second, and without a link.
        /// </summary>
        public bool SendChunk(int channel, ArraySegment<byte> data, bool reliable)
        {
            int limit = reliable ? MaxChunk : MaxUnreliableChunk;
            if (data.Array == null) throw new ArgumentNullException(nameof(data));
            if (channel < 0 || channel > MaxChannel) throw new MusterException(Code.Invalid, $"a channel is 0 to {MaxChannel}");
            if (data.Count > limit) throw new MusterException(Code.TooLarge, $"such a chunk may hold at most {limit} bytes; split it");
            return leg.Link.SendChunk(channel, data, reliable);
        }

        /// <summary>Counts this battle's calls and events by the name of their message.</summary>
        public Dictionary<string, Traffic> TrafficByMessage() => new Dictionary<string, Traffic>(messages);

        /// <summary>Counts the records of this battle's entities by class.</summary>
        public Dictionary<string, Traffic> TrafficByClass()
        {
            var classes = new Dictionary<string, Traffic>();
            for (int i = 0; i < leg.Joined.Classes.Count; i++) classes[leg.Joined.Classes[i]] = leg.Mirror.Received[i];
            return classes;
        }

        uint SeenTick => leg.Clock.Seen(leg.PolledAt);

        static async Operation Verdict(Operation answer, Link link)
        {
            await answer.Settled();
            MusterException e = answer.Error;
            if (e != null && e == link.Error && e.Astray) throw new MusterException(Code.OutcomeUnknown, "the call was not answered: " + e.Message);
            await answer;
        }

        // One envelope for each type, so that none allocates again.
        Any Pack(IMessage message)
        {
            if (message == null) throw new ArgumentNullException(nameof(message));
            if (!envelopes.TryGetValue(message.TypeName, out Any envelope)) envelopes[message.TypeName] = envelope = new Any();
            return envelope.Pack(message);
        }

        bool Counted(bool sent, Any packed)
        {
            string name = listeners.NameOf(packed);
            bool room = messages.TryGetValue(name, out Traffic traffic) || messages.Count < MaxNamesCounted;
            if (sent && room) messages[name] = traffic.Plus(packed.Value.Length);
            return sent;
        }

        void Show(Frame frame)
        {
            if (frame.Delta != null)
            {
                picture.Follow(leg.Mirror.Changes);
                foreach (Any packed in frame.Delta.Events) Tell(packed);
                if (leg.Live) Loop.Call(Ticked);
            }
            else if (frame.Response != null)
            {
                if (frame.Response.Error != null) Loop.Call(Refused, new MusterException(frame.Response.Error));
            }
            else if (frame.Event.Is(Result.FullName))
            {
                result = new Result().Decode(frame.Event.Value);
                Settle();
            }
            else if (frame.Event.Is(Assigned.FullName))
            {
                if (!Travelling) Travel(new Assigned().Decode(frame.Event.Value));
            }
            else
            {
                Tell(frame.Event);
            }
        }

        void Tell(Any packed)
        {
            if (!leg.Live) return;
            Counted(true, packed);
            Participant arrived = packed.Is(Arrived.FullName) ? new Arrived().Decode(packed.Value).Participant : null;
            if (arrived != null) Enrol(arrived);
            if (!listeners.Tell(packed)) Loop.Call(OtherEvent, packed);
        }

        void Enrol(Participant arrived)
        {
            leg.Joined.Roster.RemoveAll(old => old.PlayerId == arrived.PlayerId);
            leg.Joined.Roster.Add(arrived);
        }

        void DeliverChunks()
        {
            while (leg.Live && ChunkReceived != null && leg.Link.Channels.Deliver(tellChunk, session.Client.Loop.Now)) { }
        }
    }
}
