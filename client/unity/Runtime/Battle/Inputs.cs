using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>What a battle must be told on the unreliable channel, and when: acknowledgements of deltas, and inputs.</summary>
    sealed class Inputs
    {
        const int MaxPending = 256;
        // A report is at most 1100 bytes, which leaves this beside the acknowledgement.
        const int MaxCallBytes = 1100 - 32;

        readonly Mirror mirror;
        readonly string playerId;
        readonly long pause;
        // Each input until the server has it and the entity's state includes it.
        readonly List<Input> pending = new List<Input>();
        readonly Dictionary<string, Stack<Input>> spare = new Dictionary<string, Stack<Input>>();
        // The last input made, and the last that the server has.
        uint numbered, confirmed;
        bool unacknowledged;
        long quietUntil;

        public Inputs(Mirror mirror, Joined joined, TickClock clock)
        {
            this.mirror = mirror;
            playerId = joined.PlayerId;
            numbered = confirmed = joined.Input;
            pause = (long)(clock.Period * 3 / 2);
        }

        public static void CheckSize(Any packed)
        {
            if (SizeOf(packed) <= MaxCallBytes) return;
            throw new MusterException(Code.TooLarge, $"a {packed.MessageName} takes {SizeOf(packed)} bytes, too many for a datagram; use Send");
        }

        public void Applied(Delta delta)
        {
            confirmed = Math.Max(confirmed, delta.Input);
            unacknowledged = true;
        }

        /// <summary>Numbers a copy of message, which packed holds. Returns false while too many are unanswered.</summary>
        public bool Add<T>(uint entity, T message, Any packed, uint seenTick) where T : class, IMessage, new()
        {
            Settle();
            if (pending.Count >= MaxPending) return false;
            if (!spare.TryGetValue(message.TypeName, out Stack<Input> free)) spare[message.TypeName] = free = new Stack<Input>();
            Input input = free.Count > 0 ? free.Pop() : new Input { Message = new T() };
            input.Message.Decode(packed.Value);
            input.Call.Input = ++numbered;
            input.Call.Entity = entity;
            input.Call.SeenTick = seenTick;
            input.Call.MutableMessage().TypeUrl = packed.TypeUrl;
            input.Call.Message.Value.Set(packed.Value);
            pending.Add(input);
            return true;
        }

        /// <summary>After a call, acknowledgements wait a little for the next, so that a game that sends one every tick sends nothing else.</summary>
        public bool Due(long now) => (unacknowledged || confirmed < numbered) && now >= quietUntil;

        /// <summary>Acknowledges the deltas, and adds the oldest unconfirmed inputs that fit, and extra unless it is null.</summary>
        public void Fill(Report report, Call extra, long now)
        {
            mirror.Acknowledge(report);
            int room = MaxCallBytes - (extra == null ? 0 : SizeOf(extra.Message));
            foreach (Input input in pending)
            {
                if (input.Call.Input <= confirmed) continue;
                room -= SizeOf(input.Call.Message);
                if (room < 0) break;
                report.Calls.Add(input.Call);
            }
            if (extra != null) report.Calls.Add(extra);
            unacknowledged = false;
            if (report.Calls.Count > 0) quietUntil = now + pause;
        }

        /// <summary>Gives step each input on the entity that its state does not include yet, oldest first.</summary>
        public void Replay<T>(Held entity, T state, Action<T, IMessage> step)
        {
            Settle();
            for (int i = 0; i < pending.Count; i++)
            {
                Call call = pending[i].Call;
                if (call.Entity == entity.Id && call.Input > entity.Input) step(state, pending[i].Message);
            }
        }

        // The 32 are for tags, lengths and the three numbers.
        static int SizeOf(Any packed) => 32 + packed.TypeUrl.Length + packed.Value.Length;

        // Drops the inputs that need neither repeating nor replaying.
        void Settle()
        {
            int kept = 0;
            for (int i = 0; i < pending.Count; i++)
            {
                Input input = pending[i];
                bool awaited = mirror.Entities.TryGetValue(input.Call.Entity, out Held entity) && entity.Owner == playerId && entity.Input < input.Call.Input;
                if (awaited || input.Call.Input > confirmed) pending[kept++] = input;
                else spare[input.Message.TypeName].Push(input);
            }
            pending.RemoveRange(kept, pending.Count - kept);
        }

        sealed class Input
        {
            public readonly Call Call = new Call();
            public IMessage Message;
        }
    }
}
