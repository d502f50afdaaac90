// Package front is what stands before every public port: TLS from certificate files
// that may change, and the word of trusted proxies on who the client is.
//
// A peer that is not a trusted proxy is always taken for the client itself: its
// forwarded headers are ignored, and a PROXY header from it is so much garbage.
package front

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// MaxHeaderBytes limits the head of a request on every HTTP port. It leaves room for the
// cookies of a proxy that signs users in.
const MaxHeaderBytes = 64 << 10

// Settings are keys of `node`.
type Settings struct {
	// TLS is for the [ports that clients dial](network.md#tls). Without it they are plain.
	TLS TLSSettings `yaml:"tls"`
	// TrustedProxies are the addresses or CIDR ranges of the [proxies](network.md#proxies) that may say who the client is.
	// Empty trusts none.
	TrustedProxies []string `yaml:"trusted_proxies"`
	// ProxyProtocol is whether the trusted proxies begin each connection with a PROXY header, of version 1 or 2, within 5 s.
	// It needs `trusted_proxies`.
	ProxyProtocol bool `yaml:"proxy_protocol"`
	// ProxyProtocolTCP is like `proxy_protocol`, but for the TCP ports alone: the proxies speak plain HTTP to the HTTP
	// ports. Set at most one of the two.
	ProxyProtocolTCP bool `yaml:"proxy_protocol_tcp"`
}

// TLSSettings are the `node.tls` key.
type TLSSettings struct {
	// CertFile is the PEM certificate with its chain. It is read again as clients connect, so it can be renewed in place.
	CertFile string `yaml:"cert_file"`
	// KeyFile is the PEM private key of `cert_file`. Give both or neither.
	KeyFile string `yaml:"key_file"`
	// Offloaded is whether a proxy speaks TLS to clients, on the same port numbers. The node then tells clients to use TLS.
	Offloaded bool `yaml:"offloaded"`
}

// Check refuses settings that contradict one another. It reads no file.
func (s Settings) Check() error {
	if (s.TLS.CertFile == "") != (s.TLS.KeyFile == "") {
		return errors.New("tls.cert_file and tls.key_file go together")
	}
	if s.ProxyProtocol && s.ProxyProtocolTCP {
		return errors.New("proxy_protocol is for every port and proxy_protocol_tcp for the TCP doors alone; keep one")
	}
	if (s.ProxyProtocol || s.ProxyProtocolTCP) && len(s.TrustedProxies) == 0 {
		return errors.New("proxy_protocol needs trusted_proxies, the addresses that may speak it")
	}
	_, err := parseRanges(s.TrustedProxies)
	return err
}

func parseRanges(texts []string) (ranges []netip.Prefix, err error) {
	for _, text := range texts {
		r, err := netip.ParsePrefix(text)
		if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
			r, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("trusted_proxies: %q is neither an IP address nor a range such as 10.0.0.0/8", text)
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

// Front is safe for concurrent use. The zero value is plain TCP with no proxies.
type Front struct {
	tls           *tls.Config // nil for none
	offloaded     bool
	trusted       []netip.Prefix
	proxyProtocol bool
	plainHTTP     bool // proxyProtocol leaves out the HTTP ports
}

// New reads the certificate, if there is one.
func New(s Settings, log *slog.Logger) (*Front, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	f := &Front{offloaded: s.TLS.Offloaded, proxyProtocol: s.ProxyProtocol || s.ProxyProtocolTCP, plainHTTP: s.ProxyProtocolTCP}
	f.trusted, _ = parseRanges(s.TrustedProxies)
	if s.TLS.CertFile != "" {
		c := &certificate{files: s.TLS, log: log}
		if err := c.load(); err != nil {
			return nil, fmt.Errorf("cannot use node.tls.cert_file and node.tls.key_file: %w", err)
		}
		// Without HTTP/2, which cannot be upgraded to a WebSocket.
		f.tls = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}
	}
	return f, nil
}

// Secure reports whether clients must speak TLS, to this node or to its proxy.
func (f *Front) Secure() bool { return f.tls != nil || f.offloaded }

// Scheme returns "http" or "ws" as it is, or with an "s" if the front is Secure.
func (f *Front) Scheme(plain string) string {
	if f.Secure() {
		return plain + "s"
	}
	return plain
}

// Trusts reports whether a HOST:PORT or a bare address is that of a trusted proxy.
func (f *Front) Trusts(peer string) bool {
	addr, ok := parseAddr(peer)
	return ok && slices.ContainsFunc(f.trusted, func(r netip.Prefix) bool { return r.Contains(addr.Addr()) })
}

func parseAddr(text string) (netip.AddrPort, bool) {
	full, err := netip.ParseAddrPort(text)
	if err != nil {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return full, false
		}
		full = netip.AddrPortFrom(addr, 0)
	}
	return netip.AddrPortFrom(full.Addr().Unmap().WithZone(""), full.Port()), true
}

// ClientAddr returns the HOST:PORT of a request's client: the last address in
// X-Forwarded-For that a trusted proxy vouches for, or else the peer's.
func (f *Front) ClientAddr(r *http.Request) string {
	client := r.RemoteAddr
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		addr, ok := parseAddr(strings.TrimSpace(hop))
		if !ok || !f.Trusts(client) {
			break
		}
		client = addr.String()
	}
	return client
}

// Handler gives h requests whose RemoteAddr is the ClientAddr.
func (f *Front) Handler(h http.Handler) http.Handler {
	if len(f.trusted) == 0 {
		return h
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forwarded := *r
		forwarded.RemoteAddr = f.ClientAddr(r)
		h.ServeHTTP(w, &forwarded)
	})
}

// Encrypt returns the server's end of TLS on conn, or conn if there is no certificate.
func (f *Front) Encrypt(conn net.Conn) net.Conn {
	if f.tls == nil {
		return conn
	}
	return tls.Server(conn, f.tls)
}

// Listener returns l with PROXY headers and TLS dealt with, for an http.Server.
func (f *Front) Listener(l net.Listener) net.Listener { return listener{l, f} }

type listener struct {
	net.Listener
	front *Front
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if !l.front.plainHTTP && l.front.Proxied(conn) {
		conn = &proxiedConn{Conn: conn}
	}
	return l.front.Encrypt(conn), nil
}
