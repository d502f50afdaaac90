using System;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Muster
{
    /// <summary>A TCP or UDP socket, read and written by the thread that polls.</summary>
    sealed class SocketWire : IWire
    {
        public const int GoodbyeMs = 1000;

        // Mono's Send spins until all is sent, even on a socket that must not block. So it gets
        // only what a writable socket has room for on every system, which is more than a datagram.
        const int Slice = 2048;

        readonly Socket socket;
        readonly bool stream;

        public SocketWire(Socket socket)
        {
            this.socket = socket;
            stream = socket.SocketType == SocketType.Stream;
            Peer = PeerOf(socket);
            socket.Blocking = false;
        }

        public string Peer { get; }

        public static string PeerOf(Socket socket)
        {
            IPAddress address = ((IPEndPoint)socket.RemoteEndPoint).Address;
            return (address.IsIPv4MappedToIPv6 ? address.MapToIPv4() : address).ToString();
        }

        public int Read(byte[] buffer, int offset, int count)
        {
            SocketError error = SocketError.Shutdown;
            try
            {
                count = socket.Receive(buffer, offset, count, SocketFlags.None, out error);
            }
            catch (ObjectDisposedException)
            {
                // Whoever dialled it has closed it.
            }
            if (error == SocketError.Success && count > 0) return count;
            // UDP's errors are about one datagram, such as one that met a closed port.
            if (!stream || error == SocketError.WouldBlock) return 0;
            // Interrupted is final too: a read that cannot block gets it from Mono once the socket is shut down.
            throw new IOException(error == SocketError.Success ? "the server hung up" : error.ToString());
        }

        public int Write(byte[] buffer, int offset, int count)
        {
            int sent = 0;
            try
            {
                while (sent < count && socket.Poll(0, SelectMode.SelectWrite))
                {
                    int took = socket.Send(buffer, offset + sent, Math.Min(count - sent, Slice), SocketFlags.None, out SocketError ignored);
                    if (took <= 0) break;
                    sent += took;
                }
            }
            catch (Exception e) when (e is ObjectDisposedException || e is SocketException)
            {
                // Read tells of it.
            }
            return sent;
        }

        public void Close(bool gently)
        {
            if (gently) new Thread(Linger) { IsBackground = true, Name = "Muster goodbye" }.Start();
            else socket.Close();
        }

        // Closing a socket with unread input resets it, and the server may then lose what it has not read.
        void Linger()
        {
            var unread = new byte[4096];
            try
            {
                for (long until = Micros.Now() + GoodbyeMs * Micros.Millisecond; Micros.Now() < until;)
                {
                    if (Read(unread, 0, unread.Length) == 0) Thread.Sleep(20);
                }
            }
            catch (IOException)
            {
                // The server has hung up first.
            }
            socket.Close();
        }
    }
}
