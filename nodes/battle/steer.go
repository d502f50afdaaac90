package battle

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// steerLife is how long a stance outlives the pool that gave it.
	steerLife = time.Minute
	// handOverTime bounds one attempt to move the battles of a worker on standby.
	handOverTime = time.Minute
)

// helm is a worker's stance toward its pool. The worker has the last word: it closes only
// while it is empty, and nothing opens it once it drains.
type helm struct {
	role *Role
	born time.Time

	// These are written without mu as battles come and go. The times count from born.
	battles, busyAt, stirredAt atomic.Int64

	mu          sync.Mutex // guards the rest
	stance      nodev1.Stance
	lapse       *time.Timer
	stopHanding context.CancelFunc
	handing     chan struct{} // closed when no hand-over runs
}

func newHelm(r *Role) *helm {
	h := &helm{role: r, born: time.Now(), stance: nodev1.Stance_STANCE_OPEN, stopHanding: func() {}, handing: make(chan struct{})}
	close(h.handing)
	h.lapse = time.AfterFunc(steerLife, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.take(nodev1.Stance_STANCE_OPEN)
	})
	h.lapse.Stop() // until a pool speaks
	return h
}

func (h *helm) serve() { kinds.Steer.Serve(h.role.node.Actors, h.steer) }

func (h *helm) now() int64 { return int64(time.Since(h.born)) }

// count takes each change in the number of battles, which is the node's ability.
func (h *helm) count(battles int) {
	if h.busyAt.Store(h.now()); h.battles.Swap(int64(battles)) < int64(battles) {
		h.stirredAt.Store(h.now())
	}
	h.role.node.Member.SetAbility(battles)
}

func (h *helm) steer(_ context.Context, m *nodev1.Steer) (*nodev1.WorkerReport, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stance != nodev1.Stance_STANCE_LEAVING {
		h.lapse.Reset(steerLife)
	}
	h.take(m.GetStance())
	if m.GetHandOver() && h.stance == nodev1.Stance_STANCE_STANDBY && !h.handingOver() {
		h.handOver()
	}

	fleet := h.role.fleet
	report := &nodev1.WorkerReport{Stance: h.stance, Battles: uint32(h.battles.Load()), HandingOver: h.handingOver(), Apps: map[string]*nodev1.AppUse{}}
	for _, app := range fleet.Apps() {
		seats := fleet.Seats(app)
		report.Apps[app] = &nodev1.AppUse{Taken: uint32(len(seats.GetBattles())), Free: seats.GetFree()}
	}
	if report.GetBattles() > 0 || !fleet.Empty() { // viewers without a pass are in no battle
		h.busyAt.Store(h.now())
	}
	report.IdleMs = time.Duration(h.now() - h.busyAt.Load()).Milliseconds()
	report.QuietMs = time.Duration(h.now() - h.stirredAt.Load()).Milliseconds()
	return report, nil
}

// take changes the stance. The entry of a closed worker says standby all the while, which
// tells it from one that drains for good.
func (h *helm) take(stance nodev1.Stance) {
	if stance == h.stance || h.stance == nodev1.Stance_STANCE_LEAVING || stance < nodev1.Stance_STANCE_OPEN || stance > nodev1.Stance_STANCE_CLOSED {
		return
	}
	member, fleet := h.role.node.Member, h.role.fleet
	if stance == nodev1.Stance_STANCE_CLOSED && !h.close() {
		stance = nodev1.Stance_STANCE_STANDBY
	}
	if stance != nodev1.Stance_STANCE_CLOSED {
		h.role.node.Reopen()
		member.SetStandby(stance == nodev1.Stance_STANCE_STANDBY)
		fleet.Resume(stance == nodev1.Stance_STANCE_STANDBY)
	}
	if stance != h.stance {
		h.stopHanding()
		h.stance = stance
		h.stirredAt.Store(h.now())
		h.role.node.Log.Info("scaling has changed this worker's stance", "stance", stance.String())
	}
}

// close refuses first and looks then, so that no battle slips in between.
func (h *helm) close() (empty bool) {
	if h.battles.Load() > 0 || !h.role.fleet.Pause() {
		return false
	}
	n := h.role.node
	n.Member.SetStandby(true)
	n.Member.SetState(cluster.Draining)
	return len(n.Actors.Active(kinds.Battle.Spec.Name)) == 0
}

func (h *helm) handingOver() bool {
	select {
	case <-h.handing:
		return false
	default:
		return true
	}
}

// handOver moves battles as a drain does, but cuts none short.
func (h *helm) handOver() {
	ctx, cancel := context.WithTimeout(h.role.node.Context(), handOverTime)
	done := make(chan struct{})
	h.stopHanding, h.handing = cancel, done
	go func() {
		defer close(done)
		var mover sync.WaitGroup
		mover.Go(func() { h.role.moveAway(ctx) })
		node.WaitUntil(ctx, func() bool { return h.battles.Load() == 0 })
		cancel()
		mover.Wait()
		h.stirredAt.Store(h.now())
	}()
}

// leave begins a drain, and returns when the battles are the caller's to move.
func (h *helm) leave() {
	h.mu.Lock()
	h.stance = nodev1.Stance_STANCE_LEAVING
	h.lapse.Stop()
	h.stopHanding()
	h.role.node.Member.SetStandby(false)
	handing := h.handing
	h.mu.Unlock()
	<-handing
}
