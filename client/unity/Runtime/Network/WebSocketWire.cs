using System;
using System.IO;
using System.Security.Cryptography;
using System.Text;
using Muster.V1;

namespace Muster
{
    /// <summary>Carries each frame as one binary message of RFC 6455, and shows the link the same stream as TCP would.</summary>
    sealed class WebSocketWire : IWire
    {
        public const string Path = "/ws";

        const string Subprotocol = "muster.v1.proto", AcceptSalt = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
        const int Continued = 0, Binary = 2, Closing = 8, Ping = 9, Pong = 10, Final = 0x80, Masked = 0x80;
        const int ReadSize = 16 << 10, MaxUnsent = 64 << 10, MaxControl = 125;

        readonly IWire inner;
        readonly ByteQueue unread = new ByteQueue(), message = new ByteQueue(), frames = new ByteQueue(), unsent = new ByteQueue();
        readonly RandomNumberGenerator random = RandomNumberGenerator.Create();
        readonly byte[] mask = new byte[4];

        public WebSocketWire(IWire inner) { this.inner = inner; }

        public string Peer => inner.Peer;

        /// <summary>Blocks until the server has agreed.</summary>
        public static void Handshake(Stream stream, Uri url)
        {
            string key = Convert.ToBase64String(Guid.NewGuid().ToByteArray()), accept;
            using (SHA1 sha = SHA1.Create()) accept = Convert.ToBase64String(sha.ComputeHash(Encoding.ASCII.GetBytes(key + AcceptSalt)));
            string target = (url.AbsolutePath == "/" ? Path : url.AbsolutePath) + url.Query;
            string head = Http.Get(stream, url, target, 101,
                $"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\nSec-WebSocket-Protocol: {Subprotocol}\r\n");
            if (!head.Contains(accept) || !head.Contains(Subprotocol)) throw new IOException("it does not speak " + Subprotocol);
        }

        public int Read(byte[] buffer, int offset, int count)
        {
            Flush();
            // The limit keeps a flood of pings or of empty parts from holding a Poll.
            for (int reads = 0; frames.Count == 0;)
            {
                if (TakePart()) continue;
                unread.Reserve(ReadSize);
                int got = reads++ < 64 ? inner.Read(unread.Buffer, unread.End, ReadSize) : 0;
                if (got == 0) break;
                unread.Grow(got);
            }
            return frames.Take(buffer, offset, count);
        }

        /// <summary>It is given whole frames, and takes only whole ones.</summary>
        public int Write(byte[] buffer, int offset, int count)
        {
            int taken = 0;
            while (taken < count && unsent.Count < MaxUnsent)
            {
                int size = (int)BigEndian.Read(buffer, offset + taken, Limits.Header);
                Put(Binary, buffer, offset + taken + Limits.Header, size);
                taken += Limits.Header + size;
            }
            Flush();
            return taken;
        }

        public void Close(bool gently) => inner.Close(gently);

        // Takes one of WebSocket's own frames, if all of it has come.
        bool TakePart()
        {
            if (unread.Count < 2) return false;
            int kind = unread[0] & ~Final, code = unread[1], header = 2 + (code == 126 ? 2 : code == 127 ? 8 : 0);
            if (code >= Masked) throw MusterException.BadFrame("the server's WebSocket message is masked");
            if (unread.Count < header) return false;
            ulong announced = header == 2 ? (ulong)code : BigEndian.Read(unread.Buffer, unread.Start + 2, header - 2);
            if (announced > (ulong)(kind >= Closing ? MaxControl : Limits.MaxServerFrame - message.Count))
            {
                throw new MusterException(Code.TooLarge, $"a frame may hold at most {Limits.MaxServerFrame} bytes");
            }
            int size = (int)announced, at = unread.Start + header;
            if (unread.Count < header + size) return false;
            switch (kind)
            {
                case Binary:
                case Continued:
                    message.Add(unread.Buffer, at, size);
                    if (unread[0] < Final) break;
                    frames.AddBigEndian((ulong)message.Count, Limits.Header);
                    frames.Add(message.Buffer, message.Start, message.Count);
                    message.Clear();
                    break;
                case Ping:
                    if (unsent.Count < MaxUnsent) Put(Pong, unread.Buffer, at, size);
                    break;
                case Pong:
                    break;
                case Closing:
                    throw new IOException("the server closed the WebSocket");
                default:
                    throw MusterException.BadFrame("a WebSocket message is not binary");
            }
            unread.Drop(header + size);
            return true;
        }

        void Put(int kind, byte[] data, int offset, int count)
        {
            unsent.Add((byte)(Final | kind));
            unsent.Add((byte)(Masked | (count < 126 ? count : count <= ushort.MaxValue ? 126 : 127)));
            if (count >= 126) unsent.AddBigEndian((ulong)count, count <= ushort.MaxValue ? 2 : 8);
            random.GetBytes(mask);
            unsent.Add(mask, 0, mask.Length);
            for (int i = 0; i < count; i++) unsent.Add((byte)(data[offset + i] ^ mask[i & 3]));
        }

        void Flush()
        {
            if (unsent.Count > 0) unsent.Drop(inner.Write(unsent.Buffer, unsent.Start, unsent.Count));
        }
    }
}
