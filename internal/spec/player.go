package spec

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/bundle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// PlayerKind describes the players' actors, to which games send as well as Muster.
func PlayerKind() Kind {
	state := (*nodev1.Player)(nil).ProtoReflect()
	return Kind{
		Name: "muster.player", State: state.Type(), Role: "lobby", Idle: 2 * time.Second, Mailbox: 4096,
		Builtin: true, Durable: true, Explicit: true, Zoned: true, Counted: true, Pinned: true,
		Unsaved: state.Descriptor().Fields().ByName("session"),
	}
}

// Player is what a game adds to its players. Any hook may be nil.
type Player struct {
	Data protoreflect.MessageType
	// By the name of the message that they take.
	Handlers, Receivers, Before map[protoreflect.FullName]PlayerHandler
	After                       map[protoreflect.FullName]AfterHook

	OnCreate, OnSignIn, OnSignOut, OnDelete func(t PlayerTurn, data proto.Message) error
	OnResult                                func(t PlayerTurn, data proto.Message, r *musterv1.Result, loadout proto.Message) (reward map[string]int64, err error)
	// Loadout may return nil.
	Loadout func(t PlayerTurn, data proto.Message) (proto.Message, error)
}

// PlayerHandler handles one message. The reply may be nil.
type PlayerHandler func(t PlayerTurn, data, msg proto.Message) (reply proto.Message, err error)

// AfterHook follows a built-in request, whose answer must be a Reply.
type AfterHook struct {
	Reply protoreflect.MessageType
	Func  func(t PlayerTurn, data, request, reply proto.Message) error
}

// PlayerTurn is what a game's hook can do to its player. As a context it is the handler's.
type PlayerTurn interface {
	context.Context
	Log() *slog.Logger
	Profile() *musterv1.Profile
	Online() bool
	Content() *bundle.Data
	Push(m proto.Message) error
	Order(g *nodev1.Grant) (first bool, err error)
	Submit(board string, score int64) error
}
