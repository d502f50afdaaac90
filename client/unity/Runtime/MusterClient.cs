using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// The way into one cluster. It needs only Login's address, and follows the hops by itself. Call Poll once a frame:
    /// every event is raised and every operation ends inside it. Use the client, and all that it gives, from that thread only.
    /// </summary>
    public sealed class MusterClient : IDisposable
    {
        readonly Hop login;

        /// <param name="address">HOST:PORT for TCP, tls://HOST:PORT for TLS, or a ws:// or wss:// URL. Later hops use the same carrier.</param>
        /// <exception cref="ArgumentException">The address or an option is malformed.</exception>
        public MusterClient(string address, ClientOptions options = null) : this(address, options, Micros.Now, null) { }

        /// <param name="network">Stands in for the real one, unless it is null.</param>
        internal MusterClient(string address, ClientOptions options, Func<long> clock, INetwork network)
        {
            Options = (options ?? new ClientOptions()).Copy();
            login = Dialer.LoginAt(address);
            Loop = new Loop(clock, Options.OnCallbackException);
            Dialer = new Dialer(Loop, Options, login);
            Network = network ?? Dialer;
        }

        internal ClientOptions Options { get; }

        internal Loop Loop { get; }

        internal Dialer Dialer { get; }

        internal INetwork Network { get; }

        internal long RequestTimeout => Micros.Of(Options.RequestTimeout);

        /// <summary>
        /// Reads what has come, runs the callbacks, and sends what is due. It never waits for the network, and nothing that a
        /// server sends or a callback throws comes out of it.
        /// </summary>
        /// <exception cref="InvalidOperationException">One of its own callbacks has called it.</exception>
        public void Poll() => Loop.Poll();

        /// <summary>Leaves every session and battle. No callback runs after it, so an operation that is not done never will be.</summary>
        public void Dispose() => Loop.Dispose();

        /// <summary>Signs in and follows the hop to a Lobby. The session lasts until it is disposed, or the account signs in elsewhere.</summary>
        /// <param name="zone">Empty for the Login node's own.</param>
        public Operation<Session> SignIn(Credential credential, string zone = "")
        {
            if (credential == null) throw new ArgumentNullException(nameof(credential));
            SignIn request = credential.ToSignIn();
            request.Zone = zone;
            return Session.Open(this, request);
        }

        public async Operation<List<Zone>> ListZones() => (await AskLogin<Zones>(new ListZones())).Zones_;

        /// <summary>The account of a token: its name, its ways to sign in, and the zones in which it has a character.</summary>
        public Operation<Account> GetAccount(string token) => AskLogin<Account>(new GetAccount { Token = token });

        /// <summary>Lets the account also sign in with a credential from Register or External. It is safe to repeat.</summary>
        public Operation<Account> LinkAccount(string token, Credential credential)
        {
            if (credential == null) throw new ArgumentNullException(nameof(credential));
            SignIn given = credential.ToSignIn();
            if (given.Password != null) return AskLogin<Account>(new LinkAccount { Token = token, Password = given.Password });
            if (given.External != null) return AskLogin<Account>(new LinkAccount { Token = token, External = given.External });
            return Operation<Account>.Failed(new MusterException(Code.Invalid, "only a credential from Register or External can be linked"));
        }

        /// <summary>Gives a token with a full lifetime again.</summary>
        public Operation<Token> RefreshToken(string token) => AskLogin<Token>(new RefreshToken { Token = token });

        /// <summary>Revokes the token, with all that it was refreshed from or into. An open Session is the caller's to dispose.</summary>
        public Operation SignOut(string token) => AskLogin(new SignOut { Token = token });

        /// <summary>Revokes all of the account's tokens, and ends its sessions.</summary>
        public Operation SignOutEverywhere(string token) => AskLogin(new SignOut { Token = token, Everywhere = true });

        internal async Operation<T> AskLogin<T>(IMessage request) where T : class, IMessage, new() => Unpack<T>(await AskLogin(request));

        /// <summary>An empty answer is an empty T.</summary>
        internal static T Unpack<T>(Any answer) where T : class, IMessage, new()
        {
            var reply = new T();
            if (answer == null || answer.TryUnpack(reply)) return reply;
            throw MusterException.BadFrame($"the server's answer is a {answer.MessageName}, and not a {reply.TypeName}");
        }

        async Operation<Any> AskLogin(IMessage request)
        {
            var link = new Link(Loop, Network, login, null);
            Operation opening = link.Open();
            await opening.Settled();
            if (opening.Error?.Code == Code.ConnectionLost && !login.Tls && login.PublicAddr != "")
            {
                throw new MusterException(Code.ConnectionLost, $"{opening.Error.Text}; if Login speaks TLS, its address is tls://{login.PublicAddr}");
            }
            await opening;
            Operation<Any> answer = link.Ask(new Any().Pack(request), RequestTimeout);
            await answer.Settled();
            link.Dispose();
            return answer.Result;
        }
    }
}
