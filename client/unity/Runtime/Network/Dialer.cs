using System;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using Muster.V1;

namespace Muster
{
    /// <summary>The real network. Whatever can block, from DNS to the last handshake, runs as a Job.</summary>
    sealed class Dialer : INetwork
    {
        const string TlsScheme = "tls://", PingPath = "/ping";
        // The first round trip also opens the connection, so the least of these counts.
        const int RegionTrips = 4;
        const long RegionTimeout = 3 * Micros.Second, WriteTimeout = 10 * Micros.Second;

        readonly Loop loop;
        readonly ClientOptions options;
        readonly bool web;

        /// <param name="login">Its carrier is that of every later hop.</param>
        public Dialer(Loop loop, ClientOptions options, Hop login)
        {
            this.loop = loop;
            this.options = options;
            web = login.WebsocketUrl != "";
        }

        public bool Datagrams => options.Udp && !web;

        /// <summary>Reads the address that the game gave.</summary>
        public static Hop LoginAt(string address)
        {
            address = (address ?? "").Trim();
            bool tls = address.StartsWith(TlsScheme, StringComparison.Ordinal);
            Hop hop = tls || !address.Contains("://")
                ? new Hop { PublicAddr = address.Substring(tls ? TlsScheme.Length : 0), Tls = tls }
                : new Hop { WebsocketUrl = address };
            if (Locate(hop, hop.WebsocketUrl != "") != null) return hop;
            throw new ArgumentException($"Login's address is HOST:PORT, tls://HOST:PORT, or a ws:// or wss:// URL, and not \"{address}\"", nameof(address));
        }

        public Operation<IWire> Dial(Hop door, long timeout) =>
            Run(() => Open(door, timeout), wire => wire.Close(gently: false), timeout, e =>
            {
                string at = web ? door.WebsocketUrl : door.PublicAddr;
                return door.NodeId == ""
                    ? $"cannot reach Login at {at} ({e}); check the address and that the cluster is running"
                    : $"cannot reach node {door.NodeId} at {at} ({e}); its node.public_host must be an address that clients can reach";
            });

        public Operation<IWire> DialDatagrams(IWire beside, int port) =>
            Run<IWire>(() => Wrap(Connect(beside.Peer, port, ProtocolType.Udp, WriteTimeout), socket => new SocketWire(socket)),
                wire => wire.Close(gently: false), WriteTimeout, e => "no UDP: " + e);

        /// <summary>Times a region's door on another thread, so that the frame rate is no part of it. Gives the least time, alone in an array.</summary>
        public Operation<long[]> RoundTrip(Region region) =>
            Run(() => new[] { Ping(region) }, time => { }, RegionTimeout, e => $"{region.WebsocketUrl}: {e}");

        async Operation<T> Run<T>(Func<T> work, Action<T> discard, long timeout, Func<string, string> explain) where T : class
        {
            Operation<T> job = Job<T>.Start(loop, work, discard);
            loop.Limit(job, timeout, Code.TimedOut, "an answer");
            await job.Settled();
            if (job.Error == null) return job.Result;
            Exception cause = job.Error.GetBaseException();
            throw new MusterException(Code.Unavailable, explain((cause as MusterException)?.Text ?? cause.Message), cause);
        }

        // Returns null for a malformed address. The scheme of a TCP door says only whether it speaks TLS.
        static Uri Locate(Hop door, bool web)
        {
            string text = web ? door.WebsocketUrl : (door.Tls ? TlsScheme : "tcp://") + door.PublicAddr;
            if (!Uri.TryCreate(text, UriKind.Absolute, out Uri url) || url.Host == "" || url.Port <= 0) return null;
            return (web ? url.Scheme == "ws" || url.Scheme == "wss" : url.PathAndQuery == "/") ? url : null;
        }

        IWire Open(Hop door, long timeout)
        {
            Uri url = Locate(door, web) ?? throw new IOException("the address is malformed");
            return Wrap(Connect(url.DnsSafeHost, url.Port, ProtocolType.Tcp, timeout), socket =>
            {
                Stream stream = Secure(socket, url, timeout);
                if (web) WebSocketWire.Handshake(stream, url);
                IWire wire = stream is SslStream ? (IWire)new TlsWire(socket, stream) : new SocketWire(socket);
                return web ? new WebSocketWire(wire) : wire;
            });
        }

        long Ping(Region region)
        {
            long until = Micros.Now() + RegionTimeout * 9 / 10, least = long.MaxValue;
            Uri url = Locate(new Hop { WebsocketUrl = region.WebsocketUrl }, true) ?? throw new IOException("the address is malformed");
            string path = url.AbsolutePath.TrimEnd('/');
            if (path.EndsWith(WebSocketWire.Path, StringComparison.Ordinal)) path = path.Substring(0, path.Length - WebSocketWire.Path.Length);
            using (Socket socket = Connect(url.DnsSafeHost, url.Port, ProtocolType.Tcp, RegionTimeout))
            using (Stream stream = Secure(socket, url, RegionTimeout))
            {
                try
                {
                    for (int trip = 0; trip < RegionTrips && (trip == 0 || Micros.Now() + least < until); trip++)
                    {
                        long began = Micros.Now();
                        Http.Get(stream, url, path + PingPath, 204);
                        least = Math.Min(least, Micros.Now() - began);
                    }
                }
                catch (IOException) when (least != long.MaxValue)
                {
                    // A proxy may allow one request to a connection.
                }
            }
            return least;
        }

        Stream Secure(Socket socket, Uri url, long timeout)
        {
            socket.NoDelay = true;
            socket.ReceiveTimeout = (int)(timeout / Micros.Millisecond);
            socket.SendTimeout = (int)(WriteTimeout / Micros.Millisecond);
            Stream plain = new NetworkStream(socket, false);
            if (url.Scheme != "tls" && url.Scheme != "wss") return plain;
            var secure = new SslStream(plain, false, options.CheckCertificate);
            secure.AuthenticateAsClient(url.DnsSafeHost);
            return secure;
        }

        Socket Connect(string host, int port, ProtocolType protocol, long timeout)
        {
            if (options.Connect != null) return options.Connect(host, port, protocol);
            IPAddress[] addresses = Dns.GetHostAddresses(host);
            Exception failure = new SocketException((int)SocketError.HostNotFound);
            foreach (IPAddress address in addresses)
            {
                try
                {
                    // Each address has its share of the time, so that a dead IPv6 route leaves some for IPv4.
                    return Connect(new IPEndPoint(address, port), protocol, timeout / addresses.Length);
                }
                catch (SocketException e)
                {
                    failure = e;
                }
            }
            throw failure;
        }

        static Socket Connect(IPEndPoint to, ProtocolType protocol, long timeout) =>
            Wrap(new Socket(to.AddressFamily, protocol == ProtocolType.Tcp ? SocketType.Stream : SocketType.Dgram, protocol), socket =>
            {
                if (protocol == ProtocolType.Udp)
                {
                    socket.Connect(to);
                    return socket;
                }
                IAsyncResult connecting = socket.BeginConnect(to, null, null);
                if (!connecting.AsyncWaitHandle.WaitOne(Micros.Span(timeout))) throw new SocketException((int)SocketError.TimedOut);
                socket.EndConnect(connecting);
                return socket;
            });

        // Closes the socket if step fails.
        static T Wrap<T>(Socket socket, Func<Socket, T> step)
        {
            try
            {
                return step(socket);
            }
            catch
            {
                socket.Close();
                throw;
            }
        }
    }
}
