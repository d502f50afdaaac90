// Package fleet runs a Battle worker's Pixel Streaming instances, signals for
// them, and serves the player page. Video goes from an instance straight to
// the browser and never passes through here.
//
// Each app has one lock, under which events go through its seat.Pool in turn;
// nothing waits for a process or a peer while holding it. An instance that
// exits, loses its socket or is late in starting ends its reservation, and its
// viewers are told why.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/supervise"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	pagePath   = "/stream/"
	socketPath = "/stream/signal"
	// A pass works while its seat is held, so its own expiry only has to be far off.
	passLifetime = 365 * 24 * time.Hour
)

// Options is what a Fleet needs.
type Options struct {
	Settings seat.Settings
	// NodeID is the door that seats' passes name.
	NodeID string
	Keys   *pass.Keys
	// PublicURL is where viewers reach Handler: http://HOST:PORT.
	PublicURL string
	Log       *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Seat is one viewer's way in. Both URLs hold the pass, so keep them out of logs.
type Seat struct{ Pass, PageURL, SocketURL string }

// Fleet is the instances of every app on one worker. It is safe for concurrent use.
type Fleet struct {
	opts    Options
	public  *url.URL
	self    string
	apps    map[string]*app
	metrics *metrics
	// streamers is the loopback server that instances dial.
	streamers *http.Server
	// running counts processes, the sockets of seats and instances, and that server.
	running sync.WaitGroup
}

// Start checks the settings and the apps' programs, and launches the warm
// instances. It does not wait for them to be ready.
func Start(o Options) (*Fleet, error) {
	public, err := url.Parse(o.PublicURL)
	if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" {
		return nil, fmt.Errorf("the worker's public URL is %q; it must look like http://HOST:PORT", o.PublicURL)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding the running program, for {self}: %w", err)
	}
	o.Settings.Apps = maps.Clone(o.Settings.Apps)
	maps.DeleteFunc(o.Settings.Apps, func(_ string, a seat.App) bool { return a.External() })
	o.Settings.DefaultApp = ""
	if err := check(o.Settings, self); err != nil {
		return nil, err
	}
	f := &Fleet{opts: o, public: public, self: self, apps: map[string]*app{}}
	if f.metrics, err = newMetrics(o.Metrics); err != nil {
		return nil, err
	}
	if len(o.Settings.Apps) == 0 {
		return f, nil
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening the streamer port: %w", err)
	}
	for name, settings := range o.Settings.Apps {
		f.apps[name] = newApp(f, name, settings, "ws://"+listener.Addr().String()+"/"+name+"/")
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{app}/{token}", f.serveStreamer)
	f.streamers = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10}
	f.running.Go(func() {
		if err := f.streamers.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error("the streamer port failed; new instances cannot dial in", "error", err)
		}
	})
	return f, nil
}

func check(s seat.Settings, self string) error {
	if err := s.Validate(); err != nil {
		return fmt.Errorf("stream: %w", err)
	}
	for _, name := range s.Names() {
		app := s.Apps[name]
		if err := app.Validate(); err != nil {
			return fmt.Errorf("stream.apps.%s: %w", name, err)
		}
		for slot := range app.Slots {
			if err := supervise.Check(app.Expand(seat.Values{Self: self, Slot: slot})[0]); err != nil {
				return fmt.Errorf("stream.apps.%s.command: %w", name, err)
			}
		}
	}
	return nil
}

// Handler serves the player page and the viewers' signalling, under /stream/.
func (f *Fleet) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+socketPath, f.serveViewer)
	mux.Handle("GET "+pagePath, http.StripPrefix(pagePath, page()))
	return mux
}

// Reserve takes one instance for these viewers, who are player ids or "" for a
// visitor, and returns their seats in the same order. It never blocks. It fails
// with CODE_FULL, CODE_NOT_FOUND, CODE_INVALID or, after Close, CODE_UNAVAILABLE.
//
// After a success, done runs once on a goroutine of its own, when the last seat
// has lapsed or been left, the instance has failed, or the fleet closes.
func (f *Fleet) Reserve(app string, viewers []string, done func()) ([]Seat, error) {
	a := f.apps[app]
	if a == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this worker has no stream app %.64q; see stream.apps", app)
	}
	ids, err := a.reserve(len(viewers), done)
	if err != nil {
		return nil, err
	}
	seats := make([]Seat, len(ids))
	for i, id := range ids {
		seats[i] = f.seat(f.opts.Keys.Sign(pass.Claims{
			Door:    f.opts.NodeID,
			Player:  viewers[i],
			Subject: fmt.Sprintf("%s/%d", app, id),
			Expires: time.Now().Add(passLifetime),
		}))
	}
	return seats, nil
}

func (f *Fleet) seat(signed string) Seat {
	query := url.Values{"pass": {signed}}
	socket := f.public.JoinPath(socketPath)
	socket.Scheme = strings.Replace(socket.Scheme, "http", "ws", 1)
	socket.RawQuery = query.Encode()
	// Epic's stock page drops its own query when it dials, and takes a whole URL from ss.
	query.Set("ss", socket.String())
	player := f.public.JoinPath(pagePath)
	player.RawQuery = query.Encode()
	return Seat{Pass: signed, PageURL: player.String(), SocketURL: socket.String()}
}

// seatOf returns the seat that a pass names, which may no longer be held.
func (f *Fleet) seatOf(signed string) (*app, seat.ID, error) {
	claims, err := f.opts.Keys.Verify(signed, f.opts.NodeID, time.Now())
	if err != nil {
		return nil, 0, err
	}
	name, number, _ := strings.Cut(claims.Subject, "/")
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil || f.apps[name] == nil {
		return nil, 0, musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this pass is not for a stream; ask for a seat")
	}
	return f.apps[name], seat.ID(id), nil
}

// Close tells the viewers why, ends the instances and waits until all have
// gone. If ctx ends first, they are still killed after their grace.
func (f *Fleet) Close(ctx context.Context) error {
	for _, a := range f.apps {
		a.close()
	}
	var err error
	if f.streamers != nil {
		err = f.streamers.Close()
	}
	ended := make(chan struct{})
	go func() {
		f.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return err
	case <-ctx.Done():
		return fmt.Errorf("waiting for stream instances to exit: %w", ctx.Err())
	}
}

// environment is what instances get beyond the worker's own variables.
func (f *Fleet) environment() []string {
	host := f.public.Hostname()
	if addr, err := netip.ParseAddr(host); host == "localhost" || err == nil && addr.IsLoopback() {
		return []string{seat.LoopbackVariable + "=1"}
	}
	return nil
}
