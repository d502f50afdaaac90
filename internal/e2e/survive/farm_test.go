//go:build real

package survive

import (
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/checkpoint"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// farm is a cluster on real stores, whose workers come and go.
type farm struct {
	*rig.Cluster
	redis *directory.Directory
}

type worker struct {
	*rig.Process
	id, ops string
}

func newFarm(t *testing.T, set ...string) farm {
	c := rig.Stores(t, append([]string{"zookeeper.session_timeout=2s"}, set...)...)
	c.Binary = Binary(t)
	c.Ready(c.Command([]string{"run", "login", "playermgr", "lobby", "battlemgr"}).Start(t))
	redis, err := directory.Dial(directory.Settings{URL: "redis://" + c.Redis.Addr}, "example")
	check(t, err)
	t.Cleanup(func() { _ = redis.Close() })
	return farm{c, redis}
}

// hire starts a worker that stops with t.
func (f farm) hire(t *testing.T, set ...string) worker { return f.hireAs(t, f.Binary, set...) }

func (f farm) hireAs(t *testing.T, binary string, set ...string) worker {
	command := f.Command([]string{"run", "battle"}, append([]string{"node.drain_timeout=20s"}, set...)...)
	command.Binary = binary
	p := command.Start(t)
	n := f.Ready(p)
	t.Cleanup(func() {
		if p.Running() {
			p.Stop()
		}
	})
	return worker{p, n.ID, "http://" + n.OpsAddr}
}

// metric sums the series that have all of these in their name and labels.
func (w worker) metric(t *testing.T, parts ...string) (sum float64) {
	_, text := rig.Get(t, w.ops+"/metrics")
	for line := range strings.Lines(text) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(series, part) }) {
			n, _ := strconv.ParseFloat(value, 64)
			sum += n
		}
	}
	return sum
}

func (w worker) awaitMetric(t *testing.T, least float64, parts ...string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if got := w.metric(t, parts...); got < least {
			return fmt.Errorf("%q is %v on %s", parts, got, w.id)
		}
		return nil
	})
}

func (w worker) awaitLog(t *testing.T, text string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if !strings.Contains(w.Log(), text) {
			return fmt.Errorf("the log of %s lacks %q", w.id, text)
		}
		return nil
	})
}

// results counts the battles that have one.
func (f farm) results(t *testing.T) (count int) {
	for _, dsn := range f.Shards {
		db, err := sql.Open("mysql", dsn)
		check(t, err)
		var n int
		check(t, db.QueryRow("SELECT COUNT(*) FROM muster_results WHERE written_ms IS NOT NULL").Scan(&n))
		check(t, db.Close())
		count += n
	}
	return count
}

// forget waits until nothing is listed of the dead.
func (f farm) forget(t *testing.T, dead ...worker) {
	t.Helper()
	client, prefix := directory.Client(f.redis), f.redis.Prefix()
	testenv.Eventually(t, rig.Patience, func() error {
		rolls, err := checkpoint.Workers(t.Context(), f.redis)
		listed := fmt.Sprint(rolls, f.Status(), client.HVals(t.Context(), prefix+"directory:actors").Val())
		for _, w := range dead {
			if strings.Contains(listed, w.id) {
				return fmt.Errorf("%s is still in %s", w.id, listed)
			}
		}
		return err
	})
}

// checkpointed waits until Redis holds what has happened so far.
func (p *player) checkpointed() { p.runFor(30) }
