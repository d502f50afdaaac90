//go:build !linux

package wire

import (
	"errors"
	"net"
)

// Caller needs Linux.
func Caller(net.Conn, []int) (int, error) { return 0, errors.ErrUnsupported }
