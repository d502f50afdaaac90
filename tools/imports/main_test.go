package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestImportsAreHeldToTheRules(t *testing.T) {
	for _, c := range []struct{ file, imports, problem string }{
		{"nodes/lobby/a.go", module + "/cluster/memory", ""},
		{"cluster/a.go", module + "/internal/kinds", ""},
		{"actor/a.go", module + "/internal/actorsys", "one way"},
		{"internal/cli/a.go", module, "one way"},
		{"internal/sim/a.go", module + "/internal/config", "one way"},
		{"game/battle/a.go", module + "/game/battle/battletest", "one way"},
		{"game/battle/a_test.go", module + "/game/battle/battletest", ""},
		{"actor/actortest/a.go", module + "/internal/actorsys", ""},

		{"nodes/battle/a.go", module + "/nodes/battle/internal/host", ""},
		{"nodes/battle/a.go", module + "/nodes/battlemgr", "roles never"},
		{"nodes/battle/internal/host/a_test.go", module + "/nodes/lobby", "roles never"},

		{"examples/arena/a.go", module, ""},
		{"examples/arena/a.go", module + "/client/bot", ""},
		{"examples/arena/a.go", module + "/examples/arena/internal/walls", ""},
		{"examples/arena/a.go", module + "/cluster", "any game"},
		{"examples/arena/a.go", module + "/proto/node/v1", "any game"},
		{"examples/arena/a.go", module + "/game/battle/internal/proto", "any game"},

		{"internal/actorsys/a.go", "github.com/asynkron/protoactor-go/remote", ""},
		{"actor/a_test.go", "github.com/asynkron/protoactor-go/actor", "only internal/actorsys"},
		{"tools/bench/a.go", "github.com/panjf2000/gnet/v2", ""},
		{"client/a.go", "github.com/panjf2000/gnet/v2", "only internal/gate"},

		{"internal/e2e/a_test.go", module + "/tools/bench", "outside tools"},
		{"internal/nodes/a.go", "fmt", "has no rank"},
		{"node_modules/x/a.go", module, ""},
	} {
		source := fmt.Sprintf("//go:build windows\n\npackage a\n\nimport _ %q\n", c.imports)
		problems, err := check(fstest.MapFS{c.file: {Data: []byte(source)}})
		got := strings.Join(problems, "\n")
		if err != nil || (got == "") != (c.problem == "") || !strings.Contains(got, c.problem) {
			t.Errorf("%s imports %s: got %q (%v), want %q", c.file, c.imports, got, err, c.problem)
		}
	}
}
