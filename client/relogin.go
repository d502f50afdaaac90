package client

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A first login is repeated this often if its Lobby goes just as the client comes.
const hopRetries = 2

// tether is a session's link to one Lobby after another.
type tether struct {
	session *Session
	login   string
	options

	ctx    context.Context // ends with close
	cancel context.CancelFunc
	done   chan struct{} // closed once err is set

	mu       sync.Mutex // guards the rest
	conn     *conn
	signedIn *musterv1.SignedIn
	replaced chan struct{} // closed once conn is no longer the newest
	err      error
	// What the Lobby keeps for a session only, and a new one must be told again.
	roles, latencies, world proto.Message
}

func (t *tether) open(ctx context.Context, m *musterv1.SignIn) error {
	c, signedIn, err := t.enter(ctx, m)
	for i := 0; i < hopRetries && signedIn != nil && astray(err) && ctx.Err() == nil; i++ {
		if again, in, failure := t.enter(ctx, successor(signedIn)); failure == nil || in != nil {
			c, signedIn, err = again, in, failure
		}
	}
	if err != nil {
		return err
	}
	// Only now, since a download may outlast the pass to the Lobby.
	data, err := t.obtain(ctx, signedIn.GetContent())
	if err != nil {
		c.close()
		return err
	}
	t.session.data.Store(data)
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.done, t.replaced, t.conn, t.signedIn = make(chan struct{}), make(chan struct{}), c, signedIn
	go t.hold(c)
	return nil
}

// enter also returns Login's answer if only the hop has failed.
func (t *tether) enter(ctx context.Context, m *musterv1.SignIn) (*conn, *musterv1.SignedIn, error) {
	signedIn := new(musterv1.SignedIn)
	m.Build = t.build
	if err := askLogin(ctx, t.login, t.dialer, m, signedIn); err != nil {
		return nil, nil, err
	}
	c, err := follow(ctx, signedIn.GetLobby(), t.dialer, t.session.receive)
	return c, signedIn, err
}

// successor signs the same player in again, unless another device has done so since.
func successor(lost *musterv1.SignedIn) *musterv1.SignIn {
	_, zone, _ := strings.Cut(lost.GetPlayerId(), "@")
	return &musterv1.SignIn{Zone: zone, AfterSession: lost.GetSessionId(), Credential: &musterv1.SignIn_Token{Token: lost.GetToken().GetToken()}}
}

// hold replaces each link that is lost, until the session ends.
func (t *tether) hold(c *conn) {
	var err error
	for err == nil {
		select {
		case <-c.done:
		case <-t.ctx.Done():
			c.close()
		}
		if err = c.reason(); astray(err) && t.relogin > 0 && t.signIn().GetToken() != nil {
			t.session.lost()
			c, err = t.again(err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
	t.cancel()
	close(t.done)
}

// again returns the new link, or else the cluster's refusal, or cause once its patience is over.
func (t *tether) again(cause error) (*conn, error) {
	ctx, cancel := context.WithTimeout(t.ctx, t.relogin)
	defer cancel()
	m := successor(t.signIn())
	var hint time.Duration
	for bound := 4 * firstBackOff; ; bound = min(2*bound, maxBackOff) {
		select {
		case <-time.After(hint + rand.N(bound)):
		case <-ctx.Done():
			return nil, cause
		}
		c, signedIn, err := t.enter(ctx, m)
		switch code := musterv1.CodeOf(err); {
		case err == nil:
			t.adopt(ctx, c, signedIn)
			return c, nil
		case !astray(err) && !passing(code) && code != musterv1.Code_CODE_OUTCOME_UNKNOWN:
			return nil, err
		}
		hint = retryAfter(err)
	}
}

// retryAfter is how long the server has asked not to be asked again.
func retryAfter(err error) time.Duration {
	const most = 24 * 60 * 60 * 1000
	return time.Duration(min(musterv1.Public(err).GetRetryAfterMs(), most)) * time.Millisecond
}

func (t *tether) adopt(ctx context.Context, c *conn, signedIn *musterv1.SignedIn) {
	t.mu.Lock()
	wishes := []proto.Message{t.roles, t.latencies, t.world}
	t.mu.Unlock()
	for _, m := range wishes {
		if m != nil {
			_ = c.call(ctx, aim{}, m, nil, nil) // the session is worth having without it
		}
	}
	if data, err := t.obtain(ctx, signedIn.GetContent()); err == nil { // or else each battle brings its own
		t.session.data.Store(data)
	}
	t.mu.Lock()
	close(t.replaced)
	t.conn, t.signedIn, t.replaced = c, signedIn, make(chan struct{})
	t.mu.Unlock()
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	t.session.emitLocked(signedIn)
}

func (t *tether) present() (c *conn, replaced <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.conn, t.replaced
}

// call waits while there is no link. A request that was sent on a lost one is not repeated.
func (t *tether) call(ctx context.Context, to aim, m, reply proto.Message, succeeded func(*musterv1.Response)) error {
	c, replaced := t.present()
	for ; c.reason() != nil; c, replaced = t.present() {
		select {
		case <-replaced:
		case <-t.done:
			return t.reason()
		case <-ctx.Done():
			return gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a new login")
		}
	}
	err := c.call(ctx, to, m, reply, succeeded)
	if err == nil {
		t.remember(m)
	}
	return err
}

func (t *tether) remember(m proto.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch m.(type) {
	case *musterv1.SetRoles:
		t.roles = proto.Clone(m)
	case *musterv1.SetLatencies:
		t.latencies = proto.Clone(m)
	case *musterv1.JoinWorld:
		t.world = m
	case *musterv1.LeaveWorld:
		t.world = nil
	}
}

func (t *tether) signIn() *musterv1.SignedIn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.signedIn
}

func (t *tether) lobby() *musterv1.Hop {
	c, _ := t.present()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hop
}

func (t *tether) stats() link.Stats {
	c, _ := t.present()
	return c.stats()
}

func (t *tether) serverTime() time.Time {
	c, _ := t.present()
	return c.serverTime()
}

// reason is why the session ended, or nil.
func (t *tether) reason() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

func (t *tether) close() {
	t.cancel()
	<-t.done
}
