package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

const (
	localPrefix = "local-"
	// A gap between two orders counts for no more than this against a worker that is not
	// listed, since ZooKeeper may have been away.
	maxGap = 10 * time.Second
)

// LocalSettings is a pool's `local` key.
type LocalSettings struct {
	// Set is settings for the workers, each as key=value, on top of the BattleMgr's own.
	Set []string `yaml:"set"`
	// StartTimeout is how long a worker may go unlisted before it is ended and started anew.
	StartTimeout time.Duration `yaml:"start_timeout"`
}

// Check names the first setting that cannot work.
func (s LocalSettings) Check() error {
	if i := slices.IndexFunc(s.Set, func(set string) bool { return !strings.Contains(set, "=") }); i >= 0 {
		return fmt.Errorf("entry %d of local.set must look like key=value", i+1)
	}
	if s.StartTimeout < time.Second {
		return errors.New("local.start_timeout must be at least 1s")
	}
	return nil
}

// RunWorker runs a worker with these settings on top of the process's own, and returns when
// it has ended. The worker drains when stop ends, and cuts its battles short when hurry does.
type RunWorker func(stop, hurry context.Context, set []string) error

// IsLocal tells whether some BattleMgr's Local has started the worker of this machine.
func IsLocal(machine string) bool { return strings.HasPrefix(machine, localPrefix) }

// Local runs workers on the BattleMgr's own machine. Each BattleMgr has one, which outlives
// the pool's stay there, since only it can end the workers that it has started.
type Local struct {
	settings LocalSettings
	run      RunWorker
	now      func() time.Time
	running  sync.WaitGroup

	mu       sync.Mutex // guards the rest
	children map[string]*child
	failure  error // since the last order
	ordered  time.Time
	closed   bool
}

type child struct {
	stop, hurry context.CancelFunc
	stopped     bool
	unlisted    time.Duration
}

func (c *child) end() {
	c.stopped = true
	c.stop()
}

// NewLocal starts nothing yet.
func NewLocal(s LocalSettings, run RunWorker) *Local {
	return &Local{settings: s, run: run, now: time.Now, children: map[string]*child{}}
}

// Apply implements Driver. It fails once for the workers that have failed since the last call.
func (l *Local) Apply(_ context.Context, o Order) (Outcome, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	outcome, listed, draining := Outcome{Again: true}, map[string]bool{}, 0
	for _, w := range o.Workers {
		if listed[w.Machine] = true; w.Removable() && w.Stance == policy.Closed {
			outcome.Drain = append(outcome.Drain, w.ID) // its parent's Reap does the rest
		}
		// Those of a BattleMgr that has gone need successors, whatever Max is.
		if l.children[w.Machine] != nil && !w.Serves() {
			draining++
		}
	}
	now, starting := l.now(), 0
	for machine, c := range l.children {
		if listed[machine] || c.stopped {
			c.unlisted = 0
		} else if c.unlisted += min(now.Sub(l.ordered), maxGap); c.unlisted < l.settings.StartTimeout {
			starting++
		} else {
			c.end()
			c.hurry()
			l.failure = fmt.Errorf("worker %s was not listed within local.start_timeout; see the log", machine)
		}
	}
	l.ordered = now
	if err := l.failure; err != nil {
		l.failure = nil
		return outcome, err
	}
	for ; !l.closed && policy.Serving(o.Workers)+starting < min(o.Wanted, o.Max-draining); starting++ {
		l.start()
	}
	outcome.Unproven = starting > 0
	return outcome, nil
}

func (l *Local) start() {
	machine, c := localPrefix+kinds.NewID(), new(child)
	var stop, hurry context.Context
	stop, c.stop = context.WithCancel(context.Background())
	hurry, c.hurry = context.WithCancel(context.Background())
	l.children[machine] = c
	l.running.Go(func() {
		defer c.hurry()
		defer c.stop()
		err := l.run(stop, hurry, append(slices.Clip(l.settings.Set), "battle.machine="+machine))
		l.mu.Lock()
		defer l.mu.Unlock()
		if delete(l.children, machine); err != nil && !c.stopped {
			l.failure = cmp.Or(l.failure, fmt.Errorf("worker %s has failed: %w", machine, err))
		}
	})
}

// Reap ends those of its workers that are drained for good, whoever has drained them.
func (l *Local) Reap(nodes []cluster.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range nodes {
		if c := l.children[e.Machine]; c != nil && e.State == cluster.Draining && !e.Standby && e.Ability == 0 {
			c.end()
		}
	}
}

// Close drains its workers and waits for them. Once patience ends, they cut their battles short.
func (l *Local) Close(patience context.Context) {
	l.mu.Lock()
	l.closed = true
	children := slices.Collect(maps.Values(l.children))
	for _, c := range children {
		c.end()
	}
	l.mu.Unlock()
	defer context.AfterFunc(patience, func() {
		for _, c := range children {
			c.hurry()
		}
	})()
	l.running.Wait()
}
