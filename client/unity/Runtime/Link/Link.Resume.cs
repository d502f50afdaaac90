using System;
using System.Net.Sockets;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    sealed partial class Link
    {
        /// <summary>The wait before each attempt is random, up to a bound that doubles between these.</summary>
        public const long FirstBackOff = 50 * Micros.Millisecond, MaxBackOff = 2 * Micros.Second;
        public const long WelcomeTimeout = 20 * Micros.Second, AttemptTimeout = 5 * Micros.Second;

        const long DialTimeout = 10 * Micros.Second, DefaultHeartbeat = 10 * Micros.Second;
        // How long nothing may listen at the door before its node counts as gone.
        const long RefusedFor = 3 * Micros.Second;

        readonly MusterException moved = new MusterException(Code.ConnectionLost, "the link has moved to a node that cannot be reached");
        readonly Trail trail;
        // Where the next socket is dialled.
        Hop door;
        // Waits for the first frame of a socket.
        Operation greeting;
        string nodeId, secret = "";
        long heartbeat, grace;

        bool Resumable => secret != "";

        /// <summary>Gets the first socket, with the door's pass. If that fails, the link has closed.</summary>
        public async Operation Open()
        {
            Operation first = Attempt(new Hello { Pass = door.Pass }, DialTimeout, WelcomeTimeout);
            await first.Settled();
            if (first.Error != null) End(first.Error);
            await first;
        }

        async Operation Attempt(Hello hello, long dialTimeout, long welcomeTimeout)
        {
            if (Error != null) throw Error;
            IWire dialled = await network.Dial(door, dialTimeout);
            if (Error != null)
            {
                dialled.Close(gently: false);
                throw Error;
            }
            socket = dialled;
            hello.Udp = path == null && network.Datagrams && door.UdpPort != 0;
            state.Greet(hello);
            Flush();
            greeting = new Operation();
            loop.Limit(greeting, welcomeTimeout, Code.TimedOut, "the server's Welcome");
            await greeting;
        }

        void Welcomed(Frame frame)
        {
            Welcome welcome = frame.Welcome;
            if (welcome == null) throw MusterException.BadFrame("the server's first frame must be Welcome");
            state.Connect(frame.Ack);
            if (nodeId != null && nodeId != welcome.NodeId) state.Stats.Moves++;
            Hop = door;
            nodeId = welcome.NodeId;
            secret = welcome.Resume;
            grace = welcome.GraceMs * Micros.Millisecond;
            heartbeat = welcome.HeartbeatMs == 0 ? DefaultHeartbeat : welcome.HeartbeatMs * Micros.Millisecond;
            beatAt = loop.Now + heartbeat;
            if (Resumable) state.SendPing(loop.Now);
            if (welcome.Udp != null && network.Datagrams && door.UdpPort != 0)
            {
                CloseDatagrams();
                path = new DatagramPath(state, welcome.Udp);
            }
            if (path != null) OpenDatagrams(path);
            greeting.End(null);
        }

        // Each socket gets a UDP socket of its own, since a phone that has changed networks has lost both. Without one, all rides the other.
        void OpenDatagrams(DatagramPath opened)
        {
            network.DialDatagrams(socket, (int)door.UdpPort).Then((Operation<IWire> dialled) =>
            {
                if (dialled.Error != null) return;
                (path == opened ? udp : dialled.Result)?.Close(gently: false);
                if (path != opened) return;
                udp = dialled.Result;
                path.Restart();
            });
        }

        void Moved(Hop to)
        {
            if (!Resumable) throw MusterException.BadFrame("a link that cannot resume was told to move");
            TurnTo(new Hop().Decode(to.ToByteArray()));
            Broke(moved);
        }

        void TurnTo(Hop next)
        {
            door = next;
            CloseDatagrams();
        }

        // The server has sent a close. In place of a Welcome, that fails only the attempt.
        void Refused(MusterException reason)
        {
            if (state.Connected) End(reason);
            else Broke(reason);
        }

        void Broke(MusterException cause)
        {
            bool connected = state.Connected;
            HangUp();
            if (!connected) greeting.End(cause);
            else if (!Resumable) End(cause);
            else Resume(cause).Then(resumed => { if (resumed.Error != null) End(resumed.Error); });
        }

        // Fails with the server's refusal, or with cause once the grace period is over.
        async Operation Resume(MusterException cause)
        {
            long listened = loop.Awake, until = listened + grace;
            bool turned = cause == moved;
            MusterException failure = cause;
            for (long bound = FirstBackOff; ; bound = Math.Min(2 * bound, MaxBackOff))
            {
                if (!turned) await loop.BackOff(failure, bound, until);
                if (Error != null || loop.Awake >= until) throw cause;
                Operation attempt = Attempt(new Hello { Resume = secret }, AttemptTimeout, AttemptTimeout);
                await attempt.Settled();
                failure = attempt.Error;
                if (failure == null || Error != null) break;
                HangUp();
                if (failure == moved)
                {
                    turned = !turned; // so doors that point at each other cannot make it spin
                    continue;
                }
                // A dial's failure has the cause inside it, and is no word of the server's.
                MusterException refusal = failure.Passing || failure.InnerException != null ? null : failure;
                if (refusal != null && !refusal.Astray) throw refusal;
                if ((failure.InnerException as SocketException)?.SocketErrorCode != SocketError.ConnectionRefused) listened = loop.Awake;

                // The link may have moved while it had no socket.
                Sighting seen = trail == null ? Sighting.Gone : await trail.Locate();
                turned = seen.Hop != null && seen.Hop.NodeId != door.NodeId;
                if (turned)
                {
                    TurnTo(seen.Hop);
                    listened = loop.Awake;
                }
                else if (seen.Sure && (refusal != null || loop.Awake - listened > RefusedFor))
                {
                    throw refusal ?? cause;
                }
            }
        }
    }
}
