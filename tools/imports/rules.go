package main

import (
	"fmt"
	"slices"
	"strings"
)

const module = "github.com/muster/muster"

// ranks lists folders from the bottom up. A package takes the rank of the nearest
// listed folder that holds it, and imports only its own rank and lower ones.
var ranks = [][]string{
	{"proto", "internal/busy", "internal/turnstile"},
	{"internal/spec", "internal/sim", "internal/replica", "internal/link", "internal/seat", "internal/pass", "internal/rating", "internal/rules", "internal/bundle"}, // no I/O
	{"internal/config", "internal/testenv", "internal/gen"},
	{"actor", "game"},
	{
		"internal/kinds", "internal/actorsys", "internal/gate", "internal/directory", "internal/shard",
		"internal/results", "internal/checkpoint", "internal/accounts", "internal/rank", "internal/shelf", "internal/standin", "client", "cluster",
	},
	{"internal/trace"},
	{"internal/node", "internal/swarm"},
	{"nodes", "internal/doctor"},
	{"internal/cli", "internal/scaffold"},
	{".", "mustertest", "actor/actortest", "game/battle/battletest"},
	{"examples", "internal/scaffold/starter"},
	{"cmd"},
	{"tools", "internal/e2e"},
}

// public lists the folders that games may import, apart from their internal packages.
var public = []string{".", "mustertest", "actor", "game", "client", "proto/muster"}

// confined lists libraries, and the only folders that may import each.
var confined = map[string][]string{
	"github.com/asynkron/protoactor-go": {"internal/actorsys", "tools/bench"},
	"github.com/panjf2000/gnet":         {"internal/gate", "tools/bench"},
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(f string) bool { return pkg == f || strings.HasPrefix(pkg, f+"/") })
}

func rankOf(pkg string) (rank int, ok bool) {
	nearest := ""
	for r, folders := range ranks {
		for _, folder := range folders {
			if within(pkg, folder) && len(folder) > len(nearest) {
				rank, nearest = r, folder
			}
		}
	}
	return rank, nearest != ""
}

// unit returns the first two elements of a package's path, such as "nodes/lobby".
func unit(pkg string) string {
	elements := strings.Split(pkg, "/")
	return strings.Join(elements[:min(2, len(elements))], "/")
}

// objection says why the package in folder from may not import this path, or
// returns "". Tests may reach up for what they drive, and into our test helpers.
func objection(from, imported string, inTest bool) string {
	for library, folders := range confined {
		if within(imported, library) && !within(from, folders...) {
			return "only " + strings.Join(folders, " and ") + " may import it"
		}
	}
	if !within(imported, module) {
		return ""
	}
	to := "."
	if imported != module {
		to = strings.TrimPrefix(imported, module+"/")
	}

	fromRank, fromRanked := rankOf(from)
	toRank, _ := rankOf(to)
	switch elsewhere := unit(from) != unit(to); {
	case within(from, "nodes") && within(to, "nodes") && elsewhere:
		return "roles never import one another; what they share goes in internal/kinds"
	case within(to, "tools") && !within(from, "tools"):
		return "nothing outside tools imports a tool"
	case inTest:
		return ""
	case within(from, "examples") && elsewhere && (!within(to, public...) || slices.Contains(strings.Split(to, "/"), "internal")):
		return "an example imports only what any game can"
	case fromRanked && toRank > fromRank:
		return fmt.Sprintf("imports run one way, and rank %d is above this package's %d", toRank, fromRank)
	}
	return ""
}
