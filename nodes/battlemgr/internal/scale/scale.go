// Package scale keeps each pool of workers at the size that its load needs.
//
// One actor for each pool and zone decides. In each round it reads the workers and the
// queues, asks the policy, tells the workers their stances, and gives the driver its order.
// Workers hold their own stance and idle time, and Redis the recent need and the driver's
// back-off, so a successor goes on where the last one was. If Redis has forgotten, the pool
// only shrinks later.
package scale

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/driver"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Scaler is one BattleMgr's part in scaling.
type Scaler struct {
	node     *node.Node
	interval time.Duration
	pools    map[string]Pool
	drivers  map[string]driver.Driver // none for a pool without one
	locals   []*driver.Local

	patience atomic.Pointer[context.Context] // of the last drain
}

// Open checks the pools against the modes that workers can serve, and contacts nothing.
func Open(n *node.Node, s Settings, modes kinds.Modes, run driver.RunWorker) (_ *Scaler, err error) {
	sc := &Scaler{node: n, interval: s.Interval, drivers: map[string]driver.Driver{}}
	if sc.pools, err = s.resolve(modes); err != nil {
		return nil, err
	}
	for name, pool := range sc.pools {
		switch pool.Driver {
		case local:
			own := []string{"battle.pool=" + name, "battle.modes=" + strings.Join(pool.Modes, ",")}
			if pool.Region != "" {
				own = append(own, "node.region="+pool.Region)
			}
			pool.Local.Set = slices.Concat(pool.Local.Set, own)
			l := driver.NewLocal(pool.Local, run)
			sc.drivers[name], sc.locals = l, append(sc.locals, l)
		case kubernetes:
			if sc.drivers[name], err = driver.NewKubernetes(pool.Kubernetes, os.Getenv); err != nil {
				return nil, fmt.Errorf("scaling.pools.%s: %w", name, err)
			}
		case webhook:
			sc.drivers[name] = driver.NewWebhook(pool.Webhook, n.Cluster.Name, n.Entry.Zone, name)
		}
	}
	n.Entry.Pools = s.names()
	return sc, nil
}

// OnDemand returns the modes and apps of the pools that may have no worker.
func (s *Scaler) OnDemand() (modes []string) {
	for _, pool := range s.pools {
		if pool.Min == 0 {
			modes = append(modes, pool.Modes...)
		}
	}
	return modes
}

// Serve hosts the pools of the node's zone.
func (s *Scaler) Serve() error {
	n := s.node
	err := n.Actors.Host(kinds.Pool.OnStart(s.start), kinds.PoolTick.Handle(s.tick), kinds.PoolInspect.Handle(inspect))
	if err != nil {
		return err
	}
	for name := range s.pools {
		n.Actors.KeepAwake(kinds.Pool.Spec.Name, kinds.InZone(name, n.Entry.Zone))
	}
	n.Metrics.MustRegister(metrics{n})
	if len(s.locals) > 0 {
		go s.reap()
		n.OnClose(s.closeLocals)
	}
	return nil
}

// Drain takes the time for which the node's own workers will be waited for. They end only with the
// node, when its pools have gone to a BattleMgr that can start their successors.
func (s *Scaler) Drain(patience context.Context) { s.patience.Store(&patience) }

func (s *Scaler) closeLocals(patience context.Context) {
	if given := s.patience.Load(); given != nil {
		patience = *given
	}
	var closing sync.WaitGroup
	for _, l := range s.locals {
		closing.Go(func() { l.Close(patience) })
	}
	closing.Wait()
}

func (s *Scaler) reap() {
	ticker := time.NewTicker(s.interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.node.Context().Done():
			return
		case <-ticker.C:
		}
		for _, l := range s.locals {
			l.Reap(s.node.Member.Nodes())
		}
	}
}

func (s *Scaler) start(c *actor.Context, _ actor.None) error {
	name, _, _ := strings.Cut(c.ID(), "@")
	if _, known := s.pools[name]; !known {
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%s has no pool %.64q; give every BattleMgr of a zone the same scaling.pools", s.node.Entry.ID, name)
	}
	actorsys.Of(c).SetLocal(newDecider(s, name))
	return kinds.PoolTick.After(c, "tick", 0, &nodev1.Tick{})
}

// tick does not come while the node lacks its lease, so no round begins then.
func (s *Scaler) tick(c *actor.Context, _ actor.None, _ *nodev1.Tick) (actor.None, error) {
	if d := deciderOf(c); d.busy.CompareAndSwap(false, true) {
		go func() {
			defer d.busy.Store(false)
			d.round()
		}()
	}
	return nil, kinds.PoolTick.After(c, "tick", s.interval, &nodev1.Tick{})
}

func inspect(c *actor.Context, _ actor.None, _ *nodev1.InspectPool) (*nodev1.PoolReport, error) {
	if report := deciderOf(c).report.Load(); report != nil {
		return proto.CloneOf(report), nil
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the pool is making its first decision on this BattleMgr")
}

func deciderOf(c *actor.Context) *decider { return actorsys.Of(c).Local().(*decider) }
