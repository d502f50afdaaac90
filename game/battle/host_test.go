package battle_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var notes = battle.NewClass[*pb.Note](battle.OwnerOnly())

// host drives a battle as a worker does, for the tests that look at frames. Its
// players are a and b in team 0, c in team 1 and d in team 2; team 3 is empty.
type host struct {
	*sim.Battle
	t       *testing.T
	log     strings.Builder
	mirrors map[string]*replica.Mirror
}

func newHost(t *testing.T, p sim.Params, hooks ...hook) *host {
	t.Helper()
	return hostOf(t, battle.Config{Classes: battle.Classes{runners, coins, notes}}, p, hooks...)
}

func hostOf(t *testing.T, config battle.Config, p sim.Params, hooks ...hook) *host {
	t.Helper()
	config.Teams = []int{2, 1, 1, 1}
	game, err := spec.Assemble(battle.Define("m", config, hooks...))
	if err != nil {
		t.Fatal(err)
	}
	h := &host{t: t, mirrors: map[string]*replica.Mirror{}}
	p.ID, p.Log = "b1", slog.New(slog.NewTextHandler(&h.log, nil))
	p.Roster = []*musterv1.Participant{{PlayerId: "a"}, {PlayerId: "b"}, {PlayerId: "c", Team: 1}, {PlayerId: "d", Team: 2}}
	h.Battle = sim.New(spec.All[*sim.Mode](game)[0], p)
	return h
}

// running returns a battle after its first tick, with everyone in and nothing unsent.
func running(t *testing.T, hooks ...hook) *host {
	t.Helper()
	h := newHost(t, sim.Params{}, hooks...)
	h.join("a", "b", "c", "d")
	h.Tick()
	h.flush()
	return h
}

// reload replaces the battle with a copy that was saved and loaded.
func (h *host) reload(links bool) {
	h.t.Helper()
	saved, err := h.Save(links)
	if err == nil {
		h.Battle, err = sim.Load(h.Mode(), sim.Params{ID: h.ID(), Log: h.Log()}, proto.CloneOf(saved))
	}
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) join(players ...string) {
	h.t.Helper()
	for _, p := range players {
		if err := h.Join(p); err != nil {
			h.t.Fatal(err)
		}
	}
}

func (h *host) request(id, entity uint32, m proto.Message) *musterv1.Request {
	h.t.Helper()
	packed, err := musterv1.Pack(m)
	if err != nil {
		h.t.Fatal(err)
	}
	return &musterv1.Request{Id: id, Entity: entity, Message: packed}
}

// flush describes each player's frames: "+1" for an entity in a delta, "-1" for a
// removal, an event's name, and "ok" or the code of a response.
func (h *host) flush() map[string]string {
	got := map[string]string{}
	h.Flush(func(player string, f *musterv1.Frame, reliable bool) {
		words := strings.Fields(got[player])
		if f.GetEvent().MessageIs((*musterv1.Joined)(nil)) {
			h.mirrors[player] = replica.NewMirror(len(h.Mode().Classes))
		}
		if d := f.GetDelta(); d != nil {
			changes, err := h.mirrors[player].Apply(proto.CloneOf(d), reliable)
			if err != nil {
				h.t.Fatal(err)
			}
			for _, c := range changes {
				sign := "+"
				if c.Kind == replica.Removed {
					sign = "-"
				}
				words = append(words, fmt.Sprint(sign, c.ID))
			}
		}
		switch {
		case f.GetClose() != nil:
			words = append(words, "close:"+f.GetClose().GetCode().Name())
		case f.GetEvent() != nil:
			words = append(words, string(f.GetEvent().MessageName().Name()))
		case f.GetResponse().GetError() != nil:
			words = append(words, f.GetResponse().GetError().GetCode().Name())
		case f.GetResponse() != nil:
			words = append(words, "ok")
		}
		got[player] = strings.Join(words, " ")
	})
	for player, mirror := range h.mirrors {
		h.Report(player, mirror.Report())
	}
	return got
}

// expect flushes and compares. Players who are left out must get no frame at all.
func (h *host) expect(want ...string) {
	h.t.Helper()
	var got []string
	for player, frames := range h.flush() {
		got = append(got, player+": "+frames)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		h.t.Errorf("frames:\n got %q\nwant %q", got, want)
	}
}

// onDing is a call that runs f.
func onDing(f func(*battle.Battle)) hook {
	return battle.OnCall(func(b *battle.Battle, _ *pb.Round, _ battle.PlayerID, _ *pb.Ding) error {
		f(b)
		return nil
	})
}

func (h *host) ding() { h.Call("a", h.request(0, 0, &pb.Ding{})) }
