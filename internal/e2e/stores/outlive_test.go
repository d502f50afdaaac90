//go:build real

package stores

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func (s *site) outlive(t *testing.T) {
	first, second := s.startMachine(t), s.startMachine(t)
	bots := s.gather(t)
	bots.playOn(t, 2)

	t.Log("ZooKeeper's leader dies")
	before := s.names(t)
	s.ensemble[slices.IndexFunc(s.ensemble, testenv.Peer.Leads)].Stop()
	bots.playOn(t, 2)
	if after := s.names(t); !slices.Equal(before, after) {
		t.Errorf("the nodes were %v, and are %v", before, after)
	}

	t.Log("Redis's master dies with writes that no replica has")
	master := s.master(t)
	s.failOver(t, func() {
		for _, server := range s.redis {
			if server != master { // they fail to sign in again
				check(t, s.asRoot(t, server.Addr).ConfigSet(t.Context(), "masterauth", "wrong").Err())
			}
		}
		check(t, s.asRoot(t, master.Addr).ClientKillByFilter(t.Context(), "type", "replica").Err())
		directory := s.directory(t, master)
		claims := func() string { return directory.HGet(t.Context(), statusKey, "counter").Val() }
		copied := claims()
		testenv.Eventually(t, rig.Patience, func() error {
			if claims() == copied {
				return errors.New("no actor has been claimed since")
			}
			return nil
		})
		master.Stop()
		for _, server := range s.redis {
			if server != master {
				check(t, s.asRoot(t, server.Addr).ConfigSet(t.Context(), "masterauth", "root").Err())
			}
		}
	})
	bots.playOn(t, 2)
	bots.disperse(t)
	if log := first.Log() + second.Log(); !strings.Contains(log, "rebuilding it") {
		t.Errorf("no node has rebuilt the directory:\n%s", log)
	}
	second.Stop()

	t.Log("Redis's master is replaced, and goes on answering a node that is cut off with it")
	s.leaveOldMaster(t, first)
}

func (s *site) leaveOldMaster(t *testing.T, healthy machine) {
	var (
		links []*testenv.Link
		addrs []string
	)
	for _, sentinel := range s.sentinels {
		links = append(links, testenv.Proxy(t, sentinel.Addr))
		addrs = append(addrs, links[len(links)-1].Addr)
	}
	c := rig.Configured(t, s.config)
	cutOff := c.Launch(cluster.Lobby, "redis.sentinel.servers="+strings.Join(addrs, ","))
	cutOffOps := "http://" + c.Ready(cutOff).OpsAddr
	for _, link := range links {
		link.Block()
	}

	old := s.master(t)
	root := s.asRoot(t, old.Addr)
	s.failOver(t, func() { // the Sentinels can neither watch it nor demote it
		check(t, root.Do(t.Context(), "acl", "setuser", "sentinel", "off").Err())
		check(t, root.ClientKillByFilter(t.Context(), "user", "sentinel").Err())
	})
	testenv.Eventually(t, rig.Patience, func() error {
		if !strings.Contains(cutOff.Log(), "leaving the cluster") {
			return errors.New("the node that is cut off has not left")
		}
		return wantReady(t, healthy.admin)
	})
	bots := s.gather(t)
	bots.playOn(t, 1)
	bots.disperse(t)
	if _, listed := c.Node(cutOff); listed || wantReady(t, cutOffOps) == nil {
		t.Errorf("the node that is cut off serves again; it is listed: %t", listed)
	}

	// The old master still holds an open directory. A node that starts there must not use it.
	directory := s.directory(t, old)
	isOpen := func() bool { return directory.HExists(t.Context(), statusKey, "open").Val() }
	if !isOpen() || !strings.Contains(root.Info(t.Context(), "replication").Val(), "role:master") {
		t.Fatal("the old master is not as it was left")
	}
	stray := c.Launch(cluster.Lobby, "redis.sentinel.servers=", "redis.url=rediss://"+old.Addr+"/1")
	testenv.Eventually(t, rig.Patience, func() error {
		if isOpen() {
			return errors.New("the old master's directory is still open")
		}
		return nil
	})
	if n, _ := c.Node(stray); wantReady(t, "http://"+n.OpsAddr) == nil {
		t.Error("a node serves on the old master")
	}
	stray.Stop()

	for _, link := range links {
		link.Unblock()
	}
	c.Ready(cutOff)
	testenv.Eventually(t, rig.Patience, func() error { return wantReady(t, healthy.admin) })
}

const statusKey = "muster:{secured}:directory"

// directory leads to the database that holds statusKey.
func (s *site) directory(t *testing.T, server *testenv.Server) *redis.Conn {
	conn := s.asRoot(t, server.Addr).Conn()
	check(t, conn.Select(t.Context(), 1).Err())
	return conn
}

func (s *site) names(t *testing.T) (names []string) {
	nodes, err := s.nodes(t.Context())
	check(t, err)
	for _, n := range nodes {
		names = append(names, n.Name())
	}
	return names
}

// master returns the one that all Sentinels name, once they agree.
func (s *site) master(t *testing.T) (master *testenv.Server) {
	sentinels := s.eachSentinel(t)
	testenv.Eventually(t, rig.Patience, func() error {
		var named []string
		for _, sentinel := range sentinels {
			addr, err := sentinel.Do(t.Context(), "sentinel", "get-master-addr-by-name", masterName).StringSlice()
			if err != nil {
				return err
			}
			named = append(named, net.JoinHostPort(addr[0], addr[1]))
		}
		if len(slices.Compact(named)) > 1 {
			return fmt.Errorf("the Sentinels name %v", named)
		}
		master = s.redis[slices.IndexFunc(s.redis, func(r *testenv.Server) bool { return r.Addr == named[0] })]
		return nil
	})
	return master
}

func (s *site) eachSentinel(t *testing.T) (clients []*redis.Client) {
	for _, sentinel := range s.sentinels {
		clients = append(clients, s.asRoot(t, sentinel.Addr))
	}
	return clients
}

// failOver runs harm, and waits until the Sentinels have promoted a replica. They are
// quick to do so only meanwhile, or a busy machine would set them off.
func (s *site) failOver(t *testing.T, harm func()) {
	sentinels, old := s.eachSentinel(t), s.master(t)
	downAfter := func(milliseconds int) {
		for _, sentinel := range sentinels {
			check(t, sentinel.Do(t.Context(), "sentinel", "set", masterName, "down-after-milliseconds", milliseconds).Err())
		}
	}
	harm()
	downAfter(2000)
	testenv.Eventually(t, rig.Patience, func() error {
		if s.master(t) == old {
			return errors.New("no replica has been promoted")
		}
		return nil
	})
	downAfter(30_000)
}
