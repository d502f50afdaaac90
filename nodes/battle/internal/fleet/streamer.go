package fleet

import (
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (f *Fleet) serveStreamer(w http.ResponseWriter, r *http.Request) {
	a := f.apps[r.PathValue("app")]
	var in *instance
	if a != nil {
		in = a.instanceWith(r.PathValue("token"))
	}
	if in == nil {
		http.Error(w, "no running instance has this URL; pass {streamer_url} on unchanged", http.StatusForbidden)
		return
	}
	socket, err := signal.Accept(w, r, signal.StreamerLimits(a.settings.Viewers))
	if err != nil {
		return
	}
	if a.attach(in, socket) {
		defer f.running.Done()
	}
	reason := socket.Serve(func(m signal.Message) { a.fromStreamer(in, socket, m) })
	f.metrics.closes.WithLabelValues("instance", reason.GetCode().Name()).Inc()
	a.detach(in, socket, reason)
}

func (a *app) instanceWith(token string) *instance {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.slots {
		if s.instance != nil && subtle.ConstantTimeCompare([]byte(s.instance.token), []byte(token)) == 1 {
			return s.instance
		}
	}
	return nil
}

// attach makes socket the instance's and counts it as running, or else closes it.
func (a *app) attach(in *instance, socket *signal.Socket) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.slots[in.slot].instance != in || in.socket != nil {
		socket.Close(musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "this instance has a socket already, or is being stopped"))
		return false
	}
	a.fleet.running.Add(1)
	in.socket = socket
	a.slots[in.slot].relay.Attach(socket)
	return true
}

// relayOf returns nil unless socket speaks for an instance that is still wanted.
func (a *app) relayOf(in *instance, socket *signal.Socket) *signal.Relay {
	if s := a.slots[in.slot]; s.instance == in && in.socket == socket {
		return s.relay
	}
	return nil
}

func (a *app) fromStreamer(in *instance, socket *signal.Socket, m signal.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	relay := a.relayOf(in, socket)
	if relay == nil {
		return
	}
	switch outcome := relay.FromStreamer(m); {
	case outcome.Ready:
		a.log.Info("instance ready", "slot", in.slot)
		a.pool.Ready(in.slot, time.Now())
		a.act()
	case outcome.Dismissed != nil:
		for id, v := range a.viewers {
			if v.place == outcome.Dismissed {
				a.pool.Remove(id, outcome.Reason, time.Now())
			}
		}
		a.act()
	}
}

func (a *app) detach(in *instance, socket *signal.Socket, reason *musterv1.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	relay := a.relayOf(in, socket)
	if relay == nil {
		return
	}
	in.socket = nil
	a.log.Info("instance's socket closed", "slot", in.slot, "reason", reason.Error())
	// One that never identified itself may dial again until its start-up times out.
	if relay.Ready() {
		a.pool.Lost(in.slot, time.Now())
		a.act()
	}
}
