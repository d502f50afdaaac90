package gatetest

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// battle's lists are indexed by team.
type battle struct {
	joined    *musterv1.Joined
	players   []*player
	links     []*gate.Link
	standings []*musterv1.Standing
	tick      uint32
	playing   int
}

func (c *Cluster) assign(mode string, players ...*player) {
	c.battles++
	b := &battle{
		joined:  &musterv1.Joined{BattleId: fmt.Sprintf("b-%d", c.battles), Mode: mode, TickRate: 20},
		players: players, links: make([]*gate.Link, len(players)), playing: len(players),
	}
	class := &replica.Class{Type: (*musterv1.Standing)(nil).ProtoReflect().Type()}
	b.joined.Classes, b.joined.Schemas, _ = replica.Describe([]*replica.Class{class})
	for team, p := range players {
		p.battle = b
		b.joined.Roster = append(b.joined.Roster, &musterv1.Participant{PlayerId: p.id(), Team: uint32(team)})
		b.standings = append(b.standings, &musterv1.Standing{PlayerId: p.id(), Team: uint32(team)})
		hop := c.hop(fmt.Sprintf("battle-%d", 2-c.battles%2), p.id())
		p.lobby.Event(&musterv1.Assigned{BattleId: b.joined.GetBattleId(), PlayerId: p.id(), Mode: mode, Battle: hop})
	}
}

func enterBattle(v *visit) {
	b := v.player.battle
	team := slices.Index(b.players, v.player)
	b.links[team], b.joined.PlayerId = v.link, v.player.id()
	v.link.Event(b.joined)
	v.link.Event(&musterv1.Member{Name: "hello"})
	b.sendEntity(team)
}

// sendEntity sends a player's one entity whole, in the format of docs/replication.md.
func (b *battle) sendEntity(team int) {
	const whole, class = 2, 0
	state, _ := proto.Marshal(b.standings[team])
	record := protowire.AppendString([]byte{byte(team+1)<<3 | whole, class}, b.players[team].id())
	b.sendDelta(team, protowire.AppendBytes(record, state))
}

func (b *battle) sendDelta(team int, changes []byte) {
	b.tick++
	delta := &musterv1.Delta{Tick: b.tick, Serial: b.tick, Reliable: b.tick, Changes: changes}
	b.links[team].Send(&musterv1.Frame{Body: &musterv1.Frame_Delta{Delta: delta}})
}

func battleRequest(v *visit, r *musterv1.Request, m proto.Message) {
	b := v.player.battle
	team := slices.Index(b.players, v.player)
	var err error
	switch m := m.(type) {
	case *musterv1.Standing:
		if int(r.GetEntity()) != team+1 {
			err = &musterv1.Error{Code: musterv1.Code_CODE_REJECTED, Reason: "not_yours", Message: "that entity is another's"}
			break
		}
		b.standings[team].Score = m.GetScore()
		b.sendEntity(team)
		v.link.Event(&musterv1.Member{Name: "scored"})
	case *musterv1.Ping:
		for range m.GetToken() {
			v.link.Event(&musterv1.Member{})
		}
	case *musterv1.Pong:
		b.sendDelta(team, []byte{byte(team+1) << 3}) // a removal
		if b.playing--; b.playing == 0 {
			defer b.finish(v.cluster.faults)
		}
	}
	v.link.Reply(r, nil, err)
}

func (b *battle) finish(faults Faults) {
	slices.SortFunc(b.standings, func(x, y *musterv1.Standing) int { return cmp.Compare(y.GetScore(), x.GetScore()) })
	result := &musterv1.Result{
		BattleId: b.joined.GetBattleId(), Mode: b.joined.GetMode(), Standings: b.standings,
		Ending: musterv1.Ending_ENDING_FINISHED, EndedUnixMs: 1_700_000_000_000,
	}
	if best := b.standings[0]; best.GetScore() > 0 {
		result.Winners = []string{best.GetPlayerId()}
	}
	saved := proto.CloneOf(result)
	if faults.ForgetWinners {
		saved.Winners = nil
	}
	for team, p := range b.players {
		p.undelivered = append(p.undelivered, saved)
		b.links[team].Event(result)
		b.links[team].Close(musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over"))
	}
}
