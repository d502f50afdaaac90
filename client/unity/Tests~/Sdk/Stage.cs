using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>A client on a network and a clock that the test plays.</summary>
    sealed class Stage : INetwork
    {
        public const string Me = "a";

        public readonly MusterClient Client;
        public readonly List<Exception> Thrown = new List<Exception>();
        public readonly Queue<Pipe> Dialled = new Queue<Pipe>();

        /// <summary>The nodes at whose doors nothing listens.</summary>
        public readonly HashSet<string> Dead = new HashSet<string>();
        public Pipe Lobby, Worker, Udp;
        public Session Session;
        public long Time;

        public Stage(ClientOptions options = null)
        {
            options = options ?? new ClientOptions();
            options.OnCallbackException = Thrown.Add;
            Client = new MusterClient("login:1", options, () => Time, this);
        }

        public bool Datagrams => true;

        public static DatagramKeys Keys(bool ofServer = false)
        {
            byte[] client = Enumerable.Repeat((byte)0x11, 32).ToArray(), server = Enumerable.Repeat((byte)0x22, 32).ToArray();
            return new DatagramKeys { Id = 0x0102030405060708, ClientKey = ofServer ? server : client, ServerKey = ofServer ? client : server };
        }

        public static Hop HopTo(string node) => new Hop { NodeId = node, Pass = "p", UdpPort = node.StartsWith("worker", StringComparison.Ordinal) ? 1u : 0 };

        public static Assigned Place(string node = "worker", string battle = "b") => new Assigned { BattleId = battle, PlayerId = Me, Battle = HopTo(node) };

        public Operation<IWire> Dial(Hop door, long timeout)
        {
            if (Dead.Contains(door.NodeId))
            {
                return Operation<IWire>.Failed(new MusterException(Code.Unavailable, "refused", new SocketException((int)SocketError.ConnectionRefused)));
            }
            var pipe = new Pipe { Node = door.NodeId };
            Dialled.Enqueue(pipe);
            return Done(pipe);
        }

        public Operation<IWire> DialDatagrams(IWire beside, int port) => Done(Udp = new Pipe { Datagrams = true });

        /// <summary>Polls until something holds, with 10 ms between Polls.</summary>
        public void Until(Func<bool> holds, string what)
        {
            for (long end = Time + 600 * Micros.Second; !holds(); Time += 10 * Micros.Millisecond)
            {
                Check.True(Time < end, what);
                Client.Poll();
            }
        }

        public void Pass(double seconds)
        {
            long end = Time + (long)(seconds * Micros.Second);
            Until(() => Time >= end, "time passes");
        }

        public T Await<T>(Operation<T> operation)
        {
            Until(() => operation.IsDone, "the operation ends");
            return operation.Result;
        }

        public MusterException Failure(Operation operation)
        {
            Until(() => operation.IsDone, "the operation ends");
            Check.True(operation.Error != null, "the operation fails");
            return operation.Error;
        }

        /// <summary>Waits for the next socket, and takes its Hello.</summary>
        public Pipe Accept(string node)
        {
            Until(() => Dialled.Count > 0, "a socket to " + node);
            Pipe pipe = Dialled.Dequeue();
            Check.Equal(node, pipe.Node, "the node dialled");
            pipe.Hello = pipe.Next();
            return pipe;
        }

        /// <summary>Waits for the next request, which must be a T.</summary>
        public Request Expect<T>(Pipe on) where T : class, IMessage, new()
        {
            Frame frame = null;
            Until(() => (frame = on.Next(f => f.Request != null)) != null, "a request");
            Check.Equal(new T().TypeName, frame.Request.Message.MessageName, "the request");
            return frame.Request;
        }

        /// <summary>Plays Login and a Lobby, and returns the SignIn that came.</summary>
        public SignIn Admit(string sessionId)
        {
            Pipe login = Accept("").Welcome(resume: "");
            Request request = Expect<SignIn>(login);
            login.Answer(request, new SignedIn { PlayerId = Me, SessionId = sessionId, Lobby = HopTo("lobby"), Token = new Token { Token_ = "t" } });
            Lobby = Accept("lobby").Welcome();
            return new SignIn().Decode(request.Message.Value);
        }

        public Stage SignIn()
        {
            Operation<Session> signingIn = Client.SignIn(Credential.Guest("device"));
            Admit("first");
            Session = Await(signingIn);
            return this;
        }

        /// <summary>Plays a worker up to Joined.</summary>
        public Pipe Greet(string node, Joined joined) => Worker = Accept(node).Welcome(udp: true).Event(joined);

        public static Joined Joined(params string[] classes)
        {
            var joined = new Joined { BattleId = "b", PlayerId = Me, TickRate = 20 };
            joined.Classes.AddRange(classes);
            return joined;
        }

        /// <summary>Returns in the Poll that gives the battle, so that nothing has been raised.</summary>
        public Battle Join(Joined joined)
        {
            Operation<Battle> joining = Session.Join(Place());
            Greet("worker", joined);
            return Await(joining);
        }

        static Operation<IWire> Done(IWire wire)
        {
            var done = new Operation<IWire>();
            done.Succeed(wire);
            return done;
        }
    }

    /// <summary>A socket, and the server's end of it. It answers pings on a stream, unless it is Silent.</summary>
    sealed class Pipe : IWire
    {
        public readonly ByteQueue ToClient = new ByteQueue(), FromClient = new ByteQueue();
        public string Node;
        public Frame Hello;
        public bool Datagrams, Closed, Broken = false, Silent = false;
        public ulong Seq;

        /// <summary>The most that one Read gives.</summary>
        public int Portion = int.MaxValue;

        readonly Frame peeked = new Frame(), pong = new Frame();
        readonly Writer writer = new Writer();
        ulong serial, answered;

        public string Peer => "peer";

        public int Read(byte[] buffer, int offset, int count)
        {
            if (ToClient.Count == 0 && Broken) throw new IOException("cut");
            if (Datagrams && ToClient.Count > 0)
            {
                count = (int)BigEndian.Read(ToClient.Buffer, ToClient.Start, 4);
                ToClient.Drop(4);
            }
            return ToClient.Take(buffer, offset, Math.Min(count, Portion));
        }

        public int Write(byte[] buffer, int offset, int count)
        {
            if (Datagrams) FromClient.AddBigEndian((ulong)count, 4);
            FromClient.Add(buffer, offset, count);
            for (int at = offset, size; !Datagrams && !Silent && at < offset + count; at += 4 + size)
            {
                size = (int)BigEndian.Read(buffer, at, 4);
                if (peeked.Decode(buffer, at + 4, size).Ping == null) continue;
                pong.MutablePong().Token = peeked.Ping.Token;
                Send(pong);
            }
            return count;
        }

        public void Close(bool gently) => Closed = true;

        /// <summary>The next frame or datagram of the client's, or null.</summary>
        public byte[] NextBytes()
        {
            if (FromClient.Count == 0) return null;
            var data = new byte[BigEndian.Read(FromClient.Buffer, FromClient.Start, 4)];
            FromClient.Drop(4);
            FromClient.Take(data, 0, data.Length);
            return data;
        }

        public Frame Next(Func<Frame, bool> wanted = null)
        {
            for (byte[] data; (data = NextBytes()) != null;)
            {
                Frame frame = new Frame().Decode(data);
                if (wanted == null || wanted(frame)) return frame;
            }
            return null;
        }

        public List<Frame> All(Func<Frame, bool> wanted)
        {
            var all = new List<Frame>();
            for (Frame frame; (frame = Next(wanted)) != null;) all.Add(frame);
            return all;
        }

        /// <summary>Sends one frame's bytes, or one datagram.</summary>
        public Pipe Send(byte[] data, int count)
        {
            ToClient.AddBigEndian((ulong)count, 4);
            ToClient.Add(data, 0, count);
            return this;
        }

        public Pipe Send(Frame frame)
        {
            writer.Reset();
            frame.WriteTo(writer);
            return Send(writer.Buffer, writer.Length);
        }

        public Pipe Reliable(Frame frame)
        {
            frame.Seq = ++Seq;
            return Send(frame);
        }

        public Pipe Delta(Delta delta, bool reliable = true) =>
            reliable ? Reliable(new Frame { Delta = delta }) : Send(new Frame { Key = 1, Serial = ++serial, Delta = delta });

        public Pipe Welcome(string resume = "r", bool udp = false, ulong ack = 0) =>
            Send(new Frame { Ack = ack, Welcome = new Welcome { NodeId = Node, HeartbeatMs = 3000, Resume = resume, GraceMs = 30000, Udp = udp ? Stage.Keys() : null } });

        public Pipe Event(IMessage message) => Reliable(new Frame { Event = new Any().Pack(message) });

        public Pipe Answer(Request request, IMessage message = null, Code refusal = 0, ulong retryAfterMs = 0)
        {
            var response = new Response { Id = request.Id, Message = message == null ? null : new Any().Pack(message) };
            if (refusal != 0) response.Error = new Error { Code = refusal, RetryAfterMs = retryAfterMs };
            return Reliable(new Frame { Ack = ++answered, Response = response });
        }

        public Pipe Shut(Code code, ulong retryAfterMs = 0) => Send(new Frame { Close = new Error { Code = code, RetryAfterMs = retryAfterMs } });
    }

    /// <summary>Writes the records of Delta.changes, for messages without lists or maps.</summary>
    sealed class Records
    {
        readonly Writer writer = new Writer();

        public Records Whole(uint id, uint ofClass, string owner, IMessage state)
        {
            writer.WriteUInt32(id << 3 | 2);
            writer.WriteUInt32(ofClass);
            writer.WriteString(owner);
            writer.WriteMessage(state);
            return this;
        }

        /// <summary>Sets the fields that state has.</summary>
        public Records Patch(uint id, IMessage state, uint input = 0)
        {
            writer.WriteUInt32(id << 3 | (input == 0 ? 1u : 5u));
            if (input != 0) writer.WriteUInt32(input);
            writer.WriteMessage(state);
            return this;
        }

        public Records Remove(uint id)
        {
            writer.WriteUInt32(id << 3);
            return this;
        }

        /// <summary>Its serial is its tick.</summary>
        public Delta At(uint tick, uint input = 0) => new Delta { Tick = tick, Serial = tick, Input = input, Changes = writer.ToArray() };
    }
}
