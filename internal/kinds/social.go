package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func groupKind(name string) spec.Kind {
	return spec.Kind{Name: name, Role: string(cluster.Lobby), Idle: 15 * time.Second, Explicit: true, Fleeting: true, Zoned: true}
}

// A party, by InZone(a random id, zone).
var (
	Party           = builtin[*nodev1.Party](groupKind("muster.party"))
	PartyEnter      = actor.NewMethod[*nodev1.Enter, *musterv1.Party](Party.Kind)
	PartyDepart     = actor.NewMethod[*nodev1.Depart, actor.None](Party.Kind)
	PartyAct        = actor.NewMethod[*nodev1.Act, *musterv1.Party](Party.Kind)
	PartyUpdate     = actor.NewMethod[*nodev1.Fellow, actor.None](Party.Kind)
	PartyAudience   = actor.NewMethod[*nodev1.GetAudience, *nodev1.Audience](Party.Kind)
	PartyQueue      = actor.NewMethod[*nodev1.QueueParty, *musterv1.Queued](Party.Kind)
	PartyTicketNews = actor.NewMethod[*nodev1.TicketNews, actor.None](Party.Kind)
	PartyHere       = actor.NewMethod[*nodev1.Here, actor.None](Party.Kind)
	PartyTick       = actor.NewMethod[*nodev1.Tick, actor.None](Party.Kind)
)

// A room, by InZone(a random code, zone).
var (
	Room         = builtin[*nodev1.Room](groupKind("muster.room"))
	RoomEnter    = actor.NewMethod[*nodev1.Enter, *musterv1.Room](Room.Kind)
	RoomDepart   = actor.NewMethod[*nodev1.Depart, actor.None](Room.Kind)
	RoomAct      = actor.NewMethod[*nodev1.Act, *musterv1.Room](Room.Kind)
	RoomUpdate   = actor.NewMethod[*nodev1.Fellow, actor.None](Room.Kind)
	RoomAudience = actor.NewMethod[*nodev1.GetAudience, *nodev1.Audience](Room.Kind)
	RoomTick     = actor.NewMethod[*nodev1.Tick, actor.None](Room.Kind)
)

// A zone's list of rooms, by InZone("rooms", zone).
var (
	RoomList       = builtin[*nodev1.RoomList](spec.Kind{Name: "muster.rooms", Role: string(cluster.Lobby), Idle: time.Minute, Zoned: true})
	RoomListChange = actor.NewMethod[*nodev1.ListedRoom, actor.None](RoomList.Kind)
	RoomListRead   = actor.NewMethod[*musterv1.ListRooms, *musterv1.Rooms](RoomList.Kind)
)

// The chat of a zone, a party or a room, whose lines are kept in memory.
var (
	Chat       = builtin[*nodev1.Chat](spec.Kind{Name: "muster.chat", Role: string(cluster.Lobby), Idle: time.Hour, Zoned: true})
	ChatSpeak  = actor.NewMethod[*nodev1.Speak, *musterv1.ChatLine](Chat.Kind)
	ChatRecall = actor.NewMethod[*nodev1.Recall, *musterv1.ChatHistory](Chat.Kind)
	ChatErase  = actor.NewMethod[*nodev1.Erase, actor.None](Chat.Kind)
)

// The chat of two players, whose lines are saved.
var (
	Direct       = builtin[*nodev1.Chat](spec.Kind{Name: "muster.direct", Role: string(cluster.Lobby), Idle: time.Minute, Zoned: true, Durable: true})
	DirectSpeak  = actor.NewMethod[*nodev1.Speak, *musterv1.ChatLine](Direct.Kind)
	DirectRecall = actor.NewMethod[*nodev1.Recall, *musterv1.ChatHistory](Direct.Kind)
	DirectForget = actor.NewMethod[*nodev1.Forget, actor.None](Direct.Kind)
	DirectErase  = actor.NewMethod[*nodev1.Erase, actor.None](Direct.Kind)
)

// PlayerLine takes a line to a player who has just left the Lobby that it was sent to.
var PlayerLine = actor.NewMethod[*musterv1.ChatLine, actor.None](Player.Kind)

// A Lobby's way in for chats, by the node's id. It is an actor for the sake of order.
var (
	Relay     = builtin[actor.None](spec.Kind{Name: "muster.relay", Role: string(cluster.Lobby), Idle: time.Minute, Explicit: true, Fleeting: true, Pinned: true})
	RelayLine = actor.NewMethod[*nodev1.Relay, actor.None](Relay.Kind)
)
