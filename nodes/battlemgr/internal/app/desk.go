// Package app runs the usher of a stream app, and gives each entrance a Desk at which
// to ask it. In a cluster the usher lives in the app's actor; in `muster matchmaker` it is
// behind a lock.
//
// The actor stores each change in Redis before it answers, so its successor keeps the
// queue's order. While Redis is away it goes on, and stores everything afterwards. While the
// actor is away, desks answer CODE_UNAVAILABLE and no place lapses.
package app

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// boardAge is how long one reading of the board answers every request, and so how late
	// a waiting visitor may hear of a seat.
	boardAge     = 20 * time.Millisecond
	boardTimeout = time.Second
	visitTimeout = 8 * time.Second
	// maxWatchers is how many requests may wait on one place, such as a browser's tabs.
	maxWatchers = 16
)

// Request is a visitor's wish for a seat. The first fields are those of nodev1.Visit.
type Request struct {
	Visitor, Address, Room string
	Queue, Resume          bool
	// New says that Visitor was made up just now, and so holds nothing.
	New bool
	// Values are for the instance, if the visitor is given one.
	Values map[string]string
	// Invitation returns the link that brings guests to a room.
	Invitation func(room string) string

	// For a Lobby room:
	zone   string
	roster []*musterv1.Participant
}

// Standing is a visitor's seat, or else its place.
type Standing struct {
	// Position counts from 1, and is 0 without a place.
	Position uint32
	// Board is shared, and nil until the usher has first been reached.
	Board *nodev1.Board
	Seat  *Seat
}

// Seat is on an external server, or else on a worker.
type Seat struct {
	Room   string
	Server *nodev1.Server
	// Places has one entry for a visitor, and one for each member of a Lobby room.
	Places []*musterv1.Assigned
}

// home is where an app's usher lives.
type home interface {
	// visit returns a seat only once it is held.
	visit(ctx context.Context, r Request) (*nodev1.Standing, *Seat, error)
	leave(ctx context.Context, visitor string) error
	board(ctx context.Context) (*nodev1.Board, error)
	servers(ctx context.Context, m *nodev1.Servers) error
	hosts(ctx context.Context) (*nodev1.Hosts, error)
	drain(ctx context.Context, m *nodev1.DrainHost) error
}

func (r Request) message() *nodev1.Visit {
	return &nodev1.Visit{
		Visitor: r.Visitor, Address: r.Address, Room: r.Room, Queue: r.Queue, Resume: r.Resume,
		Zone: r.zone, Party: uint32(len(r.roster)), NewRoom: rand.Text(), NewBattle: kinds.NewID(),
	}
}

// Desk is one entrance's way to one app. It answers those who only wait from its copy of
// the board, and asks the usher when that could change the answer. It is safe for
// concurrent use.
type Desk struct {
	Name     string
	Settings seat.App
	home     home

	reading atomic.Pointer[reading]
	readMu  sync.Mutex // lets one caller read the board for all

	mu       sync.Mutex // guards the rest
	places   map[string]place
	swept    time.Time
	watchers map[string]*watch
	pumping  bool
}

type reading struct {
	board *nodev1.Board // after an error, the last good one
	err   error
	at    time.Time
}

// place is what the usher last said to a waiting visitor.
type place struct {
	position uint32
	revision uint64
	asked    time.Time
}

type watch struct {
	requests int
	called   chan struct{}
}

func newDesk(name string, settings seat.App, h home) *Desk {
	d := &Desk{Name: name, Settings: settings, home: h, places: map[string]place{}, watchers: map[string]*watch{}}
	d.reading.Store(&reading{})
	return d
}

func (d *Desk) read() *reading {
	if r := d.reading.Load(); time.Since(r.at) < boardAge {
		return r
	}
	d.readMu.Lock()
	defer d.readMu.Unlock()
	last := d.reading.Load()
	if time.Since(last.at) < boardAge {
		return last
	}
	ctx, cancel := context.WithTimeout(context.Background(), boardTimeout)
	defer cancel()
	board, err := d.home.board(ctx)
	if err != nil {
		board, err = last.board, errAway()
	}
	r := &reading{board, err, time.Now()}
	d.reading.Store(r)
	return r
}

func errAway() error {
	return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the queue cannot be reached just now; places are kept, so ask again")
}

// changed lets the next request see what was just done at this desk.
func (d *Desk) changed() {
	d.readMu.Lock()
	defer d.readMu.Unlock()
	d.reading.Store(&reading{board: d.reading.Load().board})
}

// keepEvery is how often the usher must hear of a visitor, so that its place does not lapse.
func (d *Desk) keepEvery() time.Duration { return d.Settings.Queue.PlaceTimeout / 4 }

