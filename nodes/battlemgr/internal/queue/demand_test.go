package queue

import (
	"maps"
	"testing"

	"github.com/muster/muster/internal/rules"
)

func TestATicketCountsTowardTheRegionThatSuitsAllItsPlayersBest(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 5, 5)
	for id, players := range map[string][]map[string]uint32{
		"near":       {{"eu": 20, "us": 90}},
		"split":      {{"eu": 10, "us": 80}, {"eu": 150, "us": 30}},
		"one-sided":  {{"eu": 10, "us": 80}, {"us": 200}, nil},
		"elsewhere":  {{"asia": 10}},
		"unmeasured": {nil},
	} {
		ticket := w.newTicket(id, len(players))
		for i, latencies := range players {
			ticket.Players[i].Latencies = latencies
		}
		w.hold(ticket)
	}
	if got, want := w.playersByRegion([]string{"eu", "us"}), (map[string]uint32{"eu": 1, "us": 5, "": 2}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
