package gate

import (
	"errors"
	"log/slog"
	"net"
)

// eventLoops is never started on Windows. There gnet writes synchronously on its
// loop, so one client that does not read would stall the others.
type eventLoops struct{}

func startEventLoops(*slog.Logger) (*eventLoops, error) { return nil, nil }
func (*eventLoops) adopt(*conn, net.Conn) error         { return errors.ErrUnsupported }
func (*eventLoops) stop()                               {}