// Visit seats a visitor, or says where it stands. Its errors are those of usher.Visit and of
// a worker's room; with CODE_UNAVAILABLE comes the last standing that was known.
func (d *Desk) Visit(r Request) (Standing, error) {
	now := d.read()
	if r.New && r.Room == "" && (now.err != nil || !r.Queue && now.board.GetFree() <= now.board.GetWaiting()) {
		return Standing{Board: now.board}, now.err
	}
	d.mu.Lock()
	known, waits := d.places[r.Visitor]
	d.mu.Unlock()
	last := Standing{Position: known.position, Board: now.board}
	if now.err != nil || waits && r.Room == "" && known.revision == now.board.GetRevision() &&
		known.position > now.board.GetFree() && time.Since(known.asked) < d.keepEvery() {
		return last, now.err
	}

	// Not the caller's context: a seat that is half taken when it hangs up would be lost for a while.
	ctx, cancel := context.WithTimeout(context.Background(), visitTimeout)
	defer cancel()
	standing, seat, err := d.home.visit(ctx, r)
	if away(err) {
		return last, errAway()
	}
	d.remember(r.Visitor, standing)
	if seat != nil || !waits && standing.GetPosition() > 0 {
		d.changed()
	}
	return Standing{Position: standing.GetPosition(), Board: now.board, Seat: seat}, err
}

func away(err error) bool {
	code := musterv1.CodeOf(err)
	return code == musterv1.Code_CODE_UNAVAILABLE || code == musterv1.Code_CODE_OUTCOME_UNKNOWN || code == musterv1.Code_CODE_MAILBOX_FULL
}

func (d *Desk) remember(visitor string, s *nodev1.Standing) {
	now := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.GetPosition() == 0 {
		delete(d.places, visitor)
		return
	}
	d.places[visitor] = place{s.GetPosition(), s.GetRevision(), now}
	if life := d.Settings.Queue.PlaceTimeout; now.Sub(d.swept) > life {
		d.swept = now
		maps.DeleteFunc(d.places, func(_ string, p place) bool { return now.Sub(p.asked) > life })
	}
}

// Await is Visit for a visitor who knows that it stands at position. It returns when that
// is no longer so, or when ctx ends, and keeps the place meanwhile.
func (d *Desk) Await(ctx context.Context, r Request, position uint32) (Standing, error) {
	w, err := d.watch(r.Visitor)
	if err != nil {
		return Standing{}, err
	}
	defer d.unwatch(r.Visitor, w)
	// Far back in a long queue, the position is not worth asking for at each step.
	look := time.NewTicker(min(d.keepEvery(), 200*time.Millisecond+time.Duration(position)*time.Millisecond))
	defer look.Stop()
	for {
		s, err := d.Visit(r)
		if !away(err) && (err != nil || s.Seat != nil || s.Position != position || position == 0) {
			return s, err
		}
		select {
		case <-w.called:
		case <-look.C:
		case <-ctx.Done():
			return s, err
		}
	}
}

func (d *Desk) watch(visitor string) (*watch, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.watchers[visitor]
	if w == nil {
		w = &watch{called: make(chan struct{}, 1)}
		d.watchers[visitor] = w
	}
	if w.requests == maxWatchers {
		return nil, musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d requests wait on this place already; one is enough", maxWatchers)
	}
	w.requests++
	if !d.pumping {
		d.pumping = true
		go d.pump()
	}
	return w, nil
}

func (d *Desk) unwatch(visitor string, w *watch) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.requests--; w.requests == 0 {
		delete(d.watchers, visitor)
	}
}

// pump wakes the watchers that the board calls, for as long as there are any.
func (d *Desk) pump() {
	for more := true; more; {
		time.Sleep(time.Until(d.reading.Load().at.Add(boardAge)))
		called := d.read().board.GetCalled()
		d.mu.Lock()
		for _, visitor := range called {
			if w := d.watchers[visitor]; w != nil && len(w.called) == 0 {
				w.called <- struct{}{}
			}
		}
		more = len(d.watchers) > 0
		d.pumping = more
		d.mu.Unlock()
	}
}

// Board returns the app's figures, or the last that were known.
func (d *Desk) Board() *nodev1.Board { return d.read().board }

// Leave gives up a visitor's place or seat, if it has one.
func (d *Desk) Leave(ctx context.Context, visitor string) error {
	defer d.changed()
	d.remember(visitor, nil)
	return d.home.leave(ctx, visitor)
}

// Report passes on descriptions of external servers, which must not be changed afterwards.
func (d *Desk) Report(ctx context.Context, servers ...*nodev1.Server) error {
	defer d.changed()
	return d.home.servers(ctx, &nodev1.Servers{Servers: servers})
}

// Hosts lists the app's workers and external servers.
func (d *Desk) Hosts(ctx context.Context) (*nodev1.Hosts, error) { return d.home.hosts(ctx) }

// Drain stops the host of this name from being offered, or lets it be again.
func (d *Desk) Drain(ctx context.Context, host string, drained bool) error {
	defer d.changed()
	return d.home.drain(ctx, &nodev1.DrainHost{Name: host, Undo: !drained})
}
