package front

import (
	"bytes"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/testenv"
)

var quiet = slog.New(slog.DiscardHandler)

func handshake(f *Front, c testenv.Certificate) error {
	near, far := net.Pipe()
	defer func() { _ = near.Close() }()
	go func() { _, _ = io.Copy(io.Discard, f.Encrypt(far)) }()
	config := c.Client.Clone()
	config.ServerName = "127.0.0.1"
	return tls.Client(near, config).Handshake()
}

func TestANewCertificateIsServedWithoutARestartAndABrokenOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first := testenv.WriteCertificate(t, dir)
		f, err := New(Settings{TLS: TLSSettings{CertFile: first.CertFile, KeyFile: first.KeyFile}}, quiet)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(first.KeyFile, []byte("half written"), 0o600); err != nil {
			t.Fatal(err)
		}
		time.Sleep(reloadEvery)
		if err := handshake(f, first); err != nil {
			t.Errorf("the last good certificate is gone: %v", err)
		}
		second := testenv.WriteCertificate(t, dir)
		time.Sleep(reloadEvery)
		if err := handshake(f, second); err != nil {
			t.Errorf("the new certificate is not served: %v", err)
		}
	})
}

func TestBadSettingsNameTheirKey(t *testing.T) {
	for key, s := range map[string]Settings{
		"go together":        {TLS: TLSSettings{CertFile: "cert.pem"}},
		"node.tls.cert_file": {TLS: TLSSettings{CertFile: "missing.pem", KeyFile: "missing.pem"}},
		"needs trusted":      {ProxyProtocol: true},
		"trusted_proxies":    {TrustedProxies: []string{"proxy.example.com"}},
	} {
		if _, err := New(s, quiet); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("got %v, want %q", err, key)
		}
	}
}

func TestTheClientIsTheLastAddressThatATrustedProxyVouchesFor(t *testing.T) {
	f, _ := New(Settings{TrustedProxies: []string{"10.0.0.0/8", "2001:db8::1"}}, quiet)
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.9:1", "203.0.113.7", "192.0.2.9:1"},
		{"10.0.0.1:1", "", "10.0.0.1:1"},
		{"10.0.0.1:1", "198.51.100.1, 203.0.113.7, 10.0.0.2", "203.0.113.7:0"},
		{"[::ffff:10.0.0.1]:1", "203.0.113.7:80", "203.0.113.7:80"},
		{"[2001:db8::1]:1", "2001:db8::7", "[2001:db8::7]:0"},
		{"10.0.0.1:1", "203.0.113.7, <script>", "10.0.0.1:1"},
	} {
		if got := f.ClientAddr(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

const noClient, refused = "invalid AddrPort", "refused"

var headers = map[string]string{
	"PROXY TCP4 203.0.113.7 192.0.2.1 4711 443\r\n":   "203.0.113.7:4711",
	"PROXY TCP6 2001:db8::7 2001:db8::1 4711 443\r\n": "[2001:db8::7]:4711",
	"PROXY UNKNOWN\r\n": noClient,
	binarySignature + "\x21\x11\x00\x0f\xcb\x00\x71\x07\xc0\x00\x02\x01\x12\x67\x01\xbb\x04\x00\x00":                             "203.0.113.7:4711",
	binarySignature + "\x21\x21\x00\x24" + strings.Repeat("\x00", 15) + "\x01" + strings.Repeat("\x00", 16) + "\x12\x67\x01\xbb": "[::1]:4711",
	binarySignature + "\x20\x00\x00\x00":     noClient,
	binarySignature + "\x21\x11\x00\x01\x00": refused,
	binarySignature + "\x21\x11\xff\xff":     refused,
	"PROXY TCP4 here there 1 2\r\n":          refused,
	"PROXY " + strings.Repeat("x", 200):      refused,
	"GET / HTTP/1.1\r\n":                     refused,
}

func TestAProxyHeaderIsReadToItsEndAndNoFurther(t *testing.T) {
	for header, want := range headers {
		stream := strings.NewReader(header + "rest")
		client, err := readHeader(stream)
		if (err != nil) != (want == refused) || err == nil && (client.String() != want || stream.Len() != len("rest")) {
			t.Errorf("%q: got %v and %v, with %d bytes left", header, client, err, stream.Len())
		}
	}
}

func FuzzProxyHeader(f *testing.F) {
	for header := range headers {
		f.Add([]byte(header))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := bytes.NewReader(data)
		client, err := readHeader(stream)
		if read := len(data) - stream.Len(); read > 16+maxBinaryHeader || err != nil && client.IsValid() {
			t.Errorf("read %d bytes, and got %v and %v", read, client, err)
		}
	})
}
