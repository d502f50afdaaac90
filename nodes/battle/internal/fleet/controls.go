package fleet

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// controlPrefix starts the types of our own messages. They never reach an engine, and
// only a page that has sent muster.hello is sent any.
const controlPrefix = "muster."

// roomView is what one viewer is told of its room, at each change.
type roomView struct {
	Type   string `json:"type"`
	Worker string `json:"worker"`
	// Offer asks the page to make the offer.
	Offer  bool              `json:"offer"`
	Values map[string]string `json:"values"`
	You    int               `json:"you"`
	// Seats has the host first.
	Seats      []seatView `json:"seats"`
	Hosted     bool       `json:"hosted"`
	Capacity   int        `json:"capacity"`
	Invitation string     `json:"invitation,omitempty"`
	// EndsInMs is what is left of the session, and IdleInMs of a warning.
	EndsInMs int64 `json:"endsInMs,omitempty"`
	IdleInMs int64 `json:"idleInMs,omitempty"`
}

type seatView struct {
	Seat      int  `json:"seat"`
	Connected bool `json:"connected"`
	Input     bool `json:"input"`
}

// tell sends the state of a room to the pages in it that have asked for that.
func (a *app) tell(r *room, now time.Time) {
	view := roomView{Type: controlPrefix + "room", Worker: a.fleet.opts.NodeID, Values: r.Values, Hosted: r.Battle != "", Capacity: a.settings.Viewers}
	left := func(until time.Time) int64 {
		if until.IsZero() {
			return 0
		}
		return max(until.Sub(now).Milliseconds(), 1)
	}
	session, idle := a.pool.Ends(r.slot)
	view.EndsInMs, view.IdleInMs = left(session), left(idle)
	for _, h := range r.holders {
		view.Seats = append(view.Seats, seatView{Seat: h.number, Connected: h.viewer != nil, Input: h.input})
	}
	for i, h := range r.holders {
		if v := h.viewer; v != nil && v.controls {
			view.You, view.Offer, view.Invitation = h.number, v.dialect() == seat.Dialect427, ""
			if i == 0 && a.settings.Viewers > 1 {
				view.Invitation = r.Invitation
			}
			message, _ := json.Marshal(view) // none of its fields can fail
			v.socket.Send(message)
		}
	}
}

func (v *viewer) control(m signal.Message, now time.Time) {
	a, h, kind := v.app, v.holder, m.Type()[len(controlPrefix):]
	first := kind == "hello" && !v.controls
	v.controls = v.controls || first
	switch {
	case h == nil:
	case first:
		a.tell(h.room, now)
	case kind == "active":
		_, warned := a.pool.Ends(h.room.slot)
		if a.pool.Touch(h.id, now); !warned.IsZero() {
			a.tell(h.room, now)
		}
	case kind == "stats" && now.Sub(v.measuredAt) >= time.Second:
		v.measuredAt = now
		a.fleet.metrics.observe(a.name, m)
	case kind == "media":
		v.media = a.fleet.metrics.observeMedia(a.name, v.media, m)
	case kind == "leave":
		a.pool.Remove(h.id, errLeft(), now)
	case h == h.room.holders[0] && h.room.Battle != "": // strangers who walked in have no host
		a.command(h.room, kind, m, now)
	}
}

// command carries out what a host wants done to a guest.
func (a *app) command(r *room, kind string, m signal.Message, now time.Time) {
	var number int
	var input bool
	m.Field("seat", &number)
	i := slices.IndexFunc(r.holders, func(h *holder) bool { return h.number == number })
	switch {
	case i < 1:
	case kind == "remove":
		r.removed = append(r.removed[max(0, len(r.removed)-maxRemoved+1):], r.holders[i].key)
		a.pool.Remove(r.holders[i].id, errRemoved(), now)
	case kind == "input" && m.Field("input", &input):
		a.setInput(r.holders[i], input, now)
		a.tell(r, now)
	}
}

// setInput has the viewer dial again, since input takes a data channel, and only a
// new peer connection can gain one or be sure to lose it.
func (a *app) setInput(h *holder, input bool, now time.Time) {
	if h.input == input {
		return
	}
	h.input = input
	if h.viewer != nil {
		h.dismiss(signal.TryAgain, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "who has input has changed; connect again"))
		a.pool.Expect(h.id, now)
	}
}
