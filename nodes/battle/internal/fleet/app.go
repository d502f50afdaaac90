package fleet

import (
	"slices"
	"strconv"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/signal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// app is the shell around one seat.Pool: it reports events and carries out actions.
// Methods that take the time are called under the fleet's lock.
type app struct {
	*bank
	// changed holds a value when the seats may differ from their last report.
	changed chan struct{}

	settings seat.App
	slots    []*slot
	holders  map[seat.ID]*holder
	// unseated counts the sockets of viewers who have neither a pass nor a seat.
	unseated int
}

type slot struct {
	// relay belongs to instance, or to the next one while that is nil.
	relay    *signal.Relay
	instance *instance
	room     *room
}

func newApp(f *Fleet, name string, settings seat.App, machine *seat.Machine) *app {
	f.metrics.begin(name)
	a := &app{changed: make(chan struct{}, 1), settings: settings, holders: map[seat.ID]*holder{}}
	a.bank = &bank{
		fleet: f, name: name, log: f.opts.Log.With("app", name), owner: a, pool: seat.NewPool(settings, machine, time.Now()),
		states: f.metrics.slots, failures: f.metrics.failures.WithLabelValues(name),
	}
	return a
}

// current returns the settings to a caller who does not hold the lock.
func (a *app) current() seat.App {
	a.fleet.mu.Lock()
	defer a.fleet.mu.Unlock()
	return a.settings
}

// act carries out what the pool has asked for. An event that goes on after a call
// that advances the pool must act first.
func (a *app) act(now time.Time) {
	for len(a.slots) < a.pool.Len() {
		a.slots = append(a.slots, &slot{})
	}
	for actions := a.pool.Actions(); len(actions) > 0; actions = a.pool.Actions() {
		for _, action := range actions {
			switch s := a.slots[action.Slot]; action.Verb {
			case seat.Start:
				a.start(action)
			case seat.Stop:
				a.stop(action.Slot, action.Reason, now)
			case seat.Evict:
				a.evict(a.holders[action.Seat], action.Reason, now)
			case seat.Release:
				a.release(s)
			case seat.Warn:
				a.tell(s.room, now)
			}
		}
	}
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *app) busy() bool { return len(a.holders) > 0 }

func (a *app) relay(slot int) *signal.Relay {
	s := a.slots[slot]
	if s.relay == nil {
		s.relay = signal.NewRelay(a.settings.Dialect, a.commit)
	}
	return s.relay
}

// commit keeps ids apart where viewers choose by them.
func (a *app) commit(wanted string) string {
	if a.settings.RequirePass {
		return wanted
	}
	taken := map[string]bool{}
	for _, s := range a.slots {
		if s.relay != nil {
			taken[s.relay.ID()] = true
		}
	}
	id := wanted
	for n := 1; taken[id]; n++ {
		id = wanted + strconv.Itoa(n)
	}
	return id
}

func (a *app) stop(slot int, failure *musterv1.Error, now time.Time) {
	s := a.slots[slot]
	in := s.instance
	s.instance, s.relay = nil, nil
	if in.socket != nil {
		in.socket.Close(signal.Final, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "this instance is being stopped"))
	}
	if failure != nil {
		a.noteFailure(slot, failure)
	}
	if in.process == nil {
		a.pool.Exited(slot, now)
		return
	}
	in.process.stop()
	delete(a.fleet.tokens, hashOf(in.process.token))
}

// Apps lists the apps that the fleet serves.
func (f *Fleet) Apps() []string {
	return slices.DeleteFunc(f.opts.Settings.Names(), func(name string) bool { return f.apps[name] == nil })
}

// Changed holds a value when what Seats returns for one of Apps may have changed.
func (f *Fleet) Changed(app string) <-chan struct{} { return f.apps[app].changed }

// Seats describes one of Apps. The version is left to the caller.
func (f *Fleet) Seats(app string) *nodev1.WorkerSeats {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.apps[app]
	free, ready := a.pool.Free()
	seats := &nodev1.WorkerSeats{NodeId: f.opts.NodeID, Free: uint32(free), Ready: uint32(ready), Standby: f.standby}
	for _, s := range a.slots {
		if s.instance != nil {
			seats.Slots++
		}
		if s.room != nil {
			seats.Battles = append(seats.Battles, s.room.describe())
		}
	}
	if !a.settings.DialIn() {
		seats.Slots = uint32(a.settings.Instances())
	}
	return seats
}
