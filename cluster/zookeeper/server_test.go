//go:build real

package zookeeper_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/internal/contract"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/testenv"
)

const (
	// timeout is long enough that a busy machine does not expire a healthy session.
	timeout  = 4 * time.Second
	patience = time.Minute
)

func registry(name string, timeout time.Duration, servers ...string) cluster.Registry {
	return zookeeper.New(zookeeper.Settings{Servers: servers, SessionTimeout: timeout}, name, nil)
}

// backend gives each node a relay of its own to the server.
type backend struct {
	t       *testing.T
	server  *testenv.Server
	cluster string
	links   map[string]*testenv.Link
}

func (b *backend) Registry(id string) cluster.Registry {
	if b.links[id] == nil {
		b.links[id] = testenv.Proxy(b.t, b.server.Addr)
	}
	return registry(b.cluster, timeout, b.links[id].Addr)
}

func (b *backend) Cut(id string)  { b.links[id].Block() }
func (b *backend) Heal(id string) { b.links[id].Unblock() }
func (b *backend) Wipe()          { b.server.Wipe() }

func TestContract(t *testing.T) {
	t.Parallel()
	shared := testenv.ZooKeeper(t)
	var clusters atomic.Int32
	contract.Run(t, func(t *testing.T, wipes bool, test func(*testing.T, contract.Backend)) {
		t.Parallel()
		b := &backend{t, shared, fmt.Sprint("test-", clusters.Add(1)), map[string]*testenv.Link{}}
		if wipes {
			b.server = testenv.ZooKeeper(t)
		}
		test(t, b)
	})
}

func join(t *testing.T, r cluster.Registry) *cluster.Member {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	m, err := cluster.Join(ctx, r, self, cluster.Options{Manager: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Leave(context.Background()) })
	return m
}

func open(t *testing.T, r cluster.Registry, client cluster.Client) cluster.Session {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	s, err := r.Open(ctx, client)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close(context.Background()) })
	return s
}

func awaitLease(t *testing.T, m *cluster.Member, want bool) (name string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		var held bool
		if name, held = m.Lease(); held != want {
			return fmt.Errorf("lease is (%s, %v)", name, held)
		}
		return nil
	})
	return name
}

func TestOnOneServer(t *testing.T) {
	t.Parallel()
	server := testenv.ZooKeeper(t)

	t.Run("the granted timeout counts", func(t *testing.T) {
		if got := join(t, registry("long", time.Hour, server.Addr)).SessionTimeout(); got != time.Minute {
			t.Errorf("the session timeout is %v, want the server's maximum", got)
		}
		if got := open(t, registry("short", 100*time.Millisecond, server.Addr), cluster.Client{}).Timeout(); got != 400*time.Millisecond {
			t.Errorf("the session timeout is %v, want the server's minimum", got)
		}
	})

	t.Run("one good server is enough", func(t *testing.T) {
		silent := testenv.Proxy(t, server.Addr)
		silent.Block()
		// The resolver refuses this name without asking anyone.
		unresolvable := "no..such..host:2181"
		m := join(t, registry("mixed", timeout, unresolvable, silent.Addr, server.Addr))
		if len(m.Nodes()) != 1 {
			t.Errorf("the view is %v", m.Nodes())
		}
	})

	t.Run("a create whose reply was lost can be repeated", func(t *testing.T) {
		link := testenv.Proxy(t, server.Addr)
		s := open(t, registry("lost", patience, link.Addr), cluster.Client{Notify: func(cluster.Event) {}})
		direct := open(t, registry("lost", patience, server.Addr), cluster.Client{})
		holds := func(want string) error {
			if data, err := direct.Read(t.Context(), "a.1"); string(data) != want {
				return errors.Join(fmt.Errorf("the entry holds %q", data), err)
			}
			return nil
		}
		if _, err := s.Names(t.Context()); err != nil { // makes the parents
			t.Fatal(err)
		}

		link.BlockReplies()
		first := make(chan error, 1)
		go func() { first <- s.Create(t.Context(), "a.1", []byte("first")) }()
		testenv.Eventually(t, patience, func() error { return holds("first") })
		link.Cut()
		link.Unblock()
		if err := <-first; !errors.Is(err, cluster.ErrUnavailable) {
			t.Fatalf("the first Create returned %v", err)
		}
		if err := errors.Join(s.Create(t.Context(), "a.1", []byte("second")), holds("second")); err != nil {
			t.Error(err)
		}
	})

	t.Run("dropped connections cost no incarnation and no watch", func(t *testing.T) {
		link := testenv.Proxy(t, server.Addr)
		m := join(t, registry("drops", patience, link.Addr))
		direct := open(t, registry("drops", patience, server.Addr), cluster.Client{})
		for i := range 20 {
			link.Cut()
			name := fmt.Sprintf("other%d.1", i)
			if err := direct.Create(t.Context(), name, nil); err != nil {
				t.Fatal(err)
			}
			testenv.Eventually(t, patience, func() error {
				if _, ok := m.Lookup(name); !ok {
					return fmt.Errorf("%s is not in the view", name)
				}
				return nil
			})
		}
		if name := awaitLease(t, m, true); name != "a.1" {
			t.Errorf("the node is now %s", name)
		}
	})
}

func TestNodeKeepsItsNameThroughAnOutageLongerThanItsSession(t *testing.T) {
	t.Parallel()
	server := testenv.ZooKeeper(t)
	m := join(t, registry("outage", timeout, server.Addr))
	server.Stop()
	awaitLease(t, m, false)
	// This call gives up after a session timeout, so the outage is now longer than one.
	if _, err := m.Names(t.Context()); !errors.Is(err, cluster.ErrUnavailable) {
		t.Errorf("Names returned %v", err)
	}
	if len(m.Nodes()) != 1 {
		t.Errorf("during the outage the view is %v", m.Nodes())
	}

	server.Start()
	if name := awaitLease(t, m, true); name != "a.1" {
		t.Errorf("the node came back as %s", name)
	}
}
