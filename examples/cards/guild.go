package main

import (
	"github.com/muster/muster"
	"github.com/muster/muster/actor"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

const maxMembers = 5

var (
	guild    = actor.NewKind[*pb.Guild]("guild", actor.Durable())
	enlist   = actor.NewMethod[*pb.Enlist, *pb.Guild](guild)
	resign   = actor.NewMethod[*pb.Resign, actor.None](guild)
	countWin = actor.NewMethod[*pb.CountWin, actor.None](guild)
	describe = actor.NewMethod[*pb.Describe, *pb.Guild](guild)

	guilds = muster.Group(enlist.Handle(addMember), resign.Handle(removeMember), countWin.Handle(addWin), describe.Handle(show))

	errGuildFull = actor.Reject("guild_full")
)

// A member may enlist again, so a join whose answer was lost is safe to repeat.
func addMember(_ *actor.Context, g *pb.Guild, m *pb.Enlist) (*pb.Guild, error) {
	if _, member := g.Members[m.PlayerId]; !member && len(g.Members) >= maxMembers {
		return nil, errGuildFull
	}
	if g.Name == "" {
		g.Name = m.GuildName
	}
	if g.Members == nil {
		g.Members = map[string]string{}
	}
	g.Members[m.PlayerId] = m.PlayerName
	return g, nil
}

func removeMember(_ *actor.Context, g *pb.Guild, m *pb.Resign) (actor.None, error) {
	delete(g.Members, m.PlayerId)
	return nil, nil
}

func addWin(_ *actor.Context, g *pb.Guild, _ *pb.CountWin) (actor.None, error) {
	g.Wins++
	return nil, nil
}

func show(_ *actor.Context, g *pb.Guild, _ *pb.Describe) (*pb.Guild, error) { return g, nil }
