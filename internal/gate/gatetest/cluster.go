// Package gatetest is a small fake cluster behind real gates, for testing clients:
// a Login, a Lobby and two Battle workers that take turns.
//
// Login knows the zone "main", and takes any guest and the password "right".
// The modes are:
//
//	duel    two players, by the queue or a room
//	solo    one player; the Assigned event overtakes the answer to JoinQueue
//	doomed  QueueFailed with CODE_FULL
//	stream  listed as streamed
//
// A battle borrows protocol messages for its game. Each player owns one entity, a
// Standing, whose id is its team plus one. The calls are:
//
//	Standing  sets the entity's score and sends the player a Member event; rejected
//	          with "not_yours" on another's entity
//	Ping      sends as many Member events as its token says
//	Pong      removes the caller's entity; when none is left the highest score wins
//
// Every door answers a Zone with an event that repeats it. The Lobby and the battles
// send each chunk back as it came.
//
// A result shows in a profile from the second GetProfile after the battle.
package gatetest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Faults make the cluster misbehave.
type Faults struct {
	// LobbyAddr replaces the Lobby's HOST:PORT in hops.
	LobbyAddr string
	// AssignBeforeLeave gives a player a battle just before its LeaveQueue succeeds.
	AssignBeforeLeave bool
	// AssignAfterLeave refuses LeaveQueue as too late, and then gives a battle.
	AssignAfterLeave bool
	// ForgetWinners saves results without their winners.
	ForgetWinners bool
}

// Cluster stops at the test's cleanup.
type Cluster struct {
	// TCP and WebSocket are Login's addresses.
	TCP, WebSocket string

	faults Faults
	addrs  map[string][3]int // each node's ports

	mu      sync.Mutex // guards the rest; every handler holds it
	players map[string]*player
	queued  *player
	room    *musterv1.Room
	battles int
}

type player struct {
	profile     *musterv1.Profile
	undelivered []*musterv1.Result
	lobby       *gate.Link
	battle      *battle
}

func (p *player) id() string { return p.profile.GetPlayerId() }

// Start runs a cluster on loopback.
func Start(t testing.TB, faults Faults) *Cluster {
	t.Helper()
	c := &Cluster{faults: faults, addrs: map[string][3]int{}, players: map[string]*player{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, d := range map[string]door{
		"login-1":  {c, nil, c.loginRequest},
		"lobby-1":  {c, c.enterLobby, c.lobbyRequest},
		"battle-1": {c, enterBattle, battleRequest},
		"battle-2": {c, enterBattle, battleRequest},
	} {
		g, err := gate.Listen(gate.Options{NodeID: id, Bind: "127.0.0.1", Grace: link.Grace, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = g.Close(context.Background()) })
		if strings.HasPrefix(id, "battle") {
			if err := g.ListenUDP(0, "battle.udp_port"); err != nil {
				t.Fatal(err)
			}
		}
		c.addrs[id] = [3]int{g.Port(), g.HTTPPort(), g.UDPPort()}
		g.Serve(d, nil)
	}
	login := c.hop("login-1", "")
	c.TCP, c.WebSocket = login.GetPublicAddr(), login.GetWebsocketUrl()
	return c
}

// hop's pass is the player's id.
func (c *Cluster) hop(node, pass string) *musterv1.Hop {
	tcp, web := fmt.Sprintf("127.0.0.1:%d", c.addrs[node][0]), fmt.Sprintf("127.0.0.1:%d", c.addrs[node][1])
	if node == "lobby-1" && c.faults.LobbyAddr != "" {
		tcp, web = c.faults.LobbyAddr, c.faults.LobbyAddr
	}
	return &musterv1.Hop{NodeId: node, PublicAddr: tcp, WebsocketUrl: "ws://" + web + link.WebPath, UdpPort: uint32(c.addrs[node][2]), Pass: pass}
}

type door struct {
	cluster *Cluster
	enter   func(*visit) // nil where no pass is needed
	request func(*visit, *musterv1.Request, proto.Message)
}

// visit is one link through a door.
type visit struct {
	door
	link   *gate.Link
	player *player
}

func (d door) Admit(ctx context.Context, l *gate.Link, pass string) (gate.Session, error) {
	d.cluster.mu.Lock()
	defer d.cluster.mu.Unlock()
	v := &visit{d, l, d.cluster.players[pass]}
	if d.enter != nil {
		if v.player == nil {
			return nil, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "no such pass")
		}
		d.enter(v)
		go mirror(ctx, l)
	}
	return v, nil
}

func (v *visit) Receive(_ context.Context, r *musterv1.Request) {
	v.cluster.mu.Lock()
	defer v.cluster.mu.Unlock()
	m, _ := link.Unpack(r.GetMessage())
	if echo, ok := m.(*musterv1.Zone); ok {
		v.link.Event(echo)
		v.link.Reply(r, nil, nil)
		return
	}
	v.request(v, r, m)
}

func (v *visit) Closed(*musterv1.Error) {
	v.cluster.mu.Lock()
	defer v.cluster.mu.Unlock()
	if p := v.cluster.queued; p != nil && p.lobby == v.link {
		v.cluster.queued = nil
	}
}

func (c *Cluster) loginRequest(v *visit, r *musterv1.Request, m proto.Message) {
	signIn, ok := m.(*musterv1.SignIn)
	switch {
	case !ok:
		v.link.Reply(r, &musterv1.Zones{Zones: []*musterv1.Zone{{Name: "main", State: musterv1.ZoneState_ZONE_STATE_OPEN, Capacity: 100}}}, nil)
	case signIn.GetZone() != "" && signIn.GetZone() != "main":
		v.link.Reply(r, nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no such zone"))
	case signIn.GetPassword().GetRegister():
		v.link.Reply(r, nil, musterv1.Errorf(musterv1.Code_CODE_NAME_TAKEN, "the name is taken"))
	case signIn.GetGuest() == nil && signIn.GetPassword().GetPassword() != "right":
		v.link.Reply(r, nil, musterv1.Errorf(musterv1.Code_CODE_WRONG_PASSWORD, "the name or the password is wrong"))
	default:
		id := "p-" + signIn.GetGuest().GetDeviceId() + signIn.GetPassword().GetName()
		if c.players[id] == nil {
			c.players[id] = &player{profile: &musterv1.Profile{PlayerId: id, Name: signIn.GetGuest().GetName()}}
		}
		v.link.Reply(r, &musterv1.SignedIn{PlayerId: id, SessionId: "s-" + id, Lobby: c.hop("lobby-1", id)}, nil)
	}
}
