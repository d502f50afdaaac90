package main

import (
	"context"
	"time"

	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/game/match"
	musterv1 "github.com/muster/muster/proto/muster/v1"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

// matesWait is how long two of one guild must both have waited before they meet.
const matesWait = 30 * time.Second

var errNoRooms = lobby.Reject("no_rooms")

// A room would let a player choose its opponent.
func refuseRoom(*lobby.Context, *pb.Player, *musterv1.OpenRoom) error { return errNoRooms }

// pairRivals gives each ticket, longest waiting first, the next one that it may meet.
func pairRivals(ctx context.Context, r *match.Round) ([]match.Proposal, error) {
	var proposals []match.Proposal
	taken := map[*match.Ticket]bool{}
	for i, a := range r.Tickets {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, b := range r.Tickets[i+1:] {
			if taken[a] {
				break
			}
			if !taken[b] && mayMeet(r, a, b) {
				taken[a], taken[b] = true, true
				proposals = append(proposals, match.Proposal{Teams: [][]*match.Ticket{{a}, {b}}})
			}
		}
	}
	return proposals, nil
}

// b is the one that has waited less.
func mayMeet(r *match.Round, a, b *match.Ticket) bool {
	mates := guildOf(a) != "" && guildOf(a) == guildOf(b)
	return (!mates || r.Now.Sub(b.Since) >= matesWait) && !match.Blocked(a, b)
}

// A ticket's search fields are the client's word. Its loadout is the server's.
func guildOf(t *match.Ticket) string {
	loadout, _ := t.Players[0].Loadout.(*pb.Loadout)
	return loadout.GetGuild()
}
