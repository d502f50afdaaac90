package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	openTimeout = 10 * time.Second
	retryPause  = 100 * time.Millisecond
	// warnInterval spaces the warnings of one outage.
	warnInterval = 30 * time.Second
	// urgentInterval spaces the reports of a new band or state, for a node that hovers at Full.
	urgentInterval = 50 * time.Millisecond
)

// reportInterval spaces the reports of ability alone, so that a whole cluster
// writes at most about 100 of them a second.
func reportInterval(nodes int) time.Duration {
	return max(time.Second, time.Duration(nodes)*time.Second/100)
}

// reportGap returns how long after the report last the report next may follow.
func reportGap(last, next record, nodes int) (gap time.Duration, needed bool) {
	if last.Band != next.Band || last.State != next.State || last.Standby != next.Standby || !maps.Equal(last.Slots, next.Slots) {
		return urgentInterval, true
	}
	return reportInterval(nodes), last.Ability != next.Ability || last.Taken != next.Taken
}

// keeper keeps a member's session open, its entry listed and current, and its
// lease held. Apart from wake, its fields belong to one goroutine.
type keeper struct {
	m    *Member
	wake signal

	posted     bool   // the registry may hold the current incarnation's entry
	registered bool   // it does, and the view has shown it
	reported   record // what the entry holds; zero if a write's outcome is unknown

	// On the member's clock:
	reportedAt time.Duration
	renewAt    time.Duration
	heardAt    time.Duration // when the session last answered
	warnAt     time.Duration // no warning before this; 0 while all is well
}

func newKeeper(m *Member) *keeper { return &keeper{m: m, wake: make(signal, 1)} }

// join steps until the lease is held.
func (k *keeper) join(ctx context.Context) error {
	for {
		pause, err := k.step(ctx)
		switch _, held := k.m.Lease(); {
		case err == nil && held:
			return nil
		case err == nil:
			err = ErrUnavailable // in case ctx ends before the next step
		case errors.Is(err, ErrUnavailable), errors.Is(err, ErrExpired), errors.Is(err, ErrNoEntry):
			pause = k.mend(ctx, err)
		default:
			return err
		}
		if !sleep(ctx, pause) {
			if !errors.Is(err, ctx.Err()) {
				err = errors.Join(err, ctx.Err())
			}
			return err
		}
	}
}

func (k *keeper) run(ctx context.Context) {
	for {
		pause, err := k.step(ctx)
		wake := k.wake
		if err != nil {
			pause, wake = k.mend(ctx, err), nil
		}
		if !wake.wait(ctx, pause) {
			return
		}
	}
}

// step does what is due, and returns how long it is until more will be.
func (k *keeper) step(ctx context.Context) (pause time.Duration, err error) {
	m := k.m
	m.mu.Lock()
	session, self, spent := m.session, m.self, m.spent
	m.mu.Unlock()

	switch {
	case session == nil:
		return 0, k.open(ctx)
	case spent && k.posted:
		err := k.call(ctx, func(ctx context.Context, s Session) error { return s.Delete(ctx, self.Name()) })
		k.posted = err != nil
		return 0, err
	case spent:
		k.registered = false
		if m.reincarnate() {
			return 0, nil
		}
		// A withdrawn node must still notice that its session has died.
		return renewInterval(session.Timeout()), k.call(ctx, func(ctx context.Context, s Session) error { return s.Sync(ctx) })
	case !k.registered:
		return 0, k.register(ctx)
	}

	now, due := m.clock(), k.renewAt
	if gap, needed := reportGap(k.reported, self, len(m.Nodes())); needed {
		if k.reportedAt+gap <= now {
			return 0, k.renew(ctx, k.report)
		}
		due = min(due, k.reportedAt+gap)
	}
	if due > now {
		return due - now, nil
	}
	return 0, k.renew(ctx, func(ctx context.Context, s Session) error { return s.Check(ctx, self.Name()) })
}

