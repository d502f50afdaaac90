package usher

import (
	"slices"
	"time"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// forgetAfter is how long a silent host is remembered, with the seats that it was given.
const forgetAfter = 5 * time.Minute

// host is a worker, an external server, or neither: an address whose server is away
// while seats on it are remembered.
type host struct {
	key, name string
	worker    *nodev1.WorkerSeats
	server    *nodev1.Server
	zone      string

	heard, until time.Time
	silent       bool // until has passed
	drained      bool
	// refused means that the worker has turned a visitor away since its last report.
	refused bool

	stays []*stay
	// promised counts the seats that are handed out and not yet in its reports.
	promised    int
	lastPick    uint64
	lastVisitor string
}

// stay is a battle on a worker, or one visitor's seat on an external server.
type stay struct {
	host    *host
	room    string
	since   time.Time
	battle  string
	viewers []string
	// On an external server:
	visitor string
	arrived bool
}

func (s *stay) way() *nodev1.Way {
	if s.battle == "" {
		return &nodev1.Way{Room: s.room, Server: s.host.server}
	}
	return &nodev1.Way{Room: s.room, Worker: s.host.key, Battle: s.battle}
}

func (h *host) listed() bool { return h.worker != nil || h.server != nil }

// serving tells whether the host may be given visitors, now or when its present ones leave.
func (h *host) serving() bool {
	return !h.silent && !h.drained && (h.worker != nil || h.is(seat.Idle, seat.Connecting, seat.Active))
}

func (h *host) is(states ...seat.State) bool {
	return slices.ContainsFunc(states, func(s seat.State) bool { return s.String() == h.server.GetState() })
}

func (h *host) seats() int {
	if !h.serving() {
		return 0
	}
	return int(h.worker.GetSlots() + h.server.GetSeats())
}

func (h *host) free() int {
	switch {
	case h.silent || h.drained || h.refused:
		return 0
	case h.worker != nil:
		return max(0, int(h.worker.GetFree())-h.promised)
	case h.server.GetViewers() < h.server.GetSeats() && h.is(seat.Idle, seat.Active):
		return max(0, int(h.server.GetSeats()-h.server.GetViewers())-h.promised)
	}
	return 0
}

func (h *host) viewers() int {
	n := int(h.server.GetViewers())
	for _, b := range h.worker.GetBattles() {
		n += max(len(b.GetViewers()), int(b.GetConnected()))
	}
	return n
}

// cold tells whether a visitor would wait for an engine to start.
func (h *host) cold() bool { return h.worker != nil && int(h.worker.GetReady()) <= h.promised }

func (u *Usher) free() (n int) {
	if len(u.awaited) > 0 {
		return 0 // a visitor may hold a seat that is not known yet
	}
	for _, h := range u.hosts {
		n += h.free()
	}
	return n
}

// choose spares the workers on standby, prefers a ready instance to one that must start,
// and then follows the strategy.
func (u *Usher) choose(m *nodev1.Visit) *host {
	var fit []*host
	for _, h := range u.hosts {
		free := h.free()
		if free == 0 || h.server != nil && free < int(m.GetParty()) || h.worker != nil && m.GetZone() != "" && h.zone != m.GetZone() {
			continue
		}
		if h.lastVisitor == m.GetVisitor() {
			return h
		}
		fit = append(fit, h)
	}
	if slices.ContainsFunc(fit, func(h *host) bool { return !h.worker.GetStandby() }) {
		fit = slices.DeleteFunc(fit, func(h *host) bool { return h.worker.GetStandby() })
	}
	if slices.ContainsFunc(fit, func(h *host) bool { return !h.cold() }) {
		fit = slices.DeleteFunc(fit, (*host).cold)
	}
	switch {
	case len(fit) == 0:
		return nil
	case u.settings.Strategy == seat.Random:
		return fit[u.random.IntN(len(fit))]
	case u.settings.Strategy == seat.RoundRobin:
		return slices.MinFunc(fit, func(a, b *host) int { return int(int64(a.lastPick - b.lastPick)) })
	}
	return slices.MinFunc(fit, func(a, b *host) int { return a.viewers() + a.promised - b.viewers() - b.promised })
}

func (u *Usher) host(key string) *host {
	h := u.byKey[key]
	if h == nil {
		h = &host{key: key}
		u.byKey[key], u.hosts = h, append(u.hosts, h)
	}
	return h
}

func (u *Usher) hear(h *host, name string, valid time.Duration, now time.Time) {
	h.name, h.drained, h.silent = name, u.drained[name], false
	h.heard, h.until = now, u.deadline(now, valid)
}

func (u *Usher) advanceHosts(due func(time.Time) bool) {
	u.hosts = slices.DeleteFunc(u.hosts, func(h *host) bool {
		h.silent = h.silent || due(h.until)
		if h.silent && h.server.GetLink() != 0 {
			h.server = nil // its BattleMgr has gone, and with it the connection
		}
		if h.worker == nil {
			u.endCooldowns(h, due)
		}
		unused := !h.listed() && len(h.stays) == 0
		if unused || h.silent && due(h.heard.Add(forgetAfter)) {
			u.forget(h)
			return true
		}
		return false
	})
}

// forget leaves it to the caller to take h out of u.hosts.
func (u *Usher) forget(h *host) {
	if h.worker != nil {
		for visitor, s := range u.held {
			if s.host == h {
				u.owed[visitor] = u.deadline(h.heard, owedFor)
			}
		}
		for visitor, c := range u.claims {
			if c.host == h && c.seated { // it died before it could report this viewer
				u.owed[visitor] = u.deadline(h.heard, owedFor)
				u.endClaim(visitor, c, false, h.heard)
			}
		}
		u.unindex(h)
		u.setDrained(h.name, false) // no node's id comes twice
	} else {
		for len(h.stays) > 0 {
			u.takeBack(h.stays[0])
		}
	}
	delete(u.byKey, h.key)
}

// Drain stops the host of this name from being offered, also after it reconnects, or
// lets it be again. Its viewers stay.
func (u *Usher) Drain(name string, drained bool) error {
	found := u.drained[name]
	for _, h := range u.hosts {
		if h.listed() && h.name == name {
			h.drained, found = drained, true
		}
	}
	if !found {
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no host is named %.64q; take the name from the list of hosts", name)
	}
	u.setDrained(name, drained)
	return nil
}

// Hosts lists the hosts for the operator.
func (u *Usher) Hosts(now time.Time) *nodev1.Hosts {
	u.Advance(now)
	list := &nodev1.Hosts{Waiting: uint32(len(u.line.places))}
	for _, h := range u.hosts {
		if h.listed() {
			list.Hosts = append(list.Hosts, &nodev1.Host{
				Name: h.name, Kind: h.kind(), Url: h.server.GetUrl(), State: h.state(), Drained: h.drained,
				Viewers: uint32(h.viewers()), Seats: h.worker.GetSlots() + h.server.GetSeats(), Free: uint32(h.free()),
				SilentMs: now.Sub(h.heard).Milliseconds(), TimestampUnixMs: h.server.GetTimestampUnixMs(),
			})
		}
	}
	return list
}

func (h *host) kind() string {
	switch {
	case h.worker != nil:
		return "worker"
	case h.server.GetLink() != 0:
		return "cirrus"
	}
	return "post"
}

func (h *host) state() string {
	switch {
	case h.silent:
		return seat.Unhealthy.String()
	case h.drained:
		return seat.Draining.String()
	case h.server != nil && !h.is(seat.Idle):
		return h.server.GetState()
	case h.viewers() > 0:
		return seat.Active.String()
	case h.promised > 0:
		return seat.Connecting.String()
	case h.cold():
		return seat.Starting.String()
	}
	return seat.Idle.String()
}
