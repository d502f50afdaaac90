// Package site is the cluster of a run: real stores, and two processes of each role that
// reach the stores and each other only through a [wire.Net].
//
// This program must run the game when its first argument is "node", and an engine when it
// is "engine". Signals go only to processes that the site has started.
package site

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/wire"
)

// The stores' names on the network.
const (
	ZooKeeper = "zookeeper"
	Redis     = "redis"
	MySQL     = "mysql"
)

const (
	// SessionTimeout is ZooKeeper's.
	SessionTimeout = rig.SessionTimeout
	// Prefix begins every key of the cluster in Redis.
	Prefix = "muster:{example}:"
	// WarmEngines is how many instances a worker keeps for viewers who are yet to come.
	WarmEngines = 2
)

// Site is safe for concurrent use, but each of its servers takes one call at a time.
type Site struct {
	Net *wire.Net
	// Stores has the servers. It and Keys lead past the network.
	Stores *rig.Cluster
	Keys   *redis.Client
	// Slots names the places for a process, such as "lobby1". One process after another fills each.
	Slots []string

	t        testenv.T
	log      *history.Log
	dir      string
	flaws    flaw.Set
	token    string
	lifeline string // engines end when this file has gone
	started  atomic.Int64

	mu      sync.Mutex // guards the rest
	all     []*Node
	present map[string]*Node // by slot
}

// Open starts the cluster and waits until it is ready. The nodes' logs go into dir.
func Open(t testenv.T, log *history.Log, dir string, flaws flaw.Set) *Site {
	s := &Site{Net: wire.New(), t: t, log: log, dir: dir, flaws: flaws, lifeline: filepath.Join(dir, "running"), present: map[string]*Node{}}
	s.check(os.WriteFile(s.lifeline, nil, 0o600))
	t.Cleanup(func() { _ = os.Remove(s.lifeline) })
	const app = "stream.apps.show."
	s.Stores = rig.Stores(t, "node.connect_timeout=2m", "node.drain_timeout=20s", "modes.duel.time_limit="+game.BattleTime.String(),
		"lobby.chat_rate=20", "lobby.world_chat_rate=200", "login.http_port=0",
		app+"command={self},engine,{streamer_url},"+s.lifeline, app+"slots=4", fmt.Sprint(app, "warm=", WarmEngines),
		app+"connect_timeout=3s", app+"reconnect_grace=1s", app+"queue.place_timeout=3s")
	keys, err := pass.NewKeys([]string{s.Stores.Secret})
	s.check(err)
	s.token = keys.AdminToken()
	s.Keys = redis.NewClient(&redis.Options{Addr: s.Stores.Redis.Addr})
	t.Cleanup(func() { _ = s.Keys.Close() })
	for _, role := range cluster.Roles() {
		s.Slots = append(s.Slots, string(role)+"1", string(role)+"2")
	}
	for _, slot := range s.Slots {
		s.Start(slot)
	}
	if flaws.Has(flaw.Leaks) {
		testenv.Spawn(t, s.command("engine", "", s.lifeline))
	}
	s.AwaitReady()
	return s
}

func (s *Site) check(err error) {
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

// RoleOf returns a slot's role.
func RoleOf(slot string) cluster.Role { return cluster.Role(strings.TrimRight(slot, "12")) }

// Node returns the newest process of a slot.
func (s *Site) Node(slot string) *Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.present[slot]
}

// Running returns the processes that have not exited, frozen and draining ones too.
func (s *Site) Running() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.all), (*Node).Exited)
}

// Pick returns either node of a role, as a load balancer without health checks would.
func (s *Site) Pick(role cluster.Role) *Node { return s.Node(fmt.Sprint(role, 1+rand.IntN(2))) }

// AwaitReady waits until the node of every slot says that it is.
func (s *Site) AwaitReady() {
	for _, slot := range s.Slots {
		n := s.Node(slot)
		testenv.Eventually(s.t, rig.Patience, func() error {
			if n.Exited() {
				s.t.Fatalf("%s has exited; see %s", n.Name, n.logFile)
			}
			_, err := n.Ops("/readyz")
			return err
		})
	}
}

// Stop drains every node, the ways in first.
func (s *Site) Stop() {
	for _, stage := range [][]cluster.Role{{cluster.Login, cluster.BattleMgr, cluster.Battle}, {cluster.PlayerMgr, cluster.Lobby}} {
		var stopping sync.WaitGroup
		for _, n := range s.Running() {
			if slices.Contains(stage, n.Role) {
				stopping.Go(n.Drain)
			}
		}
		stopping.Wait()
	}
}
