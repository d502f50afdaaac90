package front

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAProxyMaySendHeadersToTheTCPDoorsAlone(t *testing.T) {
	f, err := New(Settings{TrustedProxies: []string{"127.0.0.1"}, ProxyProtocolTCP: true}, quiet)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(f.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.RemoteAddr)
	})))
	server.Listener = f.Listener(server.Listener)
	server.Start()
	defer server.Close()

	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if !f.Proxied(conn) {
		t.Error("a TCP door would not expect a header from the proxy")
	}
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\nX-Forwarded-For: 203.0.113.7\r\n\r\n")
	if answer, _ := io.ReadAll(conn); !strings.HasSuffix(string(answer), "203.0.113.7:0") {
		t.Errorf("an HTTP port answered %q", answer)
	}

	if _, err := New(Settings{ProxyProtocolTCP: true}, quiet); err == nil {
		t.Error("it is accepted with no trusted proxy")
	}
}
