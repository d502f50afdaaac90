package queue

import (
	"math"

	"github.com/muster/muster/actor"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func (a *activation) demand(_ *actor.Context, m *nodev1.CountWaiting) (*nodev1.Waiting, error) {
	return &nodev1.Waiting{Players: a.line.playersByRegion(m.GetRegions())}, nil
}

// playersByRegion counts each ticket toward that one of regions where its worst latency
// is lowest, or else toward "".
func (l *line) playersByRegion(regions []string) map[string]uint32 {
	players := map[string]uint32{}
	for _, t := range l.tickets {
		nearest, least := "", math.MaxInt
		for _, region := range regions {
			worst := -1
			for _, p := range t.rules.Players {
				if ms, measured := p.Latency[region]; measured {
					worst = max(worst, ms)
				} else if len(p.Latency) > 0 {
					worst = math.MaxInt
				}
			}
			if worst >= 0 && worst < least {
				nearest, least = region, worst
			}
		}
		players[nearest] += uint32(len(t.rules.Players))
	}
	return players
}
