// Package kinds declares the actors and services that cross roles. Their handlers
// live with the role that hosts them.
//
// A player asks its room and its queue, and they only ever tell the player, so no
// call can come back to an actor that is waiting.
package kinds

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// The dot keeps these names apart from any game's.
var (
	playerKind = spec.Kind{
		Name: "muster.player", Role: string(cluster.Lobby), Idle: 2 * time.Second,
		Durable: true, Explicit: true, Zoned: true, Counted: true, Pinned: true,
		Unsaved: (*nodev1.Player)(nil).ProtoReflect().Descriptor().Fields().ByName("session"),
	}
	roomKind      = spec.Kind{Name: "muster.room", Role: string(cluster.Lobby), Idle: 15 * time.Second, Explicit: true, Fleeting: true}
	schedulerKind = spec.Kind{Name: "muster.scheduler", Role: string(cluster.PlayerMgr), Idle: time.Minute, Awake: []string{"results"}}
)

// Kind is one of Muster's own, with the definition that the actor system takes.
type Kind[S proto.Message] struct {
	actor.Kind[S]
	Spec *spec.Kind
}

func builtin[S proto.Message](def spec.Kind) (k Kind[S]) {
	k.Kind = actor.NewKind[S](def.Name, func(made *spec.Kind) {
		def.State, def.Mailbox, def.Builtin = made.State, made.Mailbox, true
		*made, k.Spec = def, made
	})
	return k
}

// InZone is the id of a player (by its account) or a queue (by its mode).
func InZone(name, zone string) string { return name + "@" + zone }

// A player, by InZone(account id, zone).
var (
	Player            = builtin[*nodev1.Player](playerKind)
	PlayerOpenSession = actor.NewMethod[*nodev1.OpenSession, *musterv1.SignedIn](Player.Kind)
	PlayerAttach      = actor.NewMethod[*nodev1.Attach, actor.None](Player.Kind)
	PlayerDetach      = actor.NewMethod[*nodev1.Detach, actor.None](Player.Kind)
	PlayerRequest     = actor.NewMethod[*nodev1.FromClient, *anypb.Any](Player.Kind)
	PlayerTick        = actor.NewMethod[*nodev1.Tick, actor.None](Player.Kind)
	PlayerAssign      = actor.NewMethod[*nodev1.Assign, actor.None](Player.Kind)
	PlayerTicketNews  = actor.NewMethod[*nodev1.TicketNews, actor.None](Player.Kind)
	PlayerTravelled   = actor.NewMethod[*nodev1.Travelled, actor.None](Player.Kind)
	PlayerRoomChanged = actor.NewMethod[*musterv1.Room, actor.None](Player.Kind)
	// PlayerReward must be sent with an operation id, since results are delivered at least once.
	PlayerReward = actor.NewMethod[*musterv1.Result, actor.None](Player.Kind)
)

// A room, by a random code.
var (
	Room      = builtin[*musterv1.Room](roomKind)
	RoomJoin  = actor.NewMethod[*nodev1.RoomJoin, *musterv1.Room](Room.Kind)
	RoomLeave = actor.NewMethod[*nodev1.RoomLeave, actor.None](Room.Kind)
	RoomStart = actor.NewMethod[*nodev1.RoomStart, actor.None](Room.Kind)
)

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
