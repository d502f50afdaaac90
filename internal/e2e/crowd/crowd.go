// Package crowd tests a cluster under more players than it can take. This file is the
// players, for those tests and the benchmarks.
package crowd

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Crowd is guests who do as the cluster tells them. It is safe for concurrent use.
type Crowd struct {
	login   string
	options []client.Option

	mu       sync.Mutex // guards the rest
	sockets  map[*socket]bool
	sessions []*client.Session
	refusals []time.Duration
}

// New returns a crowd for this Login, with nobody in it.
func New(login string, options ...client.Option) *Crowd {
	c := &Crowd{login: login, sockets: map[*socket]bool{}}
	c.options = append([]client.Option{client.WithDialer(c.dial)}, options...)
	return c
}

// Enter has n new guests sign in, so many at once. Each who is refused comes back when told
// to. Enter fails for any other error, for a refusal that names no time, and when ctx ends.
func (c *Crowd) Enter(ctx context.Context, n, atOnce int) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(atOnce)
	for range n {
		all.Go(func() error { return c.enter(ctx, client.Guest(client.NewDeviceID(), "")) })
	}
	return all.Wait()
}

func (c *Crowd) enter(ctx context.Context, guest client.Credential) error {
	for {
		began := time.Now()
		s, err := client.Login(ctx, c.login, guest, c.options...)
		if err == nil {
			c.locked(func() { c.sessions = append(c.sessions, s) })
			return nil
		}
		wait := time.Duration(musterv1.Public(err).GetRetryAfterMs()) * time.Millisecond
		if ctx.Err() != nil {
			return ctx.Err()
		} else if musterv1.CodeOf(err) != musterv1.Code_CODE_FULL || wait == 0 {
			return fmt.Errorf("a guest is not told when to come back: %w", err)
		}
		c.locked(func() { c.refusals = append(c.refusals, time.Since(began)) })
		select {
		case <-time.After(wait + rand.N(wait/4+1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Crowd) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// Inside returns the sessions of those who have got in.
func (c *Crowd) Inside() (sessions []*client.Session) {
	c.locked(func() { sessions = append(sessions, c.sessions...) })
	return sessions
}

// Refusals returns how long each refusal took, from the dial.
func (c *Crowd) Refusals() (waits []time.Duration) {
	c.locked(func() { waits = append(waits, c.refusals...) })
	return waits
}

// Each runs f for everyone inside, all at once, and returns the first error.
func (c *Crowd) Each(ctx context.Context, f func(context.Context, *client.Session) error) error {
	all, ctx := errgroup.WithContext(ctx)
	for _, s := range c.Inside() {
		all.Go(func() error { return f(ctx, s) })
	}
	return all.Wait()
}

// Answered waits until each player's Lobby has answered a request, over whichever link it takes.
func (c *Crowd) Answered(ctx context.Context) error {
	return c.Each(ctx, func(ctx context.Context, s *client.Session) error {
		for {
			profile, err := s.Profile(ctx)
			switch {
			case err == nil && profile.GetPlayerId() != s.PlayerID():
				return fmt.Errorf("%s has the profile of %s", s.PlayerID(), profile.GetPlayerId())
			case err == nil || ctx.Err() != nil || s.Err() != nil:
				return errors.Join(err, s.Err())
			}
			time.Sleep(100 * time.Millisecond) // the request was on the link that was lost
		}
	})
}

// Cut breaks every socket at once, as the restart of a proxy does.
func (c *Crowd) Cut() {
	var open map[*socket]bool
	c.locked(func() { open, c.sockets = c.sockets, map[*socket]bool{} })
	for s := range open {
		_ = s.Conn.Close()
	}
}

// Leave signs everyone out.
func (c *Crowd) Leave() {
	var (
		sessions []*client.Session
		goodbyes sync.WaitGroup // each waits for its answer
	)
	c.locked(func() { sessions, c.sessions = c.sessions, nil })
	for _, s := range sessions {
		goodbyes.Go(s.Close)
	}
	goodbyes.Wait()
}

type socket struct {
	net.Conn
	crowd *Crowd
}

func (c *Crowd) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	s := &socket{conn, c}
	c.locked(func() { c.sockets[s] = true })
	return s, nil
}

func (s *socket) Close() error {
	s.crowd.locked(func() { delete(s.crowd.sockets, s) })
	return s.Conn.Close()
}
