package fleet

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// A pass works while its seat is held, so its own expiry only has to be far off.
	passLifetime = 365 * 24 * time.Hour
	// maxRemoved is how many removed guests a room remembers.
	maxRemoved = 256
)

// Reservation asks for one instance.
type Reservation struct {
	App, Battle string
	// Room comes back in Seats, and Invitation is the link that the host's page offers.
	Room, Invitation string
	// Viewers tells those who get a seat apart. The first is the host.
	Viewers []string
	// Visited is set when they are visitors, and not players.
	Visited bool
	// Args follow the app's command, and Values reach the instance when it runs.
	Args   []string
	Values map[string]string
	// Done runs once, on a goroutine of its own, when the last seat has gone. It gets
	// the result that the instance posted, or nil.
	Done func(report []byte)
}

// Seat is one viewer's way in. Both URLs hold the pass, so keep them out of logs.
type Seat struct{ Pass, PageURL, SocketURL string }

// room is the viewers of one instance. Those who came without a pass have no Battle.
type room struct {
	Reservation
	app   *app
	slot  int
	since time.Time
	// holders has the host first. When it goes, the next in line is host.
	holders []*holder
	joined  int
	removed []string
	report  []byte
}

// holder is a seat that is held.
type holder struct {
	id   seat.ID
	room *room
	key  string
	// number is what the room calls it.
	number int
	input  bool
	// came is set by its first socket. A passless seat lasts only as long as that.
	came, passless bool
	viewer         *viewer
}

// Reserve takes an instance and returns the viewers' seats in their order. It never
// blocks. It fails with CODE_FULL, CODE_NOT_FOUND or CODE_INVALID.
func (f *Fleet) Reserve(r Reservation) (seats []Seat, err error) {
	a := f.apps[r.App]
	if a == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this worker has no stream app %.64q; see stream.apps", r.App)
	}
	f.do(func(now time.Time) {
		slot, ids, refusal := a.pool.Reserve(len(r.Viewers), r.Args, now)
		if err = refusal; err != nil {
			return
		}
		room := a.open(slot, r, now)
		f.battles[r.Battle] = room
		for i, id := range ids {
			seats = append(seats, a.seat(a.hold(room, id, r.Viewers[i])))
		}
	})
	return seats, err
}

// Allowed returns those of a visitor's values that may reach an instance of the app.
func (f *Fleet) Allowed(app string, query map[string]string) map[string]string {
	if a := f.apps[app]; a != nil {
		return a.current().Allowed(query)
	}
	return nil
}

// Join returns the seat that a viewer holds in a battle or, unless it is returning, a
// new one. It fails with CODE_NOT_FOUND, CODE_FORBIDDEN or CODE_FULL.
func (f *Fleet) Join(battle, viewer string, returning bool) (s Seat, err error) {
	f.do(func(now time.Time) {
		r := f.battles[battle]
		switch h := r.holderOf(viewer); {
		case h != nil:
			if h.viewer == nil && h.came {
				r.app.pool.Expect(h.id, now)
			}
			s = r.app.seat(h)
		case r != nil && slices.Contains(r.removed, viewer):
			err = errRemoved()
		case r == nil || returning:
			err = musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this stream is over, or the seat in it has lapsed")
		default:
			var id seat.ID
			if id, err = r.app.pool.Add(r.slot, now); err == nil {
				s = r.app.seat(r.app.hold(r, id, viewer))
				r.app.tell(r, now)
			}
		}
	})
	return s, err
}

// Leave frees the seat that a viewer holds in a battle, if any.
func (f *Fleet) Leave(battle, viewer string) { f.Expel(battle, viewer, errLeft()) }

// Expel is Leave with the reason that the viewer is given.
func (f *Fleet) Expel(battle, viewer string, reason *musterv1.Error) {
	f.do(func(now time.Time) {
		if h := f.battles[battle].holderOf(viewer); h != nil {
			h.room.app.pool.Remove(h.id, reason, now)
		}
	})
}

func errRemoved() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "the host has removed you from this room")
}

func errLeft() *musterv1.Error {
	return musterv1.Errorf(musterv1.Code_CODE_LEFT, "you have left this stream")
}

func (r *room) holderOf(viewer string) *holder {
	if r == nil || viewer == "" {
		return nil
	}
	if i := slices.IndexFunc(r.holders, func(h *holder) bool { return h.key == viewer }); i >= 0 {
		return r.holders[i]
	}
	return nil
}

func (r *room) describe() *nodev1.Occupied {
	o := &nodev1.Occupied{BattleId: r.Battle, Room: r.Room, SinceUnixMs: r.since.UnixMilli()}
	for _, h := range r.holders {
		o.Viewers = append(o.Viewers, h.key)
		if h.viewer != nil {
			o.Connected++
		}
	}
	return o
}

func (a *app) open(slot int, r Reservation, now time.Time) *room {
	if r.Values == nil {
		r.Values = map[string]string{}
	}
	a.slots[slot].room = &room{Reservation: r, app: a, slot: slot, since: now}
	return a.slots[slot].room
}

func (a *app) hold(r *room, id seat.ID, key string) *holder {
	r.joined++
	h := &holder{id: id, room: r, key: key, number: r.joined, input: len(r.holders) == 0 || r.Battle == "" || a.settings.GuestInput}
	r.holders, a.holders[id] = append(r.holders, h), h
	return h
}

func (a *app) evict(h *holder, reason *musterv1.Error, now time.Time) {
	r := h.room
	wasHost := r.holders[0] == h
	h.dismiss(signal.Final, reason)
	delete(a.holders, h.id)
	r.holders = slices.DeleteFunc(r.holders, func(other *holder) bool { return other == h })
	if wasHost && len(r.holders) > 0 {
		a.setInput(r.holders[0], true, now)
	}
	a.tell(r, now)
}

func (a *app) release(s *slot) {
	r := s.room
	s.room = nil
	delete(a.fleet.battles, r.Battle)
	if s.instance == nil {
		s.relay = nil // its dialect may be out of date by the next start
	}
	if r.Done != nil {
		go r.Done(r.report)
	}
}

func (a *app) seat(h *holder) Seat {
	f := a.fleet
	claims := pass.Claims{Door: f.opts.NodeID, Subject: fmt.Sprintf("%s/%d", a.name, h.id), Expires: time.Now().Add(passLifetime)}
	if !h.room.Visited {
		claims.Player = h.key
	}
	signed := f.opts.Keys.Sign(claims)
	page, socket := a.public()
	query := url.Values{"pass": {signed}}
	socket.RawQuery = query.Encode()
	// Epic's stock page drops its own query when it dials, and takes a whole URL from ss.
	query.Set("ss", socket.String())
	return Seat{Pass: signed, PageURL: page + "?" + query.Encode(), SocketURL: socket.String()}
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
