package fleet

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxUnseated bounds the sockets of one app that are free to choose an instance.
const maxUnseated = 4096

// walkIn greets a viewer who needs no pass, as Epic's server would.
func (v *viewer) walkIn(query url.Values, now time.Time) {
	a := v.app
	// Whoever asked the entrance for an address comes with nothing to show.
	if h := a.awaited(); h != nil && v.sit(h.id, now) == nil {
		return
	}
	values := map[string]string{}
	for name := range query {
		values[name] = query.Get(name)
	}
	v.values = a.settings.Allowed(values)
	switch listed := a.listed(); {
	case a.settings.Dialect >= seat.Dialect52 && a.unseated < maxUnseated:
		a.unseated++
		v.choosing = true
		v.socket.Send(v.config(v.dialect(), now))
	case a.settings.Dialect >= seat.Dialect52:
		v.socket.Close(signal.TryAgain, musterv1.Errorf(musterv1.Code_CODE_FULL, "too many viewers are waiting"))
	case len(listed) == 0:
		v.socket.Close(signal.TryAgain, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no streamer is connected"))
	default:
		v.take(listed[0], now)
	}
}

// awaited returns the visitor's seat that has waited longest for a socket that it was
// promised.
func (a *app) awaited() (oldest *holder) {
	for _, h := range a.holders {
		if h.viewer == nil && (!h.came || h.passless) && h.room.Visited && (oldest == nil || h.id < oldest.id) {
			oldest = h
		}
	}
	return oldest
}

// listed returns the slots that a viewer without a pass may choose from, those with a
// free seat first.
func (a *app) listed() []int {
	var free, full []int
	for i, s := range a.slots {
		switch walkedIn := s.room != nil && s.room.Battle == ""; {
		case !walkedIn && a.pool.State(i) != seat.Idle:
		case a.pool.HasRoom(i):
			free = append(free, i)
		default:
			full = append(full, i)
		}
	}
	return append(free, full...)
}

// choose handles what a viewer says about which instance it wants, and reports whether
// that was all there is to m.
func (v *viewer) choose(m signal.Message, now time.Time) (handled bool) {
	a, kind := v.app, m.Type()
	first := v.holder == nil && signal.Relayed(v.dialect(), m)
	switch {
	case kind == "ping":
		v.socket.Send(m.Pong())
		return true
	case kind == "listStreamers":
		var ids []string
		for _, slot := range a.listed() {
			ids = append(ids, a.relay(slot).ID())
		}
		v.socket.Send(signal.StreamerList(ids...))
		return true
	case kind != "subscribe" && kind != "unsubscribe" && !first:
		return false
	case kind == "subscribe" && v.relay != nil && v.relay.ID() == m.Text("streamerId"):
		return false
	}
	defer a.fleet.settle(now)
	v.rise(now)
	a.fleet.settle(now)
	listed := a.listed()
	i := slices.IndexFunc(listed, func(slot int) bool { return first || a.relay(slot).ID() == m.Text("streamerId") })
	if i >= 0 && kind != "unsubscribe" {
		v.take(listed[i], now)
	} else if kind == "subscribe" && v.dialect() >= seat.Dialect55 {
		v.socket.Send(signal.SubscribeFailed("There is no such streamer."))
	}
	return false
}

// take seats the viewer on one of the listed slots, or says that it is full.
func (v *viewer) take(slot int, now time.Time) {
	a := v.app
	id, err := a.pool.Add(slot, now)
	if err == nil {
		r := a.slots[slot].room
		if r == nil {
			r = a.open(slot, Reservation{Values: v.values}, now)
		}
		a.hold(r, id, "")
		err = v.sit(id, now)
	}
	if err != nil && v.dialect() >= seat.Dialect55 {
		v.socket.Send(signal.SubscribeFailed("Every seat of this streamer is taken."))
	} else if err != nil {
		v.socket.Close(signal.TryAgain, musterv1.Public(err))
	}
}

// closeWithFleet is for a viewer who has no seat to lose when the fleet closes.
func (v *viewer) closeWithFleet() (cancel func() bool) {
	return context.AfterFunc(v.app.fleet.closing, func() {
		v.socket.Close(signal.Final, musterv1.Errorf(musterv1.Code_CODE_SHUTTING_DOWN, "the server is stopping"))
	})
}
