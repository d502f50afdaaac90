using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using Muster.Protobuf;
using Muster.V1;

namespace Muster.Tests
{
    /// <summary>
    /// Runs one scenario against a real cluster, as a game's frame loop would. The Go test that started it does what only an
    /// operator can: each line printed is an order, and a line comes back when it is done.
    /// </summary>
    sealed class Play
    {
        public const long Patience = 120 * Micros.Second;

        readonly List<MusterClient> clients = new List<MusterClient>();
        readonly List<Action> waits = new List<Action>();
        readonly ConcurrentQueue<string> answers = new ConcurrentQueue<string>();
        readonly int thread = Thread.CurrentThread.ManagedThreadId;
        Exception thrown;

        public string Address { get; private set; }

        public static void Run(string address, Func<Play, Task> scenario)
        {
            var play = new Play { Address = address };
            new Thread(() => { for (string line; (line = Console.ReadLine()) != null;) play.answers.Enqueue(line); }) { IsBackground = true }.Start();
            Task running = scenario(play);
            for (; !running.IsCompleted && play.thrown == null; Thread.Sleep(4))
            {
                foreach (MusterClient client in play.clients.ToArray()) client.Poll();
                foreach (Action wait in play.waits.ToArray()) wait();
            }
            foreach (MusterClient client in play.clients) client.Dispose();
            if ((play.thrown ?? running.Exception?.InnerException) != null) throw new Exception("the scenario failed", play.thrown ?? running.Exception?.InnerException);
        }

        public MusterClient Client(ClientOptions options = null, string address = null)
        {
            options = options ?? new ClientOptions();
            options.OnCallbackException = e => thrown = e;
            options.RequestTimeout = Micros.Span(Patience);
            clients.Add(new MusterClient(address ?? Address, options));
            return clients.Last();
        }

        public async Operation<Player> Guest(string name, ClientOptions options = null, string address = null)
        {
            MusterClient client = Client(options, address);
            return new Player(this, client, await client.SignIn(Credential.Guest(Credential.NewDeviceId(), name)));
        }

        /// <summary>Looks once a frame.</summary>
        public Operation Until(string what, Func<bool> holds)
        {
            Check.Equal(thread, Thread.CurrentThread.ManagedThreadId, "the thread");
            var done = new Operation();
            long end = Micros.Now() + Patience;
            Action wait = null;
            waits.Add(wait = () =>
            {
                bool held = holds();
                if (!held && Micros.Now() < end) return;
                waits.Remove(wait);
                done.End(held ? null : new MusterException(Code.TimedOut, "still waiting for " + what));
            });
            return done;
        }

        public Operation Order(string order)
        {
            Console.WriteLine(order);
            return Until(order, () => answers.TryDequeue(out string answer));
        }

        public static async Operation<MusterException> Refused(Code code, Operation operation)
        {
            await operation.Settled();
            Check.Equal(code, operation.Error?.Code, "the code of " + operation.Error?.Message);
            return operation.Error;
        }
    }

    /// <summary>A session, and the events that it has had.</summary>
    sealed class Player
    {
        public readonly MusterClient Client;
        public readonly Session Session;

        readonly Play play;
        readonly List<Any> events = new List<Any>();

        public Player(Play play, MusterClient client, Session session)
        {
            this.play = play;
            Client = client;
            Session = session;
            session.OtherEvent += packed => events.Add(new Any().Decode(packed.ToByteArray()));
        }

        public string Id => Session.PlayerId;

        /// <summary>Takes the first event of this type that suits, whenever it came.</summary>
        public async Operation<T> Next<T>(Func<T, bool> suits = null) where T : class, IMessage, new()
        {
            var found = new T();
            int at = -1;
            await play.Until(found.TypeName, () => (at = events.FindIndex(packed => packed.TryUnpack(found) && (suits == null || suits(found)))) >= 0);
            events.RemoveAt(at);
            return found;
        }

        /// <summary>Repeats a harmless request until its answer suits. The cluster gives up on some of its own after a few seconds.</summary>
        public async Operation<T> Insist<T>(Func<Operation<T>> ask, Func<T, bool> suits = null) where T : class
        {
            for (long end = Micros.Now() + Play.Patience; ; await Client.Loop.Delay(Micros.Second / 10))
            {
                Operation<T> answer = ask();
                await answer.Settled();
                Code? code = answer.Error?.Code;
                bool early = code == Code.OutcomeUnknown || code == Code.Unavailable || code == Code.NotFound || code == Code.RateLimited;
                if (!early && (suits ?? (any => true))(answer.Result)) return answer.Result;
                Check.True(Micros.Now() < end, $"a suitable {typeof(T).Name} comes; the last failure: {answer.Error?.Message}");
            }
        }

        /// <summary>Starts a battle of the mode "range", alone.</summary>
        public async Operation<Battle> Range()
        {
            await Session.OpenRoom("range");
            await Session.StartRoom();
            return await Session.Join(await Session.WaitForAssignment());
        }
    }

    /// <summary>Dials a client's sockets, so that a test can cut them.</summary>
    sealed class Scissors
    {
        readonly ConcurrentQueue<Socket> streams = new ConcurrentQueue<Socket>();

        public Socket Connect(string host, int port, ProtocolType protocol)
        {
            var socket = new Socket(AddressFamily.InterNetwork, protocol == ProtocolType.Tcp ? SocketType.Stream : SocketType.Dgram, protocol);
            socket.Connect(host, port);
            if (protocol == ProtocolType.Tcp) streams.Enqueue(socket);
            return socket;
        }

        /// <summary>Breaks every TCP connection, with no goodbye.</summary>
        public void Cut()
        {
            while (streams.TryDequeue(out Socket socket))
            {
                try
                {
                    socket.Shutdown(SocketShutdown.Both);
                }
                catch (Exception e) when (e is SocketException || e is ObjectDisposedException)
                {
                    // It had ended.
                }
            }
        }
    }
}
