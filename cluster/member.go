package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure a Member.
type Options struct {
	// Manager makes the member watch every entry's data. Other members watch the
	// names, read a new entry once, and refresh on a timer.
	Manager  bool
	Strategy Strategy
	// Log may be nil.
	Log *slog.Logger
}

// Member is one node's place in the cluster.
type Member struct {
	registry Registry
	client   Client
	log      *slog.Logger
	born     time.Time // the zero of the lease's clock

	keeper  *keeper
	viewer  *viewer
	stop    context.CancelFunc
	running sync.WaitGroup

	// These are read without mu, and written with it.
	lease   atomic.Pointer[lease]
	view    atomic.Pointer[view]
	timeout atomic.Int64 // the granted session timeout

	mu         sync.Mutex // guards the fields below; never held while calling the registry
	session    Session    // nil between sessions
	self       record
	unreported bool // self has changed since the keeper last took it
	spent      bool // this incarnation is over and must not be leased again
	withdrawn  bool
	left       bool
	announced  bool        // whether the lease was held when changed was last closed
	lapse      *time.Timer // fires when the lease runs out
	changed    chan struct{}
	picker     picker
}

// Join registers self, and returns once the member holds its lease and has a
// view. It sets self's Incarnation and Band, and an empty State means Serving.
//
// It waits for an unreachable registry until ctx ends. ctx bounds only the
// joining; the member lives until Leave.
func Join(ctx context.Context, registry Registry, self Entry, opts Options) (*Member, error) {
	self.Incarnation = 1
	self.State = cmp.Or(self.State, Serving)
	self.Ability = max(self.Ability, 0)
	self.Band = Low.next(self.Ability, self.Capacity)
	self.Modes, self.Apps = slices.Clone(self.Modes), slices.Clone(self.Apps)
	m := &Member{
		registry: registry,
		log:      cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		born:     time.Now(),
		self:     record{Entry: self},
		changed:  make(chan struct{}),
		picker:   picker{strategy: opts.Strategy, random: rand.IntN, tallies: map[string]*tally{}},
	}
	if err := errors.Join(m.self.validate(), opts.Strategy.Validate()); err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	m.client = Client{ID: self.ID, Notify: m.notify, WatchEntries: opts.Manager}
	m.keeper, m.viewer = newKeeper(m), newViewer(m)
	m.lease.Store(&lease{name: self.Name(), settled: never})
	m.view.Store(&view{})

	if err := m.keeper.join(ctx); err != nil {
		m.end()
		m.closeSession(ctx)
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	m.running.Go(func() { m.keeper.run(life) })
	m.running.Go(func() { m.viewer.run(life) })
	return m, nil
}

// Self returns the node's own entry, with changes that are not reported yet.
func (m *Member) Self() Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.self.Entry
}

// SessionTimeout returns the timeout that the registry granted.
func (m *Member) SessionTimeout() time.Duration { return time.Duration(m.timeout.Load()) }

// SetAbility says how much work the node has, and never blocks. Call it at every
// change: managers match the rises against their picks.
func (m *Member) SetAbility(n int) {
	n = max(n, 0)
	m.mu.Lock()
	defer m.mu.Unlock()
	if n == m.self.Ability {
		return
	}
	band := m.self.Band.next(n, m.self.Capacity)
	if !m.unreported || band != m.self.Band {
		m.keeper.wake.raise()
	}
	m.self.Taken += uint64(max(n-m.self.Ability, 0))
	m.self.Ability, m.self.Band, m.unreported = n, band, true
}

// SetSlots sets one mode of Entry.Slots, and never blocks.
func (m *Member) SetSlots(mode string, free int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if was, known := m.self.Slots[mode]; known && was == free {
		return
	}
	slots := map[string]int{} // readers keep the old one
	maps.Copy(slots, m.self.Slots)
	slots[mode] = free
	m.self.Slots, m.unreported = slots, true
	m.keeper.wake.raise()
}

