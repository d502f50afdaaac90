package player

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// Each ticket carries one for each player, and so does each checkpoint.
	maxLoadout = 2 << 10
	// keptLoadouts is how many results may be on their way at once and still find theirs.
	keptLoadouts = 8
)

// makeLoadout returns nil for none. Equal loadouts have equal bytes.
func (t *turn) makeLoadout() (*anypb.Any, error) {
	if t.game.Loadout == nil {
		return nil, nil
	}
	data, err := t.gameData()
	if err != nil {
		return nil, err
	}
	m, err := t.game.Loadout(t, data)
	if err != nil || !m.ProtoReflect().IsValid() {
		return nil, err
	}
	loadout := new(anypb.Any)
	if err := anypb.MarshalFrom(loadout, m, proto.MarshalOptions{Deterministic: true}); err != nil {
		return nil, err
	}
	if len(loadout.GetValue()) > maxLoadout {
		return nil, musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a loadout may take at most %d KiB", maxLoadout>>10)
	}
	return loadout, nil
}

// equip is for a request that may lead into a battle, which the game can so refuse.
func (t *turn) equip() error {
	loadout, err := t.makeLoadout()
	if s, was := t.session(), t.session().GetLoadout(); err == nil && !proto.Equal(loadout, was) {
		s.Loadout = loadout
		t.own().IfUndone(func() { s.Loadout = was })
	}
	return err
}

// equipForGroup follows a hook, since another member may start the battle at any time. It cannot
// fail the turn, which may be a reward, and the group hears only of what has been saved.
func (t *turn) equipForGroup() {
	s := t.session()
	if t.data == nil || s.GetPartyId() == "" && s.GetRoomId() == "" {
		return
	}
	loadout, err := t.makeLoadout()
	if err != nil {
		t.Node.Report("make the loadout of a player in a party or a room, who now has none", err)
	}
	if proto.Equal(loadout, s.GetLoadout()) {
		return
	}
	t.own().AfterSave(func() {
		s.Loadout = loadout
		if t.showFellow(); s.GetRoomId() != "" {
			t.sent(kinds.RoomUpdate.Tell(t.now(), t.inZone(s.GetRoomId()), t.roommate()))
		}
	})
}

// loadoutOn returns the player's, as it is on this ticket.
func (t *turn) loadoutOn(ticket *nodev1.Ticket) *anypb.Any {
	for _, seeker := range ticket.GetPlayers() {
		if seeker.GetMember().GetPlayerId() == t.ID() {
			return seeker.GetLoadout()
		}
	}
	return nil
}

// bring keeps a loadout until its battle's result comes.
func (t *turn) bring(battle string, loadout *anypb.Any) {
	if loadout != nil {
		t.p.Brought = slices.Insert(t.p.Brought, 0, &nodev1.Brought{BattleId: battle, Loadout: proto.CloneOf(loadout)})
		t.p.Brought = t.p.Brought[:min(len(t.p.Brought), keptLoadouts)]
	}
}

// takeBack returns nil if there is none, or this build does not know its type.
func (t *turn) takeBack(battle string) proto.Message {
	i := slices.IndexFunc(t.p.GetBrought(), func(b *nodev1.Brought) bool { return b.GetBattleId() == battle })
	if i < 0 {
		return nil
	}
	loadout, err := t.p.Brought[i].GetLoadout().UnmarshalNew()
	if t.p.Brought = slices.Delete(t.p.Brought, i, i+1); err != nil {
		return nil
	}
	return loadout
}
