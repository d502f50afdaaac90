package player

import (
	"cmp"
	"slices"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const keptResults = 10

// reward books a result. Its operation id makes that happen once.
func reward(c *actor.Context, p *nodev1.Player, r *musterv1.Result) (actor.None, error) {
	profile := p.GetProfile()
	profile.Played++
	if slices.Contains(r.GetWinners(), c.ID()) {
		profile.Won++
	}
	// A result that the sweep brings may be older than the last.
	profile.Results = slices.Insert(profile.Results, 0, r)
	slices.SortStableFunc(profile.Results, func(a, b *musterv1.Result) int { return cmp.Compare(b.GetEndedUnixMs(), a.GetEndedUnixMs()) })
	profile.Results = profile.Results[:min(len(profile.Results), keptResults)]
	push(c, profile)
	return nil, nil
}
