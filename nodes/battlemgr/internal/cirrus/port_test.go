package cirrus

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
)

const patience = 30 * time.Second

type fixture struct {
	t    *testing.T
	desk *app.Desk
	addr string
	port *Port
}

func newFixture(t *testing.T, allow string, cirrusTimeout time.Duration) fixture {
	var settings seat.App
	settings.Defaults()
	settings.Servers.CirrusTimeout, settings.Servers.HeartbeatTimeout, settings.Servers.Allow = cirrusTimeout, time.Hour, make(seat.Networks, 1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(err, settings.Servers.Allow[0].UnmarshalText([]byte(allow))); err != nil {
		t.Fatal(err)
	}
	desk := app.Local("app", settings)
	port := Serve(listener, Options{Settings: settings.Servers, Report: desk.Report, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(port.Close)
	return fixture{t, desk, listener.Addr().String(), port}
}

func (f fixture) dial(first string) net.Conn {
	c, err := net.Dial("tcp", f.addr)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = c.Close() })
	_, _ = io.WriteString(c, first) // it may be closed already
	return c
}

// lists waits for the hosts, each as NAME=STATE.
func (f fixture) lists(want string) {
	f.t.Helper()
	testenv.Eventually(f.t, patience, func() error {
		list, err := f.desk.Hosts(f.t.Context())
		var got []string
		for _, h := range list.GetHosts() {
			got = append(got, h.GetName()+"="+h.GetState())
		}
		if strings.Join(got, " ") != want {
			return fmt.Errorf("the hosts are %v, not %s", got, want)
		}
		return err
	})
}

func (f fixture) closedInSilence(c net.Conn) {
	f.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(patience))
	if got, err := io.ReadAll(c); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		f.t.Fatalf("read %q, %v", got, err)
	}
}

func (f fixture) send(method, body string, header http.Header) int {
	f.t.Helper()
	r, _ := http.NewRequestWithContext(f.t.Context(), method, "http://"+f.addr+"/any/path", strings.NewReader(body))
	r.Header = header
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(r)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestAKilledCirrusIsNeverHandedOutAgain(t *testing.T) {
	f := newFixture(t, "127.0.0.1", time.Hour)
	unnoticed := f.dial(connect54)
	f.lists("127.0.0.1:20001=starting")
	c := f.dial(connect54 + events("streamerConnected"))
	f.lists("127.0.0.1:20001=idle")
	f.closedInSilence(unnoticed)
	_ = c.Close()
	f.lists("")
	if s, err := f.desk.Visit(app.Request{Visitor: "a"}); s.Seat != nil || err != nil {
		t.Fatalf("a visitor gets %v, %v", s.Seat, err)
	}
}

func TestACirrusThatStopsPingingIsDropped(t *testing.T) {
	f := newFixture(t, "127.0.0.1", 50*time.Millisecond)
	f.closedInSilence(f.dial(connect54 + events("streamerConnected")))
	f.lists("")
}

func TestBadInputCostsOnlyItsOwnConnection(t *testing.T) {
	f := newFixture(t, "127.0.0.0/8", time.Hour)
	good := f.dial(`{"type":"connect","address":"good","port":80}`)
	f.lists("good:80=starting")
	for stream, fault := range badStreams {
		if fault != "EOF" {
			f.closedInSilence(f.dial(stream + " "))
		}
	}
	for want, got := range map[int]int{
		400: f.send("POST", "null", http.Header{}),
		403: f.send("POST", post, http.Header{"Origin": {"https://site.test"}}),
		405: f.send("GET", "", http.Header{}),
		413: f.send("POST", strings.Repeat(" ", maxReport+1), http.Header{}),
		200: f.send("POST", post, http.Header{}),
	} {
		if got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	_, _ = io.WriteString(good, events("streamerConnected"))
	f.lists("good:80=idle gpu-1=idle")
}

func TestOnlyAllowedNetworksMayReport(t *testing.T) {
	f := newFixture(t, "10.0.0.0/8", time.Hour)
	f.closedInSilence(f.dial(connect54))
	f.lists("")
}

func TestAFloodIsReadSlowlyAndConnectionsEndAtTheirLimit(t *testing.T) {
	f := newFixture(t, "127.0.0.0/8", time.Hour)
	for range maxConnections - 1 {
		f.port.slots <- struct{}{}
	}
	began := time.Now()
	f.dial(`{"type":"connect","address":"last","port":80}` + strings.Repeat(events("ping"), eventBurst+eventsPerSecond/2) + events("streamerConnected"))
	if f.lists("last:80=idle"); time.Since(began) < time.Second/2 {
		t.Errorf("the flood was read in %v", time.Since(began))
	}
	f.closedInSilence(f.dial(`{"type":"connect","address":"over","port":80}`))
}
