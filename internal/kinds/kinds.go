// Package kinds declares the actors and services that cross roles. Their handlers
// live with the role that hosts them.
//
// A player asks its party, its room and its queue, and they only ever tell the player, so no
// call can come back to an actor that is waiting.
package kinds

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// The dot in the names of Muster's kinds keeps them apart from any game's.
var schedulerKind = spec.Kind{Name: "muster.scheduler", Role: string(cluster.PlayerMgr), Idle: time.Minute}

// Kind is one of Muster's own, with the definition that the actor system takes.
type Kind[S proto.Message] struct {
	actor.Kind[S]
	Spec *spec.Kind
}

func builtin[S proto.Message](def spec.Kind) (k Kind[S]) {
	k.Kind = actor.NewKind[S](def.Name, actor.Option(spec.NewKindOption(func(made *spec.Kind) {
		def.State, def.Mailbox, def.Builtin = made.State, made.Mailbox, true
		*made, k.Spec = def, made
	})))
	return k
}

// InZone is the id of an actor that belongs to a zone, such as a player (by its account) or a queue (by its mode).
func InZone(name, zone string) string { return name + "@" + zone }

// The scheduler, of which there is one.
var (
	Scheduler     = builtin[*emptypb.Empty](schedulerKind)
	SchedulerTick = actor.NewMethod[*nodev1.Tick, actor.None](Scheduler.Kind)
)

// What any node of a role answers.
var (
	Admit    = actorsys.Service[*nodev1.Admit, *musterv1.SignedIn]{Role: cluster.PlayerMgr}
	Deliver  = actorsys.Service[*musterv1.Result, actor.None]{Role: cluster.PlayerMgr}
	Allocate = actorsys.Service[*nodev1.Allocate, *nodev1.Allocated]{Role: cluster.BattleMgr}
)
