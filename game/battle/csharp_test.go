//go:build real

package battle_test

import (
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/gen/emit/csharp"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestTheCSharpSDKReplaysTheVectorsAndTheTracesToTheSameStates(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	encode := func(m proto.Message) []byte {
		data, err := proto.Marshal(m)
		check(err)
		return data
	}
	decode := func(text string, m proto.Message) proto.Message {
		data, err := hex.DecodeString(text)
		check(err)
		check(proto.Unmarshal(data, m))
		return m
	}

	chestsOnly := &musterv1.Joined{TickRate: 20, Classes: []string{string(proto.MessageName(&pb.Chest{}))}}
	clients := []*remote{{joined: chestsOnly, trace: vectors(t)}}
	for seed, w := range weathers {
		clients = append(clients, storm(t, uint64(seed), w)...)
	}
	var input []byte
	for _, c := range clients {
		input = fmt.Appendf(input, "joined %x\n", encode(c.joined))
		for _, step := range c.trace {
			input = fmt.Appendf(input, "%s %x\n", map[bool]string{true: "reliable", false: "unreliable"}[step.reliable], encode(step.delta))
		}
	}
	messages := filepath.Join(t.TempDir(), "coins.cs")
	check(os.WriteFile(messages, csharp.File((&pb.Chest{}).ProtoReflect().Descriptor().ParentFile(), "//"), 0o600))
	program := testenv.CompileCSharp(t, messages, "client/unity/Runtime",
		"client/unity/Tests~/Runner.cs", "client/unity/Tests~/Sdk/Stage.cs", "client/unity/Tests~/Traces")
	lines, count := strings.Split(string(program.Run(t, input, "TraceTests.Replay")), "\n"), 0

	for i, c := range clients {
		told := picture{} // built from the callbacks, so that a missing one shows too
		for _, step := range c.trace {
			for ; !strings.HasPrefix(lines[0], "report "); lines = lines[1:] {
				words := strings.Split(lines[0], " ")
				id, err := strconv.ParseUint(words[1], 10, 32)
				check(err)
				if delete(told, uint32(id)); words[0] == "has" {
					class, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(words[3]))
					check(err)
					told[uint32(id)] = hold(words[2], decode(words[4], class.New().Interface()))
				}
			}
			report := decode(strings.TrimPrefix(lines[0], "report "), new(musterv1.Report))
			if !maps.Equal(told, step.has) || !proto.Equal(report, step.report) {
				t.Fatalf("trace %d, after %v: it has %v and reports %v, want %v and %v", i, step.delta, told, report, step.has, step.report)
			}
			lines, count = lines[1:], count+1
		}
	}
	if t.Logf("%d deltas replayed", count); count < 1000 {
		t.Error("that is too few")
	}
}
