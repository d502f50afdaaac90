// Package login is the role that clients know: it lists zones, signs accounts in,
// and serves the game's page. It keeps nothing about a client between requests.
package login

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/login/internal/accounts"
	"github.com/muster/muster/nodes/login/internal/web"
	"github.com/muster/muster/nodes/login/internal/zones"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Settings is the `login` key. The capacity counts connections.
type Settings struct {
	node.DoorSettings `yaml:",inline"`
	// Bots is how many bots the page may have this node run at once; 0 for none.
	Bots int `yaml:"bots"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Port, s.HTTPPort, s.Capacity, s.Bots = 7100, 7180, 20_000, 50 }

// Validate checks the keys that are Login's own.
func (s Settings) Validate() error {
	if s.Bots < 0 || s.Bots > 10_000 {
		return errors.New("bots is 0 to 10000")
	}
	return nil
}

// Role implements node.Role.
type Role struct {
	settings Settings
	node     *node.Node
	door     *node.Door
	accounts *accounts.Store

	mu    sync.Mutex // guards links, and orders the reports
	links int
}

// New returns a Login that has not started.
func New(s Settings) *Role { return &Role{settings: s} }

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
	r.door, err = n.OpenDoor(r.settings.DoorSettings, int(r.settings.Capacity))
	return err
}

// Serve implements node.Role.
func (r *Role) Serve(n *node.Node) error {
	r.door.Serve(r, web.Handler(n, r.settings.Bots))
	return nil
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
	reply, err := v.role.answer(v.role.node.Actors.Context(ctx), request)
	v.role.node.Report("sign in", err)
	v.link.Reply(request, reply, err)
}

func (r *Role) answer(ctx context.Context, request *musterv1.Request) (proto.Message, error) {
	m, err := request.GetMessage().UnmarshalNew()
	if err != nil {
		return nil, err // the gate has decoded it before
	}
	switch m := m.(type) {
	case *musterv1.ListZones:
		return &musterv1.Zones{Zones: zones.List(r.node.Member.Nodes())}, nil
	case *musterv1.SignIn:
		return r.signIn(ctx, m)
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "Login takes ListZones and SignIn, not %s", proto.MessageName(m))
}

func (r *Role) signIn(ctx context.Context, m *musterv1.SignIn) (*musterv1.SignedIn, error) {
	zone := cmp.Or(m.GetZone(), r.node.Entry.Zone)
	// Before the account, so that a registration does not half succeed in a closed zone.
	if err := zones.Check(r.node.Member.Nodes(), zone); err != nil {
		return nil, err
	}
	var (
		account accounts.Account
		err     error
	)
	switch credential := m.GetCredential().(type) {
	case *musterv1.SignIn_Guest:
		account, err = r.accounts.Guest(ctx, credential.Guest)
	case *musterv1.SignIn_Password:
		account, err = r.accounts.Password(ctx, credential.Password)
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_INVALID, "SignIn needs a guest or a password")
	}
	if err != nil {
		return nil, err
	}
	return kinds.Admit.Call(ctx, r.node.Actors, &nodev1.Admit{AccountId: account.ID, Name: account.Name, Zone: zone})
}
