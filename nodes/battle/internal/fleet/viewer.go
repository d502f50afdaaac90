package fleet

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// viewer is a browser's socket. A seat has one at a time.
type viewer struct {
	app    *app
	socket *signal.Socket
	place  signal.Viewer
	// holder and relay are nil without a seat.
	holder *holder
	relay  *signal.Relay
	// choosing is set if a passless viewer may pick any instance.
	passless, choosing bool
	// values are what such a viewer's query may tell the instance.
	values map[string]string
	// controls is set once the page has asked for the messages that Epic's server lacks.
	controls bool
	// measuredAt is when its figures were last counted.
	measuredAt time.Time
	// media is the last outcome of its WebRTC connection that was counted.
	media string
}

// serveViewer serves a socket with a pass, or without one for open, which may be nil.
func (f *Fleet) serveViewer(w http.ResponseWriter, r *http.Request, open *app) {
	// A browser hides why a handshake failed, so even a refusal needs an open socket.
	socket, err := signal.Accept(w, r, signal.ViewerLimits(f.opts.Settings.SilenceTimeout))
	if err != nil {
		return
	}
	query := r.URL.Query()
	v := &viewer{socket: socket, place: signal.Viewer{Peer: socket, Offers: strings.EqualFold(query.Get("OfferToReceive"), "true")}}
	a, id, err := f.seatOf(query.Get("pass"))
	f.do(func(now time.Time) {
		switch {
		case f.closing.Err() != nil:
			err = musterv1.Errorf(musterv1.Code_CODE_SHUTTING_DOWN, "the server is stopping")
		case query.Get("pass") == "" && open != nil && open.settings.OpenTo(remote(r)):
			v.app, v.passless, err = open, true, nil
			v.walkIn(query, now)
		case err == nil:
			v.app = a
			err = v.sit(id, now)
		}
		if err == nil {
			f.running.Add(1)
		}
	})
	if err != nil {
		f.metrics.closes.WithLabelValues("viewer", musterv1.CodeOf(err).Name()).Inc()
		socket.Close(signal.Final, musterv1.Public(err))
		_ = socket.Serve(func(signal.Message) {})
		return
	}
	go v.serve() // Returning frees the request and the server's buffers.
}

func (v *viewer) serve() {
	f := v.app.fleet
	defer f.running.Done()
	defer v.closeWithFleet()()
	reason := v.socket.Serve(v.receive)
	f.metrics.closes.WithLabelValues("viewer", reason.GetCode().Name()).Inc()
	f.do(func(now time.Time) {
		if v.choosing {
			v.app.unseated--
		}
		v.rise(now)
	})
}

func (v *viewer) receive(m signal.Message) {
	f := v.app.fleet
	if strings.HasPrefix(m.Type(), controlPrefix) {
		f.do(func(now time.Time) { v.control(m, now) })
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if why := signal.Screen(v.dialect(), m); why != nil {
		v.socket.Close(signal.Violation, why)
		return
	}
	if v.choosing && v.choose(m, time.Now()) {
		return
	}
	if v.relay != nil {
		v.relay.FromViewer(&v.place, m)
	}
}

func (v *viewer) dialect() seat.Dialect {
	if v.relay != nil {
		return v.relay.Dialect()
	}
	return v.app.settings.Dialect
}

func (v *viewer) config(d seat.Dialect, now time.Time) []byte {
	return signal.Config(d, v.app.fleet.ice.For(v.app.name+"-"+rand.Text()[:8], now))
}

// sit gives the viewer a seat. The newest socket wins, because a viewer may redial
// before its drop has been noticed.
func (v *viewer) sit(id seat.ID, now time.Time) error {
	a := v.app
	if err := a.pool.Connect(id, now); err != nil {
		return err
	}
	h := a.holders[id]
	h.dismiss(signal.Final, musterv1.Errorf(musterv1.Code_CODE_REPLACED, "this seat was opened somewhere else"))
	h.viewer, h.came, h.passless = v, true, v.passless
	v.holder, v.relay, v.place.Input = h, a.relay(h.room.slot), h.input
	if !v.choosing { // or else it has had its greeting
		v.place.Config = v.config(v.dialect(), now)
	}
	if in := a.slots[h.room.slot].instance; in != nil {
		in.refresh(now)
	}
	v.relay.Join(&v.place)
	a.tell(h.room, now)
	return nil
}

// rise takes the viewer off its seat, which is then held for the grace if a pass can
// lead back to it.
func (v *viewer) rise(now time.Time) {
	h := v.holder
	if h == nil {
		return
	}
	h.vacate()
	if h.passless {
		v.app.pool.Remove(h.id, errLeft(), now)
		return
	}
	v.app.tell(h.room, now)
	v.app.pool.Disconnect(h.id, now)
}

// dismiss closes the seat's socket, if it has one.
func (h *holder) dismiss(status signal.Status, reason *musterv1.Error) {
	if h.viewer != nil {
		h.viewer.socket.Close(status, reason)
		h.vacate()
	}
}

func (h *holder) vacate() {
	v := h.viewer
	v.relay.Leave(&v.place)
	v.holder, v.relay, h.viewer = nil, nil, nil
}
