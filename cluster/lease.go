package cluster

import (
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// lease is immutable. Its times are on the member's monotonic clock.
type lease struct {
	name    string
	until   time.Duration
	settled time.Duration // from when the node may take things over
}

// A ZooKeeper leader hears of a follower's live sessions only now and then, so its
// clock for a session may have started as early as the renewal before. A lease and
// a renewal interval together must therefore be shorter than the session.
func leaseLength(session time.Duration) time.Duration   { return session * 2 / 3 }
func renewInterval(session time.Duration) time.Duration { return session / 6 }

func (m *Member) clock() time.Duration { return time.Since(m.born) }

// Lease returns the name of the current incarnation, and whether its entry is
// certain not to have expired. It takes no lock and reads the clock once.
func (m *Member) Lease() (name string, held bool) {
	l := m.lease.Load()
	return l.name, m.clock() < l.until
}

// Settled reports whether the node may take things over from nodes that have
// gone: its connection and its lease have been unbroken for one session timeout.
// By then the others have had time to return from any outage that it shared.
func (m *Member) Settled() bool {
	l, now := m.lease.Load(), m.clock()
	return l.settled <= now && now < l.until
}

// grant extends the lease after the registry has confirmed the entry. It counts
// from the sending of that request, since the reply may be of any age.
func (m *Member) grant(sent, session time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.spent {
		return
	}
	m.timeout.Store(int64(session))
	m.noteLeaseLocked() // after a pause of the process, the lapse timer may not have run yet
	l, now := *m.lease.Load(), m.clock()
	if l.settled == never || now >= l.until {
		l.settled = now + session
	}
	l.until = sent + leaseLength(session)
	m.lease.Store(&l)
	m.noteLeaseLocked()

	if m.lapse != nil {
		m.lapse.Stop()
	}
	m.lapse = time.AfterFunc(l.until-now, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.noteLeaseLocked() && !m.announced {
			m.log.Warn("the lease has lapsed; this node pauses until the registry answers", "name", l.name)
		}
	})
}

// noteLeaseLocked announces that the lease was won or lost, and reports whether it was.
func (m *Member) noteLeaseLocked() bool {
	_, held := m.Lease()
	if held == m.announced {
		return false
	}
	m.announced = held
	m.announceLocked()
	return true
}

// unsettle starts the wait for Settled again, from the next grant.
func (m *Member) unsettle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := *m.lease.Load()
	l.settled = never
	m.lease.Store(&l)
}

// spend ends the current incarnation.
func (m *Member) spend() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spendLocked()
}

func (m *Member) spendLocked() {
	m.spent = true
	m.lease.Store(&lease{name: m.self.Name(), settled: never})
	if m.lapse != nil {
		m.lapse.Stop()
	}
	m.noteLeaseLocked()
	m.keeper.wake.raise()
}

// reincarnate starts the next incarnation, without a lease, unless the node is to stay out.
func (m *Member) reincarnate() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.withdrawn || m.left {
		return false
	}
	m.self.Incarnation++
	m.spent = false
	m.lease.Store(&lease{name: m.self.Name(), settled: never})
	m.announceLocked()
	return true
}
