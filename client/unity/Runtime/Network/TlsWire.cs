using System;
using System.IO;
using System.Net.Sockets;
using System.Threading;

namespace Muster
{
    /// <summary>
    /// A TLS connection. SslStream can only block, so one thread reads it and one writes it, and the thread that
    /// polls only copies bytes to and from their queues.
    /// </summary>
    sealed class TlsWire : IWire
    {
        const int MaxQueued = 256 << 10, RecordSize = 16 << 10;

        readonly Socket socket;
        readonly Stream stream;
        readonly object guard = new object(); // guards the rest, and is never held during I/O
        readonly ByteQueue input = new ByteQueue(), output = new ByteQueue();
        string broken;
        bool closed, gentle;

        public TlsWire(Socket socket, Stream stream)
        {
            this.socket = socket;
            this.stream = stream;
            Peer = SocketWire.PeerOf(socket);
            socket.ReceiveTimeout = 0; // heartbeats judge silence
            var reader = new Thread(ReadAll) { IsBackground = true, Name = "Muster TLS reader" };
            reader.Start();
            new Thread(() => WriteAll(reader)) { IsBackground = true, Name = "Muster TLS writer" }.Start();
        }

        public string Peer { get; }

        public int Read(byte[] buffer, int offset, int count)
        {
            lock (guard)
            {
                if (input.Count == 0 && broken != null) throw new IOException(broken);
                if (input.Count >= MaxQueued) Monitor.PulseAll(guard);
                return input.Take(buffer, offset, count);
            }
        }

        public int Write(byte[] buffer, int offset, int count)
        {
            lock (guard)
            {
                count = Math.Min(count, MaxQueued - output.Count);
                output.Add(buffer, offset, count);
                Monitor.PulseAll(guard);
                return count;
            }
        }

        public void Close(bool gently)
        {
            lock (guard)
            {
                closed = true;
                gentle = gently;
                Monitor.PulseAll(guard);
            }
            if (!gently) Shutdown();
        }

        void ReadAll()
        {
            var buffer = new byte[RecordSize];
            string reason = "the server hung up";
            try
            {
                for (int count; (count = stream.Read(buffer, 0, buffer.Length)) > 0;)
                {
                    lock (guard)
                    {
                        while (input.Count >= MaxQueued && !closed) Monitor.Wait(guard);
                        if (!closed) input.Add(buffer, 0, count);
                    }
                }
            }
            catch (Exception e)
            {
                reason = e.GetBaseException().Message;
            }
            lock (guard) broken = reason;
        }

        void WriteAll(Thread reader)
        {
            var buffer = new byte[RecordSize];
            try
            {
                for (int count; (count = Next(buffer)) > 0;) stream.Write(buffer, 0, count);
                reader.Join(SocketWire.GoodbyeMs);
            }
            catch (Exception)
            {
                // The reader tells of it, after what the server had sent.
            }
            Shutdown();
            reader.Join();
            try
            {
                stream.Dispose();
            }
            catch (Exception)
            {
                // It may try to say goodbye on a socket that is shut.
            }
            socket.Close();
        }

        // Returns 0 once there will be no more to write.
        int Next(byte[] buffer)
        {
            lock (guard)
            {
                while (output.Count == 0 && !closed) Monitor.Wait(guard);
                return closed && !gentle ? 0 : output.Take(buffer, 0, buffer.Length);
            }
        }

        // Wakes both threads. Close could wait for them.
        void Shutdown()
        {
            try
            {
                socket.Shutdown(SocketShutdown.Both);
            }
            catch (Exception e) when (e is SocketException || e is ObjectDisposedException)
            {
                // It has ended already.
            }
        }
    }
}