func (k *keeper) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	s, err := k.m.registry.Open(ctx, k.m.client)
	if err != nil {
		return err
	}
	k.heardAt = k.m.clock()
	k.m.mu.Lock()
	k.m.session = s
	k.m.timeout.Store(int64(s.Timeout()))
	k.m.mu.Unlock()
	k.m.viewer.invalidateAll()
	return nil
}

func (k *keeper) register(ctx context.Context) error {
	err := k.renew(ctx, func(ctx context.Context, s Session) error {
		k.posted = true
		if err := k.write(ctx, s.Create); err != nil {
			return err
		}
		// Whoever sees the lease held finds the node in its own view.
		return k.m.viewer.refresh(ctx, false)
	})
	if err == nil {
		k.registered = true
		k.m.log.Info("registered in the cluster", "name", k.reported.Name(), "session_timeout", k.m.SessionTimeout())
	}
	return err
}

func (k *keeper) report(ctx context.Context, s Session) error { return k.write(ctx, s.Update) }

func (k *keeper) write(ctx context.Context, put func(context.Context, string, []byte) error) error {
	m := k.m
	m.mu.Lock()
	self := m.self
	m.unreported = false
	m.mu.Unlock()

	k.reported, k.reportedAt = record{}, m.clock()
	if err := put(ctx, self.Name(), self.encode()); err != nil {
		return err
	}
	k.reported = self
	m.viewer.invalidate(self.Name())
	return nil
}

// renew extends the lease if confirm, which writes or checks the entry, succeeds.
func (k *keeper) renew(ctx context.Context, confirm func(context.Context, Session) error) error {
	return k.call(ctx, func(ctx context.Context, s Session) error {
		sent := k.m.clock()
		if err := confirm(ctx, s); err != nil {
			return err
		}
		timeout := s.Timeout()
		k.renewAt = sent + renewInterval(timeout)
		k.m.grant(sent, timeout)
		return nil
	})
}

func (k *keeper) call(ctx context.Context, f func(context.Context, Session) error) error {
	if err := k.m.use(ctx, f); err != nil {
		return err
	}
	if k.warnAt != 0 {
		k.m.log.Info("the registry answers again")
	}
	k.heardAt, k.warnAt = k.m.clock(), 0
	return nil
}

// mend deals with a failed step, and returns how long to wait before the next.
func (k *keeper) mend(ctx context.Context, err error) (pause time.Duration) {
	m := k.m
	switch {
	case ctx.Err() != nil:
		return 0
	case errors.Is(err, ErrNoEntry):
		k.posted = false
		m.spend()
		return 0
	case errors.Is(err, ErrExpired) || k.stranded(ctx):
		m.log.Warn("the registry session has ended; opening another", "name", m.Self().Name())
		if k.posted {
			k.posted = false
			m.spend()
		}
		m.closeSession(ctx)
		return 0
	}
	if now := m.clock(); now >= k.warnAt && ctx.Err() == nil {
		k.warnAt = now + warnInterval
		m.log.Warn("cannot keep this node registered; still trying", "error", err)
	}
	return retryPause
}

// stranded reports whether the session has long been silent although the registry
// answers a new one, and lists no entry of this node. That is how a wiped server
// looks: it turns the old session away without saying that it has expired.
//
// A session is never given up for silence alone. It survives any outage of the
// registry itself, and then the node keeps its name and all that it owns.
func (k *keeper) stranded(ctx context.Context) bool {
	m := k.m
	m.mu.Lock()
	session, name := m.session, m.self.Name()
	m.mu.Unlock()
	if session == nil || m.clock()-k.heardAt < session.Timeout() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, session.Timeout())
	defer cancel()
	probe, err := m.registry.Open(ctx, Client{ID: m.client.ID})
	if err != nil {
		return false
	}
	defer probe.Close(ctx)
	if err := probe.Sync(ctx); err != nil {
		return false
	}
	names, err := probe.Names(ctx)
	return err == nil && !slices.Contains(names, name)
}
