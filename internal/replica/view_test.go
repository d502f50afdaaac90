package replica

import (
	"maps"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"pgregory.net/rapid"
)

var (
	text    = (&wrapperspb.StringValue{}).ProtoReflect().Type()
	public  = &Class{text, Rule{Scope: Everyone}}
	private = &Class{text, Rule{Scope: OwnerOnly}}
)

func TestAViewerConvergesAndIsToldNothingThatItKnows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			w      World
			view   = NewView("a")
			client = map[uint32]string{}
			owners = rapid.SampledFrom([]string{"", "a", "b"})
			values = rapid.SampledFrom([]string{"", "x", "y"})
		)
		onEntity := func(f func(*rapid.T, *Entity)) func(*rapid.T) {
			return func(t *rapid.T) {
				if e := w.Get(rapid.Uint32Range(0, w.lastID).Draw(t, "id")); e != nil {
					f(t, e)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"spawn": func(t *rapid.T) {
				w.Spawn(rapid.SampledFrom([]*Class{public, private}).Draw(t, "class"), owners.Draw(t, "owner"), wrapperspb.String(""))
			},
			"edit": onEntity(func(t *rapid.T, e *Entity) {
				w.Mark(e)
				e.State.(*wrapperspb.StringValue).Value = values.Draw(t, "value")
			}),
			"give":   onEntity(func(t *rapid.T, e *Entity) { w.SetOwner(e, owners.Draw(t, "owner")) }),
			"remove": onEntity(func(_ *rapid.T, e *Entity) { w.Remove(e) }),
			"update": func(t *rapid.T) {
				if err := w.Commit(); err != nil {
					t.Fatal(err)
				}
				for _, d := range view.Update(&w, 1) {
					for _, e := range d.GetEntities() {
						var state wrapperspb.StringValue
						if err := e.GetState().UnmarshalTo(&state); err != nil {
							t.Fatal(err)
						}
						now := e.GetOwner() + "/" + state.GetValue()
						if client[e.GetId()] == now {
							t.Fatalf("entity %d was sent again as %q", e.GetId(), now)
						}
						client[e.GetId()] = now
					}
					for _, id := range d.GetRemoved() {
						if client[id] == "" {
							t.Fatalf("entity %d was removed but never sent", id)
						}
						delete(client, id)
					}
				}
				want := map[uint32]string{}
				for id, e := range w.byID {
					if e.Class == public || e.Owner == "a" {
						want[id] = e.Owner + "/" + e.State.(*wrapperspb.StringValue).GetValue()
					}
				}
				if !maps.Equal(client, want) {
					t.Fatalf("the client has %v, want %v", client, want)
				}
			},
		})
	})
}

func TestALargeWorldIsSplitIntoDeltasThatFitAFrame(t *testing.T) {
	var w World
	for i := range 3000 {
		w.Spawn(public, "someone", wrapperspb.String(strings.Repeat("x", i%200)))
	}
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
	sent := 0
	for _, d := range NewView("a").Update(&w, 9) {
		if proto.Size(d) > maxDeltaBytes || d.GetTick() != 9 {
			t.Errorf("a delta of tick %d takes %d bytes", d.GetTick(), proto.Size(d))
		}
		sent += len(d.GetEntities())
	}
	if sent != w.Len() {
		t.Errorf("%d of %d entities were sent", sent, w.Len())
	}
}
