package main

import (
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/game/match"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

func TestGuildMatesMeetOnlyOnceBothHaveWaited(t *testing.T) {
	now := time.Now()
	ticket := func(id, guild string, waited time.Duration) *match.Ticket {
		return &match.Ticket{ID: id, Since: now.Add(-waited), Players: []match.Player{{ID: id, Loadout: &pb.Loadout{Guild: guild}}}}
	}
	blocking := ticket("b", "", 0)
	blocking.Players[0].Blocks = []string{"a"}
	for name, test := range map[string]struct {
		tickets []*match.Ticket
		want    []string
	}{
		"no guilds":        {tickets: []*match.Ticket{ticket("a", "", 0), ticket("b", "", 0), ticket("c", "", 0)}, want: []string{"ab"}},
		"a rival is there": {tickets: []*match.Ticket{ticket("a", "owls", 0), ticket("b", "owls", 0), ticket("c", "cats", 0)}, want: []string{"ac"}},
		"one has waited":   {tickets: []*match.Ticket{ticket("a", "owls", matesWait), ticket("b", "owls", 0)}},
		"both have waited": {tickets: []*match.Ticket{ticket("a", "owls", matesWait), ticket("b", "owls", matesWait)}, want: []string{"ab"}},
		"one has blocked":  {tickets: []*match.Ticket{ticket("a", "", 0), blocking}},
	} {
		t.Run(name, func(t *testing.T) {
			proposals, err := pairRivals(t.Context(), &match.Round{Tickets: test.tickets, Now: now})
			must(t, err)
			var got []string
			for _, p := range proposals {
				got = append(got, p.Teams[0][0].ID+p.Teams[1][0].ID)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got the pairs %v, want %v", got, test.want)
			}
		})
	}
}
