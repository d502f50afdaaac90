//go:build real

package battle_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestTheTypeScriptSDKReplaysTheVectorsAndTheTracesToTheSameStates(t *testing.T) {
	classes, schemas, err := replica.Describe(hostOf(t, battle.Config{Classes: battle.Classes{chests}}, sim.Params{}, onDing(nil)).Mode().Classes)
	if err != nil {
		t.Fatal(err)
	}
	clients := []*remote{{joined: &musterv1.Joined{Classes: classes, Schemas: schemas}, trace: vectors(t)}}
	for seed, w := range weathers {
		clients = append(clients, storm(t, uint64(seed), w)...)
	}

	text := func(m proto.Message) json.RawMessage {
		data, err := protojson.Marshal(m)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	states := map[held]json.RawMessage{}
	var traces []any
	for _, c := range clients {
		var steps []any
		for _, step := range c.trace {
			has := map[uint32]any{}
			for id, e := range step.has {
				if m := e.class.New().Interface(); states[e] == nil && proto.Unmarshal([]byte(e.state), m) == nil {
					states[e] = text(m)
				}
				has[id] = map[string]any{"type": e.class.Descriptor().FullName(), "owner": e.owner, "fields": states[e]}
			}
			steps = append(steps, map[string]any{"delta": text(step.delta), "reliable": step.reliable, "report": text(step.report), "has": has})
		}
		traces = append(traces, map[string]any{"joined": text(c.joined), "steps": steps})
	}
	input, err := json.Marshal(traces)
	if err != nil {
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), "node", "../../client/ts/test/replay.mjs")
	node.Stdin = bytes.NewReader(input)
	output, err := node.CombinedOutput()
	if t.Logf("%.4000s", output); err != nil {
		t.Fatalf("node: %v", err)
	}
}
