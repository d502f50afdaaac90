package battle_test

import (
	"encoding/hex"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// vectors reads the table of docs/replication.md: deltas for player a, and what it then has.
func vectors(t *testing.T) (list []traced) {
	t.Helper()
	doc, err := os.ReadFile("../../docs/replication.md")
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| [^|]+ \\| `([0-9a-f ]+)` \\| (\\w*) ?\\| (?:`(.+)` )?\\|$")
	for i, cells := range row.FindAllStringSubmatch(string(doc), -1) {
		changes, err := hex.DecodeString(strings.ReplaceAll(cells[1], " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		serial, has := uint32(i+1), picture{}
		if chest := new(pb.Chest); cells[3] != "" {
			if err := protojson.Unmarshal([]byte(cells[3]), chest); err != nil {
				t.Fatal(err)
			}
			has[1] = hold(cells[2], chest)
		}
		list = append(list, traced{&musterv1.Delta{Serial: serial, Changes: changes}, false, &musterv1.Report{Delta: serial, Earlier: 1<<serial - 1}, has})
	}
	if len(list) < 8 {
		t.Fatalf("found only %d vectors", len(list))
	}
	return list
}

func TestTheServerWritesTheDocumentedVectorsAndTheMirrorReadsThem(t *testing.T) {
	h := hostOf(t, battle.Config{Classes: battle.Classes{battle.NewClass[*pb.Chest](battle.Everyone())}}, sim.Params{},
		battle.OnOwnerCall(func(*battle.Battle, *pb.Round, battle.Entity[*pb.Chest], *pb.Ding) error { return nil }))
	h.join("a")
	h.Tick()
	h.flush()
	class, mirror, has := h.Mode().Classes[0], replica.NewMirror(1), picture{}
	var chest *replica.Entity
	for i, v := range vectors(t) {
		want, exists := v.has[1]
		switch {
		case chest == nil:
			chest = h.Spawn(class, want.owner, &pb.Chest{})
		case !exists:
			h.Remove(chest)
		case maps.Equal(has, v.has):
			h.Report("a", &musterv1.Report{Calls: []*musterv1.Call{{Input: 1, Entity: 1, Message: h.request(0, 0, &pb.Ding{}).Message}}})
		}
		h.SetOwner(chest, want.owner)
		h.Edit(chest)
		if err := proto.Unmarshal([]byte(want.state), chest.State); err != nil {
			t.Fatal(err)
		}
		h.Tick()
		var written []byte
		h.Flush(func(_ string, f *musterv1.Frame, _ bool) { written = append(written, f.GetDelta().GetChanges()...) })
		if string(written) != string(v.delta.Changes) {
			t.Errorf("vector %d: the server wrote % x", i+1, written)
		}

		changes, err := mirror.Apply(v.delta, false)
		if err != nil || len(changes) != 1 {
			t.Fatalf("vector %d: %v, %v", i+1, changes, err)
		}
		got := new(pb.Chest)
		if err := proto.Unmarshal(changes[0].State, got); err != nil {
			t.Fatal(err)
		}
		if has[1] = hold(changes[0].Owner, got); changes[0].Kind == replica.Removed {
			clear(has)
		}
		if !maps.Equal(has, v.has) || !proto.Equal(mirror.Report(), v.report) {
			t.Errorf("vector %d: the mirror has %v and reports %v", i+1, got, mirror.Report())
		}
		h.Report("a", v.report)
	}
}
