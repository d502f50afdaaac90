// Package fleet runs a Battle worker's Pixel Streaming instances, signals for
// them, and serves the player page. Video goes from an instance straight to
// the browser and never passes through here. It runs the worker's dedicated servers
// in the same way, and leaves what they say to package dedicated.
//
// The apps share the machine's budget and so one lock, under which events go
// through their seat.Pools in turn; nothing waits for a process or a peer while
// holding it. An instance that exits, loses its socket or is late in starting ends
// its reservation, and its viewers are told why.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	"github.com/muster/muster/nodes/battle/internal/supervise"
)

const loopback = "127.0.0.1"

// Options is what a Fleet needs.
type Options struct {
	// Settings must be valid.
	Settings seat.Settings
	// NodeID is the door that seats' passes name.
	NodeID string
	Keys   *pass.Keys
	// URL is where Handler is served: http://HOST:PORT or https://HOST:PORT.
	URL string
	// Bind is where player ports listen, and PrivateBind where streamer ports do.
	Bind, PrivateBind string
	// Front is what player ports are behind.
	Front *front.Front
	// Servers are the modes with dedicated servers, which listen on Bind and are dialled at PublicHost.
	Servers     []*dedicated.Mode
	ServerPorts dedicated.Ports
	PublicHost  string
	Log         *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Fleet is the instances of every app on one worker. It is safe for concurrent use.
type Fleet struct {
	opts  Options
	door  *url.URL
	self  string
	apps  map[string]*app
	modes map[string]*servers
	// banks are those of the apps and of the modes.
	banks   []*bank
	metrics *metrics
	// inside is the HOST:PORT on loopback that supervised instances dial.
	inside  string
	servers []*http.Server
	// running counts processes, servers, and the sockets of seats and instances.
	running sync.WaitGroup
	// closing ends with Close.
	closing context.Context
	close   context.CancelFunc

	mu      sync.Mutex // guards the fields below, the apps, and all that they point to
	ice     seat.ICE
	timer   *time.Timer
	battles map[string]*room
	standby bool
	// reportSlots may be nil.
	reportSlots func(mode string, free int)
	// tokens holds the supervised instances, by the hash of their token.
	tokens map[tokenHash]*instance
}

// Start checks the apps' programs, opens their ports and launches the warm
// instances. It does not wait for them to be ready.
func Start(o Options) (_ *Fleet, err error) {
	f := &Fleet{opts: o, ice: o.Settings.ICE, apps: map[string]*app{}, battles: map[string]*room{}, tokens: map[tokenHash]*instance{}}
	if f.door, err = url.Parse(o.URL); err != nil {
		return nil, err
	}
	if f.self, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("finding the running program, for {self}: %w", err)
	}
	if err := errors.Join(f.check(o.Settings), f.checkServers()); err != nil {
		return nil, err
	}
	if f.metrics, err = newMetrics(o.Metrics); err != nil {
		return nil, err
	}
	f.closing, f.close = context.WithCancel(context.Background())
	f.mu.Lock()
	defer f.mu.Unlock()
	machine := seat.NewMachine(o.Settings.Budget)
	for _, name := range o.Settings.Names() {
		if settings := o.Settings.Apps[name]; !settings.External() || !settings.DialIn() || settings.StreamerPort != 0 {
			f.apps[name] = newApp(f, name, settings, machine)
			f.banks = append(f.banks, f.apps[name].bank)
		}
	}
	f.modes = map[string]*servers{}
	for _, m := range o.Servers {
		f.modes[m.Name()] = newServers(f, m)
		f.banks = append(f.banks, f.modes[m.Name()].bank)
	}
	if err := f.listen(); err != nil {
		return nil, errors.Join(err, f.closeServers())
	}
	f.timer = time.AfterFunc(time.Hour, func() { f.do(func(time.Time) {}) })
	f.settle(time.Now())
	return f, nil
}

func (f *Fleet) check(s seat.Settings) error {
	for _, name := range s.Names() {
		app := s.Apps[name]
		for key, command := range map[string][]string{"command": app.Command, "ready_probe": app.ReadyProbe} {
			for slot := 0; slot < app.Instances() && len(command) > 0; slot++ {
				if err := supervise.Check(seat.Values{Self: f.self, Slot: slot}.Expand(command[:1])[0]); err != nil {
					return fmt.Errorf("stream.apps.%s.%s: %w", name, key, err)
				}
			}
		}
		if info, err := os.Stat(app.WebRoot); app.WebRoot != "" && (err != nil || !info.IsDir()) {
			return fmt.Errorf("stream.apps.%s.web_root: %q is not a folder", name, app.WebRoot)
		}
	}
	return nil
}

