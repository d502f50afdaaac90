package scale

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/driver"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// askAtOnce bounds the requests that one pool has under way.
const askAtOnce = 256

// member is a worker of the pool during one round.
type member struct {
	policy.Worker
	entry cluster.Entry
	apps  map[string]*nodev1.AppUse
	// drained is true if the worker has said so in this round.
	drained bool
	// stuck is why its drain has failed in this round.
	stuck error
}

// members returns the pool's workers as their entries show them, which is all that is
// known of one that does not answer.
func (d *decider) members() (members []*member) {
	for _, e := range d.node.Member.Nodes() {
		if !d.owns(e) {
			continue
		}
		w := policy.Worker{ID: e.ID, Machine: e.Machine, Battles: e.Ability, Silent: true, Fixed: d.pool.Driver == local && !driver.IsLocal(e.Machine)}
		switch serving := e.State == cluster.Serving; {
		case serving && e.Standby:
			w.Stance = policy.Standby
		case serving:
			w.Stance = policy.Open
		case e.Standby:
			w.Stance = policy.Closed
		default:
			w.Stance = policy.Leaving
		}
		if last := len(members) - 1; last >= 0 && members[last].ID == e.ID { // an earlier incarnation
			members = members[:last]
		}
		members = append(members, &member{Worker: w, entry: e})
	}
	return members
}

// shared returns the machines on which workers of other pools or zones run.
func (d *decider) shared() map[string]bool {
	machines := map[string]bool{}
	for _, e := range d.node.Member.Nodes() {
		if e.Role == cluster.Battle && !d.owns(e) {
			machines[e.Machine] = true
		}
	}
	return machines
}

func (d *decider) owns(e cluster.Entry) bool {
	return e.Role == cluster.Battle && e.Zone == d.node.Entry.Zone && e.Pool == d.name
}

func workersOf(members []*member) []policy.Worker {
	workers := make([]policy.Worker, len(members))
	for i, m := range members {
		workers[i] = m.Worker
	}
	return workers
}

func (d *decider) each(members []*member, do func(context.Context, *member)) {
	ctx, cancel := context.WithTimeout(d.life, askTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(askAtOnce)
	for _, m := range members {
		asking.Go(func() error {
			do(ctx, m)
			return nil
		})
	}
	_ = asking.Wait() // nothing fails
}

// steer sends each worker what order gives for it, unless that is nil, and takes its report.
func (d *decider) steer(members []*member, order func(*member) *nodev1.Steer) {
	d.each(members, func(ctx context.Context, m *member) {
		steer := order(m)
		if steer == nil {
			return
		}
		r, err := kinds.Steer.CallAt(ctx, d.node.Actors, m.entry, steer)
		if m.Silent = err != nil; m.Silent {
			d.log.Debug("a worker does not answer", "worker", m.ID, "error", err)
			return
		}
		m.Stance, m.Battles, m.HandingOver, m.apps = policy.Stance(r.GetStance()), int(r.GetBattles()), r.GetHandingOver(), r.GetApps()
		m.Idle, m.Quiet, m.Streams = time.Duration(r.GetIdleMs())*time.Millisecond, time.Duration(r.GetQuietMs())*time.Millisecond, 0
		for _, app := range m.apps {
			m.Streams += int(app.GetTaken())
		}
	})
}

// drain drains these workers for good, and returns all the members that are known to be so.
func (d *decider) drain(members []*member, ids []string) map[string]bool {
	d.each(members, func(ctx context.Context, m *member) {
		if !slices.Contains(ids, m.ID) {
			return
		}
		if m.Stance != policy.Leaving {
			d.log.Info("removing an idle worker", "worker", m.ID, "machine", m.Machine)
		}
		// One that has gone already does not answer, and any other is named again.
		answer, err := kinds.DrainNode.CallAt(ctx, d.node.Actors, m.entry, &nodev1.DrainNode{})
		m.drained, m.stuck = answer.GetEmpty(), err
	})
	drained := map[string]bool{}
	for _, m := range members {
		drained[m.ID] = d.drained[m.ID] || m.drained
	}
	return drained
}
