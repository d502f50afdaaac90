using System;
using System.Text;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// The client's end of a link, with no socket and no clock: bytes and the time go in, and frames and the bytes
    /// to write come out. A fault is thrown as a MusterException or a MalformedException, and the link must then close.
    /// </summary>
    sealed class LinkState
    {
        const int PatientBeats = 3, ProbeBytes = 8 << 10, SocketWindow = 64 << 10;

        /// <summary>What the socket has brought, and what it has yet to take.</summary>
        public readonly ByteQueue Input = new ByteQueue(), Output = new ByteQueue();
        public readonly ServerClock Clock = new ServerClock();
        public LinkStats Stats;

        readonly Frame incoming = new Frame(), outgoing = new Frame(), control = new Frame();
        readonly Writer writer = new Writer();
        readonly ByteQueue unacked = new ByteQueue();
        // The newest report that found the socket gone or backed up. A client has no other key below the channels'.
        readonly ByteQueue held = new ByteQueue();
        readonly ulong[] newest = new ulong[Limits.MaxKey + Limits.MaxChannel + 2];
        ulong sent, acked, received, serial;
        // Beats since the server last sent a frame, and since it last acknowledged a waiting one.
        int silent, stalled;

        // What the kernel and the network hold cannot be seen, so a ping whose token is the bytes written finds out.
        ulong written, confirmed, probe;
        long probedAt;

        /// <summary>Whether there is a socket that the server has welcomed.</summary>
        public bool Connected { get; private set; }

        public int Unacked => (int)(sent - acked);

        public int Backlog => Math.Max(unacked.Count, Output.Count);

        /// <summary>Returns an empty frame to fill and send. There is only one.</summary>
        public Frame NewFrame()
        {
            outgoing.Clear();
            return outgoing;
        }

        /// <summary>Begins the output of a new socket.</summary>
        public void Greet(Hello hello)
        {
            hello.Version = Limits.Version;
            Append(Output, new Frame { Ack = received, Hello = hello }, Limits.MaxHello);
        }

        /// <summary>Takes the ack of a Welcome's frame, and sends again what the server lacks.</summary>
        public void Connect(ulong ack)
        {
            if (ack < acked || ack > sent)
            {
                throw new MusterException(Code.ResumeFailed, $"the link cannot go on after frame {ack}; only {acked} to {sent} are possible");
            }
            Acknowledge(ack);
            if (Stats.Suspended) Stats.Resumes++;
            Stats.Suspended = false;
            Connected = true;
            silent = stalled = 0;
            written = confirmed = probe = 0;
            Put(unacked, 0, Unacked);
            Release();
        }

        public void Disconnect()
        {
            Stats.Suspended |= Connected;
            Connected = false;
            Input.Clear();
            Output.Clear();
        }

        /// <summary>Numbers a frame, and keeps it until it is acknowledged. One that is too large uses no number.</summary>
        public void SendReliable(Frame frame, long now)
        {
            frame.Seq = sent + 1;
            frame.Ack = received;
            int start = unacked.Count;
            Append(unacked, frame, Limits.MaxClientFrame);
            sent++;
            Put(unacked, start, 1);
            ProbeIfDue(now);
        }

        /// <summary>Sends a ping that times the round trip and reads the server's clock.</summary>
        public void SendPing(long now) => Ping(ServerClock.Token(now));

        public void SendClose(Error reason) => Append(Output, new Frame { Ack = received, Close = reason }, Limits.MaxClientFrame);

        /// <summary>Makes a frame an unreliable one, for either carrier.</summary>
        public void Number(Frame frame, int key)
        {
            frame.Key = (uint)key;
            frame.Serial = ++serial;
        }

        /// <summary>Sends a numbered frame on the socket. While that is backed up or gone, the newest report waits and chunks are dropped.</summary>
        public void Ride(Frame frame, long now)
        {
            bool chunk = frame.Key > Limits.MaxKey;
            if (Connected && written - confirmed < (ulong)(chunk ? SocketWindow * 3 / 4 : SocketWindow))
            {
                Wrote(Append(Output, frame, Limits.MaxClientFrame), 1);
            }
            else if (!chunk)
            {
                held.Clear();
                Append(held, frame, Limits.MaxClientFrame);
            }
            ProbeIfDue(now);
        }

        /// <summary>Takes the next whole frame out of Input, or returns null. It holds until the next is decoded.</summary>
        public Frame NextFrame(out int size)
        {
            size = 0;
            if (Input.Count < Limits.Header) return null;
            ulong announced = BigEndian.Read(Input.Buffer, Input.Start, Limits.Header);
            if (announced > Limits.MaxServerFrame) throw Oversized();
            size = (int)announced;
            if (Input.Count < Limits.Header + size) return null;
            Decode(Input.Buffer, Input.Start + Limits.Header, size);
            Input.Drop(Limits.Header + size);
            return incoming;
        }

        public Frame Decode(byte[] data, int offset, int count) => incoming.Decode(data, offset, count);

        /// <summary>Counts a frame of a connected socket, and deals with pings and pongs. Returns whether it is news.</summary>
        public bool Read(Frame frame, int size, long now)
        {
            Stats.PacketsIn++;
            Stats.BytesIn += Limits.Header + size;
            ulong due = frame.Key == 0 && (HasPayload(frame) || frame.Credit != null) ? received + 1 : 0;
            if (frame.Seq != due) throw MusterException.BadFrame($"a frame has seq {frame.Seq} where {due} was due");
            if (frame.Ack > sent) throw MusterException.BadFrame($"a frame has ack {frame.Ack} where at most {sent} was possible");
            Acknowledge(frame.Ack);
            received = Math.Max(received, due);
            silent = 0;
            if (frame.Key != 0) return Fresh(frame, size);
            if (frame.Welcome != null) throw MusterException.BadFrame("a second Welcome came on one socket");
            if (frame.Ping != null)
            {
                control.Clear();
                control.MutablePong().Token = frame.Ping.Token;
                WriteControl();
            }
            else if (frame.Pong != null && probe != 0 && frame.Pong.Token == probe)
            {
                TimeRoundTrip(now - probedAt);
                confirmed = probe;
                probe = 0;
                Release();
                ProbeIfDue(now);
            }
            else if (frame.Pong != null)
            {
                Time(frame.Pong, now);
            }
            return due != 0;
        }

        /// <summary>Whether an unreliable frame is the newest of its key, which it then notes.</summary>
        public bool Fresh(Frame frame, int size)
        {
            bool keyless = frame.Hello != null || frame.Welcome != null || frame.Ping != null || frame.Pong != null ||
                frame.Close != null || frame.Credit != null || frame.Moved != null;
            if (keyless) throw MusterException.BadFrame("a frame of this kind cannot have a key");
            Chunk chunk = frame.Chunk;
            if (chunk == null ? frame.Key > Limits.MaxKey : !chunk.Unreliable || chunk.Channel > Limits.MaxChannel || frame.Key != Channels.Key((int)chunk.Channel))
            {
                throw MusterException.BadFrame("a frame's key is 1 to 63, and an unreliable chunk's is 64 plus its channel");
            }
            if (size > Limits.MaxDatagram) throw new MusterException(Code.TooLarge, $"an unreliable frame may hold at most {Limits.MaxDatagram} bytes");
            if (frame.Serial <= newest[frame.Key]) return false;
            newest[frame.Key] = frame.Serial;
            return true;
        }

        /// <summary>
        /// Says that a heartbeat has passed, and returns why the socket is of no more use, or null. Counting beats
        /// instead of reading a clock means that a game which was paused does not blame the server on waking.
        /// </summary>
        public MusterException Beat()
        {
            if (acked < sent) stalled++;
            if (++silent > PatientBeats) return new MusterException(Code.TimedOut, $"nothing arrived for {PatientBeats} heartbeats");
            if (stalled > PatientBeats + 1) return new MusterException(Code.TooSlow, $"frame {acked + 1} was not acknowledged for {PatientBeats + 1} heartbeats");
            return null;
        }

        /// <summary>Reads the round trip and the server's clock from the answer to a timed ping.</summary>
        public void Time(Pong pong, long now)
        {
            if (Clock.Observe(pong, now, out long roundTrip)) TimeRoundTrip(roundTrip);
        }

        void TimeRoundTrip(long sample)
        {
            long smoothed = Stats.RoundTrip == TimeSpan.Zero ? sample : Micros.Of(Stats.RoundTrip);
            Stats.RoundTrip = Micros.Span(smoothed + (sample - smoothed) / 4);
        }

        static bool HasPayload(Frame f) => f.Delta != null || f.Event != null || f.Response != null || f.Chunk != null || f.Request != null;

        MusterException Oversized()
        {
            for (int i = 0; i < Limits.Header; i++)
            {
                if (Input[i] < ' ' || Input[i] > '~') return new MusterException(Code.TooLarge, $"a frame may hold at most {Limits.MaxServerFrame} bytes");
            }
            string text = Encoding.ASCII.GetString(Input.Buffer, Input.Start, Limits.Header);
            return MusterException.BadFrame($"got the text \"{text}\" instead of a frame; dial a door's TCP port, or its HTTP port with ws://");
        }

        // An ack that is behind means nothing: a frame that is sent again keeps its old one.
        void Acknowledge(ulong ack)
        {
            for (; acked < ack; acked++, stalled = 0) unacked.Drop(Limits.Header + (int)BigEndian.Read(unacked.Buffer, unacked.Start, Limits.Header));
        }

        void ProbeIfDue(long now)
        {
            if (!Connected || probe != 0 || written - confirmed < ProbeBytes) return;
            probe = written;
            probedAt = now;
            Ping(probe);
        }

        void Release()
        {
            if (held.Count == 0 || written - confirmed >= SocketWindow) return;
            Put(held, 0, 1);
            held.Clear();
        }

        void Ping(ulong token)
        {
            control.Clear();
            control.MutablePing().Token = token;
            WriteControl();
        }

        void WriteControl()
        {
            control.Ack = received;
            Wrote(Append(Output, control, Limits.MaxClientFrame), 1);
        }

        // Copies the frames of a queue, from start on, to a connected socket.
        void Put(ByteQueue from, int start, int frames)
        {
            if (!Connected) return;
            Output.Add(from.Buffer, from.Start + start, from.Count - start);
            Wrote(from.Count - start, frames);
        }

        void Wrote(int size, int frames)
        {
            written += (ulong)size;
            Stats.BytesOut += size;
            Stats.PacketsOut += frames;
        }

        int Append(ByteQueue to, Frame frame, int limit)
        {
            writer.Reset();
            frame.WriteTo(writer);
            if (writer.Length > limit) throw new MusterException(Code.TooLarge, $"a frame may hold at most {limit} bytes");
            to.AddBigEndian((ulong)writer.Length, Limits.Header);
            to.Add(writer.Buffer, 0, writer.Length);
            return Limits.Header + writer.Length;
        }
    }
}
