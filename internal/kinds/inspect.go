package kinds

import (
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// What every node answers for the admin API. Having no role, they are for CallAt.
var (
	// DrainNode waits a moment for the node to be empty. The node then stays listed as draining.
	DrainNode    = actorsys.Service[*nodev1.DrainNode, *nodev1.NodeDrain]{}
	ListActors   = actorsys.Service[*nodev1.ListActors, *nodev1.Actors]{}
	InspectActor = actorsys.Service[*nodev1.InspectActor, *nodev1.ActorReport]{}
)

// What a worker says of itself.
var (
	ListBattles   = actorsys.Service[*nodev1.ListBattles, *nodev1.Battles]{Role: cluster.Battle}
	ListInstances = actorsys.Service[*nodev1.ListInstances, *nodev1.WorkerInstances]{Role: cluster.Battle}
)

// SearchPlayers reads accounts for a moment, and says where to go on.
var SearchPlayers = actorsys.Service[*nodev1.SearchPlayers, *nodev1.FoundPlayers]{Role: cluster.PlayerMgr}
