package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/logging"
	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"

	"github.com/muster/muster/internal/seat"
)

// iceProbe is one URL with the credentials that some workers give out for it.
type iceProbe struct {
	url    string
	server seat.ICEServer
	from   []string
}

// turn asks each STUN server for a binding and each TURN server for a relay, as a viewer would.
func (e *exam) turn(ctx context.Context) string {
	var (
		probes  []*iceProbe
		streams bool
	)
	for _, p := range e.answering() {
		streams = streams || len(p.Apps) > 0
		for _, server := range p.told.ICE {
			for _, url := range server.URLs {
				i := slices.IndexFunc(probes, func(o *iceProbe) bool { return o.url == url && o.server.Credential == server.Credential })
				if i < 0 {
					i, probes = len(probes), append(probes, &iceProbe{url: url, server: server})
				}
				probes[i].from = append(probes[i].from, p.ID)
			}
		}
	}
	if !streams {
		return e.skip("no worker streams")
	}
	if e.widest == public && !slices.ContainsFunc(probes, func(p *iceProbe) bool { return strings.HasPrefix(p.url, "turn") }) {
		e.add(Warn, "", "there is no TURN server, so viewers behind strict firewalls get no picture", "run coturn, and set stream.ice.urls and stream.ice.secret")
	}
	if len(probes) == 0 {
		return e.skip("stream.ice.urls is empty")
	}
	var urls []string
	for _, p := range probes {
		urls = append(urls, p.url)
	}
	each(ctx, e.Timeout, probes, func(ctx context.Context, p *iceProbe) {
		if detail, fix := e.tryICE(ctx, p); detail != "" {
			for _, worker := range p.from {
				e.add(Fail, worker, detail, fix)
			}
		}
	})
	return "served from here: " + some(sortedSet(urls))
}

// tryICE returns nothing if the server is well.
func (e *exam) tryICE(ctx context.Context, p *iceProbe) (detail, fix string) {
	kind := strings.ToUpper(p.url[:min(len(p.url), len("turn"))]) + " server " + p.url
	relay, err := e.relay(ctx, p)
	refusal, refused := errors.AsType[*stun.TurnError](err)
	switch {
	case refused && (refusal.ErrorCodeAttr.Code == stun.CodeUnauthorized || refusal.ErrorCodeAttr.Code == stun.CodeBadRequest):
		return kind + " refuses the credentials that viewers get",
			"set stream.ice.secret to its static-auth-secret, or stream.ice.username and credential to an account that it has; check its clock too"
	case refused:
		return fmt.Sprintf("%s gives no relay: %s", kind, refusal.ErrorCodeAttr), "raise its quotas or widen its range of ports; its log says which"
	case err != nil:
		return fmt.Sprintf("%s is unreachable: %s", kind, e.cause(errors.Join(ctx.Err(), err))), "start it, open its port in the firewall, or correct stream.ice.urls"
	case relay != nil && scopeOf(relay.AddrPort().Addr()) < e.widest:
		return fmt.Sprintf("%s relays at the %s address %s, though viewers come from %s ones", kind, scopeOf(relay.AddrPort().Addr()), relay.IP, e.widest),
			"tell it its outside address; in coturn that is external-ip"
	}
	return "", ""
}

// relay returns the address that a TURN server has lent, and gives it back. For STUN it is nil.
func (e *exam) relay(ctx context.Context, p *iceProbe) (*net.UDPAddr, error) {
	u, err := stun.ParseURI(p.url)
	if err != nil {
		return nil, err
	}
	addr, network := net.JoinHostPort(u.Host, strconv.Itoa(u.Port)), "tcp"
	if u.Proto == stun.ProtoTypeUDP && !u.IsSecure() {
		network = "udp"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var packets net.PacketConn = connected{conn}
	if u.IsSecure() {
		secure := tls.Client(conn, &tls.Config{ServerName: u.Host, RootCAs: e.Roots})
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		packets = turn.NewSTUNConn(secure)
	} else if network == "tcp" {
		packets = turn.NewSTUNConn(conn)
	}
	client, err := turn.NewClient(&turn.ClientConfig{
		TURNServerAddr: conn.RemoteAddr().String(), Conn: packets, Username: p.server.Username, Password: p.server.Credential,
		LoggerFactory: &logging.DefaultLoggerFactory{Writer: io.Discard},
	})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := client.Listen(); err != nil {
		return nil, err
	}
	if u.Scheme == stun.SchemeTypeSTUN || u.Scheme == stun.SchemeTypeSTUNS {
		_, err := client.PerformTransactionWithContext(stun.MustBuild(stun.TransactionID, stun.BindingRequest), conn.RemoteAddr(), false, ctx)
		return nil, err
	}
	lent, err := client.AllocateWithContext(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lent.Close() }()
	relay, _ := lent.LocalAddr().(*net.UDPAddr)
	return relay, nil
}

// connected is a UDP socket that speaks to one peer, and so listens to no other.
type connected struct{ net.Conn }

func (c connected) ReadFrom(b []byte) (int, net.Addr, error) {
	n, err := c.Read(b)
	return n, c.RemoteAddr(), err
}

func (c connected) WriteTo(b []byte, _ net.Addr) (int, error) { return c.Write(b) }
