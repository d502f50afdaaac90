package gate

import (
	"errors"
	"net"
	"time"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
)

const acceptPause = 200 * time.Millisecond

// acceptTCP accepts with the standard library and hands the sockets to gnet. The
// acceptor of gnet would stop its engine for good when descriptors run out.
func (g *Gate) acceptTCP() {
	for {
		conn, err := g.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			g.log.Warn("cannot accept a client; check the limit on open files", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		switch l := g.track(link.Proto, conn.RemoteAddr().String()); {
		case l == nil:
			_ = conn.Close()
		case g.loops == nil:
			go serveBlocking(l, socket.Stream(conn), func() {})
		default:
			if err := g.loops.adopt(l, conn); err != nil {
				g.log.Warn("cannot take on a client; check the limit on open files", "error", err)
				l.detach()
			}
		}
	}
}
