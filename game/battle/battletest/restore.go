package battletest

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/sim"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// CheckRestore finds state that a mode keeps where a move or a checkpoint would lose it,
// such as in a variable, or in a pointer that two messages share. It calls play twice,
// each time with a battle from [Start]. The second is saved and restored after every
// tick, while other battles of the mode begin. The test fails at the first tick after
// which the two differ, so play must do the same both times.
func CheckRestore(t testing.TB, game actor.Part, mode string, o Options, play func(*Battle)) {
	t.Helper()
	var story [][]fact
	o.afterTick = func(b *Battle) { story = append(story, b.facts()) }
	calm := Start(t, game, mode, o)
	play(calm)
	story = append(story, calm.facts())

	compare := func(b *Battle) {
		t.Helper()
		if len(story) == 0 {
			t.Fatalf("the restored battle goes on at %v, after the undisturbed one has stopped", b.Elapsed())
		}
		if problem := difference(story[0], b.facts()); problem != "" {
			t.Fatalf("at %v the restored battle differs from the undisturbed one in %s\n"+
				"keep all state in the mode's messages, and take time and chance only from the battle", b.Elapsed(), problem)
		}
		story = story[1:]
	}
	o.afterTick = func(b *Battle) {
		t.Helper()
		if compare(b); b.Result() == nil {
			b.restore()
		}
	}
	disturbed := Start(t, game, mode, o)
	play(disturbed)
	compare(disturbed)
}

func (b *Battle) save() *nodev1.SavedBattle {
	b.t.Helper()
	saved, err := b.sim.Save(true)
	if err != nil {
		b.t.Fatal(err)
	}
	return saved
}

// restore replaces the battle with a copy that has been through its encoding.
func (b *Battle) restore() {
	b.t.Helper()
	saved := new(nodev1.SavedBattle)
	data, err := proto.Marshal(b.save())
	if err == nil {
		err = proto.Unmarshal(data, saved)
	}
	// Its OnStart resets whatever the mode keeps in variables.
	neighbour := b.params
	neighbour.Seed, neighbour.Log = ^neighbour.Seed, slog.New(slog.DiscardHandler)
	sim.New(b.sim.Mode(), neighbour)
	if err == nil {
		b.sim, err = sim.Load(b.sim.Mode(), b.params, saved)
	}
	if err != nil {
		b.t.Fatalf("the battle cannot be restored: %v", err)
	}
}

// fact is one thing that must be the same in both battles.
type fact struct {
	name  string
	value proto.Message
}

func (b *Battle) facts() []fact {
	b.t.Helper()
	s := b.save()
	open := func(name string, value []byte) proto.Message {
		return b.Players[0].unpack(&anypb.Any{TypeUrl: name, Value: value})
	}
	facts := []fact{{"the private state", open(s.GetState().GetTypeUrl(), s.GetState().GetValue())}}
	for _, e := range s.GetEntities() {
		class := s.GetClasses()[e.GetClass()]
		facts = append(facts, fact{fmt.Sprintf("entity %d, a %s of %q", e.GetId(), class, e.GetOwner()), open(class, e.GetPast()[len(e.GetPast())-1].GetState())})
	}
	for _, t := range s.GetTimers() {
		facts = append(facts, fact{fmt.Sprintf("timer %d, due at tick %d", t.GetId(), t.GetDue()), open(t.GetMessage().GetTypeUrl(), t.GetMessage().GetValue())})
	}
	for _, p := range s.GetPlayers() {
		p.View = nil
		facts = append(facts, fact{"player " + p.GetParticipant().GetPlayerId(), p})
	}
	for _, id := range slices.Sorted(maps.Keys(b.byID)) {
		p := b.byID[id]
		for _, entity := range slices.Sorted(maps.Keys(p.entities)) {
			facts = append(facts, fact{fmt.Sprintf("entity %d as %s sees it", entity, id), p.entities[entity].State})
		}
		for ; p.checked < len(p.events); p.checked++ {
			facts = append(facts, fact{"an event for " + id, p.events[p.checked]})
		}
	}
	return append(facts, fact{"the random source", &nodev1.SavedBattle{Random: s.GetRandom()}}, fact{"the result", b.Result()})
}

// difference is empty if there is none. Each list ends with the same name, which it has only once.
func difference(calm, disturbed []fact) string {
	for i, want := range calm {
		if got := disturbed[i]; got.name != want.name || !proto.Equal(got.value, want.value) {
			return fmt.Sprintf("what follows\nundisturbed: %s: %v\n   restored: %s: %v", want.name, want.value, got.name, got.value)
		}
	}
	return ""
}
