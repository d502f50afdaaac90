package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Strategy chooses among the nodes of one band.
type Strategy string

// The strategies. The empty one means LeastLoad.
const (
	LeastLoad  Strategy = "least_load"
	RoundRobin Strategy = "round_robin"
	Random     Strategy = "random"
	Packed     Strategy = "packed" // the most loaded, so that spare nodes empty
)

// Validate refuses an unknown strategy.
func (s Strategy) Validate() error {
	known := []Strategy{LeastLoad, RoundRobin, Random, Packed}
	if s != "" && !slices.Contains(known, s) {
		return fmt.Errorf("strategy %q must be one of %v", s, known)
	}
	return nil
}

// Query says which nodes a pick may choose from.
type Query struct {
	Role Role
	// Zone is the node's zone; empty means any.
	Zone string
	// Mode is among the node's Modes or Apps; empty means any.
	Mode string
	// Wide allows the High band, and then nodes on standby, when nothing else has room. It is for work that a player waits for.
	Wide bool
	// Except holds the IDs of nodes that have refused this work.
	Except []string
	// Where, unless it is nil, must also hold of the node. It must not call the Member.
	Where func(*Entry) bool
}

func (q *Query) matches(e *Entry) bool {
	return e.Role == q.Role && e.State == Serving && (q.Zone == "" || e.Zone == q.Zone) &&
		(q.Mode == "" || slices.Contains(e.Modes, q.Mode) || slices.Contains(e.Apps, q.Mode)) && (q.Where == nil || q.Where(e))
}

func (q *Query) describe() string {
	text := string(q.Role) + " node"
	if q.Mode != "" {
		text += fmt.Sprintf(" for mode %q", q.Mode)
	}
	if q.Zone != "" {
		text += fmt.Sprintf(" in zone %q", q.Zone)
	}
	return text
}

// A failed pick matches one of these. It also holds a musterv1.Error for the
// client, with CODE_UNAVAILABLE or CODE_FULL.
var (
	// ErrNoNode means that no serving node matches the query.
	ErrNoNode = errors.New("no node serves this")
	// ErrFull means that nodes match, but each is too loaded or is in Query.Except.
	ErrFull = errors.New("every node is full")
)

type pickError struct {
	kind   error
	public *musterv1.Error
}

func (e pickError) Error() string   { return e.public.Error() }
func (e pickError) Unwrap() []error { return []error{e.kind, e.public} }

// maxPending bounds the picks remembered per node; the oldest make room.
const maxPending = 1 << 16

// tally is what a picker knows of one node beyond its entry.
type tally struct {
	pending []time.Time // when each pick that no report shows yet stops counting, oldest first
	taken   uint64      // the Taken of the last report
	turn    uint64      // the picker's turn at its last pick
}

// picker chooses nodes. It does no I/O and reads no clock.
//
// A node's load is its reported ability plus the picks that the report does not
// show yet. Each unit that a node reports having taken settles one pick, so a
// report that overtakes a burst neither hides picks nor counts them twice.
type picker struct {
	strategy Strategy
	random   func(n int) int
	tallies  map[string]*tally // by node ID
	turn     uint64
}

// observe takes in a new view. Picks may choose only from the last one observed.
func (p *picker) observe(records map[string]record) {
	listed := make(map[string]bool, len(records))
	for _, r := range records {
		listed[r.ID] = true
		t := p.tallies[r.ID]
		if t == nil {
			p.tallies[r.ID] = &tally{taken: r.Taken}
		} else if r.Taken > t.taken {
			t.pending = t.pending[min(r.Taken-t.taken, uint64(len(t.pending))):]
			t.taken = r.Taken
		}
	}
	maps.DeleteFunc(p.tallies, func(id string, _ *tally) bool { return !listed[id] })
}

type candidate struct {
	entry *Entry
	tally *tally
	band  Band
	load  float64
}

// compare puts the lower band first. Among workers that have room, the newer build
// comes before that, so that the older one empties. One on standby follows all that have room.
func (c candidate) compare(other candidate) int {
	if c.entry.Standby != other.entry.Standby && max(c.band, other.band) < Full {
		if c.entry.Standby {
			return 1
		}
		return -1
	}
	if c.entry.Role == Battle && max(c.band, other.band) < High {
		if newer := compareBuilds(other.entry.Build, c.entry.Build); newer != 0 {
			return newer
		}
	}
	return cmp.Compare(c.band, other.band)
}

// pick chooses among nodes, and counts the pick until a report shows it or patience has passed.
func (p *picker) pick(nodes []Entry, q Query, now time.Time, patience time.Duration) (Entry, error) {
	served := false
	var lowest []candidate // the best so far
	for i := range nodes {
		e := &nodes[i]
		if !q.matches(e) {
			continue
		}
		served = true
		c := p.weigh(e, now)
		// A node that is Full only by this picker's count stays a wide pick's last
		// resort: the count is a guess, and the node has the last word.
		if e.Band == Full || ((c.band >= High || e.Standby) && !q.Wide) || slices.Contains(q.Except, e.ID) {
			continue
		}
		if len(lowest) == 0 || c.compare(lowest[0]) < 0 {
			lowest = append(lowest[:0], c)
		} else if c.compare(lowest[0]) == 0 {
			lowest = append(lowest, c)
		}
	}
	if !served {
		return Entry{}, pickError{ErrNoNode, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE,
			"no %s is serving; try again once one has started", q.describe())}
	}
	if len(lowest) == 0 {
		return Entry{}, pickError{ErrFull, musterv1.Errorf(musterv1.Code_CODE_FULL,
			"no %s has room; try again later, or start another", q.describe())}
	}

	c := p.choose(lowest)
	p.turn++
	c.tally.turn = p.turn
	if len(c.tally.pending) == maxPending {
		c.tally.pending = c.tally.pending[1:]
	}
	c.tally.pending = append(c.tally.pending, now.Add(patience))
	return *c.entry, nil
}

func (p *picker) weigh(e *Entry, now time.Time) candidate {
	t := p.tallies[e.ID]
	for len(t.pending) > 0 && !now.Before(t.pending[0]) {
		t.pending = t.pending[1:]
	}
	ability := e.Ability + len(t.pending)
	return candidate{
		entry: e,
		tally: t,
		band:  e.Band.next(ability, e.Capacity),
		load:  float64(ability) / float64(cmp.Or(e.Capacity, math.MaxInt32)),
	}
}

func (p *picker) choose(band []candidate) candidate {
	byTurn := func(a, b candidate) int { return cmp.Compare(a.tally.turn, b.tally.turn) }
	switch {
	case p.strategy == RoundRobin:
		return slices.MinFunc(band, byTurn)
	case p.strategy == Random:
		return band[p.random(len(band))]
	case p.strategy == Packed && band[0].band != Full:
		// Ties go to the first ID, so that all managers pack the same node.
		return slices.MaxFunc(band, func(a, b candidate) int { return cmp.Compare(a.load, b.load) })
	}
	return slices.MinFunc(band, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.load, b.load), byTurn(a, b)) })
}

func (p *picker) unpick(id string) {
	if t := p.tallies[id]; t != nil && len(t.pending) > 0 {
		t.pending = t.pending[:len(t.pending)-1]
	}
}
