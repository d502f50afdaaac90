package replica

import (
	"bytes"
	"errors"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/structpb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func whole(patch []byte) []byte {
	return protowire.AppendBytes([]byte{1<<3 | recordWhole, 0, 0}, patch)
}

func nested(depth int) []byte {
	patch := []byte{8, 1}
	for range depth - 1 {
		patch = protowire.AppendBytes([]byte{1<<3 | opEnter, 0}, patch)
	}
	return whole(patch)
}

var malformed = map[string][]byte{
	"cut short":            whole([]byte{8, 1})[:5],
	"an endless varint":    bytes.Repeat([]byte{0xff}, 20),
	"an unknown kind":      {1<<3 | 3, 0},
	"an unknown class":     {1<<3 | recordWhole, 9, 0, 0},
	"a patch for nothing":  {1<<3 | recordPatch, 0},
	"an unknown operation": whole([]byte{1<<3 | 7, 0}),
	"a huge length":        whole([]byte{1<<3 | 2, 0xff, 0xff, 0xff, 0xff, 0x0f}),
	"too deep":             nested(MaxDepth + 1),
}

func TestAMalformedDeltaIsRefused(t *testing.T) {
	for name, changes := range malformed {
		if _, err := NewMirror(1).Apply(&musterv1.Delta{Serial: 1, Changes: changes}, true); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhateverDepthAWorldCommitsAMirrorReads(t *testing.T) {
	state := structpb.NewBoolValue(true)
	class := &Class{Type: state.ProtoReflect().Type(), Rule: Rule{Scope: Everyone}}
	for depth := 1; depth < 2*MaxDepth; depth += 2 {
		w := NewWorld([]*Class{class}, 0, nil)
		w.Spawn(class, "", state)
		if err := w.Commit(1); (err != nil) != (depth > MaxDepth) {
			t.Fatalf("depth %d: %v", depth, err)
		} else if err != nil {
			return
		}
		v := NewView(w, Viewer{ID: "a"})
		v.Observe()
		var changes []Change
		v.Sync(Batch{}, func(d *musterv1.Delta, reliable bool) { changes, _ = NewMirror(1).Apply(d, reliable) })
		if len(changes) != 1 || !bytes.Equal(changes[0].State, w.Get(1).encoding()) {
			t.Fatalf("depth %d: got %v", depth, changes)
		}
		state = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{state}})
	}
}

// FuzzDelta checks that a mirror refuses a delta or yields well-formed protobuf.
func FuzzDelta(f *testing.F) {
	for _, changes := range malformed {
		f.Add(nested(3), changes, uint32(2))
	}
	f.Add(nested(MaxDepth), []byte{1<<3 | recordPatch | hasInput, 7, 7, 2<<3 | opSet, 1, 1, 2 << 3, 5, 1<<3 | opDelete, 0, 1 << 3}, uint32(40))
	f.Fuzz(func(t *testing.T, first, second []byte, serial uint32) {
		m := NewMirror(2)
		for _, d := range []*musterv1.Delta{{Serial: 2, Reliable: 1, Changes: first}, {Serial: serial, Changes: second}} {
			changes, err := m.Apply(d, d.GetSerial() == 1)
			if err != nil {
				return
			}
			for _, c := range changes {
				for rest := c.State; len(rest) > 0; {
					var ok bool
					if _, _, _, rest, ok = cutRecord(rest); !ok || c.Class > 1 {
						t.Fatalf("entity %d of class %d is % x", c.ID, c.Class, c.State)
					}
				}
			}
		}
	})
}
