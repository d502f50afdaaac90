package gate

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
)

const acceptPause = 200 * time.Millisecond

// acceptTCP accepts with the standard library and hands the sockets to gnet. The
// acceptor of gnet would stop its engine for good when descriptors run out.
func (g *Gate) acceptTCP() {
	for {
		raw, err := g.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			g.log.Warn("cannot accept a client; check the limit on open files", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		if !g.front.Proxied(raw) {
			g.take(raw, raw.RemoteAddr())
			continue
		}
		g.accepting.Go(func() {
			defer context.AfterFunc(g.stopping, func() { _ = raw.Close() })()
			if client, err := front.ReadProxyHeader(raw); err == nil {
				g.take(raw, client)
			} else {
				g.log.Debug("dropped a proxy's connection", "error", err)
				_ = raw.Close()
			}
		})
	}
}

func (g *Gate) take(raw net.Conn, client net.Addr) {
	switch c, stream := g.track(link.Proto, client.String()), g.front.Encrypt(raw); {
	case c == nil:
		_ = raw.Close()
	case g.loops == nil, stream != raw, g.impairment != Impairment{}:
		go serveBlocking(c, socket.Stream(stream), func() {})
	default:
		if err := g.loops.adopt(c, raw); err != nil {
			g.log.Warn("cannot take on a client; check the limit on open files", "error", err)
			c.detach()
		}
	}
}
