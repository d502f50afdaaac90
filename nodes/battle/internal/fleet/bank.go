package fleet

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// stopGrace is how long a process has to exit before it is killed.
const stopGrace = 5 * time.Second

// bank is a seat.Pool and its processes: what a stream app and a mode with dedicated
// servers have in common. Its methods are called under the fleet's lock.
type bank struct {
	fleet *Fleet
	name  string
	log   *slog.Logger
	pool  *seat.Pool
	owner owner

	states   *prometheus.GaugeVec
	failures prometheus.Counter
	// counted is the state under which the metrics show each slot.
	counted []seat.State
}

// owner is the part of a bank that knows what its processes are for.
type owner interface {
	// act carries out what the pool has asked for.
	act(now time.Time)
	// busy tells whether anything is reserved.
	busy() bool
}

func (b *bank) settle(now time.Time) {
	b.pool.Advance(now)
	b.owner.act(now)
	for len(b.counted) < b.pool.Len() {
		b.counted = append(b.counted, seat.Cold)
		b.states.WithLabelValues(b.name, seat.Cold.String()).Inc()
	}
	for i, was := range b.counted {
		if b.counted[i] = b.pool.State(i); b.counted[i] != was {
			b.states.WithLabelValues(b.name, was.String()).Dec()
			b.states.WithLabelValues(b.name, b.counted[i].String()).Inc()
		}
	}
}

// launch answers a Start: run lasts as long as the process, which stop ends. The pool is
// then told, just after exited, which may be nil.
func (b *bank) launch(slot int, run func(context.Context, *slog.Logger) (*os.ProcessState, error), exited func(now time.Time)) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	b.fleet.running.Go(func() {
		log := b.log.With("slot", slot)
		if state, err := run(ctx, log); err == nil {
			log.Info("instance ended", "status", state.String())
		} else if ctx.Err() == nil {
			log.Error("instance could not be started; check its command", "error", err)
		}
		b.fleet.do(func(now time.Time) {
			if exited != nil {
				exited(now)
			}
			b.pool.Exited(slot, now)
		})
	})
	return stop
}

func (b *bank) noteFailure(slot int, failure *musterv1.Error) {
	b.failures.Inc()
	b.log.Warn("instance failed", "slot", slot, "reason", failure.GetMessage())
}
