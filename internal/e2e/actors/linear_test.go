//go:build real

package actors

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

// unknown is the output of an addition that may take effect at any later time, or never.
const unknown = int64(-1)

type count struct{ value, maybe int64 }

// An input is 1 to add or 0 to read, and an output is the value afterwards.
var model = porcupine.Model{
	Init: func() any { return count{} },
	Step: func(state, input, output any) (bool, any) {
		c, amount, got := state.(count), input.(int64), output.(int64)
		if got == unknown {
			return true, count{c.value, c.maybe + amount}
		}
		surfaced := got - amount - c.value
		return surfaced >= 0 && surfaced <= c.maybe, count{got, c.maybe - surfaced}
	},
}

// trial is a durable counter on three Lobbies, with clients that keep a history.
type trial struct {
	t       *testing.T
	cluster *rig.Cluster
	ctx     context.Context
	nodes   map[string]*rig.Process
	began   time.Time

	mu       sync.Mutex
	history  []porcupine.Operation
	answered atomic.Int64
}

func newTrial(t *testing.T) *trial {
	tr := &trial{t: t, cluster: stores(t), nodes: map[string]*rig.Process{}, began: time.Now()}
	for range 3 {
		tr.addNode()
	}
	tr.ctx = tr.cluster.Join(cluster.Login, nil, game).Context()
	return tr
}

func (tr *trial) addNode() {
	p := tr.cluster.Launch(cluster.Lobby)
	tr.nodes[tr.cluster.Ready(p).ID] = p
}

func (tr *trial) now() int64 { return int64(time.Since(tr.began)) }