func (f *Fleet) listen() error {
	open := func(key string, via *front.Front, host string, port int, h http.Handler) (string, error) {
		server, addr, err := f.serve(via, host, port, h)
		if err != nil {
			return "", fmt.Errorf("cannot listen on %s: %w; stop what holds that port, or choose another", key, err)
		}
		f.servers = append(f.servers, server)
		return addr.String(), nil
	}
	for name, a := range f.apps {
		var err error
		if port := a.settings.StreamerPort; port != 0 {
			_, err = open("stream.apps."+name+".streamer_port", new(front.Front), f.opts.PrivateBind, port, http.HandlerFunc(a.serveDialIn))
		} else if !a.settings.DialIn() && f.inside == "" {
			f.inside, err = open("loopback", new(front.Front), loopback, 0, f.instanceHandler())
		}
		if port := a.settings.PlayerPort; port != 0 && err == nil {
			_, err = open("stream.apps."+name+".player_port", f.opts.Front, f.opts.Bind, port, a.playerHandler())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) serve(via *front.Front, host string, port int, h http.Handler) (*http.Server, *net.TCPAddr, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{
		Handler: via.Handler(h), ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: front.MaxHeaderBytes,
		ErrorLog: slog.NewLogLogger(f.opts.Log.Handler(), slog.LevelDebug),
	}
	f.running.Go(func() {
		if err := server.Serve(via.Listener(listener)); !errors.Is(err, http.ErrServerClosed) {
			f.opts.Log.Error("a stream port has failed", "addr", listener.Addr(), "error", err)
		}
	})
	return server, listener.Addr().(*net.TCPAddr), nil
}

// do runs an event under the lock, with all that was due before it and all that
// follows from it.
func (f *Fleet) do(event func(now time.Time)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	f.settle(now)
	event(now)
	f.settle(now)
}

func (f *Fleet) settle(now time.Time) {
	wait := time.Hour
	for _, b := range f.banks {
		b.settle(now)
		if deadline := b.pool.Deadline(); !deadline.IsZero() {
			wait = min(wait, deadline.Sub(now))
		}
	}
	if f.closing.Err() == nil {
		f.timer.Reset(wait)
	}
}

// Reload takes over the ICE servers and the apps' settings, or nothing if it fails.
// What others depend on must stay: the apps' names, ports and number of seats.
func (f *Fleet) Reload(s seat.Settings) (err error) {
	if err := f.check(s); err != nil {
		return err
	}
	was := f.opts.Settings
	for _, name := range append(was.Names(), s.Names()...) {
		a, b := was.Apps[name], s.Apps[name]
		if a.Viewers != b.Viewers || a.StreamerPort != b.StreamerPort || a.PlayerPort != b.PlayerPort || a.DialIn() != b.DialIn() {
			return fmt.Errorf("stream.apps.%s: adding or removing an app, or changing its viewers or ports, needs a restart", name)
		}
	}
	for name, app := range s.Apps {
		if err := was.Budget.Fits(app); err != nil {
			return fmt.Errorf("stream.apps.%s: %w; changing the budget needs a restart", name, err)
		}
	}
	f.do(func(now time.Time) {
		f.ice = s.ICE
		for name, a := range f.apps {
			a.settings = s.Apps[name]
			a.pool.Configure(a.settings, now)
		}
	})
	return nil
}

// Drain gives out no more instances, and stops each once it has no viewers.
func (f *Fleet) Drain() {
	f.do(func(now time.Time) {
		for _, b := range f.banks {
			b.pool.Drain(now)
		}
	})
}

// Empty tells whether no seat is held and no dedicated server hired.
func (f *Fleet) Empty() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.busy()
}

func (f *Fleet) busy() bool {
	return slices.ContainsFunc(f.banks, func(b *bank) bool { return b.owner.busy() })
}

// Close tells the viewers why, ends the instances and waits until all have
// gone. If ctx ends first, they are still killed after their grace.
func (f *Fleet) Close(ctx context.Context) error {
	f.do(func(now time.Time) {
		f.close()
		f.timer.Stop()
		for _, b := range f.banks {
			b.pool.Close(now)
		}
	})
	err := f.closeServers()
	ended := make(chan struct{})
	go func() {
		f.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return err
	case <-ctx.Done():
		return fmt.Errorf("waiting for instances to exit: %w", ctx.Err())
	}
}

func (f *Fleet) closeServers() (err error) {
	for _, server := range f.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}
