// Package policy decides how many workers one pool should have, and which of them go.
// It does no I/O and reads no clock.
//
// The wanted number rises at once, to what the load needs. It is a total, so workers that
// are still starting are not asked for twice. It never falls below what was needed within
// the last IdleTimeout, and it falls only as workers close or vanish, so whoever follows it
// never has to take away one that serves.
//
// Picks spread battles over all workers, so none would ever fall idle by itself. Those
// beyond the recent need are therefore put on standby, where they get only the overflow.
// One that has then been empty for IdleTimeout is closed, for a driver to remove. Until
// it is removed, a new surge opens it again.
package policy

import (
	"maps"
	"math"
	"slices"
	"time"
)

// maxSettle bounds how long the need must stay down before a worker goes on standby.
const maxSettle = time.Minute

// Rules are a pool's settings.
type Rules struct {
	Min, Max int
	// Spare battles, and SparePercent of the capacity, are kept free. The larger holds.
	Spare, SparePercent int
	IdleTimeout         time.Duration
	// Size is a worker's capacity until one has reported it; 0 if that is not known.
	Size int
	// Ordered workers can be removed only from the highest ordinal down.
	Ordered bool
}

// Demand is the call for one thing that workers have: battles, or one app's machines.
type Demand struct {
	Used, Waiting int
	// Size is how much of it a worker has; 0 if none says.
	Size int
	// Unable counts the workers that have none of it to give, since other work has taken their means.
	Unable int
}

// Input is a pool at one moment.
type Input struct {
	Workers []Worker
	Demands map[string]Demand
	// Partial means that some demand could not be read. No worker is then closed.
	Partial bool
}

// Plan is what to tell the workers.
type Plan struct {
	// Needed is what the load asks for at this moment, whatever Min and Max are.
	Needed int
	// Stances holds the changes, by worker id.
	Stances map[string]Stance
	// HandOver is the id of a worker that should move its battles away, or empty.
	HandOver string
}

// Memory is what a Policy passes to its successor, as JSON.
type Memory struct {
	Needs  Peak            `json:"needs"`
	Sizes  map[string]Peak `json:"sizes"`
	Wanted int             `json:"wanted"`
}

// Policy is not safe for concurrent use. Its times must not go back.
type Policy struct {
	rules  Rules
	memory Memory
	floor  int // the most that was needed within IdleTimeout
}

// New returns a policy that goes on from m. With an empty one, it takes the workers that
// it first finds as needed just then.
func New(rules Rules, m Memory, now time.Time) *Policy {
	sizes := map[string]Peak{}
	for name, peak := range m.Sizes {
		sizes[name] = peak.notAfter(now)
	}
	return &Policy{rules: rules, memory: Memory{Needs: m.Needs.notAfter(now), Sizes: sizes, Wanted: m.Wanted}}
}

// Memory is valid until the next call.
func (p *Policy) Memory() Memory { return p.memory }

// Decide begins a round. Wanted ends it, once the workers have been told.
func (p *Policy) Decide(in Input, now time.Time) Plan {
	m, settle := &p.memory, min(maxSettle, p.rules.IdleTimeout/4)
	if len(m.Needs) == 0 {
		m.Wanted = Serving(in.Workers)
		m.Needs = m.Needs.add(m.Wanted, now, p.rules.IdleTimeout)
	}
	needed := 0
	for name, d := range in.Demands {
		// An engine that restarts takes its place away for a moment, which is no reason to grow.
		if d.Size > 0 {
			m.Sizes[name] = m.Sizes[name].add(d.Size, now, settle)
		}
		needed = max(needed, p.need(d, m.Sizes[name].first()))
	}
	maps.DeleteFunc(m.Sizes, func(name string, _ Peak) bool { _, asked := in.Demands[name]; return !asked })
	m.Needs = m.Needs.add(p.bound(needed), now, p.rules.IdleTimeout)
	p.floor = p.bound(m.Needs.first())

	plan := p.arrange(in, p.bound(m.Needs.since(now.Add(-settle))))
	plan.Needed = needed
	return plan
}

// Wanted returns how many workers should serve. It never rises because more are present,
// or the extra pods of a rolling update would drive it up.
func (p *Policy) Wanted(workers []Worker) int {
	p.memory.Wanted = p.bound(max(p.floor, min(p.memory.Wanted, Serving(workers))))
	return p.memory.Wanted
}

func (p *Policy) bound(workers int) int { return min(max(workers, p.rules.Min), p.rules.Max) }

func (p *Policy) need(d Demand, size int) int {
	load := d.Used + d.Waiting
	places := max(load+p.rules.Spare, divideUp(100*load, 100-p.rules.SparePercent))
	if places == 0 {
		return 0
	}
	if size == 0 {
		size = p.rules.Size
	}
	if size == 0 {
		size = math.MaxInt32 // one worker, which will say
	}
	return divideUp(places, size) + d.Unable
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// arrange opens the first workers, holds those up to the floor on standby, and lets the rest go.
func (p *Policy) arrange(in Input, open int) Plan {
	// One that cannot be told to open must not take the place of one that can.
	workers := slices.DeleteFunc(slices.Clone(in.Workers), func(w Worker) bool { return w.Stance == Leaving || w.Silent && w.Stance == Closed })
	if p.rules.Ordered {
		slices.SortFunc(workers, byOrdinal)
	} else {
		slices.SortFunc(workers, byWorth)
	}
	plan := Plan{Stances: map[string]Stance{}}
	mayHandOver := !in.Partial && !slices.ContainsFunc(workers, func(w Worker) bool { return w.HandingOver })
	blocked := false // by a higher ordinal that stays
	for i, w := range slices.Backward(workers) {
		surplus, stance := i >= p.floor, Standby
		switch {
		case w.Silent:
			stance = w.Stance
		case i < open || w.Fixed:
			stance = Open
		case surplus && !blocked && !w.Busy() && (w.Stance == Closed || !in.Partial && w.Idle >= p.rules.IdleTimeout):
			stance = Closed
		case surplus && mayHandOver && w.Stance == Standby && w.Battles > 0 && w.Streams == 0 && w.Quiet >= p.rules.IdleTimeout:
			// One at a time, or two could trade their battles for ever.
			plan.HandOver, mayHandOver = w.ID, false
		}
		if blocked = blocked || p.rules.Ordered && stance != Closed; stance != w.Stance {
			plan.Stances[w.ID] = stance
		}
	}
	return plan
}
