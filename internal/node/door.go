package node

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/pass"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Door is a role's TCP and WebSocket ports, and the passes that open them.
type Door struct {
	*gate.Gate
	// URL is the HTTP port as clients reach it.
	URL string

	node   *Node
	passes *pass.Door
	actor  Actor    // set by ServeActor
	links  sync.Map // by id, from Attach to Detach: actors' messages can only name a link
}

// OpenDoor binds the ports and puts their addresses into the node's entry.
func (n *Node) OpenDoor(s DoorSettings, maxLinks int) (*Door, error) {
	if err := n.needPublicHost(); err != nil {
		return nil, err
	}
	key := string(n.Entry.Role)
	o := gate.Options{
		NodeID: n.Entry.ID, Bind: n.Settings.Bind, MaxLinks: maxLinks, Log: n.Log, Metrics: n.Metrics,
		Port: int(s.Port), PortKey: key + ".port", HTTPPort: int(s.HTTPPort), HTTPPortKey: key + ".http_port",
		Front: n.Front, Impairment: n.Settings.Simulate, Origins: n.origins(),
	}
	if n.Entry.Role != cluster.Login { // which keeps nothing to resume
		o.Grace, o.Movable = n.Settings.ResumeGrace, true
	}
	if n.Entry.Role == cluster.Battle {
		o.Heartbeat = link.BattleHeartbeat
	}
	g, err := gate.Listen(o)
	if err != nil {
		return nil, err
	}
	web := hostPort(n.Settings.PublicHost, g.HTTPPort())
	n.Entry.PublicAddr = hostPort(n.Settings.PublicHost, g.Port())
	n.Entry.WebSocketURL = n.Settings.WebSocketURL.fill(n.Front.Scheme("ws"), n.Settings.PublicHost, g.HTTPPort())
	n.Entry.Capacity, n.Entry.TLS = int(s.Capacity), n.Front.Secure()
	d := &Door{Gate: g, URL: n.Front.Scheme("http") + "://" + web, node: n, passes: pass.NewDoor(n.Keys, n.Entry.ID)}
	n.OnClose(func(context.Context) { d.Shut() })
	return d, nil
}

// origins is node.origins. Without that, a door that takes a pass takes any page: it
// cannot know Login's host, and the pass shows that Login took the page.
func (n *Node) origins() gate.Origins {
	if len(n.Settings.Origins) == 0 && n.Entry.Role != cluster.Login {
		return gate.Origins{"*"}
	}
	return n.Settings.Origins
}

// Serve begins to admit clients. web, which may be nil, gets the paths that are not the door's own.
func (d *Door) Serve(h gate.Handler, web http.Handler) { d.Gate.Serve(h, d.node.withContent(web)) }

// Shut closes the ports and every link.
func (d *Door) Shut() {
	step(func(ctx context.Context) {
		if err := d.Close(ctx); err != nil {
			d.node.Log.Warn("some links were slow to close", "error", err)
		}
	})
}

// Hop returns the way here for one player. subject is its session or its battle.
func (d *Door) Hop(player, subject string) *musterv1.Hop {
	e := &d.node.Entry
	return &musterv1.Hop{
		NodeId: e.ID, PublicAddr: e.PublicAddr, WebsocketUrl: e.WebSocketURL, UdpPort: uint32(d.UDPPort()), Tls: e.TLS,
		Pass: d.passes.Issue(player, subject, time.Now()),
	}
}

// Link returns the link that an Attach names, if it is still at this door.
func (d *Door) Link(m *nodev1.Attach) (*gate.Link, error) {
	if l, ok := d.links.Load(m.GetLink()); ok && m.GetNodeId() == d.node.Entry.ID {
		return l.(*gate.Link), nil
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_PASS_EXPIRED, "what this pass was for is no longer here; sign in again")
}

// Actor takes the links that come through a door to the actor that their pass names.
type Actor interface {
	Attach(ctx context.Context, m *nodev1.Attach) error
	// Receive answers r itself, now or later.
	Receive(ctx context.Context, l *gate.Link, r *musterv1.Request, m *nodev1.FromClient)
	Detach(ctx context.Context, m *nodev1.Detach) error
}

// ServeActor admits those who have a pass. web, which may be nil, gets the other paths.
func (d *Door) ServeActor(a Actor, web http.Handler) {
	d.actor = a
	d.Serve(doorman{d, a}, web)
}

// Adopt takes on a link that another door has frozen. It leads to the actor without an Attach.
func (d *Door) Adopt(saved *nodev1.SavedLink, player, subject string) (*gate.Link, error) {
	return d.Gate.Adopt(saved, func(l *gate.Link) gate.Session {
		return &visit{doorman{d, d.actor}, l, pass.Claims{Player: player, Subject: subject}}
	})
}

type doorman struct {
	door  *Door
	actor Actor
}

func (m doorman) Admit(_ context.Context, l *gate.Link, shown string) (gate.Session, error) {
	claims, err := m.door.passes.Admit(shown, time.Now())
	if err != nil {
		return nil, err
	}
	v := &visit{m, l, claims}
	m.door.links.Store(l.ID(), l)
	// Not the link's context: an attach that is given up half way may still happen.
	err = m.actor.Attach(m.door.node.ctx, &nodev1.Attach{NodeId: m.door.node.Entry.ID, Link: l.ID(), PlayerId: claims.Player, Subject: claims.Subject})
	if musterv1.CodeOf(err) == musterv1.Code_CODE_OUTCOME_UNKNOWN {
		v.Closed(nil)
	}
	if err != nil {
		m.door.links.Delete(l.ID())
		m.door.node.Report("attach", err)
		return nil, err
	}
	return v, nil
}

type visit struct {
	doorman
	link   *gate.Link
	claims pass.Claims
}

func (v *visit) Receive(_ context.Context, r *musterv1.Request) {
	v.actor.Receive(v.door.node.ctx, v.link, r, &nodev1.FromClient{
		Link: v.link.ID(), PlayerId: v.claims.Player, Subject: v.claims.Subject,
		RequestId: r.GetId(), Entity: r.GetEntity(), Message: r.GetMessage(), SeenTick: r.GetSeenTick(),
	})
}

func (v *visit) Closed(reason *musterv1.Error) {
	if v.door.links.Delete(v.link.ID()); reason == gate.ErrMoved {
		return
	}
	m := &nodev1.Detach{Link: v.link.ID(), PlayerId: v.claims.Player, Subject: v.claims.Subject}
	v.door.node.Report("detach", v.actor.Detach(v.door.node.ctx, m))
}

// Report logs err if it is the cluster's fault and not the client's, who is told
// only its named part. It does nothing with nil.
func (n *Node) Report(doing string, err error) {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_INTERNAL, musterv1.Code_CODE_UNAVAILABLE, musterv1.Code_CODE_OUTCOME_UNKNOWN, musterv1.Code_CODE_MAILBOX_FULL:
		if !errors.Is(err, context.Canceled) {
			n.failureLog.Do(func() { n.Log.Warn("request failed", "doing", doing, "error", err) })
		}
	default:
	}
}
