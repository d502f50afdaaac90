package cli

import (
	"context"
	"net"
	"os"

	"github.com/muster/muster/internal/node"
)

// reportToSystemd tells the manager of a Type=notify unit once every node is ready, so
// that `systemctl restart` returns when it is safe to restart the next. It does nothing
// in any other process.
func (p *process) reportToSystemd(ctx context.Context) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" || !node.WaitUntil(ctx, func() bool { return p.ready() == nil }) {
		return
	}
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		defer func() { _ = conn.Close() }()
		_, err = conn.Write([]byte("READY=1"))
	}
	if err != nil {
		p.env.Log.Warn("cannot tell systemd that the node is ready", "error", err)
	}
}
