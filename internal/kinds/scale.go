package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// It never moves: the next BattleMgr rebuilds it from the workers and from Redis.
var poolKind = spec.Kind{Name: "muster.pool", Role: string(cluster.BattleMgr), Idle: time.Minute, Zoned: true, Pinned: true}

// A pool of workers, by InZone(name, zone). It decides how many there should be.
var (
	Pool        = builtin[actor.None](poolKind)
	PoolTick    = actor.NewMethod[*nodev1.Tick, actor.None](Pool.Kind)
	PoolInspect = actor.NewMethod[*nodev1.InspectPool, *nodev1.PoolReport](Pool.Kind)
)

// QueueWaiting tells a pool how many players wait, and where.
var QueueWaiting = actor.NewMethod[*nodev1.CountWaiting, *nodev1.Waiting](Queue.Kind)

// Steer is how a pool reads and directs one of its workers. It is safe to repeat.
var Steer = actorsys.Service[*nodev1.Steer, *nodev1.WorkerReport]{Role: cluster.Battle}
