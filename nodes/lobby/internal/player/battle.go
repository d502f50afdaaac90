package player

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// assign sends the client to its battle. That does not wait for the save: without the
// database a battle is still played, and only a new login's way back to it is lost.
func (t *turn) assign(place *musterv1.Assigned, loadout *anypb.Any) {
	t.bring(place.GetBattleId(), loadout)
	if t.event(place); place.GetDedicated() {
		t.sent(kinds.BattleClaim.Tell(t.now(), place.GetBattleId(), &nodev1.Claim{}))
	}
	t.enterBattle(place.GetBattleId(), place.GetStreamUrl() != "")
}

func (t *turn) enterBattle(id string, streamed bool) {
	t.unwatchBattle()
	if t.p.BattleId, t.p.BattleStreamed = id, streamed; t.session() == nil {
		return
	}
	if t.session().BattleId = id; streamed { // it may end without a result
		battle := kinds.Battle.Ref(id)
		t.sent(playerBattleGone.Watch(t.Context, battle, &nodev1.BattleGone{BattleId: id}))
		t.own().UnsavedWatch(battle)
	}
}

func (t *turn) unwatchBattle() {
	if id := t.session().GetBattleId(); id != "" {
		t.Unwatch(kinds.Battle.Ref(id))
	}
}

// battle is the last that the player was sent to, or "".
func (t *turn) battle() string { return cmp.Or(t.session().GetBattleId(), t.p.GetBattleId()) }

// forgetBattle is for one that is over for the player, who may be in another by now.
func (t *turn) forgetBattle(id string) {
	if t.p.GetBattleId() == id {
		t.p.BattleId, t.p.BattleStreamed = "", false
	}
	if s := t.session(); s != nil && s.GetBattleId() == id {
		t.unwatchBattle()
		s.BattleId = ""
	}
}

func (t *turn) battleGone(m *nodev1.BattleGone) error {
	t.forgetBattle(m.GetBattleId())
	return nil
}

func (t *turn) travelled(m *nodev1.Travelled) error {
	t.enterBattle(m.GetBattleId(), false)
	return nil
}

// runningBattle is the battle that a new session may go back to, or "". It is a hint from
// the directory, which costs a login no write.
func (t *turn) runningBattle() string {
	id := t.p.GetBattleId()
	if id == "" {
		return ""
	}
	if listed, err := t.Node.Actors.Located(t, kinds.Battle.Spec.Name, []string{id}); err == nil && len(listed) == 0 {
		return ""
	}
	t.enterBattle(id, t.p.GetBattleStreamed())
	return id
}

// A dead worker that is still listed would hold the player up for longer.
const battlePatience = 3 * time.Second

// askBattle asks for a way in. A battle is "not found" only if it will not be restored.
func askBattle[M proto.Message](t *turn, method actor.Method[M, *musterv1.Assigned, *nodev1.Battle], id string, m M) (*musterv1.Assigned, error) {
	ctx, cancel := context.WithTimeout(t, battlePatience)
	defer cancel()
	place, err := method.Ask(ctx, id, m)
	if streamed := id == t.p.GetBattleId() && t.p.GetBattleStreamed(); !streamed && errors.Is(err, actorsys.ErrOrphaned) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the battle is being restored; try again")
	}
	return place, err
}

func (t *turn) findBattle(*musterv1.FindBattle) (*musterv1.Assigned, error) {
	if id := t.battle(); id != "" {
		place, err := askBattle(t, kinds.BattleRejoin, id, &nodev1.Rejoin{PlayerId: t.ID()})
		if !notFound(err) {
			return place, err
		}
		// This turn fails, and so cannot forget it.
		t.sent(playerBattleGone.Tell(t.now(), t.ID(), &nodev1.BattleGone{BattleId: id}))
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "you are in no running battle")
}

// expel puts the player out of its battle, and of those that it watches.
func (t *turn) expel(reason *musterv1.Error) (err error) {
	for _, id := range append([]string{t.battle()}, t.p.GetWatched()...) {
		if id != "" {
			err = errors.Join(err, t.expelFrom(id, reason))
		}
	}
	t.forgetBattle(t.battle())
	t.p.Watched = nil
	return err
}

func (t *turn) expelFrom(battle string, reason *musterv1.Error) error {
	return kinds.BattleExpel.Tell(t.now(), battle, &nodev1.Expel{PlayerId: t.ID(), Reason: reason})
}

// maxWatched is how many battles a player can watch at once.
const maxWatched = 16

// watchBattle gets a spectator's pass from the battle, whose mode decides.
func (t *turn) watchBattle(m *musterv1.WatchBattle) (*musterv1.Assigned, error) {
	place, err := askBattle(t, kinds.BattleWatch, m.GetBattleId(), t.member())
	if notFound(err) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no running battle %.64q", m.GetBattleId())
	} else if err != nil || slices.Contains(t.p.GetWatched(), m.GetBattleId()) {
		return place, err
	}
	if t.p.Watched = slices.Insert(t.p.Watched, 0, m.GetBattleId()); len(t.p.Watched) <= maxWatched {
		return place, nil
	}
	oldest := t.p.Watched[maxWatched]
	if t.p.Watched = t.p.Watched[:maxWatched]; oldest == t.battle() {
		return place, nil
	}
	return place, t.expelFrom(oldest, musterv1.Errorf(musterv1.Code_CODE_REPLACED, "a player can watch %d battles at once", maxWatched))
}
