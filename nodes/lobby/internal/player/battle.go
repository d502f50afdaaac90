package player

import (
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// assign sends the client to its battle. That does not wait for the save: without the
// database a battle is still played, and only the way back to it is lost.
func (t *turn) assign(place *musterv1.Assigned) {
	t.event(place)
	t.setBattle(place.GetBattleId())
	t.watchStream(place)
}

// setBattle takes "" for none.
func (t *turn) setBattle(id string) {
	t.unwatchBattle()
	if t.p.BattleId = id; t.session() != nil {
		t.session().InBattle = id != ""
	}
}

// watchStream notices the end of a battle that may have no result.
func (t *turn) watchStream(place *musterv1.Assigned) {
	if place.GetStreamUrl() != "" {
		battle := kinds.Battle.Ref(place.GetBattleId())
		t.sent(playerBattleGone.Watch(t.Context, battle, &nodev1.BattleGone{BattleId: place.GetBattleId()}))
		t.own().UnsavedWatch(battle)
	}
}

func (t *turn) unwatchBattle() {
	if id := t.p.GetBattleId(); id != "" {
		t.Unwatch(kinds.Battle.Ref(id))
	}
}

func (t *turn) battleGone(m *nodev1.BattleGone) error {
	if t.p.GetBattleId() == m.GetBattleId() {
		t.setBattle("")
	}
	return nil
}

func (t *turn) travelled(m *nodev1.Travelled) error {
	t.setBattle(m.GetBattleId())
	return nil
}

// runningBattle is the battle that a new session may go back to, or "". It is a hint, so
// that a login neither waits for a worker nor writes.
func (t *turn) runningBattle() string {
	id := t.p.GetBattleId()
	if id == "" {
		return ""
	}
	if listed, err := t.Node.Actors.Located(t, kinds.Battle.Spec.Name, []string{id}); err == nil && len(listed) == 0 {
		return ""
	}
	t.session().InBattle = true
	return id
}

func (t *turn) findBattle(*musterv1.FindBattle) (*musterv1.Assigned, error) {
	if id := t.p.GetBattleId(); id != "" {
		place, err := kinds.BattleRejoin.Ask(t, id, &nodev1.Rejoin{PlayerId: t.ID()})
		if !notFound(err) {
			t.watchStream(place)
			return place, err
		}
		// This turn fails, and so cannot forget it.
		t.sent(playerBattleGone.Tell(t.now(), t.ID(), &nodev1.BattleGone{BattleId: id}))
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "you are in no running battle")
}

// expel puts the player out of its battle.
func (t *turn) expel(reason *musterv1.Error) error {
	id := t.p.GetBattleId()
	if id == "" {
		return nil
	}
	t.setBattle("")
	return kinds.BattleExpel.Tell(t.now(), id, &nodev1.Expel{PlayerId: t.ID(), Reason: reason})
}

// watchBattle gets a spectator's pass from the battle, whose mode decides.
func (t *turn) watchBattle(m *musterv1.WatchBattle) (*musterv1.Assigned, error) {
	place, err := kinds.BattleWatch.Ask(t, m.GetBattleId(), t.member())
	if notFound(err) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no running battle %.64q", m.GetBattleId())
	}
	return place, err
}
