package scale

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/driver"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// askTimeout is for one step of a round, which asks all its workers or queues at once.
	askTimeout    = 3 * time.Second
	driverTimeout = 10 * time.Second
	// notesLife is how long a pool's memory outlives the last BattleMgr.
	notesLife = time.Hour
	notesKey  = "v1"
)

// decider is a pool's actor on this node. Its rounds run off the mailbox, one at a time.
type decider struct {
	*Scaler
	name   string
	pool   Pool
	log    *slog.Logger
	notes  directory.Notes
	life   context.Context // ends with the activation
	end    context.CancelFunc
	busy   atomic.Bool
	report atomic.Pointer[nodev1.PoolReport]

	// The rest belongs to the round that runs.
	policy  *policy.Policy
	pace    driver.Pace
	note    string // the driver's
	drained map[string]bool
}

// memory is what a decider leaves in Redis.
type memory struct {
	Policy policy.Memory `json:"policy"`
	Pace   driver.Pace   `json:"pace"`
}

func newDecider(s *Scaler, name string) *decider {
	n := s.node
	d := &decider{Scaler: s, name: name, pool: s.pools[name], log: n.Log.With("pool", name)}
	d.notes = n.Directory.Notes("pool:"+kinds.InZone(name, n.Entry.Zone), notesLife)
	d.life, d.end = context.WithCancel(n.Context())
	return d
}

// Close implements actorsys.Local.
func (d *decider) Close(error) { d.end() }

// mayAct is false once another BattleMgr may have the pool.
func (d *decider) mayAct() bool {
	_, held := d.node.Member.Lease()
	return held && d.life.Err() == nil
}

func (d *decider) round() {
	if d.policy == nil {
		d.recall()
	}
	members := d.members()
	d.steer(members, func(*member) *nodev1.Steer { return &nodev1.Steer{} })
	demand := d.demand(members)
	if !d.mayAct() {
		return
	}
	plan := d.policy.Decide(policy.Input{Workers: workersOf(members), Demands: demand.all, Partial: demand.unread != nil}, time.Now())
	d.steer(members, func(m *member) *nodev1.Steer {
		if stance, changed := plan.Stances[m.ID]; changed || m.ID == plan.HandOver {
			return &nodev1.Steer{Stance: nodev1.Stance(stance), HandOver: m.ID == plan.HandOver}
		}
		return nil
	})
	order := driver.Order{Workers: workersOf(members), Max: d.pool.Max, Drained: d.drained, Shared: d.shared()}
	order.Wanted = d.policy.Wanted(order.Workers)
	if last := d.report.Load(); last == nil || int(last.GetWanted()) != order.Wanted {
		d.log.Info("the number of wanted workers is set", "wanted", order.Wanted, "needed", plan.Needed, "present", len(members))
	}
	d.publish(order, plan, demand) // since a driver may take its time
	if drive := d.drivers[d.name]; drive != nil && d.pace.Due(order, time.Now()) && d.mayAct() {
		d.drive(drive, order, members)
		d.publish(order, plan, demand)
	}
	if d.mayAct() {
		d.remember()
	}
}

func (d *decider) drive(drive driver.Driver, order driver.Order, members []*member) {
	ctx, cancel := context.WithTimeout(d.life, driverTimeout)
	defer cancel()
	outcome, err := drive.Apply(ctx, order)
	if !d.mayAct() {
		return
	}
	failed := d.pace.Failures
	if d.pace.Record(order, outcome, err, time.Now()); err != nil {
		d.log.Warn("the scaling driver has failed", "driver", d.pool.Driver, "error", d.pace.LastError, "failures", d.pace.Failures, "next_try", d.pace.NextTry)
	} else if failed > 0 && d.pace.Failures == 0 {
		d.log.Info("the scaling driver works again", "driver", d.pool.Driver)
	}
	d.note, d.drained = outcome.Note, d.drain(members, outcome.Drain)
	if i := slices.IndexFunc(members, func(m *member) bool { return m.stuck != nil }); i >= 0 {
		d.note = fmt.Sprintf("worker %s is not drained yet: %s", members[i].ID, musterv1.Public(members[i].stuck).GetMessage())
	}
}

func (d *decider) publish(order driver.Order, plan policy.Plan, demand demand) {
	serving := policy.Serving(order.Workers)
	r := &nodev1.PoolReport{
		Name: d.name, Zone: d.node.Entry.Zone, Region: d.pool.Region, Driver: d.pool.Driver, Node: d.node.Entry.ID,
		Min: uint32(d.pool.Min), Max: uint32(d.pool.Max), Needed: uint32(plan.Needed), Wanted: uint32(order.Wanted),
		Present: uint32(len(order.Workers)), Starting: uint32(max(0, order.Wanted-serving)), Draining: uint32(len(order.Workers) - serving),
		Load: uint32(demand.all[battles].Used), Waiting: uint32(demand.all[battles].Waiting),
		Failures: uint32(d.pace.Failures), LastError: d.pace.LastError,
	}
	for _, w := range order.Workers {
		if w.Stance == policy.Standby {
			r.Standby++
		}
	}
	if d.pace.Failures > 0 {
		r.NextTry = proto.String(d.pace.NextTry.UTC().Format(time.RFC3339))
	}
	if i := slices.IndexFunc(order.Workers, func(w policy.Worker) bool { return w.Silent }); i >= 0 {
		r.Note = fmt.Sprintf("worker %s does not answer, and counts as busy", order.Workers[i].ID)
	}
	if demand.unread != nil {
		r.Note = fmt.Sprintf("no worker is closed while a queue does not answer: %v", demand.unread)
	}
	r.Note = strings.ToValidUTF8(cmp.Or(d.note, r.GetNote()), "?")
	d.report.Store(r)
}

func (d *decider) recall() {
	ctx, cancel := context.WithTimeout(d.life, askTimeout)
	defer cancel()
	var m memory
	if notes, err := d.notes.Read(ctx); err != nil || json.Unmarshal([]byte(notes[notesKey]), &m) != nil {
		m = memory{}
	}
	if d.policy = policy.New(d.pool.rules(), m.Policy, time.Now()); d.drivers[d.name] != nil {
		d.pace = m.Pace
	}
}

func (d *decider) remember() {
	ctx, cancel := context.WithTimeout(d.life, askTimeout)
	defer cancel()
	data, err := json.Marshal(memory{d.policy.Memory(), d.pace})
	if err == nil {
		_, err = d.notes.Write(ctx, map[string][]byte{notesKey: data}, false)
	}
	if err != nil {
		d.log.Debug("the pool's memory is not stored", "error", err)
	}
}
