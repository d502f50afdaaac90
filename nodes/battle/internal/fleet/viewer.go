package fleet

import (
	"net/http"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// viewer is the one socket that a seat has at a time.
type viewer struct {
	socket *signal.Socket
	relay  *signal.Relay
	place  *signal.Viewer
}

func (f *Fleet) serveViewer(w http.ResponseWriter, r *http.Request) {
	// A browser hides why a handshake failed, so even a refusal needs an open socket.
	socket, err := signal.Accept(w, r, signal.ViewerLimits())
	if err != nil {
		return
	}
	a, id, err := f.seatOf(r.URL.Query().Get("pass"))
	var v *viewer
	if err == nil {
		v, err = a.admit(id, socket)
	}
	if err != nil {
		f.metrics.closes.WithLabelValues("viewer", musterv1.CodeOf(err).Name()).Inc()
		socket.Close(musterv1.Public(err))
		_ = socket.Serve(func(signal.Message) {})
		return
	}
	defer f.running.Done()
	reason := socket.Serve(func(m signal.Message) {
		a.mu.Lock()
		defer a.mu.Unlock()
		v.relay.FromViewer(v.place, m)
	})
	a.dropped(id, v)
	f.metrics.closes.WithLabelValues("viewer", reason.GetCode().Name()).Inc()
}

// admit gives a seat to socket and counts that as running. The newest socket
// wins, because a viewer may redial before its drop has been noticed.
func (a *app) admit(id seat.ID, socket *signal.Socket) (*viewer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	slot, err := a.pool.Connect(id, time.Now())
	a.act()
	if err != nil {
		return nil, err
	}
	a.dismiss(id, musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this seat was opened somewhere else"))
	a.fleet.running.Add(1)
	relay := a.slots[slot].relay
	a.viewers[id] = &viewer{socket: socket, relay: relay, place: relay.Join(socket)}
	return a.viewers[id], nil
}

// dismiss closes a seat's socket, if it has one. The caller holds the lock.
func (a *app) dismiss(id seat.ID, reason *musterv1.Error) {
	if v := a.viewers[id]; v != nil {
		delete(a.viewers, id)
		v.relay.Leave(v.place)
		v.socket.Close(reason)
	}
}

func (a *app) dropped(id seat.ID, v *viewer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.viewers[id] != v {
		return
	}
	delete(a.viewers, id)
	v.relay.Leave(v.place)
	a.pool.Disconnect(id, time.Now())
	a.act()
}
