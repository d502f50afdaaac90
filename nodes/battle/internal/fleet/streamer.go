package fleet

import (
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/muster/muster/internal/gate"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// instance is an engine, from its launch or arrival until it is told to stop.
type instance struct {
	app  *app
	slot int
	// process is nil for an engine that dialled in.
	process *process
	socket  *signal.Socket
	// configuredAt is when it was last given ICE servers, and secret what signed them.
	configuredAt time.Time
	secret       string
}

func (f *Fleet) instanceHandler() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(*instance, http.ResponseWriter, *http.Request){
		"GET /streamer/{token}": (*instance).serveSupervised,
		"GET /result/{token}":   (*instance).serveLaunch,
		"POST /result/{token}":  (*instance).serveResult,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			in := f.tokens[hashOf(r.PathValue("token"))]
			f.mu.Unlock()
			if in == nil {
				http.Error(w, "no running instance has this URL; pass it on unchanged", http.StatusForbidden)
				return
			}
			serve(in, w, r)
		})
	}
	return mux
}

func (in *instance) serveSupervised(w http.ResponseWriter, r *http.Request) {
	in.app.serveStreamer(w, r, func(socket *signal.Socket, _ time.Time) *instance {
		if !in.wanted() || in.socket != nil {
			socket.Close(signal.Violation, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "this instance has a socket already, or is being stopped"))
			return nil
		}
		return in
	})
}

func (a *app) serveDialIn(w http.ResponseWriter, r *http.Request) {
	if !a.current().Allow.Allows(remote(r)) {
		a.fleet.metrics.closes.WithLabelValues("instance", musterv1.Code_CODE_FORBIDDEN.Name()).Inc()
		http.Error(w, "this address is not in stream.apps."+a.name+".allow", http.StatusForbidden)
		return
	}
	a.serveStreamer(w, r, func(socket *signal.Socket, now time.Time) *instance {
		slot, err := a.pool.Arrive(now)
		if err != nil {
			socket.Close(signal.Violation, musterv1.Public(err))
			return nil
		}
		a.slots[slot].instance = &instance{app: a, slot: slot}
		return a.slots[slot].instance
	})
}

func remote(r *http.Request) netip.Addr {
	addr, _ := netip.ParseAddrPort(r.RemoteAddr) // on an error it is in no network
	return addr.Addr()
}

// serveStreamer serves an engine's socket. admit returns its instance, or closes it.
func (a *app) serveStreamer(w http.ResponseWriter, r *http.Request, admit func(*signal.Socket, time.Time) *instance) {
	f := a.fleet
	// Any site could have a browser on an allowed machine pose as an engine. Engines may
	// name an origin too, so only a browser's is judged.
	if strings.HasPrefix(r.UserAgent(), "Mozilla/") && !gate.Origins(nil).Allow(r.Header.Get("Origin"), r.Host) {
		f.metrics.closes.WithLabelValues("instance", musterv1.Code_CODE_FORBIDDEN.Name()).Inc()
		http.Error(w, "a web page of another host cannot be an engine", http.StatusForbidden)
		return
	}
	socket, err := signal.Accept(w, r, signal.StreamerLimits(a.current().Viewers, f.opts.Settings.SilenceTimeout))
	if err != nil {
		return
	}
	var in *instance
	f.do(func(now time.Time) {
		if in = admit(socket, now); in != nil {
			f.running.Add(1)
			in.socket = socket
			in.follow(a.relay(in.slot).Attach(socket, in.config(now)), now)
		}
	})
	// Returning frees the request and the server's buffers.
	go func() {
		reason := socket.Serve(func(m signal.Message) { in.receive(socket, m) })
		f.metrics.closes.WithLabelValues("instance", reason.GetCode().Name()).Inc()
		if in != nil {
			f.do(func(now time.Time) { in.detach(reason, now) })
			f.running.Done()
		}
	}()
}

// wanted is false once the instance has been told to stop.
func (in *instance) wanted() bool { return in.app.slots[in.slot].instance == in }

func (in *instance) config(now time.Time) []byte {
	a := in.app
	in.configuredAt, in.secret = now, a.fleet.ice.Secret
	options := a.fleet.ice.For(a.name+"-engine", now)
	options.Policy = ""
	return signal.Config(a.relay(in.slot).Dialect(), options)
}

// refresh comes before each viewer, since an engine may outlive its TURN credential.
func (in *instance) refresh(now time.Time) {
	ice := in.app.fleet.ice
	if in.socket != nil && ice.Secret != "" && (now.Sub(in.configuredAt) > ice.TTL/2 || in.secret != ice.Secret) {
		in.socket.Send(in.config(now))
	}
}

func (in *instance) receive(socket *signal.Socket, m signal.Message) {
	if in == nil {
		return
	}
	f := in.app.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if !in.wanted() {
		return
	}
	relay := in.app.relay(in.slot)
	if why := signal.Screen(relay.Dialect(), m); why != nil {
		socket.Close(signal.Violation, why)
	} else if outcome := relay.FromStreamer(m); outcome != (signal.Outcome{}) {
		now := time.Now()
		in.follow(outcome, now)
		f.settle(now)
	}
}

func (in *instance) follow(outcome signal.Outcome, now time.Time) {
	a := in.app
	switch {
	case outcome.Identified && in.process != nil && in.process.identified != nil:
		close(in.process.identified)
	case outcome.Identified:
		in.ready(now)
	case outcome.Dismissed != nil:
		for _, h := range a.slots[in.slot].room.holders {
			if v := h.viewer; v != nil && &v.place == outcome.Dismissed {
				if h.passless {
					v.socket.Close(signal.Dismissed, outcome.Reason)
				}
				a.pool.Remove(h.id, outcome.Reason, now)
			}
		}
	}
}

func (in *instance) ready(now time.Time) {
	if a := in.app; in.wanted() {
		a.log.Info("instance ready", "slot", in.slot)
		a.pool.Ready(in.slot, now)
		a.relay(in.slot).Open()
		if a.act(now); a.pool.State(in.slot) == seat.Active {
			a.tell(a.slots[in.slot].room, now)
		}
	}
}

func (in *instance) detach(reason *musterv1.Error, now time.Time) {
	if a := in.app; in.wanted() {
		in.socket = nil
		a.log.Info("instance's socket closed", "slot", in.slot, "reason", reason.Error())
		// A process that never identified itself may dial again until its start-up times out.
		if in.process == nil || a.relay(in.slot).ID() != "" {
			a.pool.Lost(in.slot, now)
		}
	}
}
