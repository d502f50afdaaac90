package battlemgr

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/cirrus"
	"github.com/muster/muster/nodes/battlemgr/internal/entrance"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// SignLink returns the value of ?link= that lets one user into an app until it expires.
func SignLink(secret, app, user string, expires time.Time) (string, error) {
	return entrance.SignLink(secret, app, user, expires)
}

// openStreams binds the entrance, and the Matchmaker port of each app that has one.
func (r *Role) openStreams(n *node.Node) (err error) {
	if r.entrancePort, err = n.ListenPublic("stream.entrance_port", node.Port(r.stream.EntrancePort)); err != nil {
		return err
	}
	n.Entry.PublicAddr = r.entrancePort.Addr
	r.reportPorts = map[string]net.Listener{}
	for name, settings := range r.stream.Apps {
		if !settings.External() {
			continue
		}
		listener, err := listen(cmp.Or(n.Settings.PrivateBind, n.Settings.Bind), settings.Servers.Port)
		if err != nil {
			return fmt.Errorf("%w; stop what holds that port, or choose another with --set stream.apps.%s.external.port=PORT", err, name)
		}
		r.reportPorts[name] = listener
		n.OnClose(func(context.Context) { _ = listener.Close() })
	}
	return nil
}

func listen(host string, port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
}

func (r *Role) serveStreams(n *node.Node, desks []*app.Desk) error {
	door, err := entrance.New(entrance.Options{
		Settings: r.stream.Entrance, Desks: desks, Default: r.stream.Default(), Metrics: n.Metrics,
		Secret: cmp.Or(r.stream.LinkSecret, n.Keys.AdminToken()), Player: func(pass string) string { return signedIn(n, pass) },
	})
	if err != nil {
		return err
	}
	n.OnClose(func(context.Context) { door.Close() })
	n.Metrics.MustRegister(app.Metrics(desks))
	for _, desk := range desks {
		if listener := r.reportPorts[desk.Name]; listener != nil {
			port := cirrus.Serve(listener, cirrus.Options{
				Settings: desk.Settings.Servers, Report: desk.Report, Log: n.Log.With("app", desk.Name),
				Metrics: prometheus.WrapRegistererWith(prometheus.Labels{"app": desk.Name}, n.Metrics),
			})
			n.OnClose(func(context.Context) { port.Close() })
		}
	}
	r.entrancePort.Serve(door)
	return nil
}

// signedIn returns the player whom a Login gave this pass to a Lobby, or "".
func signedIn(n *node.Node, pass string) string {
	for _, e := range n.Member.Nodes() {
		if e.Role != cluster.Lobby {
			continue
		}
		if claims, err := n.Keys.Verify(pass, e.ID, time.Now()); err == nil {
			return claims.Player
		}
	}
	return ""
}

// throughQueues sends a battle of a streamed mode through its app's queue, and others to rest.
func throughQueues(desks []*app.Desk, rest allocate.Func) allocate.Func {
	return func(ctx context.Context, m *nodev1.Allocate) (*nodev1.Allocated, error) {
		for _, desk := range desks {
			if desk.Name == m.GetMode() {
				return desk.Allocate(ctx, m)
			}
		}
		return rest(ctx, m)
	}
}
