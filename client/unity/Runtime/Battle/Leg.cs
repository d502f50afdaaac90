using System;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>
    /// A Battle's stay on one link. From Joined on it applies and acknowledges deltas. Events wait until it goes live,
    /// which is when it has its data and the game has had a turn to listen.
    /// </summary>
    sealed class Leg
    {
        const int ReportKey = 1;

        public readonly Link Link;
        public readonly Trail Trail;

        readonly MusterClient client;
        readonly Operation greeted = new Operation();
        Backlog backlog = new Backlog();
        Action<Frame> show;

        Leg(MusterClient client, Hop hop, Trail trail)
        {
            this.client = client;
            Trail = trail;
            Link = new Link(client.Loop, client.Network, hop, Receive, trail) { Tend = Tend };
        }

        // These are set by the time that Enter ends.
        public Joined Joined { get; private set; }
        public GameData Data { get; private set; }
        public Mirror Mirror { get; private set; }
        public TickClock Clock { get; private set; }
        public Inputs Inputs { get; private set; }

        /// <summary>Runs in each Poll of a live leg.</summary>
        public Action Polled { get; set; }

        public bool Live => show != null;

        public long PolledAt => client.Loop.PolledAt;

        /// <param name="timeout">For getting in. The server counts the player as there by then, so a download may take longer.</param>
        public static async Operation<Leg> Enter(MusterClient client, Hop hop, Trail trail, long timeout)
        {
            var leg = new Leg(client, hop ?? new Hop(), trail);
            client.Loop.Limit(leg.greeted, timeout, Code.TimedOut, "the battle's Joined");
            leg.Link.Open().Then(opened => { if (opened.Error != null) leg.greeted.End(opened.Error); });
            leg.Link.Ended.Then(ended => leg.greeted.End(ended.Error));
            try
            {
                await leg.greeted;
                leg.Data = await DataJob.Start(client, leg.Joined.Content);
                if (trail.Abandoned) throw new MusterException(Code.Left, "the battle was closed");
                return leg;
            }
            catch (MusterException)
            {
                leg.Link.Dispose();
                throw;
            }
        }

        /// <summary>Lets first show the entities, and then gives each every frame that has waited or comes.</summary>
        public void GoLive(Action first, Action<Frame> each)
        {
            show = each;
            try
            {
                first();
                backlog.Replay(frame => show?.Invoke(frame));
            }
            catch (Exception e)
            {
                Link.Close(MusterException.Of(e));
            }
            backlog = null;
        }

        /// <summary>Leaves. Nothing more is shown.</summary>
        public void Close()
        {
            show = null;
            Link.Dispose();
        }

        /// <summary>Shows nothing more, and leaves the link for the server to close: a goodbye could pass for the player's leaving.</summary>
        public void Retire()
        {
            show = null;
            client.Loop.After(Link.WelcomeTimeout, Link.Dispose);
        }

        public void Report(Call extra)
        {
            Frame frame = Link.NewFrame();
            Inputs.Fill(frame.MutableReport(), extra, client.Loop.Now);
            Link.SendUnreliable(frame, ReportKey);
        }

        void Tend()
        {
            if (Inputs != null && Inputs.Due(client.Loop.Now)) Report(null);
            if (Live) Polled();
        }

        void Receive(Frame frame)
        {
            if (Joined == null)
            {
                // What has overtaken Joined will be repeated.
                if (frame.Key == 0) Greet(frame.Event);
                return;
            }
            Delta delta = frame.Delta;
            if (delta != null)
            {
                if (!Mirror.Apply(delta, frame.Key == 0)) return;
                Clock.Observe(delta.Tick, client.Loop.Now);
                Inputs.Applied(delta);
            }
            if (Live) show(frame);
            else if (backlog != null) Keep(frame);
        }

        void Keep(Frame frame)
        {
            if (frame.Delta == null) backlog.Add(frame);
            else foreach (Any packed in frame.Delta.Events) backlog.Add(new Frame { Event = packed });
        }

        void Greet(Any first)
        {
            var joined = new Joined();
            if (first == null || !first.TryUnpack(joined) || joined.TickRate == 0)
            {
                throw MusterException.BadFrame("the battle did not begin with Joined and a tick rate");
            }
            Joined = joined;
            Mirror = new Mirror(joined.Classes.Count);
            Clock = new TickClock(joined.TickRate);
            Inputs = new Inputs(Mirror, joined, Clock);
            greeted.End(null);
        }
    }
}
