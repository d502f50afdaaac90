using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    // What the cluster keeps of the player.
    public sealed partial class Session
    {
        // Ends at the next reward, and at a new sign-in, before which one may be missed.
        Operation profileChanged;

        /// <summary>Gives the player's name, wallet, ratings and last results. A result gets there shortly after its battle, with a Rewarded event.</summary>
        public Operation<Profile> GetProfile() => Call<Profile>(new GetProfile());

        /// <summary>Waits until the profile has the result of a battle. That is how one on a dedicated server ends, also if its server has failed.</summary>
        /// <param name="patience">After this it fails with Code.TimedOut. A backfilled player whom the server never admitted is in no result.</param>
        public Operation<Result> WaitForResult(string battleId, TimeSpan? patience = null)
        {
            var wait = new Operation<Result>();
            if (patience != null) Client.Loop.Limit(wait, Micros.Of(patience.Value), Code.TimedOut, "the battle's result");
            SeekResult(battleId, wait).Then(sought =>
            {
                if (sought.Error != null) wait.End(sought.Error);
                else wait.Succeed(sought.Result);
            });
            return wait;
        }

        async Operation<Result> SeekResult(string battleId, Operation wait)
        {
            while (!wait.IsDone)
            {
                Operation changed = profileChanged ?? (profileChanged = new Operation());
                Operation<Profile> profile = GetProfile();
                await profile.Settled();
                MusterException e = profile.Error;
                Result found = e == null ? profile.Result.Results.Find(result => result.BattleId == battleId) : null;
                if (found != null) return found;
                if (Error != null) throw Error;
                if (e != null && !e.Astray && !e.Passing && e.Code != Code.OutcomeUnknown) throw e;
                await (e == null ? changed : Client.Loop.Delay(Trail.SearchPause));
            }
            return null;
        }

        /// <summary>Gives up to 50 lines of the wallet's ledger, newest first.</summary>
        /// <param name="before">Zero at first, and then the last number of the page before.</param>
        public async Operation<List<Order>> ListOrders(ulong before = 0) => (await Call<Orders>(new ListOrders { Before = before })).Orders_;

        /// <summary>Newest first.</summary>
        public async Operation<List<Mail>> ListMail() => (await Call<Inbox>(new ListMail())).Mail;

        /// <summary>Puts a mail's reward into the wallet, once.</summary>
        public Operation<Profile> ClaimMail(string mailId) => Call<Profile>(new ClaimMail { MailId = mailId });

        /// <summary>Deletes a mail that has no reward left.</summary>
        public Operation DeleteMail(string mailId) => Call(new DeleteMail { MailId = mailId });

        /// <summary>Lists the game's rankings, each with its present season.</summary>
        public async Operation<List<Board>> ListBoards() => (await Call<Boards>(new ListBoards())).Boards_;

        /// <summary>Reads a board: its top or the entries around this player's, and this player's own.</summary>
        public Operation<Ranking> GetRanking(GetRanking query) => Call<Ranking>(query);

        /// <summary>Gives all that is kept of the player. It takes several requests, and waits when the Lobby asks it to.</summary>
        public async Operation<Export> Export()
        {
            var pages = new Writer();
            for (string cursor = ""; ;)
            {
                Operation<Export> page = Call<Export>(new ExportPlayer { Cursor = cursor });
                await page.Settled();
                if (page.Error?.Code == Code.RateLimited)
                {
                    await Client.Loop.Delay(Math.Max(Micros.Millisecond, Micros.Of(page.Error.RetryAfter)));
                    continue;
                }
                cursor = page.Result.Next;
                page.Result.Next = "";
                // Encodings that follow one another merge.
                page.Result.WriteTo(pages);
                if (cursor == "") return new Export().Decode(pages.Buffer, 0, pages.Length);
            }
        }

        /// <summary>Ends once the deletion is certain. The session then closes with Code.Deleted, and the account goes with its characters in every zone.</summary>
        public async Operation DeleteAccount()
        {
            Operation deleting = Call(new DeleteAccount());
            await deleting.Settled();
            // The close may overtake the answer.
            if (deleting.Error != null && deleting.Error.Code != Code.Deleted) throw deleting.Error;
        }
    }
}
