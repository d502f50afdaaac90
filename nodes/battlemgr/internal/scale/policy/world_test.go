package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"
)

const (
	step = 10 * time.Second
	size = 10
)

// world is a pool whose battles go to the least loaded worker, under a driver that follows
// the wanted number. Each round checks what the policy promises.
type world struct {
	rapid.TB
	*Policy
	now      time.Time
	machines []*machine
	waiting  []fight
	bootTime time.Duration
	stuck    bool // the driver does nothing
	partial  bool
	wanted   int
	needs    []Sample // since the policy last lost its memory
	ids      int      // how many machines were ever started
}

type fight struct {
	left     time.Duration
	streamed bool
}

type machine struct {
	Worker
	boot   time.Duration
	fights []fight
}

func rules(least, most int) Rules { return Rules{Min: least, Max: most, IdleTimeout: 15 * time.Minute} }

func newWorld(t rapid.TB, r Rules) *world {
	now := time.Unix(1e9, 0)
	return &world{TB: t, Policy: New(r, Memory{}, now), now: now, bootTime: 3 * step}
}

func (w *world) arrive(n int, f fight) {
	w.waiting = append(w.waiting, slices.Repeat([]fight{f}, n)...)
}

// fail puts a successor in the policy's place.
func (w *world) fail(forget bool) {
	var m Memory
	if data, err := json.Marshal(w.Memory()); err != nil {
		w.Fatal(err)
	} else if forget {
		w.needs, w.wanted = nil, 0
	} else if err := json.Unmarshal(data, &m); err != nil {
		w.Fatal(err)
	}
	w.Policy = New(w.rules, m, w.now)
}

func (w *world) run(d time.Duration) {
	for ; d > 0; d -= step {
		w.play()
		w.decide()
		w.drive()
	}
}

func (w *world) play() {
	w.now = w.now.Add(step)
	for _, m := range w.machines {
		if m.boot -= step; m.boot >= 0 {
			continue
		}
		if m.Idle, m.Quiet = m.Idle+step, m.Quiet+step; len(m.fights) > 0 {
			m.Idle = 0
		}
		for i := range m.fights {
			m.fights[i].left -= step
		}
		m.fights = slices.DeleteFunc(m.fights, func(f fight) bool { return f.left <= 0 })
	}
	w.waiting = slices.DeleteFunc(w.waiting, func(f fight) bool { return w.place(f, nil) })
}

func (w *world) place(f fight, except *machine) bool {
	var best *machine
	for _, m := range w.machines {
		if m != except && m.boot <= 0 && m.Serves() && len(m.fights) < size &&
			(best == nil || m.Stance < best.Stance || m.Stance == best.Stance && len(m.fights) < len(best.fights)) {
			best = m
		}
	}
	if best != nil {
		best.fights, best.Idle, best.Quiet = append(best.fights, f), 0, 0
	}
	return best != nil
}

func (w *world) listed() (workers []Worker) {
	for _, m := range w.machines {
		m.Battles, m.Streams = len(m.fights), 0
		for _, f := range m.fights {
			if f.streamed {
				m.Streams++
			}
		}
		if m.boot <= 0 {
			workers = append(workers, m.Worker)
		}
	}
	return workers
}

func (w *world) decide() {
	workers, demand := w.listed(), Demand{Waiting: len(w.waiting)}
	for _, worker := range workers {
		demand.Used, demand.Size = demand.Used+worker.Battles, size
	}
	plan := w.Decide(Input{Workers: workers, Demands: map[string]Demand{"": demand}, Partial: w.partial}, w.now)
	if load := demand.Used + demand.Waiting; demand.Size > 0 && (plan.Needed*size < load+w.rules.Spare || plan.Needed*size*(100-w.rules.SparePercent) < 100*load) {
		w.Fatalf("%d workers do not hold %d battles and the spare", plan.Needed, load)
	}
	for _, m := range w.machines {
		if stance, changed := plan.Stances[m.ID]; changed {
			if stance == Closed && (len(m.fights) > 0 || m.Idle < w.rules.IdleTimeout || w.partial) || m.Stance == Leaving || m.Silent {
				w.Fatalf("%+v is told to be %d", m.Worker, stance)
			}
			m.Stance, m.Quiet = stance, 0
		}
	}
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.ID == plan.HandOver }); i >= 0 {
		m := w.machines[i]
		m.fights, m.Quiet = slices.DeleteFunc(m.fights, func(f fight) bool { return !f.streamed && w.place(f, m) }), 0
	}

	workers = w.listed()
	before, serving := w.wanted, Serving(workers)
	w.wanted, w.needs = w.Wanted(workers), append(w.needs, Sample{min(plan.Needed, w.rules.Max), w.now})
	w.needs = slices.DeleteFunc(w.needs, func(s Sample) bool { return w.now.Sub(s.At) > w.rules.IdleTimeout })
	peak := slices.MaxFunc(w.needs, func(a, b Sample) int { return a.Value - b.Value }).Value
	switch {
	case w.wanted < w.rules.Min || w.wanted > w.rules.Max:
		w.Fatalf("%d are wanted, under %+v", w.wanted, w.rules)
	case w.wanted < peak:
		w.Fatalf("%d are wanted, and %d were needed a moment ago", w.wanted, peak)
	case w.wanted < min(before, serving):
		w.Fatalf("wanted fell from %d to %d while %d serve", before, w.wanted, serving)
	case before > 0 && w.wanted > max(before, plan.Needed):
		w.Fatalf("wanted rose from %d to %d, and %d are needed", before, w.wanted, plan.Needed)
	}
	for _, closed := range workers {
		if plan.Stances[closed.ID] == Closed && w.rules.Ordered &&
			slices.ContainsFunc(workers, func(o Worker) bool { return o.Serves() && Ordinal(o.Machine) > Ordinal(closed.Machine) }) {
			w.Fatalf("%s is closed below an ordinal that serves", closed.Machine)
		}
	}
}

func (w *world) drive() {
	if w.stuck {
		return
	}
	w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool { return m.Removable() })
	for count := len(slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return !m.Serves() })); count < w.wanted; count++ {
		w.ids++
		id := fmt.Sprint("w-", w.ids)
		w.machines = append(w.machines, &machine{Worker: Worker{ID: id, Machine: id, Stance: Open}, boot: w.bootTime})
	}
}

func (w *world) has(machines int) {
	w.Helper()
	if len(w.machines) != machines || w.wanted != machines {
		w.Fatalf("%d are wanted and %d exist, not %d: %+v", w.wanted, len(w.machines), machines, w.listed())
	}
}
