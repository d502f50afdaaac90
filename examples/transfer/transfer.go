// Package transfer shows an actor that moves. A player crosses from a map on one
// node to a map on another, and chat that is sent to it meanwhile keeps arriving in
// order. Neither the player's handlers nor the senders do anything for that.
//
// Run it with `go test -v ./examples/transfer`.
package transfer

import (
	"slices"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	pb "github.com/muster/muster/examples/transfer/proto/transfer/v1"
)

const keptChat = 1000

var (
	maps    = actor.NewKind[*pb.Map]("map", actor.Awake("forest", "harbour"))
	enter   = actor.NewMethod[*pb.Enter, *pb.Entered](maps)
	leave   = actor.NewMethod[*pb.Leave, actor.None](maps)
	lookMap = actor.NewMethod[*pb.Look, *pb.Map](maps)

	players    = actor.NewKind[*pb.Traveller]("traveller")
	cross      = actor.NewMethod[*pb.Cross, actor.None](players)
	chat       = actor.NewMethod[*pb.Chat, actor.None](players)
	lookPlayer = actor.NewMethod[*pb.Look, *pb.Traveller](players)

	errThere = actor.Reject("there_already")
)

// Game returns the handlers, for muster.Main.
func Game() muster.Part {
	return muster.Group(
		enter.Handle(admit), leave.Handle(dismiss), lookMap.Handle(show[*pb.Map]),
		cross.Handle(travel), chat.Handle(hear), lookPlayer.Handle(show[*pb.Traveller]),
	)
}

func admit(c *actor.Context, m *pb.Map, who *pb.Enter) (*pb.Entered, error) {
	if slices.Contains(m.Players, who.GetPlayer()) {
		return nil, errThere
	}
	m.Players = append(m.Players, who.GetPlayer())
	// A player whose node dies cannot say that it leaves.
	err := leave.Watch(c, players.Ref(who.GetPlayer()), &pb.Leave{Player: who.GetPlayer()})
	return &pb.Entered{Node: c.Address().Node}, err
}

func dismiss(c *actor.Context, m *pb.Map, who *pb.Leave) (actor.None, error) {
	m.Players = slices.DeleteFunc(m.Players, func(id string) bool { return id == who.GetPlayer() })
	c.Unwatch(players.Ref(who.GetPlayer()))
	return nil, nil
}

// travel enters the new map before it leaves the old, so a refusal changes nothing.
func travel(c *actor.Context, p *pb.Traveller, to *pb.Cross) (actor.None, error) {
	there, err := enter.Ask(c, to.GetMap(), &pb.Enter{Player: c.ID()})
	if err != nil {
		return nil, err
	}
	old := p.GetMap()
	if p.Map = to.GetMap(); old != "" {
		if err := leave.Tell(c, old, &pb.Leave{Player: c.ID()}); err != nil {
			return nil, err
		}
	}
	// Beside its map, what the two say to each other needs no network.
	return nil, players.Move(c, c.ID(), there.GetNode())
}

func hear(c *actor.Context, p *pb.Traveller, m *pb.Chat) (actor.None, error) {
	p.Chat = append(p.Chat, &pb.Heard{Text: m.GetText(), Map: p.GetMap(), Node: c.Address().Node})
	p.Chat = p.Chat[max(0, len(p.Chat)-keptChat):]
	return nil, nil
}

func show[S any](_ *actor.Context, state S, _ *pb.Look) (S, error) { return state, nil }
