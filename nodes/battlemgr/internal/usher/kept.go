package usher

import (
	"cmp"
	"slices"
	"time"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Changes hands over the facts to store since the last call, by key. Nil is one to delete.
func (u *Usher) Changes() map[string]*nodev1.Kept {
	if len(u.changes) == 0 {
		return nil
	}
	changes := u.changes
	u.changes = map[string]*nodev1.Kept{}
	return changes
}

// Everything is Changes for a store that starts empty.
func (u *Usher) Everything() map[string]*nodev1.Kept {
	clear(u.changes)
	for _, p := range u.line.places {
		u.keepPlace(p)
	}
	for _, c := range u.claims {
		if c.place != nil {
			u.keepPlace(c.place)
		}
	}
	for _, h := range u.hosts {
		for _, s := range h.stays {
			if s.battle == "" {
				u.keepSeat(s)
			}
		}
	}
	for name := range u.drained {
		u.keepDrained(name)
	}
	return u.Changes()
}

// Restore gives a new usher what its predecessor stored. Each place gets its full time.
func (u *Usher) Restore(facts []*nodev1.Kept, now time.Time) {
	slices.SortFunc(facts, func(a, b *nodev1.Kept) int {
		return cmp.Or(cmp.Compare(a.GetPlace().GetNumber(), b.GetPlace().GetNumber()), cmp.Compare(a.GetSeat().GetSinceUnixMs(), b.GetSeat().GetSinceUnixMs()))
	})
	for _, fact := range facts {
		if p := fact.GetPlace(); p != nil {
			u.line.insert(&place{visitor: p.GetVisitor(), address: p.GetAddress(), number: p.GetNumber()})
		} else if s := fact.GetSeat(); s != nil {
			h := u.host(s.GetUrl())
			h.heard = now
			u.addSeat(&stay{host: h, room: s.GetRoom(), since: time.UnixMilli(s.GetSinceUnixMs()), visitor: s.GetVisitor(), arrived: s.GetArrived()})
		} else if name := fact.GetDrained(); name != "" {
			u.drained[name] = true
		}
	}
	u.Excuse(now)
}

func (u *Usher) keepPlace(p *place) {
	u.changes["place "+p.visitor] = &nodev1.Kept{Fact: &nodev1.Kept_Place{Place: &nodev1.KeptPlace{Visitor: p.visitor, Address: p.address, Number: p.number}}}
}

func (u *Usher) forgetPlace(p *place) { u.changes["place "+p.visitor] = nil }

func (s *stay) storedAs() string { return "seat " + s.visitor + " " + s.room }

func (u *Usher) keepSeat(s *stay) {
	u.changes[s.storedAs()] = &nodev1.Kept{Fact: &nodev1.Kept_Seat{Seat: &nodev1.KeptSeat{
		Visitor: s.visitor, Url: s.host.key, Room: s.room, SinceUnixMs: s.since.UnixMilli(), Arrived: s.arrived,
	}}}
}

func (u *Usher) forgetSeat(s *stay) { u.changes[s.storedAs()] = nil }

func (u *Usher) keepDrained(name string) {
	u.changes["drained "+name] = &nodev1.Kept{Fact: &nodev1.Kept_Drained{Drained: name}}
}

func (u *Usher) setDrained(name string, drained bool) {
	if drained {
		u.drained[name] = true
		u.keepDrained(name)
	} else if u.drained[name] {
		delete(u.drained, name)
		u.changes["drained "+name] = nil
	}
}
