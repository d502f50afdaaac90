using System;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// A link's way over UDP, with no socket and no clock: it seals and opens datagrams, and proves that they get
    /// through. Methods that return a size have left a datagram in Sealed.
    /// </summary>
    sealed class DatagramPath
    {
        const long ProbeEvery = Micros.Second, Retry = 200 * Micros.Millisecond, RetryBlocked = 2 * Micros.Second, Life = 3 * Micros.Second;
        // The link's id and a counter. All of it is authenticated, and its last 12 bytes are the nonce.
        const int Header = 16, NonceAt = Header - ChaCha20Poly1305.NonceSize, Overhead = Header + ChaCha20Poly1305.TagSize;

        // Makes a ping as large as any pong.
        static readonly byte[] Padding = new byte[32];

        public readonly byte[] Sealed = new byte[Limits.MaxDatagram];

        readonly LinkState link;
        readonly ulong id;
        readonly ChaCha20Poly1305 sealing, opening;
        readonly Writer writer = new Writer();
        readonly Frame control = new Frame();
        ulong counter;
        // The highest counter that has opened. Bit n of seen stands for highest - n.
        ulong highest, seen;
        long upUntil, pingedAt = -ProbeEvery;
        int unanswered;
        uint peerLoss;

        public DatagramPath(LinkState link, DatagramKeys keys)
        {
            if (keys.ClientKey.Length != ChaCha20Poly1305.KeySize || keys.ServerKey.Length != ChaCha20Poly1305.KeySize)
            {
                throw MusterException.BadFrame("the UDP keys are not of 32 bytes");
            }
            this.link = link;
            id = keys.Id;
            sealing = new ChaCha20Poly1305(keys.ClientKey.Buffer);
            opening = new ChaCha20Poly1305(keys.ServerKey.Buffer);
        }

        public bool Up(long now) => now < upUntil;

        public double LossOut => peerLoss / 100.0;

        public double LossIn
        {
            get
            {
                int arrived = 0;
                for (ulong rest = seen; rest != 0; rest &= rest - 1) arrived++;
                return highest == 0 ? 0 : 1 - (double)arrived / Math.Min(highest, 64);
            }
        }

        /// <summary>The frame must fit, as reports and chunks within their limits do.</summary>
        public int Seal(Frame frame)
        {
            writer.Reset();
            frame.WriteTo(writer);
            BigEndian.Write(Sealed, 0, 8, id);
            BigEndian.Write(Sealed, 8, 8, ++counter);
            Buffer.BlockCopy(writer.Buffer, 0, Sealed, Header, writer.Length);
            sealing.Seal(Sealed, NonceAt, Sealed, Header, writer.Length);
            link.Stats.PacketsOut++;
            link.Stats.DatagramsOut++;
            link.Stats.BytesOut += Overhead + writer.Length;
            return Overhead + writer.Length;
        }

        /// <summary>Decrypts in place. Returns a pong or a fresh unreliable frame, or else null with the reason in the link's stats.</summary>
        public Frame Open(byte[] datagram, int size)
        {
            if (size < Overhead || size > Limits.MaxDatagram) return Drop(DropReason.WrongSize);
            if (BigEndian.Read(datagram, 0, 8) != id) return Drop(DropReason.WrongLink);
            ulong number = BigEndian.Read(datagram, 8, 8);
            if (number == 0 || number <= highest && (highest - number >= 64 || (seen >> (int)(highest - number) & 1) != 0)) return Drop(DropReason.Repeated);
            if (!opening.Open(datagram, NonceAt, datagram, Header, size - Overhead)) return Drop(DropReason.Forged);
            if (number > highest)
            {
                seen = number - highest >= 64 ? 0 : seen << (int)(number - highest);
                highest = number;
            }
            seen |= 1UL << (int)(highest - number);
            link.Stats.PacketsIn++;
            link.Stats.DatagramsIn++;
            link.Stats.BytesIn += size;
            try
            {
                Frame frame = link.Decode(datagram, Header, size - Overhead);
                if (frame.Key == 0) return frame.Pong != null ? frame : Drop(DropReason.Malformed);
                return link.Fresh(frame, size - Overhead) ? frame : Drop(DropReason.Overtaken);
            }
            catch (Exception e) when (e is MalformedException || e is MusterException)
            {
                return Drop(DropReason.Malformed);
            }
        }

        /// <summary>Says that datagrams now leave from another address, which the next Tend begins to prove.</summary>
        public void Restart()
        {
            upUntil = 0;
            unanswered = 0;
            pingedAt = -ProbeEvery;
        }

        /// <summary>Seals a ping if one is due, or returns 0.</summary>
        public int Tend(long now)
        {
            long retry = Math.Min(Math.Max(Retry, 2 * Micros.Of(link.Stats.RoundTrip)), ProbeEvery);
            long pause = unanswered == 0 ? ProbeEvery : unanswered * retry > Life ? RetryBlocked : retry;
            if (now < pingedAt + pause) return 0;
            pingedAt = now;
            unanswered++;
            control.Clear();
            control.MutablePing().Token = ServerClock.Token(now);
            control.Ping.Padding.Set(Padding, 0, Padding.Length);
            return Seal(control);
        }

        /// <summary>Takes a pong, which shows that both directions work, and seals the answer to its challenge.</summary>
        public int Echo(Pong pong, long now)
        {
            upUntil = now + Life;
            unanswered = 0;
            peerLoss = Math.Min(pong.LossPercent, 100);
            link.Time(pong, now);
            control.Clear();
            control.MutablePong().Token = pong.Challenge;
            control.Pong.LossPercent = (uint)(100 * LossIn + 0.5);
            return Seal(control);
        }

        Frame Drop(DropReason reason)
        {
            link.Stats.Dropped++;
            link.Stats.LastDrop = reason;
            return null;
        }
    }
}
