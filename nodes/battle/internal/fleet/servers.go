package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	"github.com/muster/muster/nodes/battle/internal/supervise"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// startingHint is the retry_after_ms of a refusal that a wait might have spared.
const startingHint = 1000

// servers is the dedicated servers of one mode. To the pool, a battle is one viewer who
// connects as soon as its server is ready.
type servers struct {
	*bank
	mode *dedicated.Mode
	// Both are by slot. A server is there from its Start to its Stop.
	running map[int]*server
	orders  map[int]*order
}

// server implements dedicated.Slot.
type server struct {
	*dedicated.Server
	of      *servers
	slot    int
	stop    func()
	failure *musterv1.Error // if the pool cannot know it
}

// order is the reservation of a slot. Once done is closed, it has a server or an error.
type order struct {
	seat   seat.ID
	done   chan struct{}
	server *dedicated.Server
	err    error
}

func (f *Fleet) checkServers() error {
	slots := 0
	for _, m := range f.opts.Servers {
		for slot := range m.Slots {
			if err := supervise.Check(dedicated.Launch{Self: f.self, Slot: slot}.Expand(m.Command[:1])[0]); err != nil {
				return fmt.Errorf("modes.%s.server.command: %w", m.Name(), err)
			}
		}
		slots += m.Slots
	}
	if err := f.opts.ServerPorts.Check(slots); slots > 0 && err != nil {
		return fmt.Errorf("battle: %w", err)
	}
	return nil
}

func newServers(f *Fleet, m *dedicated.Mode) *servers {
	var unlimited seat.Budget
	unlimited.Defaults()
	app := seat.App{Command: m.Command, Slots: m.Slots, Warm: m.Warm, Viewers: 1, StartTimeout: m.StartTimeout, ConnectTimeout: time.Hour}
	s := &servers{mode: m, running: map[int]*server{}, orders: map[int]*order{}}
	s.bank = &bank{
		fleet: f, name: m.Name(), log: f.opts.Log.With("mode", m.Name()), owner: s, pool: seat.NewPool(app, seat.NewMachine(unlimited), time.Now()),
		states: f.metrics.serverSlots, failures: f.metrics.serverFailures.WithLabelValues(m.Name()),
	}
	return s
}

func (s *servers) busy() bool { return len(s.orders) > 0 }

func (s *servers) act(now time.Time) {
	for {
		actions := s.pool.Actions()
		for _, action := range actions {
			s.carryOut(action)
		}
		if len(actions) == 0 && !s.fulfil(now) {
			break
		}
	}
	if report := s.fleet.reportSlots; report != nil {
		free, _ := s.pool.Free()
		report(s.name, free)
	}
}

// ReportSlots has report told how many battles each mode could take, now and after every
// event. It is called under the fleet's lock.
func (f *Fleet) ReportSlots(report func(mode string, free int)) {
	f.do(func(time.Time) { f.reportSlots = report })
}

func (s *servers) carryOut(action seat.Action) {
	switch slot := action.Slot; action.Verb {
	case seat.Start:
		in := &server{of: s, slot: slot}
		in.Server = dedicated.NewServer(s.mode, in)
		s.running[slot], in.stop = in, s.launch(slot, in.run, in.exited)
	case seat.Stop:
		in := s.running[slot]
		delete(s.running, slot)
		if in.failure != nil {
			s.noteFailure(slot, in.failure)
		} else if action.Reason != nil {
			s.noteFailure(slot, action.Reason)
		}
		in.Stopped(action.Reason != nil)
		in.stop()
	case seat.Evict:
		o := s.orders[slot]
		if delete(s.orders, slot); o.server == nil {
			o.err = action.Reason
			close(o.done)
		}
	case seat.Release, seat.Warn:
	}
}

// fulfil gives an order its server, if one has become ready.
func (s *servers) fulfil(now time.Time) bool {
	for slot, o := range s.orders {
		if s.pool.State(slot) == seat.Connecting && s.pool.Connect(o.seat, now) == nil {
			o.server = s.running[slot].Server
			close(o.done)
			return true
		}
	}
	return false
}