// record makes one request and books what the client may conclude from its end.
func (tr *trial) record(amount int64, request func() (*pb.Tally, error)) error {
	op := porcupine.Operation{Input: amount, Call: tr.now()}
	tally, err := request()
	switch {
	case err == nil:
		op.Output, op.Return = tally.GetValue(), tr.now()
		tr.answered.Add(1)
	case errors.Is(err, actor.ErrOutcomeUnknown):
		op.Output, op.Return = unknown, op.Call
	default:
		return err // it has not happened, and never will
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.history = append(tr.history, op)
	return err
}

func (tr *trial) ask(method actor.Method[*pb.Add, *pb.Tally, *pb.Tally], id, operation string, m *pb.Add) (*pb.Tally, error) {
	ctx, cancel := context.WithTimeout(tr.ctx, 2*time.Second)
	defer cancel()
	if operation != "" {
		ctx = actor.WithOperation(ctx, operation)
	}
	return method.Ask(ctx, id, m)
}

// startClients runs six clients until stop is called: two ask the counter, two repeat
// an addition by its operation id until it is answered, and two go through relays.
func (tr *trial) startClients() (stop func()) {
	var (
		running sync.WaitGroup
		stopped atomic.Bool
	)
	for client := range 6 {
		running.Go(func() {
			random := rand.New(rand.NewPCG(uint64(client), 0))
			for n := 0; !stopped.Load(); n++ {
				amount := random.Int64N(2)
				_ = tr.record(amount, func() (*pb.Tally, error) {
					if client >= 4 {
						return tr.ask(forward, fmt.Sprint(random.IntN(6)), "", &pb.Add{Amount: amount})
					} else if client < 2 || amount == 0 {
						return tr.ask(add, "the", "", &pb.Add{Amount: amount})
					}
					for ; !stopped.Load(); time.Sleep(10 * time.Millisecond) {
						if tally, err := tr.ask(add, "the", fmt.Sprint(client, "-", n), &pb.Add{Amount: amount}); err == nil {
							return tally, nil
						}
					}
					return nil, actor.ErrOutcomeUnknown
				})
				time.Sleep(10 * time.Millisecond) // a history that the checker can search
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	tr.t.Cleanup(stop)
	return stop
}

// awaitService returns once an addition, and 30 requests of others, have been answered.
func (tr *trial) awaitService() {
	tr.t.Helper()
	testenv.Eventually(tr.t, rig.Patience, func() error {
		return tr.record(1, func() (*pb.Tally, error) { return tr.ask(add, "the", "", &pb.Add{Amount: 1}) })
	})
	goal := tr.answered.Load() + 30
	testenv.Eventually(tr.t, rig.Patience, func() error {
		if tr.answered.Load() < goal {
			return errors.New("the clients are not served")
		}
		return nil
	})
}

func (tr *trial) owner() (p *rig.Process) {
	tr.t.Helper()
	testenv.Eventually(tr.t, rig.Patience, func() error {
		at, err := counter.Locate(tr.ctx, "the")
		p = tr.nodes[at.Node]
		return err
	})
	return p
}

func (tr *trial) awaitUnlisted(p *rig.Process) {
	tr.t.Helper()
	testenv.Eventually(tr.t, rig.Patience, func() error {
		if _, listed := tr.cluster.Node(p); listed {
			return fmt.Errorf("%s is still listed", p)
		}
		return nil
	})
}

// freezeInHandler stops the owner between a handler and its save, until another node
// has the counter and has saved. beforeThaw gets the row and its old owner's fence.
func (tr *trial) freezeInHandler(beforeThaw func(row *gorm.DB, fence int64)) {
	set, err := shard.OpenMySQL(tr.t.Context(), shard.Settings{Shards: tr.cluster.Shards}, nil)
	check(tr.t, err)
	defer func() { _ = set.Close() }()
	db, _ := set.For("the")
	row := func() *gorm.DB { return db.Table("muster_actors").Where("kind = 'counter'") }
	var fence int64
	check(tr.t, row().Select("epoch").Scan(&fence).Error)

	frozen := tr.owner()
	_ = tr.record(1, func() (*pb.Tally, error) { return tr.ask(add, "the", "", &pb.Add{Amount: 1, Freeze: true}) })
	tr.awaitUnlisted(frozen)
	tr.awaitService()
	beforeThaw(row(), fence)
	frozen.Signal(syscall.SIGCONT)
	tr.cluster.Ready(frozen)
}

func (tr *trial) verdict() porcupine.CheckResult {
	unknowns := len(slices.DeleteFunc(slices.Clone(tr.history), func(op porcupine.Operation) bool { return op.Output != unknown }))
	tr.t.Logf("%d operations, %d of unknown outcome", len(tr.history), unknowns)
	return porcupine.CheckOperationsTimeout(model, tr.history, rig.Patience)
}

func TestADurableCounterIsLinearizableUnderFaults(t *testing.T) {
	tr := newTrial(t)
	c := tr.cluster
	stop := tr.startClients()
	faults := []struct {
		name   string
		inject func()
	}{
		{"SIGSTOP inside a handler", func() { tr.freezeInHandler(func(*gorm.DB, int64) {}) }},
		{"kill", func() {
			tr.owner().Kill()
			tr.addNode()
		}},
		{"Redis wiped", c.Redis.Wipe},
		{"Redis rolled back", func() {
			client := redis.NewClient(&redis.Options{Addr: c.Redis.Addr})
			defer func() { _ = client.Close() }()
			check(t, client.Save(t.Context()).Err())
			for range 2 { // the snapshot now names an old owner, and epochs that were issued since
				check(t, retry(tr.ctx, func() error { return counter.Move(tr.ctx, "the", "") }))
				tr.awaitService()
			}
			c.Redis.Restart()
		}},
		{"ZooKeeper stopped past the session timeout", func() {
			owner := c.Ready(tr.owner())
			c.ZooKeeper.Stop()
			stopped := time.Now()
			testenv.Eventually(t, rig.Patience, func() error {
				if code, _ := rig.Get(t, "http://"+owner.OpsAddr+"/readyz"); code == 200 || time.Since(stopped) < rig.SessionTimeout {
					return errors.New("the outage is too short so far")
				}
				return nil
			})
			c.ZooKeeper.Start()
		}},
		{"SIGSTOP at any moment, with Redis wiped meanwhile", func() {
			frozen := tr.owner()
			frozen.Signal(syscall.SIGSTOP)
			c.Redis.Wipe()
			tr.awaitUnlisted(frozen)
			tr.awaitService()
			frozen.Signal(syscall.SIGCONT)
			c.Ready(frozen)
		}},
		{"ZooKeeper wiped", c.ZooKeeper.Wipe},
	}
	tr.awaitService()
	for range testenv.Size(3) {
		for _, fault := range faults {
			t.Log(fault.name)
			fault.inject()
			tr.awaitService()
		}
	}
	stop()
	if verdict := tr.verdict(); verdict != porcupine.Ok {
		t.Fatalf("the history is %s", verdict)
	}
}

func TestTheSameCheckFailsWithoutTheFence(t *testing.T) {
	tr := newTrial(t)
	stop := tr.startClients()
	tr.awaitService()
	tr.freezeInHandler(func(row *gorm.DB, fence int64) {
		stop()
		// As if the takeover had not raised the row's epoch: the late save now goes through.
		check(t, row.Update("epoch", fence).Error)
	})
	tr.startClients()
	tr.awaitService()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if verdict := tr.verdict(); verdict != porcupine.Illegal {
		t.Fatalf("the history is %s", verdict)
	}
}
