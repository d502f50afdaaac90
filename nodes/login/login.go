// Package login is the role that clients know: it lists zones, signs accounts in,
// and serves the game's page. It keeps nothing about a client between requests.
package login

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/turnstile"
	"github.com/muster/muster/nodes/login/internal/providers"
	"github.com/muster/muster/nodes/login/internal/web"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// sweepInterval is how often a Login removes old counts of guesses.
const sweepInterval = 10 * time.Minute

// Settings is the `login` key. The capacity counts connections.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
	// Bots is how many bots visitors of the page may have this node run at once, up to 10000; 0 for none.
	Bots int `yaml:"bots"`
	// SignIns is how many sign-ins one node has under way, 1 to 10000. About two seconds' worth more wait in line, and the rest are told when to come back.
	SignIns int `yaml:"sign_ins"`
	// Guests is whether guests may sign in. Bots are guests.
	Guests bool `yaml:"guests"`
	// Passwords is whether players may sign in with a name and a password. A game's own identity providers are always on.
	Passwords bool `yaml:"passwords"`
	// MinBuild is the lowest build number that a client may sign in with. Those below are told to update; 0 takes all.
	MinBuild int `yaml:"min_build"`
	// TokenLifetime is how long a token lasts from its sign-in or refresh, 1s to 8760h.
	TokenLifetime time.Duration `yaml:"token_lifetime"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Port, s.HTTPPort, s.Capacity, s.Bots = 7100, 7180, 20_000, 50
	s.SignIns, s.Guests, s.Passwords, s.TokenLifetime = 128, true, true, 30*24*time.Hour
}

// Validate checks the keys that are Login's own.
func (s Settings) Validate() error {
	if s.Bots < 0 || s.Bots > 10_000 {
		return errors.New("bots is 0 to 10000")
	}
	if s.SignIns < 1 || s.SignIns > 10_000 {
		return errors.New("sign_ins is 1 to 10000")
	}
	if s.MinBuild < 0 || s.MinBuild > math.MaxInt32 {
		return errors.New("min_build is 0 to 2147483647")
	}
	if s.TokenLifetime < time.Second || s.TokenLifetime > accounts.MaxTokenLifetime {
		return errors.New("token_lifetime is 1s to 8760h")
	}
	return nil
}

// Role implements node.Role.
type Role struct {
	settings Settings
	node     *node.Node
	door     *node.Door
	requests *node.Requests
	stile    *turnstile.Turnstile

	accounts  *accounts.Store
	tokens    *accounts.Tokens
	closures  *accounts.Closures
	providers *providers.Set

	mu    sync.Mutex // guards links, and orders the reports
	links int
}

// maxLine is how long a sign-in may expect to wait for its turn.
const maxLine = 2 * time.Second

// New returns a Login that has not started.
func New(s Settings) *Role {
	return &Role{settings: s, stile: turnstile.New(s.SignIns, maxLine, "signing in")}
}

// URL is where the page is, once the role is open.
func (r *Role) URL() string { return r.door.URL }

// Name implements node.Role.
func (*Role) Name() cluster.Role { return cluster.Login }

// Open implements node.Role.
func (r *Role) Open(n *node.Node) (err error) {
	if err := n.NeedShards(); err != nil {
		return err
	}
	r.node, r.accounts = n, accounts.New(n.Shards)
	r.tokens, r.closures = r.accounts.Tokens(n.Keys, r.settings.TokenLifetime), r.accounts.Closures()
	r.providers = providers.New(n.Game, n.Log)
	r.door, err = n.OpenDoor(r.settings.DoorSettings, int(r.settings.Capacity))
	return err
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	r.requests = n.CountRequests(requestNames()...)
	r.door.Serve(r, web.Handler(n, r.settings.Bots))
	go r.sweep(n.Context())
	return nil
}

func (r *Role) sweep(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.node.Report("sweep guesses", r.accounts.Sweep(ctx))
		case <-ctx.Done():
			return
		}
	}
}

// Drain implements node.Role. A client that is cut off signs in elsewhere.
func (r *Role) Drain(context.Context) { r.door.Shut() }

// Admit implements gate.Handler. Login's door needs no pass.
func (r *Role) Admit(_ context.Context, l *gate.Link, _ string) (gate.Session, error) {
	r.count(+1)
	return visit{r, l}, nil
}

func (r *Role) count(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links += change
	r.node.Member.SetAbility(r.links)
}

type visit struct {
	role *Role
	link *gate.Link
}

func (v visit) Closed(*musterv1.Error) { v.role.count(-1) }

func (v visit) Receive(ctx context.Context, request *musterv1.Request) {
	began := time.Now()
	reply, err := v.role.answer(v.role.node.Actors.Context(ctx), accounts.Caller{Addr: v.link.RemoteAddr()}, request)
	v.role.node.Report("sign in", err)
	v.role.requests.Answered(request.GetMessage().MessageName(), began, err)
	v.link.Reply(request, reply, err)
}
