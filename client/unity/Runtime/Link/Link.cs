using System;
using System.Collections.Generic;
using System.IO;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// One link to one door: the shell that moves bytes between a LinkState and its sockets, and matches answers
    /// with requests. Link.Resume.cs gets it one socket after another.
    /// </summary>
    sealed partial class Link : IPolled
    {
        // So many frames may wait for a new socket, and so many bytes, that the server's limits let them through at once.
        const int MaxPending = 1024, MaxWaiting = 1024, MaxWaitingBytes = 512 << 10;
        // One Poll reads no more, so that a flood cannot hold a frame of the game.
        const int BytesPerPoll = 1 << 20, DatagramsPerPoll = 1024, ReadSize = 16 << 10;

        /// <summary>Ends with Error, in a Poll, once the requests that were pending have failed.</summary>
        public readonly Operation Ended = new Operation();
        public readonly Channels Channels;

        /// <summary>Runs in each Poll, after what has come was received.</summary>
        public Action Tend;

        readonly Loop loop;
        readonly INetwork network;
        readonly Action<Frame> receive;
        readonly LinkState state = new LinkState();
        readonly SortedDictionary<uint, Operation<Any>> pending = new SortedDictionary<uint, Operation<Any>>();
        readonly byte[] datagram = new byte[2 * Limits.MaxDatagram];
        IWire socket, udp;
        DatagramPath path;
        long beatAt;
        uint lastId;

        /// <param name="receive">Gets events, deltas and refusals of id 0, and keeps nothing of them. What it throws closes the link.</param>
        public Link(Loop loop, INetwork network, Hop door, Action<Frame> receive, Trail trail = null)
        {
            this.loop = loop;
            this.network = network;
            this.receive = receive;
            this.trail = trail;
            this.door = Hop = door;
            Channels = new Channels(state);
            loop.Add(this);
        }

        /// <summary>The door at which the link was last welcomed.</summary>
        public Hop Hop { get; private set; }

        /// <summary>Why it closed, or null.</summary>
        public MusterException Error { get; private set; }

        public DateTime ServerTime => state.Clock.At(loop.Now);

        public LinkStats Stats
        {
            get
            {
                LinkStats stats = state.Stats;
                stats.Suspended &= Error == null;
                stats.Udp = path != null && path.Up(loop.Now);
                stats.LossIn = stats.Udp ? path.LossIn : 0;
                stats.LossOut = stats.Udp ? path.LossOut : 0;
                return stats;
            }
        }

        /// <summary>Sends a request, and gives the message of its answer, which may be null.</summary>
        public Operation<Any> Ask(Any message, long timeout, uint entity = 0, uint seenTick = 0)
        {
            var answer = new Operation<Any>();
            uint id = lastId = lastId % uint.MaxValue + 1;
            try
            {
                if (pending.Count >= MaxPending) throw new MusterException(Code.RateLimited, $"{MaxPending} requests are unanswered; wait for some first");
                if (!Send(id, message, entity, seenTick))
                {
                    throw Error ?? new MusterException(Code.RateLimited, "the network does not take messages as fast as they are sent");
                }
            }
            catch (MusterException e)
            {
                answer.End(e);
                return answer;
            }
            pending[id] = answer;
            answer.OnCompleted(() => pending.Remove(id));
            loop.Limit(answer, timeout, Code.OutcomeUnknown, "the answer to " + message.MessageName);
            return answer;
        }

        /// <summary>Returns false if the link has closed or too much waits. Throws for a message that is too large.</summary>
        public bool Send(uint id, Any message, uint entity, uint seenTick)
        {
            if (Error != null || state.Backlog > MaxWaitingBytes || !state.Connected && state.Unacked >= MaxWaiting) return false;
            Frame frame = state.NewFrame();
            Request request = frame.MutableRequest();
            request.Id = id;
            request.Message = message;
            request.Entity = entity;
            request.SeenTick = seenTick;
            state.SendReliable(frame, loop.Now);
            Flush();
            return true;
        }

        /// <summary>Returns the frame to fill for SendUnreliable.</summary>
        public Frame NewFrame() => state.NewFrame();

        public void SendUnreliable(Frame frame, int key)
        {
            if (Error != null) return;
            state.Number(frame, key);
            if (path != null && path.Up(loop.Now))
            {
                SendDatagram(path.Seal(frame));
                return;
            }
            state.Ride(frame, loop.Now);
            Flush();
        }

        public bool SendChunk(int channel, ArraySegment<byte> data, bool reliable)
        {
            if (Error != null || !(reliable ? Channels.Send(channel, data, loop.Now) : Channels.Allow(loop.Now))) return false;
            if (!reliable)
            {
                Frame frame = NewFrame();
                Chunk chunk = frame.MutableChunk();
                chunk.Channel = (uint)channel;
                chunk.Unreliable = true;
                chunk.Data.Set(data.Array, data.Offset, data.Count);
                SendUnreliable(frame, Channels.Key(channel));
            }
            Flush();
            return true;
        }

        /// <summary>Leaves on purpose.</summary>
        public void Dispose() => Close(new MusterException(Code.Left, "the client closed the link"));

        /// <summary>Ends the link and tells the server why. Whoever waits hears of it in a Poll.</summary>
        public void Close(MusterException reason)
        {
            if (Error != null) return;
            if (socket != null)
            {
                state.SendClose(reason.ToError());
                Flush();
                // To hang up at once could discard the goodbye, and the server would hold the place for its grace period.
                socket.Close(gently: Resumable);
                socket = null;
            }
            End(reason);
        }

        public bool Poll()
        {
            try
            {
                ReadSocket();
                ReadDatagrams();
                Beat();
                Tend?.Invoke();
                Flush();
            }
            catch (Exception e)
            {
                Close(MusterException.Of(e));
            }
            if (Error == null) return true;
            greeting?.End(Error);
            foreach (Operation<Any> answer in new List<Operation<Any>>(pending.Values)) answer.End(Error);
            Ended.End(Error);
            return false;
        }

        void ReadSocket()
        {
            IWire reading = socket;
            ByteQueue input = state.Input;
            for (int budget = BytesPerPoll; budget > 0 && reading != null && socket == reading;)
            {
                input.Reserve(ReadSize);
                int count;
                try
                {
                    count = reading.Read(input.Buffer, input.End, ReadSize);
                }
                catch (IOException e)
                {
                    Broke(new MusterException(Code.ConnectionLost, "the connection broke: " + e.Message));
                    return;
                }
                if (count == 0) return;
                input.Grow(count);
                budget -= count;
                // A callback may close the link, and a frame may end the socket.
                while (socket == reading)
                {
                    Frame frame = state.NextFrame(out int size);
                    if (frame == null) break;
                    Handle(frame, size);
                }
            }
        }

        void Handle(Frame frame, int size)
        {
            if (frame.Close != null) Refused(new MusterException(frame.Close));
            else if (frame.Moved != null) Moved(frame.Moved);
            else if (!state.Connected) Welcomed(frame);
            else if (state.Read(frame, size, loop.Now)) Deliver(frame);
        }

        void Deliver(Frame frame)
        {
            if (frame.Chunk != null) Channels.Arrive(frame);
            else if (frame.Credit != null) Channels.Credit(frame.Credit.Bytes, loop.Now);
            else if (frame.Response != null && frame.Response.Id != 0) Answer(frame.Response);
            else if (frame.Delta != null || frame.Event != null || frame.Response != null) receive?.Invoke(frame);
        }

        void Answer(Response response)
        {
            if (!pending.TryGetValue(response.Id, out Operation<Any> answer)) return;
            if (response.Error != null) answer.End(new MusterException(response.Error));
            else answer.Succeed(response.Message == null ? null : new Any().Decode(response.Message.ToByteArray()));
        }

        void ReadDatagrams()
        {
            for (int i = 0; i < DatagramsPerPoll && udp != null; i++)
            {
                int size = udp.Read(datagram, 0, datagram.Length);
                if (size == 0) break;
                Frame frame = path.Open(datagram, size);
                if (frame?.Pong != null) SendDatagram(path.Echo(frame.Pong, loop.Now));
                else if (frame != null) Deliver(frame);
            }
            if (udp != null) SendDatagram(path.Tend(loop.Now));
        }

        void SendDatagram(int size)
        {
            if (size > 0) udp.Write(path.Sealed, 0, size);
        }

        void Beat()
        {
            if (!state.Connected) return;
            MusterException dead = null;
            if (state.Output.Count > Limits.MaxBacklog) dead = new MusterException(Code.ConnectionLost, "the server does not read");
            else if (loop.Now < beatAt) return;
            beatAt = loop.Now + heartbeat;
            dead = dead ?? state.Beat();
            if (dead != null) Broke(dead);
            else state.SendPing(loop.Now);
        }

        // A socket that fails here is left to the reader, which may yet find the server's reason in it.
        void Flush()
        {
            ByteQueue output = state.Output;
            if (socket != null && output.Count > 0) output.Drop(socket.Write(output.Buffer, output.Start, output.Count));
        }

        void End(MusterException reason)
        {
            Error = Error ?? reason;
            HangUp();
            CloseDatagrams();
        }

        void HangUp()
        {
            socket?.Close(gently: false);
            socket = null;
            state.Disconnect();
        }

        void CloseDatagrams()
        {
            udp?.Close(gently: false);
            udp = null;
            path = null;
        }
    }
}
