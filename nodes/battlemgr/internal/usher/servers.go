package usher

import (
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// MaxHosts bounds an app's table of hosts.
const MaxHosts = 10_000

// Server takes an external server's description, which the usher keeps. It fails with
// CODE_FULL for a new server when the table is.
func (u *Usher) Server(m *nodev1.Server, now time.Time) error {
	u.Advance(now)
	h := u.byKey[m.GetUrl()]
	switch {
	case m.GetGone():
		if h != nil && h.server.GetLink() == m.GetLink() {
			u.unlist(h)
		}
		return nil
	case h == nil && len(u.hosts) >= MaxHosts:
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "%d servers are listed already", MaxHosts)
	case h != nil && m.GetLink() != 0 && m.GetLink() < h.server.GetLink():
		return nil // from a connection that has been replaced
	}
	h = u.host(m.GetUrl())
	before := int(h.server.GetViewers())
	if h.server == nil {
		before = len(h.stays) - h.promised
		for _, other := range u.hosts {
			if m.GetLink() == 0 && other.server.GetName() == m.GetName() {
				u.unlist(other) // the same server, at its old address
			}
		}
	}
	h.server = m
	u.hear(h, m.GetName(), time.Duration(m.GetValidMs())*time.Millisecond, now)
	u.count(h, int(m.GetViewers())-before, now)
	return nil
}

// unlist keeps the seats that a server was given, since it may be back at once.
func (u *Usher) unlist(h *host) {
	h.server, h.silent = nil, true
	u.next = time.Time{}
}

// count matches a change in a server's viewers with the seats handed out. A server
// does not say who came or went, so the longest expected is taken to have come.
func (u *Usher) count(h *host, change int, now time.Time) {
	for _, s := range h.stays {
		if change > 0 && !s.arrived {
			s.arrived = true
			h.promised--
			change--
			u.keepSeat(s)
		}
	}
	// Any of those who came may be the one who stays. Some more than fit are remembered.
	remembered := 2 * int(h.server.GetViewers())
	for len(h.stays)-h.promised > remembered {
		s := h.stays[slices.IndexFunc(h.stays, func(s *stay) bool { return s.arrived })]
		u.ended(now.Sub(s.since))
		u.takeBack(s)
	}
}

// stillSeated tells whether a visitor can be sent to its external server again without
// taking another's seat.
func (s *stay) stillSeated() bool {
	h := s.host
	return !h.silent && h.is(seat.Idle, seat.Connecting, seat.Active, seat.Draining) &&
		(!s.arrived || len(h.stays)-h.promised <= int(h.server.GetViewers()))
}

func (u *Usher) handOut(h *host, m *nodev1.Visit, room string, now time.Time) *nodev1.Way {
	visitors := []string{m.GetVisitor()}
	for i := 1; i < int(m.GetParty()); i++ {
		visitors = append(visitors, fmt.Sprint(m.GetVisitor(), "/", i))
	}
	for _, visitor := range visitors {
		if old := u.held[visitor]; old != nil && old.battle == "" {
			u.takeBack(old)
		}
		u.keepSeat(u.addSeat(&stay{host: h, room: room, since: now, visitor: visitor}))
	}
	h.lastVisitor = m.GetVisitor()
	u.dropPlace(m.GetVisitor())
	return &nodev1.Way{Room: room, Server: h.server}
}

func (u *Usher) addSeat(s *stay) *stay {
	s.host.stays, u.held[s.visitor] = append(s.host.stays, s), s
	if !s.arrived {
		s.host.promised++
		u.deadline(s.since, u.settings.Servers.Cooldown)
	}
	return s
}

func (u *Usher) takeBack(s *stay) {
	h := s.host
	h.stays = slices.DeleteFunc(h.stays, func(other *stay) bool { return other == s })
	if !s.arrived {
		h.promised--
	}
	if u.held[s.visitor] == s {
		delete(u.held, s.visitor)
	}
	u.forgetSeat(s)
}

func (u *Usher) endCooldowns(h *host, due func(time.Time) bool) {
	for i := len(h.stays) - 1; i >= 0; i-- {
		if s := h.stays[i]; !s.arrived && due(s.since.Add(u.settings.Servers.Cooldown)) {
			u.takeBack(s)
		}
	}
}

func (u *Usher) serverWithRoom(room string) *host {
	for _, h := range u.hosts {
		if h.server != nil && !h.silent && slices.ContainsFunc(h.stays, func(s *stay) bool { return s.room == room }) {
			return h
		}
	}
	return nil
}
