package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestATakenPortNamesItsKeyAndIsNeverShared(t *testing.T) {
	first := newFixture(t).gate
	free := testenv.FreePort(t)
	for key, o := range map[string]Options{
		"login.port":      {Port: first.Port()},
		"login.http_port": {Port: free, HTTPPort: first.HTTPPort()},
	} {
		o.Bind, o.PortKey, o.HTTPPortKey = "127.0.0.1", "login.port", "login.http_port"
		if _, err := Listen(o); !errors.Is(err, ErrPortTaken) || !strings.Contains(err.Error(), key+"=") {
			t.Errorf("got %v, want a taken port that names %s", err, key)
		}
	}
	wantFree(t, free)
}

func wantFree(t *testing.T, port int) {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		t.Fatalf("the port was not freed: %v", err)
	}
	_ = listener.Close()
}

func TestAGateThatNeverServedFreesItsPorts(t *testing.T) {
	o := Options{Bind: "127.0.0.1", Port: testenv.FreePort(t), HTTPPort: testenv.FreePort(t)}
	g, err := Listen(o)
	if err != nil {
		t.Fatal(err)
	}
	if err := g.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantFree(t, o.Port)
	wantFree(t, o.HTTPPort)
}

func TestGatesShareARegistry(t *testing.T) {
	f := newFixture(t)
	second, err := Listen(Options{Bind: "127.0.0.1", Metrics: f.registry})
	if err != nil {
		t.Fatal(err)
	}
	second.metrics.closed(shuttingDown())
	if n := f.closes(musterv1.Code_CODE_SHUTTING_DOWN); n != 1 {
		t.Errorf("the registry shows %d of the second gate's closes, want 1", n)
	}
	if err := second.Close(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAClientThatComesBeforeServeWaitsForIt(t *testing.T) {
	f := newFixture(t)
	p := f.dial()
	p.hello("")
	f.serve()
	p.wantWelcome()
}

func TestAFullGateRefusesUntilALinkLeaves(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.gate.maxLinks = 2
		f.serve()
		f.dial() // a socket without Hello takes no place
		leaver, s := f.join()
		stayer, _ := f.join()
		late := f.dial()
		late.hello("")
		late.wantClose(musterv1.Code_CODE_FULL)
		if n := f.gate.Links(); n != 2 {
			f.Errorf("%d links, want 2", n)
		}
		leaver.socket.Close()
		s.wantClosed(musterv1.Code_CODE_CONNECTION_LOST)
		f.join()
		stayer.wantEcho()
	})
}

func TestSocketsWithoutHelloAreLimitedToo(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		f.gate.maxSockets = 1
		f.serve()
		first, _ := f.join()
		f.dial().wantClose(musterv1.Code_CODE_FULL)
		first.wantEcho()
	})
}

func TestCloseTellsEveryClientAndWaitsForEverySession(t *testing.T) {
	onEachCarrier(t, func(f *fixture) {
		entered, release := make(chan struct{}), make(chan struct{})
		f.onReceive = func(context.Context, *Link, *musterv1.Request) {
			close(entered)
			<-release
		}
		f.serve()
		idle, idleSession := f.join()
		busy, busySession := f.join()
		busy.request(1, note(""))
		await(f.T, entered)

		expired, cancel := context.WithCancel(f.Context())
		cancel()
		if err := f.gate.Close(expired); !errors.Is(err, context.Canceled) {
			f.Errorf("Close returned %v while a handler ran", err)
		}
		for _, p := range []*peer{idle, busy} {
			p.wantClose(musterv1.Code_CODE_SHUTTING_DOWN)
			p.socket.Close()
		}
		close(release)
		f.closeGate()
		if len(idleSession.reason) == 0 || len(busySession.reason) == 0 {
			f.Error("Close returned before every Closed")
		}
	})
}

func TestTheHTTPPortServesPagesBesideTheSocket(t *testing.T) {
	f := newFixture(t)
	f.gate.Serve(f, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") }))
	for path, want := range map[string]string{"/": "200 OK the page", "/ws/x": "200 OK the page", "/ws": "400 Bad Request open /ws as a WebSocket"} {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", f.gate.HTTPPort(), path))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if got := response.Status + " " + string(body); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
