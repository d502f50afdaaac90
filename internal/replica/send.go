package replica

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/anypb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxPayload is the room in a datagram for records and events.
	MaxPayload = MaxDatagram - 28
	// maxReliable is where a reliable delta is split, so that a large world fits a link's frames.
	maxReliable = 48 << 10
	// ownWeight favours a viewer's own entities, which it predicts from.
	ownWeight = 4
	// maxDebt is how many ticks' budget may be spent ahead.
	maxDebt = 20
)

// Batch is what goes with the changes to one viewer.
type Batch struct {
	Tick, Input uint32
	// Events is for View.Tick. Each is within MaxPayload by EventSize.
	Events []*anypb.Any
	// Always makes View.Tick send a delta even if it is empty.
	Always bool
}

// Sender takes each delta, and the channel that it is for. An unreliable one is
// overwritten by the next, so a Sender that keeps it must clone it.
type Sender func(d *musterv1.Delta, reliable bool)

// EventSize is what an unreliable event takes of a datagram, at most.
func EventSize(event *anypb.Any) int {
	const framing = 8
	return framing + len(event.GetTypeUrl()) + len(event.GetValue())
}

// pick is a record to be sent. It has no data if it is a removal.
type pick struct {
	slot *slot
	data []byte
	kind Kind
}

func (p pick) size() int {
	if p.kind == Removed {
		return protowire.SizeVarint(uint64(p.slot.entity.ID) << 3)
	}
	return len(p.data)
}

func (v *View) pick(s *slot, since stamp) pick {
	if s.hidden {
		return pick{s, nil, Removed}
	}
	p := pick{s, s.entity.record(since, v.owns(s)), Changed}
	if since == 0 {
		p.kind = Spawned
	} else if since < s.entity.whole {
		p.kind = HandedOver
	}
	return p
}

// Sync sends all that the viewer may lack on the reliable channel, whatever the
// budget. What follows on that channel then finds the present state, or a newer one.
func (v *View) Sync(b Batch, to Sender) {
	v.prune()
	v.sendReliably(b, v.due, to)
}

// Tick sends what the viewer has not acknowledged on the unreliable channel, the
// longest waiting first, as far as the budget goes. A record that is too big for a
// datagram goes on the reliable channel.
func (v *View) Tick(b Batch, to Sender) {
	v.prune()
	budget := v.viewer.Budget
	v.credit = min(max(v.credit, -maxDebt*budget)+budget, budget)
	for _, event := range b.Events {
		v.credit -= EventSize(event)
	}

	picks, total := v.world.picks[:0], 0
	for _, s := range v.due {
		weight := cmp.Or(s.entity.Class.Priority, 1)
		if v.owns(s) {
			weight *= ownWeight
		}
		s.waited += weight
		picks = append(picks, v.pick(s, s.acked))
		total += picks[len(picks)-1].size()
	}
	v.world.picks = picks
	if total > v.credit {
		slices.SortStableFunc(picks, func(a, b pick) int { return cmp.Compare(b.slot.waited, a.slot.waited) })
	}
	var large []*slot
	small, left := picks[:0], v.credit
	for _, p := range picks {
		if left <= 0 {
			break
		}
		if left -= p.size(); p.size() > MaxPayload {
			large = append(large, p.slot)
		} else {
			small = append(small, p)
		}
	}
	v.sendReliably(b, large, to)
	if len(small) > 0 || len(b.Events) > 0 || b.Always {
		v.send(b, small, false, to)
	}
}

func (v *View) prune() {
	v.due = slices.DeleteFunc(v.due, func(s *slot) bool {
		if s.due = v.owes(s); !s.due {
			s.waited = 0
		}
		return !s.due
	})
}

func (v *View) sendReliably(b Batch, slots []*slot, to Sender) {
	if len(slots) == 0 {
		return
	}
	picks := make([]pick, len(slots))
	for i, s := range slots {
		picks[i] = v.pick(s, max(s.acked, s.queued))
		if s.queued = v.latest(s); s.hidden {
			v.drop(s)
		}
	}
	b.Events = nil
	v.send(b, picks, true, to)
}

// send makes one delta or more of the picks and the events.
func (v *View) send(b Batch, picks []pick, reliable bool, to Sender) {
	slices.SortStableFunc(picks, func(a, b pick) int { return int(a.kind - b.kind) })
	room := MaxPayload
	if reliable {
		room = maxReliable
	}
	for events := b.Events; ; {
		count, used := 0, 0
		for ; count < len(picks) && (count == 0 || used+picks[count].size() <= room); count++ {
			used += picks[count].size()
		}
		d := v.delta(b, picks[:count], used, reliable)
		v.credit -= used
		for picks = picks[count:]; len(picks) == 0 && len(events) > 0 && (used == 0 || used+EventSize(events[0]) <= room); events = events[1:] {
			d.Events, used = append(d.Events, events[0]), used+EventSize(events[0])
		}
		if to(d, reliable); len(picks) == 0 && len(events) == 0 {
			return
		}
	}
}

func (v *View) delta(b Batch, picks []pick, size int, reliable bool) *musterv1.Delta {
	d := &v.world.lent
	if v.serial++; reliable {
		v.reliable, d = v.serial, new(musterv1.Delta)
	}
	d.Tick, d.Serial, d.Reliable, d.Input = b.Tick, v.serial, v.reliable, b.Input
	d.Changes, d.Events = slices.Grow(d.Changes[:0], size), nil
	f := &v.flights[v.serial%maxFlights]
	// A flight that has landed hands on its list, so that few lists exist.
	if spare := &v.flights[v.ackedSerial%maxFlights]; f.told == nil && len(spare.told) == 0 {
		f.told, spare.told = spare.told, nil
	}
	f.serial, f.reliable, f.told = v.serial, reliable, f.told[:0]
	for _, p := range picks {
		s := p.slot
		if p.kind == Removed {
			d.Changes = protowire.AppendVarint(d.Changes, uint64(s.entity.ID)<<3|recordRemoved)
		}
		d.Changes = append(d.Changes, p.data...)
		s.sent, s.waited = true, 0
		s.entity.group.sent.Add(p.size())
		f.told = append(f.told, told{s, v.latest(s)})
	}
	return d
}
