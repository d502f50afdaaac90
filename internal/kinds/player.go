package kinds

import (
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A player, by InZone(account id, zone).
var (
	Player            = builtin[*nodev1.Player](spec.PlayerKind())
	PlayerOpenSession = actor.NewMethod[*nodev1.OpenSession, *musterv1.SignedIn](Player.Kind)
	PlayerAttach      = actor.NewMethod[*nodev1.Attach, actor.None](Player.Kind)
	PlayerDetach      = actor.NewMethod[*nodev1.Detach, actor.None](Player.Kind)
	PlayerRequest     = actor.NewMethod[*nodev1.FromClient, *anypb.Any](Player.Kind)
	PlayerTicketNews  = actor.NewMethod[*nodev1.TicketNews, actor.None](Player.Kind)
	PlayerTravelled   = actor.NewMethod[*nodev1.Travelled, actor.None](Player.Kind)
	// PlayerReward must be sent with an operation id, since results are delivered at least once.
	PlayerReward = actor.NewMethod[*musterv1.Result, actor.None](Player.Kind)
)

// What a player hears from its party and its room.
var (
	PlayerPartyNews   = actor.NewMethod[*nodev1.PartyNews, actor.None](Player.Kind)
	PlayerPartyLeft   = actor.NewMethod[*musterv1.PartyLeft, actor.None](Player.Kind)
	PlayerRoomChanged = actor.NewMethod[*musterv1.Room, actor.None](Player.Kind)
	PlayerRoomLeft    = actor.NewMethod[*musterv1.RoomLeft, actor.None](Player.Kind)
	PlayerAssign      = actor.NewMethod[*nodev1.Assign, actor.None](Player.Kind)
)
