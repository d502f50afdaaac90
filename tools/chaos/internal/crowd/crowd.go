// Package crowd is the players and viewers of a run. They use the Go SDK and the entrance's
// API as a game would, go on after any error, and judge nothing: they only keep the history.
package crowd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/site"
)

const (
	// stepTimeout outlasts the server's own deadline for a request.
	stepTimeout = 15 * time.Second
	// shared is how many vaults there are, and how many batons.
	shared = 4
	// loginAddr stands for a load balancer in front of the Logins. It is never dialled.
	loginAddr = "login:1"
)

// Crowd is safe for concurrent use.
type Crowd struct {
	site     *site.Site
	log      *history.Log
	flaws    flaw.Set
	ctx      context.Context // ends when nothing new is to be begun
	stop     context.CancelFunc
	bots     sync.WaitGroup
	ids      atomic.Uint64
	veterans []*veteran
	shoppers atomic.Value // the id of the last to have come

	mu      sync.Mutex // guards the rest
	sockets map[*socket]bool
	cut     bool
}

// Start sets size groups going. Each has two shoppers, two duellists, two parties of two and a viewer.
func Start(s *site.Site, log *history.Log, seed uint64, size int, flaws flaw.Set) *Crowd {
	c := &Crowd{site: s, log: log, flaws: flaws, sockets: map[*socket]bool{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	var bots uint64
	repeat := func(visit func(*rand.Rand)) {
		bots++
		random := rand.New(rand.NewPCG(seed, bots))
		c.bots.Go(func() {
			for c.rest(random, 300*time.Millisecond) {
				visit(random)
			}
		})
	}
	for range size {
		for range 2 {
			repeat(c.shopper(c.id("shopper")))
			repeat(func(r *rand.Rand) { c.squad(r, game.Duel, 1) })
			repeat(func(r *rand.Rand) { c.squad(r, game.Pairs, 2) })
		}
		repeat(c.viewer)
	}
	for range shared {
		c.veterans = append(c.veterans, &veteran{account: c.id("veteran")})
	}
	return c
}

// Stop returns once the battles under way have been played, and everyone has signed out.
func (c *Crowd) Stop() {
	c.stop()
	for _, v := range c.veterans {
		v.player.close()
	}
	c.bots.Wait()
}

func (c *Crowd) id(prefix string) string { return fmt.Sprint(prefix, c.ids.Add(1)) }

// rest waits about so long, and is false if the run is over.
func (c *Crowd) rest(r *rand.Rand, mean time.Duration) bool {
	select {
	case <-c.ctx.Done():
	case <-time.After(time.Duration(r.Int64N(int64(2 * mean)))):
	}
	return c.ctx.Err() == nil
}

type socket struct {
	net.Conn
	crowd *Crowd
}

func (s *socket) Close() error {
	s.crowd.mu.Lock()
	delete(s.crowd.sockets, s)
	s.crowd.mu.Unlock()
	return s.Conn.Close()
}

func (c *Crowd) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if addr == loginAddr {
		addr = c.site.Pick(cluster.Login).Door
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil || network != "tcp" {
		return conn, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut {
		return nil, errors.Join(errors.New("the client's network is down"), conn.Close())
	}
	s := &socket{conn, c}
	c.sockets[s] = true
	return s, nil
}

// Cut breaks every TCP socket of the clients, and refuses new ones until mend is called.
func (c *Crowd) Cut() (mend func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = true
	for s := range c.sockets {
		_ = s.Conn.Close()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cut = false
	}
}
