package fleet

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	"github.com/muster/muster/nodes/battle/internal/supervise"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// stopGrace is how long an instance has to exit before it is killed.
const stopGrace = 5 * time.Second

// app is the shell around one seat.Pool: it reports events and carries out actions.
type app struct {
	fleet    *Fleet
	name     string
	settings seat.App
	// streamerURL lacks only an instance's token.
	streamerURL string
	log         *slog.Logger

	mu      sync.Mutex // guards the fields below and all that they point to
	pool    *seat.Pool
	timer   *time.Timer
	slots   []slot
	viewers map[seat.ID]*viewer
}

type slot struct {
	// relay belongs to instance, or to the next one while that is nil.
	relay    *signal.Relay
	instance *instance
	// done is the reservation's callback.
	done func()
	// counted is the state under which the metrics show this slot.
	counted seat.State
}

// instance is a process from its launch until it is told to stop.
type instance struct {
	slot   int
	token  string
	stop   context.CancelFunc
	socket *signal.Socket
}

func newApp(f *Fleet, name string, settings seat.App, streamerURL string) *app {
	a := &app{
		fleet: f, name: name, settings: settings, streamerURL: streamerURL,
		log:     f.opts.Log.With("app", name),
		slots:   make([]slot, settings.Slots),
		viewers: map[seat.ID]*viewer{},
	}
	for i := range a.slots {
		a.slots[i].relay = signal.NewRelay()
	}
	f.metrics.slots.WithLabelValues(name, seat.Cold.String()).Add(float64(settings.Slots))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pool = seat.NewPool(settings, time.Now())
	a.timer = time.AfterFunc(settings.StartTimeout, a.advance)
	a.act()
	return a
}

func (a *app) reserve(viewers int, done func()) ([]seat.ID, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	slot, ids, err := a.pool.Reserve(viewers, time.Now())
	a.act() // first, since it may release the slot's previous reservation
	if err == nil {
		a.slots[slot].done = done
	}
	return ids, err
}

func (a *app) advance() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pool.Advance(time.Now())
	a.act()
}

func (a *app) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pool.Close()
	a.act()
}

// act must follow every event given to the pool, under the same hold of the lock.
func (a *app) act() {
	for _, action := range a.pool.Actions() {
		s := &a.slots[action.Slot]
		switch action.Verb {
		case seat.Start:
			s.instance = a.start(action.Slot)
		case seat.Stop:
			a.stop(s, action.Reason)
		case seat.Evict:
			a.dismiss(action.Seat, action.Reason)
		case seat.Release:
			if s.done != nil {
				go s.done()
				s.done = nil
			}
		}
	}
	for i := range a.slots {
		if s, state := &a.slots[i], a.pool.State(i); s.counted != state {
			a.fleet.metrics.slots.WithLabelValues(a.name, s.counted.String()).Dec()
			a.fleet.metrics.slots.WithLabelValues(a.name, state.String()).Inc()
			s.counted = state
		}
	}
	if deadline := a.pool.Deadline(); deadline.IsZero() {
		a.timer.Stop()
	} else {
		a.timer.Reset(time.Until(deadline))
	}
}

func (a *app) start(slot int) *instance {
	ctx, stop := context.WithCancel(context.Background())
	in := &instance{slot: slot, token: rand.Text(), stop: stop}
	log := a.log.With("slot", slot)
	a.fleet.running.Go(func() {
		state, err := supervise.Run(ctx, supervise.Process{
			Args:   a.settings.Expand(seat.Values{Self: a.fleet.self, StreamerURL: a.streamerURL + in.token, Slot: slot}),
			Env:    a.fleet.environment(),
			Secret: in.token,
			Grace:  stopGrace,
			Log:    log,
		})
		if err == nil {
			log.Info("instance ended", "status", state.String())
		} else if ctx.Err() == nil {
			log.Error("instance could not be started; check the app's command", "error", err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pool.Exited(slot, time.Now())
		a.act()
	})
	return in
}

func (a *app) stop(s *slot, failure *musterv1.Error) {
	in := s.instance
	s.instance, s.relay = nil, signal.NewRelay()
	in.stop()
	if in.socket != nil {
		in.socket.Close(musterv1.Errorf(musterv1.Code_CODE_FINISHED, "this instance is being stopped"))
	}
	if failure != nil {
		a.fleet.metrics.failures.WithLabelValues(a.name).Inc()
		a.log.Warn("instance failed", "slot", in.slot, "reason", failure.GetMessage())
	}
}