// SetState says whether the node takes new work, and never blocks.
func (m *Member) SetState(state State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self.State, m.unreported = state, true
	m.keeper.wake.raise()
}

// SetStandby says whether the node is picked only when the others are full, and never blocks.
func (m *Member) SetStandby(standby bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self.Standby, m.unreported = standby, true
	m.keeper.wake.raise()
}

// Changed returns a channel that is closed at the next change of the set of
// names, of the node's incarnation, of whether it holds its lease, or of a published
// document. Call it before reading those, so as to miss nothing.
func (m *Member) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

func (m *Member) announceLocked() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// pickGrace is how long picked work may take to reach its node.
const pickGrace = 2 * time.Second

// Pick chooses a serving node from the lowest band that has one, and never
// blocks. The pick counts as one unit of that node's ability until a report shows
// it. The node has the last word: if it refuses, call Unpick and pick again with
// its ID in Query.Except. The errors are ErrNoNode and ErrFull.
func (m *Member) Pick(q Query) (Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	nodes := m.Nodes()
	patience := pickGrace + reportInterval(len(nodes))
	if !m.client.WatchEntries {
		patience += refreshInterval(len(nodes))
	}
	return m.picker.pick(nodes, q, time.Now(), patience)
}

// Unpick takes back one pick of the node with this ID, which led to nothing.
func (m *Member) Unpick(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.picker.unpick(id)
}

// Withdraw drops the lease at once, has the entry removed, and keeps the node out
// until Rejoin. The view, Names and the generation go on working.
func (m *Member) Withdraw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.withdrawn = true
	m.spendLocked()
}

// Rejoin has a withdrawn node registered as a new incarnation. It does not wait
// for that, and does nothing to a node that is not withdrawn.
func (m *Member) Rejoin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.withdrawn = false
	m.keeper.wake.raise()
}

// Leave drops the lease, removes the entry and stops the member for good. After
// an error the member has still stopped, but its entry may stay until the session
// times out. Later calls do nothing.
func (m *Member) Leave(ctx context.Context) error {
	if !m.end() {
		return nil
	}
	m.stop()
	m.running.Wait()
	defer m.closeSession(ctx)
	if !m.keeper.posted {
		return nil
	}
	err := m.use(ctx, func(ctx context.Context, s Session) error { return s.Delete(ctx, m.Self().Name()) })
	if err != nil && !errors.Is(err, ErrNoEntry) && !errors.Is(err, ErrExpired) {
		return fmt.Errorf("leave the cluster: %w", err)
	}
	return nil
}

// end drops the lease for good, and reports whether it is the first to do so.
func (m *Member) end() (first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	first, m.left = !m.left, true
	m.spendLocked()
	return first
}

var errNoSession = fmt.Errorf("%w: the node has no session", ErrUnavailable)

// use runs f on the current session, for at most one session timeout.
func (m *Member) use(ctx context.Context, f func(context.Context, Session) error) error {
	m.mu.Lock()
	s := m.session
	m.mu.Unlock()
	if s == nil {
		return errNoSession
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout())
	defer cancel()
	return f(ctx, s)
}

func (m *Member) closeSession(ctx context.Context) {
	m.mu.Lock()
	s := m.session
	m.session = nil
	m.mu.Unlock()
	if s != nil {
		s.Close(ctx)
	}
}

func (m *Member) notify(e Event) {
	switch e.Kind {
	case NamesChanged:
		m.viewer.wake.raise()
	case EntryChanged:
		m.viewer.invalidate(e.Name)
	case Disconnected:
		m.unsettle()
	case Reconnected:
		m.unsettle()
		m.viewer.invalidateAll()
	case Expired:
		m.spend()
	case DocumentChanged:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.announceLocked()
	}
}

// signal wakes one goroutine. Raising it again before that one wakes adds nothing.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when the signal is raised or d has passed, or else false when ctx
// has ended. A nil signal is never raised.
func (s signal) wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).wait(ctx, d) }
