using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>A session's link to one Lobby after another.</summary>
    sealed class Tether
    {
        // A first sign-in is repeated this often if its Lobby goes just as the client comes.
        const int HopRetries = 2;

        /// <summary>Ends with Error, in a Poll.</summary>
        public readonly Operation Ended = new Operation();

        readonly MusterClient client;
        readonly Action<Frame> receive;
        readonly Action lost;
        // What the Lobby keeps for a session only, and a new one must be told again.
        readonly SortedDictionary<string, Any> wishes = new SortedDictionary<string, Any>(StringComparer.Ordinal);
        // Requests that wait for a new link, in their order.
        readonly List<Operation> waiting = new List<Operation>();

        /// <param name="receive">Gets the Lobby's events, and a SignedIn after each later sign-in.</param>
        /// <param name="lost">Runs when the Lobby has gone, before signing in again.</param>
        public Tether(MusterClient client, Action<Frame> receive, Action lost)
        {
            this.client = client;
            this.receive = receive;
            this.lost = lost;
        }

        /// <summary>The newest.</summary>
        public Link Link { get; private set; }

        public SignedIn SignedIn { get; private set; }

        public GameData Data { get; private set; }

        /// <summary>Why the session ended, or null.</summary>
        public MusterException Error { get; private set; }

        public async Operation Open(SignIn request)
        {
            SignedIn signedIn = await SignIn(request);
            Operation<Link> hop = Follow(signedIn);
            await hop.Settled();
            for (int i = 0; i < HopRetries && hop.Error != null && hop.Error.Astray; i++)
            {
                Operation<SignedIn> again = SignIn(Successor(signedIn));
                await again.Settled();
                if (again.Error != null) continue;
                signedIn = again.Result;
                hop = Follow(signedIn);
                await hop.Settled();
            }
            Link = hop.Result;
            SignedIn = signedIn;
            // Only now, since a download may outlast the pass to the Lobby.
            Operation<GameData> data = DataJob.Start(client, signedIn.Content);
            await data.Settled();
            if (data.Error != null) Link.Dispose();
            Data = data.Result;
        }

        /// <summary>From now on, replaces each link that is lost.</summary>
        public void Hold() => Replace().Then(held => Close(held.Error));

        public void Close(MusterException reason)
        {
            Error = Error ?? reason;
            Link.Dispose();
            client.Loop.After(0, () =>
            {
                Wake();
                Ended.End(Error);
            });
        }

        /// <summary>Waits while there is no link. A request that was sent on a lost one is not repeated.</summary>
        public async Operation<Any> Ask(Any request, long timeout)
        {
            while (Link.Error != null || Error != null)
            {
                if (Error != null) throw Error;
                var replaced = new Operation();
                waiting.Add(replaced);
                client.Loop.Limit(replaced, timeout, Code.TimedOut, "a new sign-in");
                await replaced;
            }
            Any answer = await Link.Ask(request, timeout);
            if (request.Is(SetRoles.FullName) || request.Is(SetLatencies.FullName) || request.Is(JoinWorld.FullName)) wishes[request.MessageName] = request;
            if (request.Is(LeaveWorld.FullName)) wishes.Remove(JoinWorld.FullName);
            return answer;
        }

        // Signs the same player in again, unless another device has done so since.
        static SignIn Successor(SignedIn earlier)
        {
            int at = earlier.PlayerId.IndexOf('@');
            return new SignIn { Zone = at < 0 ? "" : earlier.PlayerId.Substring(at + 1), AfterSession = earlier.SessionId, Token = earlier.Token?.Token_ ?? "" };
        }

        Operation<SignedIn> SignIn(SignIn request)
        {
            request.Build = client.Options.Build;
            return client.AskLogin<SignedIn>(request);
        }

        async Operation<Link> Follow(SignedIn signedIn)
        {
            if (Error != null) throw Error;
            if (signedIn.Lobby == null) throw MusterException.BadFrame("SignedIn names no Lobby");
            var link = new Link(client.Loop, client.Network, signedIn.Lobby, receive);
            await link.Open();
            return link;
        }

        // It only ever fails: with the cluster's refusal, or with why the last link ended.
        async Operation Replace()
        {
            Loop loop = client.Loop;
            for (;;)
            {
                await Link.Ended.Settled();
                MusterException cause = Link.Error;
                long until = loop.Awake + Micros.Of(client.Options.Relogin);
                if (Error != null || !cause.Astray || until == loop.Awake || SignedIn.Token == null) throw cause;
                lost();
                MusterException e = cause;
                for (long bound = 4 * Link.FirstBackOff; ; bound = Math.Min(2 * bound, Link.MaxBackOff))
                {
                    await loop.BackOff(e, bound, until);
                    if (Error != null || loop.Awake >= until) throw cause;
                    Operation attempt = Again();
                    await attempt.Settled();
                    e = attempt.Error;
                    if (e == null) break;
                    if (!e.Astray && !e.Passing && e.Code != Code.OutcomeUnknown) throw e;
                }
            }
        }

        async Operation Again()
        {
            SignedIn signedIn = await SignIn(Successor(SignedIn));
            Link next = await Follow(signedIn);
            foreach (Any wish in new List<Any>(wishes.Values))
            {
                await next.Ask(wish, Link.AttemptTimeout).Settled(); // the session is worth having without it
            }
            Operation<GameData> data = DataJob.Start(client, signedIn.Content);
            await data.Settled();
            if (data.Error == null) Data = data.Result; // or else each battle brings its own
            Link = next;
            if (Error != null) next.Dispose();
            else SignedIn = signedIn;
            Wake();
            receive(new Frame { Event = new Any().Pack(signedIn) });
        }

        void Wake()
        {
            Operation[] all = waiting.ToArray();
            waiting.Clear();
            foreach (Operation request in all) request.End(null);
        }
    }
}
