package main

import (
	"context"
	"fmt"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/lobby"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

const (
	gold       = "gold"
	goldPerWin = 10
)

var players = lobby.Player(
	lobby.Handle(getPlayer), lobby.Handle(chooseBack),
	lobby.Handle(joinGuild), lobby.Handle(leaveGuild), lobby.Handle(getGuild),
	lobby.Before(refuseRoom), lobby.Loadout(equip), lobby.OnResult(reward), lobby.OnDelete(forget),
)

func getPlayer(_ *lobby.Context, p *pb.Player, _ *pb.GetPlayer) (*pb.Player, error) { return p, nil }

func equip(_ *lobby.Context, p *pb.Player) (*pb.Loadout, error) {
	return &pb.Loadout{Guild: p.Guild, Back: p.Back}, nil
}

// A win counts for the guild that the player queued with, so leaving one to meet a mate earns it nothing.
func reward(c *lobby.Context, _ *pb.Player, r lobby.Result) (lobby.Amounts, error) {
	if !r.Won {
		return nil, nil
	}
	if loadout, _ := r.Loadout.(*pb.Loadout); loadout.GetGuild() != "" {
		if err := creditGuild(c, loadout.Guild, r.GetBattleId()); err != nil {
			return nil, err
		}
	}
	return lobby.Amounts{gold: goldPerWin}, nil
}

// A Tell could be lost with its node, so this asks. After an error the result comes again,
// and the operation id keeps the guild from counting it twice.
func creditGuild(ctx context.Context, guildID, battleID string) error {
	if _, err := countWin.Ask(actor.WithOperation(ctx, battleID), guildID, &pb.CountWin{}); err != nil {
		return fmt.Errorf("count the guild's win: %w", err)
	}
	return nil
}
