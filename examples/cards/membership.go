package main

import (
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/lobby"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

var errInGuild = lobby.Reject("in_another_guild")

// The guild and the player are saved one after the other. If a fault comes between the two,
// repeating the join or the leave brings them into line.
func joinGuild(c *lobby.Context, p *pb.Player, m *pb.JoinGuild) (*pb.Guild, error) {
	name, id, err := parseGuildName(m.Name)
	if err != nil {
		return nil, err
	}
	if p.Guild != "" && p.Guild != id {
		return nil, errInGuild
	}
	p.Guild = id // undone if the guild refuses
	return enlist.Ask(c, id, &pb.Enlist{GuildName: name, PlayerId: c.PlayerID(), PlayerName: c.Profile().GetName()})
}

func leaveGuild(c *lobby.Context, p *pb.Player, _ *pb.LeaveGuild) (actor.None, error) {
	id := p.Guild
	if id == "" {
		return nil, nil
	}
	p.Guild = ""
	return resign.Ask(c, id, &pb.Resign{PlayerId: c.PlayerID()})
}

func forget(c *lobby.Context, p *pb.Player) error {
	_, err := leaveGuild(c, p, nil)
	return err
}

func getGuild(c *lobby.Context, p *pb.Player, _ *pb.GetGuild) (*pb.Guild, error) {
	if p.Guild == "" {
		return &pb.Guild{}, nil
	}
	return describe.Ask(c, p.Guild, &pb.Describe{})
}
