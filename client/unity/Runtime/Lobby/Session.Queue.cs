using System;
using System.Collections.Generic;
using Muster.V1;

namespace Muster
{
    // From the queue to the battle.
    public sealed partial class Session
    {
        // The ticket that waits, or empty.
        string ticketId = "";
        // How the newest ticket or room ended, until WaitForAssignment takes it.
        Outcome outcome;
        Operation<Assigned> assignment;

        /// <summary>Lists what can be played.</summary>
        public async Operation<List<Mode>> ListModes() => (await Call<Modes>(new ListModes())).Modes_;

        /// <summary>Is Queue, WaitForAssignment and Join. It answers no ready check. LeaveQueue gives it up.</summary>
        public async Operation<Battle> Play(string mode, SearchFields fields = null)
        {
            await Queue(mode, fields);
            return await Join(await WaitForAssignment());
        }

        /// <summary>Asks for a match, for the whole party if the player leads one. Gives the ticket, with its estimated wait.</summary>
        /// <param name="fields">For the mode's rules.</param>
        public async Operation<Queued> Queue(string mode, SearchFields fields = null)
        {
            Outcome earlier = outcome;
            Queued queued = await Call<Queued>(new JoinQueue { Mode = mode, Fields = fields });
            if (StillWaits(earlier, queued.TicketId)) Follow(queued);
            return queued;
        }

        /// <summary>Gives up the ticket, also the party's. WaitForAssignment then fails with Code.Left, unless an assignment came first.</summary>
        public async Operation LeaveQueue()
        {
            await Call(new LeaveQueue());
            ticketId = "";
            StopWaiting();
        }

        /// <summary>Names the roles that the player will play, favourite first, for later tickets. None means any.</summary>
        public Operation SetRoles(params string[] roles)
        {
            var request = new SetRoles();
            request.Roles.AddRange(roles);
            return Call(request);
        }

        /// <summary>Accepts the match of a ReadyCheck event, or declines it and so ends the ticket.</summary>
        public Operation AnswerReadyCheck(string matchId, bool accept) => Call(new AnswerReadyCheck { MatchId = matchId, Accept = accept });

        /// <summary>
        /// Times the round trip to each region that has workers, and reports the times for the player's later tickets. It
        /// leaves out a region that does not answer within 3 s, and under a latency rule the player is not sent there.
        /// </summary>
        public async Operation<Dictionary<string, TimeSpan>> MeasureRegions()
        {
            List<Region> regions = (await Call<Regions>(new ListRegions())).Regions_;
            List<Operation<long[]>> trips = regions.ConvertAll(Client.Dialer.RoundTrip);
            var times = new Dictionary<string, TimeSpan>();
            var report = new SetLatencies();
            for (int i = 0; i < regions.Count; i++)
            {
                await trips[i].Settled();
                if (trips[i].Error != null) continue;
                times[regions[i].Name] = Micros.Span(trips[i].Result[0]);
                report.Ms[regions[i].Name] = (uint)Math.Max(1, Math.Ceiling(times[regions[i].Name].TotalMilliseconds));
            }
            if (times.Count == 0 && regions.Count > 0) throw new MusterException(Code.Unavailable, "no region answers: " + trips[0].Error.Text);
            await Call(report);
            return times;
        }

        /// <summary>Waits until the queue or the room leads to a battle, or fails to. An outcome that came earlier is given once.</summary>
        public Operation<Assigned> WaitForAssignment()
        {
            if (assignment != null && !assignment.IsDone) return assignment;
            Operation<Assigned> next = assignment = new Operation<Assigned>();
            HandOutcome();
            if (Error != null) next.End(Error);
            return next;
        }

        /// <summary>Gives a new way into the player's battle. It fails with Code.NotFound if the player has no place in a running one.</summary>
        public Operation<Assigned> FindBattle() => Call<Assigned>(new FindBattle());

        /// <summary>Follows the hop to the battle. It refuses a stream and a dedicated server, which have no link.</summary>
        public Operation<Battle> Join(Assigned place)
        {
            if (place == null) throw new ArgumentNullException(nameof(place));
            string refusal =
                place.StreamUrl != "" ? $"mode {place.Mode} is streamed; open the assignment's StreamUrl in a browser instead" :
                place.Dedicated ? $"mode {place.Mode} runs on a dedicated server; take the hop's address and pass there yourself, and call WaitForResult" :
                place.Battle == null ? "the assignment has no hop" : null;
            return refusal == null ? Battle.Join(this, place) : Operation<Battle>.Failed(new MusterException(Code.Invalid, refusal));
        }

        /// <summary>Joins a running battle as a spectator, if its mode allows that.</summary>
        public async Operation<Battle> Watch(string battleId) => await Join(await Call<Assigned>(new WatchBattle { BattleId = battleId }));

        // The server has agreed to a new wait. An earlier outcome that nobody took is void; its own, which may overtake the answer, is not.
        bool StillWaits(Outcome earlier, string id)
        {
            if (outcome == earlier || outcome != null && outcome.Of != "" && outcome.Of != id) outcome = null;
            return outcome == null;
        }

        void StopWaiting()
        {
            if (outcome == null && Room == null) outcome = new Outcome { Error = new MusterException(Code.Left, "the player no longer waits for a battle") };
            HandOutcome();
        }

        void Follow(Queued queued)
        {
            if (queued.TicketId == ticketId) return;
            // Also when the party's leader has queued again.
            ticketId = queued.TicketId;
            outcome = null;
        }

        void HandOutcome()
        {
            if (outcome == null || assignment == null || assignment.IsDone) return;
            Outcome taken = outcome;
            outcome = null;
            if (taken.Error != null) assignment.End(taken.Error);
            else assignment.Succeed(taken.Assigned);
        }

        sealed class Outcome
        {
            public Assigned Assigned;
            public MusterException Error;

            /// <summary>The id of the ticket or the room that failed, if that is known.</summary>
            public string Of = "";

            public static Outcome Failure(V1.Error reason, string of) =>
                new Outcome { Of = of, Error = reason == null ? new MusterException(Code.Internal, "the wait ended without a reason") : new MusterException(reason) };
        }
    }
}
