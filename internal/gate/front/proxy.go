package front

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"
)

const (
	headerTimeout = 5 * time.Second
	maxTextHeader = 107
	// maxBinaryHeader leaves room for the extensions that cloud balancers add.
	maxBinaryHeader = 4 << 10
	binarySignature = "\r\n\r\n\x00\r\nQUIT\n"
)

var errHeader = errors.New("a trusted proxy sent no valid PROXY header; turn that on there, or node.proxy_protocol off here")

// Proxied reports whether conn, if it came to a TCP door, begins with a PROXY header.
func (f *Front) Proxied(conn net.Conn) bool {
	return f.proxyProtocol && f.Trusts(conn.RemoteAddr().String())
}

// ReadProxyHeader reads a header of version 1 or 2 and not a byte more. It returns
// the client's address, or the proxy's for a connection of its own.
func ReadProxyHeader(conn net.Conn) (net.Addr, error) {
	_ = conn.SetReadDeadline(time.Now().Add(headerTimeout))
	defer func() { _ = conn.SetReadDeadline(time.Time{}) }()
	client, err := readHeader(conn)
	if !client.IsValid() {
		return conn.RemoteAddr(), err
	}
	return net.TCPAddrFromAddrPort(client), err
}

func readHeader(r io.Reader) (netip.AddrPort, error) {
	// No header of either version is shorter.
	start := make([]byte, len(binarySignature), maxTextHeader)
	if _, err := io.ReadFull(r, start); err != nil {
		return netip.AddrPort{}, fmt.Errorf("read a PROXY header: %w", err)
	}
	switch {
	case string(start) == binarySignature:
		return readBinaryHeader(r)
	case bytes.HasPrefix(start, []byte("PROXY ")):
		return readTextHeader(r, start)
	}
	return netip.AddrPort{}, errHeader
}

func readTextHeader(r io.Reader, line []byte) (none netip.AddrPort, _ error) {
	for !bytes.HasSuffix(line, []byte("\r\n")) {
		if len(line) == maxTextHeader {
			return none, errHeader
		}
		line = append(line, 0)
		if _, err := io.ReadFull(r, line[len(line)-1:]); err != nil {
			return none, errHeader
		}
	}
	words := strings.Fields(string(line))
	if len(words) > 1 && words[1] == "UNKNOWN" {
		return none, nil
	}
	if len(words) == 6 && (words[1] == "TCP4" || words[1] == "TCP6") {
		if client, err := netip.ParseAddrPort(net.JoinHostPort(words[2], words[4])); err == nil {
			return client, nil
		}
	}
	return none, errHeader
}

func readBinaryHeader(r io.Reader) (none netip.AddrPort, _ error) {
	const local, proxy, tcp4, tcp6 = 0x20, 0x21, 0x11, 0x21
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return none, errHeader
	}
	command, family, length := head[0], head[1], binary.BigEndian.Uint16(head[2:])
	if command != local && command != proxy || length > maxBinaryHeader {
		return none, errHeader
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return none, errHeader
	}
	if command == local || family != tcp4 && family != tcp6 {
		return none, nil
	}
	size := net.IPv4len
	if family == tcp6 {
		size = net.IPv6len
	}
	// The source and the destination, and then their ports.
	if len(body) < 2*size+4 {
		return none, errHeader
	}
	addr, _ := netip.AddrFromSlice(body[:size])
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(body[2*size:])), nil
}

// proxiedConn reads its header at its first use, so that Accept never waits for one.
type proxiedConn struct {
	net.Conn
	once   sync.Once
	client net.Addr
	err    error
}

func (c *proxiedConn) RemoteAddr() net.Addr {
	c.once.Do(func() { c.client, c.err = ReadProxyHeader(c.Conn) })
	return c.client
}

func (c *proxiedConn) Read(p []byte) (int, error) {
	if c.RemoteAddr(); c.err != nil {
		return 0, c.err
	}
	return c.Conn.Read(p)
}
