package check

import (
	"slices"
	"strings"

	"github.com/muster/muster/tools/chaos/internal/site"
)

// Remains is what a cluster holds once its clients have gone.
type Remains struct {
	// Actors has the ids of the nodes on which each KIND/ID is active.
	Actors map[string][]string
	// Directory has the id of each listed actor's node, and Listed the nodes in ZooKeeper.
	Directory map[string]string
	Listed    []string
	Keys      []Key
	// Goroutines counts each process's by their stacks.
	Goroutines map[string]map[string]int
	// Engines has the parent of each engine process, and Workers the workers' process ids.
	Engines map[int]int
	Workers []int
}

// Key is one of Redis.
type Key struct {
	// Name lacks the cluster's prefix.
	Name    string
	Expires bool
	// Fields are a hash's.
	Fields []string
}

// residents are kept awake, or sleep only after a minute or more. The world's chat is one of them.
var residents = []string{"muster.scheduler/", "muster.queue/", "muster.app/", "muster.pool/", "muster.relay/", "muster.direct/", "muster.chat/w"}

// Left reports what should have gone. Things take a while to go, so ask until it finds none.
func Left(r Remains) []Violation {
	var v verdict
	for actor, nodes := range r.Actors {
		if !slices.ContainsFunc(residents, func(prefix string) bool { return strings.HasPrefix(actor, prefix) }) {
			v.add(Leftovers, "actor %s is active on %v", actor, nodes)
		} else if len(nodes) > 1 || r.Directory[actor] != nodes[0] {
			v.add(OneWriter, "actor %s is active on %v, and listed on %q", actor, nodes, r.Directory[actor])
		}
	}
	for actor, node := range r.Directory {
		// Those of a node that has gone are kept for a while, in case it returns. Its battles are not.
		if r.Actors[actor] == nil && (slices.Contains(r.Listed, node) || strings.HasPrefix(actor, "muster.battle/")) {
			v.add(Leftovers, "the directory lists %s on %s", actor, node)
		}
	}
	for _, key := range r.Keys {
		v.key(key)
	}
	// A node may have a goroutine of one sort for each other node, and a few more. gRPC has three serializers for each.
	peers := len(r.Goroutines) - 1
	for node, stacks := range r.Goroutines {
		for stack, count := range stacks {
			most := peers + 3
			if strings.Contains(stack, "CallbackSerializer") {
				most = 3 * peers
			}
			if count > most {
				v.add(Leftovers, "%s has %d goroutines in %s", node, count, stack)
			}
		}
	}
	if len(r.Listed) != len(r.Goroutines) {
		v.add(Leftovers, "%d nodes run, and ZooKeeper lists %v", len(r.Goroutines), r.Listed)
	}
	engines := map[int]int{}
	for pid, parent := range r.Engines {
		if engines[parent]++; !slices.Contains(r.Workers, parent) {
			v.add(Leftovers, "engine process %d has no worker", pid)
		} else if engines[parent] == site.WarmEngines+1 {
			v.add(Leftovers, "worker %d has more engine processes than its %d spares", parent, site.WarmEngines)
		}
	}
	return v.sorted()
}

func (v *verdict) key(key Key) {
	// A hash of records has some fields for its own upkeep.
	records := slices.DeleteFunc(slices.Clone(key.Fields), func(field string) bool { return field == "" || field[0] == '#' })
	switch {
	case key.Name == "directory", key.Name == "directory:actors", strings.HasPrefix(key.Name, "rank:"):
	case !key.Expires:
		v.add(Leftovers, "key %s never expires", key.Name)
	case len(records) > 0 && (strings.HasPrefix(key.Name, "queue:") || strings.HasPrefix(key.Name, "directory:notes:roll")):
		v.add(Leftovers, "key %s still holds %v", key.Name, records)
	}
}
