package scale

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// battles is the key of the demand for battles. The others are apps' names.
const battles = ""

type demand struct {
	all map[string]policy.Demand
	// unread is why some queue is missing from it, or nil.
	unread error
}

func (d *decider) demand(members []*member) demand {
	ctx, cancel := context.WithTimeout(d.life, askTimeout)
	defer cancel()
	modes := make([]*musterv1.Mode, len(d.pool.Modes))
	waiting, failures := make([]int, len(modes)), make([]error, len(modes))
	var asking sync.WaitGroup
	for i, name := range d.pool.Modes {
		modes[i], _ = d.node.Modes.Find(name) // Open has found it
		asking.Go(func() { waiting[i], failures[i] = d.waiting(ctx, modes[i]) })
	}
	asking.Wait()

	all := map[string]policy.Demand{}
	total := 0
	for i, mode := range modes {
		if total += waiting[i]; mode.GetStreamed() {
			all[mode.GetName()] = appDemand(members, mode.GetName(), waiting[i])
		}
	}
	all[battles] = battleDemand(members, total)
	return demand{all, cmp.Or(failures...)}
}

// waiting returns the pool's share of the battles that those who wait for a mode would make.
func (d *decider) waiting(ctx context.Context, mode *musterv1.Mode) (int, error) {
	name := mode.GetName()
	var regions []string // one for each pool that serves the mode
	for _, pool := range d.pools {
		if slices.Contains(pool.Modes, name) {
			regions = append(regions, pool.Region)
		}
	}
	slices.Sort(regions)
	if mode.GetStreamed() { // its queue is one for all zones, and each place in it wants an instance
		board, err := kinds.AppBoard.Ask(ctx, name, &nodev1.ReadBoard{})
		zones := zonesWith(d.node.Member.Nodes(), d.name)
		return int(math.Ceil(float64(board.GetWaiting()) / float64(len(regions)*zones))), unread(name, err)
	}
	queue, err := kinds.QueueWaiting.Ask(ctx, kinds.InZone(name, d.node.Entry.Zone), &nodev1.CountWaiting{Regions: slices.Compact(slices.Clone(regions))})
	return int(math.Ceil(share(queue.GetPlayers(), d.pool.Region, regions) / float64(kinds.Size(mode)))), unread(name, err)
}

func unread(mode string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", mode, err)
	}
	return nil
}

// share splits players among the pools that have these regions, and returns the part of one
// in region own. Those who are nearest to no region are split among all.
func share(players map[string]uint32, own string, regions []string) float64 {
	part := float64(players[""]) / float64(len(regions))
	if own != "" {
		neighbours := slices.DeleteFunc(slices.Clone(regions), func(region string) bool { return region != own })
		part += float64(players[own]) / float64(len(neighbours))
	}
	return part
}

func zonesWith(nodes []cluster.Entry, pool string) int {
	zones := map[string]bool{}
	for _, e := range nodes {
		if slices.Contains(e.Pools, pool) {
			zones[e.Zone] = true
		}
	}
	return max(1, len(zones))
}

// battleDemand counts the battles of a draining worker too, which will move, but not its streams.
func battleDemand(members []*member, waiting int) policy.Demand {
	d := policy.Demand{Waiting: waiting}
	var sizes []int
	for _, m := range members {
		if m.Serves() {
			d.Used, sizes = d.Used+m.Battles, append(sizes, m.entry.Capacity)
		} else {
			d.Used += max(0, m.Battles-m.Streams)
		}
	}
	d.Size = mean(sizes)
	return d
}

// appDemand takes a worker's size from what it could run now, so that the GPU's budget
// counts, and so does what other apps have of it.
func appDemand(members []*member, app string, waiting int) policy.Demand {
	d := policy.Demand{Waiting: waiting}
	var sizes []int
	for _, m := range members {
		use := m.apps[app]
		switch size := int(use.GetTaken() + use.GetFree()); {
		case use == nil || !m.Serves():
		case size > 0:
			d.Used, sizes = d.Used+int(use.GetTaken()), append(sizes, size)
		case m.Streams > 0 && waiting > 0:
			d.Unable++
		}
	}
	d.Size = mean(sizes)
	return d
}

// mean rounds down, so that full workers never seem to have room.
func mean(sizes []int) (sum int) {
	for _, size := range sizes {
		sum += size
	}
	return sum / max(1, len(sizes))
}
