package usher

import (
	"slices"
	"time"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// workerTimeout spans several of a worker's reports.
	workerTimeout = 4 * time.Second
	// claimTimeout is longer than an entrance tries one worker.
	claimTimeout = 5 * time.Second
)

// claim is an instance that an entrance is asking a worker for. It ends when the worker
// reports the battle. If the entrance fails or dies, the visitor gets its place back.
type claim struct {
	*stay
	place   *place // nil if the visitor had none
	version uint64 // of the report that showed the instance free
	until   time.Time
	seated  bool
}

func (u *Usher) claim(h *host, m *nodev1.Visit, now time.Time) *nodev1.Way {
	c := &claim{
		stay:  &stay{host: h, room: m.GetNewRoom(), battle: m.GetNewBattle()},
		place: u.line.byVisitor[m.GetVisitor()], version: h.worker.GetVersion(), until: u.deadline(now, claimTimeout),
	}
	if c.place != nil {
		u.line.remove(c.place) // it stays stored until the claim has succeeded
		u.revision++
	}
	h.promised++
	u.claims[m.GetVisitor()], u.rooms[c.room] = c, c.stay
	way := c.way()
	way.Create = true
	return way
}

func (u *Usher) endClaim(visitor string, c *claim, requeue bool, now time.Time) {
	delete(u.claims, visitor)
	if u.rooms[c.room] == c.stay {
		delete(u.rooms, c.room)
	}
	c.host.promised--
	u.revision++
	if c.place != nil && requeue {
		c.place.until = u.deadline(now, u.settings.Queue.PlaceTimeout)
		u.line.insert(c.place)
	} else if c.place != nil {
		u.forgetPlace(c.place)
	}
}

// Settle takes what a worker made of a way.
func (u *Usher) Settle(m *nodev1.Settle, now time.Time) {
	u.Advance(now)
	visitor, battle := m.GetVisitor(), m.GetWay().GetBattle()
	c := u.claims[visitor]
	switch {
	case m.GetWorkerGone(): // so the seat is owed, not over
		u.KeepWorkers(func(id string) bool { return id != m.GetWay().GetWorker() })
	case c != nil && c.battle == battle && m.GetSeated():
		if c.seated = true; c.place != nil {
			u.forgetPlace(c.place)
			c.place = nil
		}
	case c != nil && c.battle == battle:
		c.host.refused = c.host.refused || m.GetWay().GetCreate() && c.host.worker.GetVersion() == c.version
		u.endClaim(visitor, c, true, now)
	case m.GetSeated():
		u.dropPlace(visitor)
	case u.held[visitor] != nil && u.held[visitor].battle == battle:
		delete(u.held, visitor)
	}
}

// Await holds back every seat until these workers have reported, or should have. It is
// for a new usher, which does not know yet who is seated.
func (u *Usher) Await(workers []string, patience time.Duration, now time.Time) {
	u.awaited, u.awaitedUntil = map[string]bool{}, u.deadline(now, patience)
	for _, id := range workers {
		u.awaited[id] = true
	}
}

// Worker takes a worker's report, which the usher keeps.
func (u *Usher) Worker(m *nodev1.WorkerSeats, zone string, now time.Time) {
	u.Advance(now)
	h := u.host(m.GetNodeId())
	if m.GetVersion() < h.worker.GetVersion() {
		return
	}
	h.worker, h.zone, h.refused = m, zone, false
	u.hear(h, m.GetNodeId(), workerTimeout, now)
	delete(u.awaited, m.GetNodeId())

	before := h.stays
	u.unindex(h)
	battles := make(map[string]bool, len(m.GetBattles()))
	for _, b := range m.GetBattles() {
		if b.GetBattleId() != "" {
			battles[b.GetBattleId()] = true
			u.index(&stay{host: h, room: b.GetRoom(), battle: b.GetBattleId(), viewers: b.GetViewers(), since: time.UnixMilli(b.GetSinceUnixMs())})
		}
	}
	for _, s := range before {
		if !battles[s.battle] {
			u.ended(now.Sub(s.since))
		}
	}
	for visitor, c := range u.claims {
		if c.host == h && battles[c.battle] {
			u.endClaim(visitor, c, false, now)
		}
	}
}

func (u *Usher) index(s *stay) {
	s.host.stays = append(s.host.stays, s)
	if s.room != "" {
		u.rooms[s.room] = s
	}
	for _, visitor := range s.viewers {
		u.held[visitor] = s
		u.dropPlace(visitor)
	}
}

func (u *Usher) unindex(h *host) {
	for _, s := range h.stays {
		if u.rooms[s.room] == s {
			delete(u.rooms, s.room)
		}
		for _, visitor := range s.viewers {
			if u.held[visitor] == s {
				delete(u.held, visitor)
			}
		}
	}
	h.stays = nil
}

// KeepWorkers forgets the workers that are alive no longer.
func (u *Usher) KeepWorkers(alive func(id string) bool) {
	u.hosts = slices.DeleteFunc(u.hosts, func(h *host) bool {
		if h.worker == nil || alive(h.key) {
			return false
		}
		u.forget(h)
		return true
	})
}
