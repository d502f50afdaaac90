using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>What the Lobby says of a battle: a way in; or none, and whether there surely is none.</summary>
    struct Sighting
    {
        public static readonly Sighting Gone = new Sighting { Sure = true };

        public Hop Hop;
        public bool Sure;
    }

    /// <summary>Finds one battle again, through the Lobby.</summary>
    sealed class Trail
    {
        /// <summary>Time enough for a new machine to start, when no other worker has room.</summary>
        public const long SearchTime = 5 * 60 * Micros.Second;
        public const long SearchPause = 500 * Micros.Millisecond;

        const long ResultTime = 5 * Micros.Second;

        readonly Loop loop;
        readonly Session session;
        readonly string battleId;
        readonly bool spectator;

        public Trail(Session session, string battleId, bool spectator)
        {
            loop = session.Client.Loop;
            this.session = session;
            this.battleId = battleId;
            this.spectator = spectator;
        }

        /// <summary>Set once nobody wants the battle, which ends any search.</summary>
        public bool Abandoned { get; set; }

        /// <summary>Asks once.</summary>
        public async Operation<Sighting> Locate()
        {
            IMessage request = spectator ? new WatchBattle { BattleId = battleId } : (IMessage)new FindBattle();
            Operation<Assigned> place = session.Call<Assigned>(request, Link.AttemptTimeout);
            await place.Settled();
            MusterException e = place.Error;
            if (e == null) return place.Result.BattleId == battleId ? new Sighting { Hop = place.Result.Battle, Sure = true } : Sighting.Gone;
            bool doubtful = e.Astray || e.Code == Code.OutcomeUnknown || e.Code == Code.Internal || e.Code == Code.RateLimited || e.Code == Code.MailboxFull;
            return new Sighting { Sure = !doubtful || session.Error != null };
        }

        /// <summary>Asks until the Lobby is sure, or until Loop.Awake reaches a deadline. Gives null if there is no way in.</summary>
        public async Operation<Hop> Search(long until)
        {
            while (!Abandoned && loop.Awake < until)
            {
                Sighting seen = await Locate();
                if (seen.Sure) return Abandoned ? null : seen.Hop;
                await Pause();
            }
            return null;
        }

        /// <summary>Looks in the player's profile for the result of a battle that has ended without it. Gives null if it does not show.</summary>
        public async Operation<Result> FindResult()
        {
            for (long until = loop.Awake + ResultTime; !spectator && !Abandoned && session.Error == null && loop.Awake < until;)
            {
                Operation<Profile> profile = session.Call<Profile>(new GetProfile(), ResultTime);
                await profile.Settled();
                Result found = profile.Error == null ? profile.Result.Results.Find(result => result.BattleId == battleId) : null;
                if (found != null) return found;
                await Pause();
            }
            return null;
        }

        public Operation Pause() => loop.Delay(SearchPause / 2 + loop.Jitter(SearchPause));
    }
}
