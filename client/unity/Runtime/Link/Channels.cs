using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// The flow control of a link's custom channels. Reliable chunks wait apart from game traffic, and only a
    /// window of them is ever ahead of it.
    /// </summary>
    sealed class Channels
    {
        const int Window = 32 << 10, MinCost = 512, MaxWaitingCost = 1 << 20, MaxUnreliableKept = 128, UnreliableRate = 100;

        readonly LinkState link;
        readonly Queue<Chunk> waiting = new Queue<Chunk>(), reliable = new Queue<Chunk>(), unreliable = new Queue<Chunk>();
        readonly Stack<Chunk> spare = new Stack<Chunk>();
        // The costs of the chunks that wait for the window, that have no credit yet, and that have been given none.
        int waitingCost, sentCost, arrivedCost;
        long spentUntil;

        public Channels(LinkState link) { this.link = link; }

        public static int Key(int channel) => Limits.MaxKey + 1 + channel;

        /// <summary>Sends a copy once the window has room. Returns false while too many wait.</summary>
        public bool Send(int channel, ArraySegment<byte> data, long now)
        {
            if (waitingCost + Cost(data.Count) > MaxWaitingCost) return false;
            Chunk chunk = NewChunk();
            chunk.Channel = (uint)channel;
            chunk.Data.Set(data.Array, data.Offset, data.Count);
            waiting.Enqueue(chunk);
            waitingCost += Cost(data.Count);
            FillWindow(now);
            return true;
        }

        /// <summary>Whether one more unreliable chunk may be sent now.</summary>
        public bool Allow(long now)
        {
            long next = Math.Max(spentUntil, now) + Micros.Second / UnreliableRate;
            if (next - now > Micros.Second) return false;
            spentUntil = next;
            return true;
        }

        public void Credit(uint bytes, long now)
        {
            if (bytes < MinCost || bytes > sentCost) throw MusterException.BadFrame($"a credit of {bytes} bytes answers no chunks that were sent");
            sentCost -= (int)bytes;
            FillWindow(now);
        }

        /// <summary>Keeps a copy of the frame's chunk for Deliver.</summary>
        public void Arrive(Frame frame)
        {
            Chunk chunk = frame.Chunk;
            if (frame.Key == 0)
            {
                if (chunk.Channel > Limits.MaxChannel || chunk.Unreliable) throw MusterException.BadFrame("a chunk's channel is 0 to 63, and an unreliable one needs a key");
                if (chunk.Data.Length > Limits.MaxChunk) throw new MusterException(Code.TooLarge, $"a chunk may hold at most {Limits.MaxChunk} bytes");
                arrivedCost += Cost(chunk.Data.Length);
                if (arrivedCost > Window) throw new MusterException(Code.RateLimited, $"chunks may be at most {Window} bytes ahead of their credit");
            }
            else if (unreliable.Count == MaxUnreliableKept)
            {
                spare.Push(unreliable.Dequeue());
            }
            Chunk copy = NewChunk();
            Messages.Copy(chunk, copy);
            (frame.Key == 0 ? reliable : unreliable).Enqueue(copy);
        }

        /// <summary>Gives one chunk to take, which must not keep it, and the server credit for it. Returns false if none has come.</summary>
        public bool Deliver(Action<Chunk> take, long now)
        {
            Queue<Chunk> from = unreliable.Count > 0 ? unreliable : reliable;
            if (from.Count == 0) return false;
            Chunk chunk = from.Dequeue();
            if (from == reliable)
            {
                int cost = Cost(chunk.Data.Length);
                arrivedCost -= cost;
                Frame frame = link.NewFrame();
                frame.MutableCredit().Bytes = (uint)cost;
                link.SendReliable(frame, now);
            }
            Loop.Call(take, chunk);
            spare.Push(chunk);
            return true;
        }

        static int Cost(int size) => Math.Max(size, MinCost);

        Chunk NewChunk()
        {
            Chunk chunk = spare.Count > 0 ? spare.Pop() : new Chunk();
            chunk.Clear();
            return chunk;
        }

        void FillWindow(long now)
        {
            while (waiting.Count > 0 && sentCost + Cost(waiting.Peek().Data.Length) <= Window)
            {
                Chunk chunk = waiting.Dequeue();
                waitingCost -= Cost(chunk.Data.Length);
                sentCost += Cost(chunk.Data.Length);
                Frame frame = link.NewFrame();
                frame.Chunk = chunk;
                link.SendReliable(frame, now);
                spare.Push(chunk);
            }
        }
    }
}
