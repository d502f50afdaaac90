package player

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/rating"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/wallet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	keptResults     = 10
	keptResultBytes = 128 << 10
)

// reward books a result. Its operation id makes that happen once.
func (t *turn) reward(r *musterv1.Result) error {
	t.noteReward(r.GetBattleId())
	t.forgetBattle(r.GetBattleId())
	profile := t.Profile()
	keepResult(profile, r)
	rewarded := &musterv1.Rewarded{BattleId: r.GetBattleId(), Mode: r.GetMode(), Rating: rate(profile, r)}
	loadout := t.takeBack(r.GetBattleId())
	if onResult := t.game.OnResult; onResult != nil {
		var pay map[string]int64
		err := t.hook(func(t spec.PlayerTurn, data proto.Message) (err error) {
			pay, err = onResult(t, data, proto.CloneOf(r), loadout)
			return err
		})
		if err != nil { // without its code: "not found" would say that there is no player to pay
			return musterv1.Errorf(musterv1.Code_CODE_INTERNAL, "the game failed on the result of battle %s for %s: %v", r.GetBattleId(), t.ID(), err)
		}
		order, err := wallet.NewOrder("result", r.GetBattleId(), r.GetMode(), pay)
		if err != nil {
			return err
		}
		if err := t.pay(order); err != nil {
			return err
		}
		rewarded.Wallet = order.GetChange()
	}
	t.profileChanged = true
	t.eventOnceSaved(rewarded)
	return nil
}

func keepResult(p *musterv1.Profile, r *musterv1.Result) {
	p.Played++
	if slices.Contains(r.GetWinners(), p.GetPlayerId()) {
		p.Won++
	}
	// A result that the sweep brings may be older than the last.
	p.Results = slices.Insert(p.Results, 0, r)
	slices.SortStableFunc(p.Results, func(a, b *musterv1.Result) int { return cmp.Compare(b.GetEndedUnixMs(), a.GetEndedUnixMs()) })
	p.Results = p.Results[:min(len(p.Results), keptResults)]
	for len(p.Results) > 1 && sizeOf(p.Results) > keptResultBytes {
		p.Results = p.Results[:len(p.Results)-1]
	}
}

func sizeOf[M proto.Message](list []M) (bytes int) {
	for _, m := range list {
		bytes += proto.Size(m)
	}
	return bytes
}

// rate updates the player's rating from a finished battle that it was matched into, and
// returns by how much the mean moved. Every player works from the ratings in the result,
// and applies the change to what it has now, so the order of results hardly matters.
func rate(p *musterv1.Profile, r *musterv1.Result) float64 {
	if r.GetEnding() != musterv1.Ending_ENDING_FINISHED {
		return 0
	}
	var (
		numbers     []uint32
		teams       [][]rating.Rating
		ranks       []int
		before      *musterv1.Rating
		team, place int
	)
	for _, s := range r.GetStandings() {
		i := slices.Index(numbers, s.GetTeam())
		if i < 0 { // the standings are best first, so a team ranks as its best player
			i, numbers, teams, ranks = len(numbers), append(numbers, s.GetTeam()), append(teams, nil), append(ranks, int(s.GetRank()))
		}
		if s.GetPlayerId() == p.GetPlayerId() {
			before, team, place = s.GetRating(), i, len(teams[i])
		}
		teams[i] = append(teams[i], rating.Rating{Mean: s.GetRating().GetMean(), Deviation: s.GetRating().GetDeviation()})
	}
	if before.GetDeviation() <= 0 || len(teams) < 2 {
		return 0
	}
	after := rating.Update(teams, ranks)[team][place]
	now := cmp.Or(p.GetRatings()[r.GetMode()], before)
	if p.Ratings == nil {
		p.Ratings = map[string]*musterv1.Rating{}
	}
	change := after.Mean - before.GetMean()
	p.Ratings[r.GetMode()] = &musterv1.Rating{Mean: now.GetMean() + change, Deviation: now.GetDeviation() * after.Deviation / before.GetDeviation()}
	return change
}
