using System;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>
    /// A client's copy of one of a battle's entities. It is the same object from Spawned to Removed, and is then
    /// used again for another entity, so let go of it. The messages that it gives out are only to be read, and are
    /// filled again as it changes: keep a part with CopyFrom.
    /// </summary>
    public sealed class Entity<T> where T : class, IMessage, new()
    {
        const int Kept = 8;

        // The newest states as protobuf, oldest first, with at most one for a tick.
        readonly Snapshot[] past = new Snapshot[Kept];
        readonly Snapshot previous = new Snapshot();
        int count;
        long versions;
        Decoded before, from, to;
        T predicted;
        Leg leg;

        internal Entity()
        {
            for (int i = 0; i < Kept; i++) past[i] = new Snapshot();
        }

        /// <summary>Null once it is removed.</summary>
        internal Held Held { get; private set; }

        public uint Id { get; private set; }

        /// <summary>A player's id, or empty for the server.</summary>
        public string Owner { get; private set; }

        /// <summary>Whether this player owns it.</summary>
        public bool IsMine => Owner == leg.Joined.PlayerId;

        /// <summary>As the server last sent it.</summary>
        public T State { get; } = new T();

        /// <summary>The state before the last change. Until there is one, it equals State.</summary>
        public T Before => before.Of(previous);

        /// <summary>The owner before the last change.</summary>
        public string OwnerBefore { get; private set; }

        /// <summary>For the game, such as the GameObject that shows it. It is null at Spawned.</summary>
        public object UserData { get; set; }

        /// <summary>
        /// Gives the two states between which the entity was two ticks ago, and returns the share of the way from the
        /// first to the second, for Lerp. That picture moves smoothly from Poll to Poll, and the server judges this
        /// player's later calls by it.
        /// </summary>
        public float Interpolate(out T earlier, out T later)
        {
            leg.Clock.Interpolating = true;
            double tick = leg.Clock.Shown(leg.PolledAt);
            int next = 0;
            while (next < count && past[next].Tick <= tick) next++;
            Snapshot first = past[Math.Max(next - 1, 0)], second = past[Math.Min(next, count - 1)];
            earlier = from.Of(first);
            later = to.Of(second);
            if (first == second) return 0;
            // An entity that had been still began to move shortly before it was next sent.
            double start = Math.Max(first.Tick, (double)second.Tick - TickClock.DelayTicks);
            return (float)(Math.Max(0, tick - start) / (second.Tick - start));
        }

        /// <summary>
        /// Returns a copy of State on which step has replayed each Battle.Input that State does not include yet, oldest
        /// first. So an input shows at once, and whatever the server made of it replaces the guess.
        /// </summary>
        public T Predict(Action<T, IMessage> step)
        {
            predicted = (predicted ?? new T()).Decode(past[count - 1].Data);
            if (Held != null) leg.Inputs.Replay(Held, predicted, step);
            return predicted;
        }

        internal void Begin(Leg of, Held source)
        {
            leg = of;
            Held = source;
            Id = source.Id;
            Owner = source.Owner;
            UserData = null;
            count = 0;
            Update();
        }

        internal void Update()
        {
            State.Decode(Held.State);
            previous.Set(count > 0 ? past[count - 1].Data : Held.State, 0, ++versions);
            OwnerBefore = Owner;
            Owner = Held.Owner;
            uint tick = leg.Clock.Tick;
            if (count > 0 && past[count - 1].Tick == tick)
            {
                count--;
            }
            else if (count == Kept)
            {
                Snapshot oldest = past[0];
                Array.Copy(past, 1, past, 0, --count);
                past[count] = oldest;
            }
            past[count++].Set(Held.State, tick, ++versions);
        }

        internal void End() => Held = null;

        sealed class Snapshot
        {
            public readonly Bytes Data = new Bytes();
            public uint Tick;
            public long Version;

            public void Set(Bytes data, uint tick, long version)
            {
                Data.Set(data);
                Tick = tick;
                Version = version;
            }
        }

        // A message that is decoded when it is asked for, and only if it holds another snapshot.
        struct Decoded
        {
            T message;
            long version;

            public T Of(Snapshot snapshot)
            {
                if (version != snapshot.Version) message = (message ?? new T()).Decode(snapshot.Data);
                version = snapshot.Version;
                return message;
            }
        }
    }
}