func (in *server) run(ctx context.Context, log *slog.Logger) (*os.ProcessState, error) {
	f := in.of.fleet
	port, release, err := f.opts.ServerPorts.Take(f.opts.Bind)
	if err != nil {
		return nil, err
	}
	defer release()
	api, addr, err := f.serve(new(front.Front), loopback, 0, in.Handler())
	if err != nil {
		return nil, err
	}
	defer func() { _ = api.Close() }()
	args, env, token := in.Launch(dedicated.Launch{Self: f.self, Slot: in.slot, Host: f.opts.PublicHost, Bind: f.opts.Bind, Port: port, APIPort: addr.Port})
	return supervise.Run(ctx, supervise.Process{
		Args: args, Env: env, Secret: token, Grace: stopGrace, Log: log,
		Started: func(pid int) { log.Info("instance started", "pid", pid, "port", port) },
	})
}

// exited keeps an exit that follows a result from counting as a failure.
func (in *server) exited(now time.Time) {
	if in.Exited() && in.wanted() {
		in.finish(now)
	}
}

func (in *server) wanted() bool { return in.of.running[in.slot] == in }

// do runs an event, unless the server has been told to stop.
func (in *server) do(event func(now time.Time)) {
	in.of.fleet.do(func(now time.Time) {
		if in.wanted() {
			event(now)
		}
	})
}

func (in *server) finish(now time.Time) {
	in.of.pool.Finish(in.slot, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over"), now)
}

func (in *server) Ready() {
	in.do(func(now time.Time) {
		if in.of.pool.State(in.slot) == seat.Starting {
			in.of.log.Info("instance ready", "slot", in.slot)
			in.of.pool.Ready(in.slot, now)
		}
	})
}

func (in *server) Fail(why string) {
	in.do(func(now time.Time) {
		in.failure = musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%s", why)
		in.of.pool.Lost(in.slot, now)
	})
}

func (in *server) Done() { in.do(in.finish) }

// Serves tells whether the mode is one with dedicated servers.
func (f *Fleet) Serves(mode string) bool { return f.modes[mode] != nil }

// Hire takes a ready server of a mode that the fleet serves, until its Release. With a
// wait it starts one if need be, which stays as a spare if it is too slow. Otherwise it
// fails with CODE_FULL, which has a retry_after_ms if a server could be started.
func (f *Fleet) Hire(mode string, wait time.Duration) (_ *dedicated.Server, err error) {
	s, o := f.modes[mode], &order{done: make(chan struct{})}
	starting := musterv1.Errorf(musterv1.Code_CODE_FULL, "no server of mode %s is ready yet; try again shortly", mode)
	starting.RetryAfterMs = startingHint
	f.do(func(now time.Time) {
		switch free, ready := s.pool.Free(); {
		case free == 0:
			err = musterv1.Errorf(musterv1.Code_CODE_FULL, "every server of mode %s is taken or has failed; try again later", mode)
		case ready == 0 && wait == 0:
			err = starting
		default:
			slot, seats, refusal := s.pool.Reserve(1, nil, now)
			if err = refusal; err == nil {
				o.seat, s.orders[slot] = seats[0], o
			}
		}
	})
	if err != nil {
		return nil, err
	}
	select {
	case <-o.done:
	case <-time.After(wait):
		f.do(func(now time.Time) {
			if o.server == nil {
				s.pool.Remove(o.seat, starting, now)
			}
		})
	}
	return o.server, o.err
}

// ServerCounts returns how many of a mode's slots are in each state.
func (f *Fleet) ServerCounts(mode string) map[seat.State]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	counts, pool := map[seat.State]int{}, f.modes[mode].pool
	for slot := range pool.Len() {
		counts[pool.State(slot)]++
	}
	return counts
}

func (s *servers) describe() (all []*nodev1.Instance) {
	seats := 0
	for _, size := range s.mode.Teams {
		seats += size
	}
	for slot := range s.pool.Len() {
		d := &nodev1.Instance{App: s.name, Slot: uint32(slot), State: s.pool.State(slot).String(), Seats: uint32(seats), Dedicated: true}
		if in := s.running[slot]; in != nil {
			battle := in.Summary()
			d.Addr, d.BattleId, d.Viewers = in.Addr(), battle.BattleID, uint32(battle.Present)
		}
		all = append(all, d)
	}
	return all
}
