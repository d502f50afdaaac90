using Muster.V1;

namespace Muster
{
    // How a Battle goes from leg to leg: in at first, into another battle, and back into one whose link was lost.
    public sealed partial class Battle
    {
        // This leaves the server, which waits 15 s, time to hear of a failure.
        const long FollowTimeout = 10 * Micros.Second;

        Result result;
        // Of the battle that is being travelled to, or null.
        Trail trip;
        bool disposed;
        int earlierMoves;

        bool Travelling => trip != null;

        /// <summary>Leaves the battle at once. No more events are raised, and the entities stay as they are.</summary>
        public void Dispose()
        {
            if (disposed) return;
            disposed = leg.Trail.Abandoned = true;
            if (Travelling) trip.Abandoned = true;
            leg.Close();
            session.Client.Loop.After(0, () => Ended.End(new MusterException(Code.Left, "the client left the battle")));
        }

        /// <summary>Gets into a battle, though the pass may have expired or the battle left its worker since they were given.</summary>
        internal static async Operation<Battle> Join(Session session, Assigned place)
        {
            Loop loop = session.Client.Loop;
            var trail = new Trail(session, place.BattleId, place.PlayerId != session.PlayerId);
            long until = loop.Awake + Trail.SearchTime;
            for (Hop hop = place.Battle; ;)
            {
                Operation<Leg> entering = Leg.Enter(session.Client, hop, trail, 2 * Link.WelcomeTimeout);
                await entering.Settled();
                if (entering.Error == null)
                {
                    var battle = new Battle(session, entering.Result);
                    loop.After(0, battle.GoLive);
                    return battle;
                }
                string failed = hop == place.Battle && entering.Error.Code == Code.PassExpired ? null : hop.NodeId;
                hop = entering.Error.Astray ? await trail.Search(until) : null;
                if (hop == null || hop.NodeId == failed) throw entering.Error;
            }
        }

        void GoLive()
        {
            if (disposed) return;
            Leg live = leg;
            live.Polled = DeliverChunks;
            live.GoLive(() => picture.Show(live), Show);
            live.Link.Ended.OnCompleted(() => { if (leg == live) Settle(); });
        }

        // Decides what becomes of a leg that has its result or has lost its link.
        void Settle()
        {
            if (Travelling || disposed || Ended.IsDone) return;
            if (result != null) Ended.Succeed(result);
            else if (leg.Link.Ended.IsDone && leg.Link.Error.Astray) Outlive().Then(EndIfFailed);
            else if (leg.Link.Ended.IsDone) Ended.End(leg.Link.Error);
        }

        void EndIfFailed(Operation step)
        {
            if (step.Error != null && !disposed) Ended.End(step.Error);
        }

        // The server closes the old link once the trip has worked, and keeps the player if it has not.
        void Travel(Assigned place)
        {
            trip = new Trail(session, place.BattleId, false);
            Leg.Enter(session.Client, place.Battle, trip, FollowTimeout).Then((Operation<Leg> entered) =>
            {
                trip = null;
                if (disposed) return;
                if (entered.Error == null)
                {
                    earlierMoves = 0;
                    messages.Clear();
                    Switch(entered.Result, restored: false);
                    return;
                }
                leg.Link.Send(0, Pack(new Stay()), 0, 0);
                Loop.Call(Refused, entered.Error);
                Settle();
            });
        }

        // The battle may have outlived its link. This finds it again or else its result, or fails with why the link ended.
        async Operation Outlive()
        {
            Trail trail = leg.Trail;
            long until = session.Client.Loop.Awake + Trail.SearchTime;
            Leg next = null;
            for (Hop hop = await trail.Search(until); hop != null; hop = await trail.Search(until))
            {
                Operation<Leg> entering = Leg.Enter(session.Client, hop, trail, 2 * Link.WelcomeTimeout);
                await entering.Settled();
                if (entering.Error == null) next = entering.Result;
                if (next != null || !entering.Error.Astray) break;
                await trail.Pause();
            }
            if (next != null)
            {
                earlierMoves = Stats.Moves;
                Switch(next, restored: true);
            }
            else
            {
                result = await trail.FindResult();
                if (result == null) throw leg.Link.Error;
                Settle();
            }
        }

        void Switch(Leg next, bool restored)
        {
            leg.Retire();
            picture.Clear();
            leg = next;
            result = null;
            if (disposed) next.Close();
            else Loop.Call(restored ? Restored : Travelled);
            GoLive();
        }
    }
}
