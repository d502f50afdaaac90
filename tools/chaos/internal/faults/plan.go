// Package faults plans what goes wrong in a run, and does it. The plan follows from the
// seed alone; what the cluster is doing at each moment does not.
package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/tools/chaos/internal/site"
)

// Kind is a way to go wrong.
type Kind string

// The kinds. docs/chaos.md describes them.
const (
	Kill          Kind = "kill"
	Freeze        Kind = "freeze"
	Drain         Kind = "drain"
	Partition     Kind = "partition"
	OneWay        Kind = "one_way"
	Delay         Kind = "delay"
	SessionExpiry Kind = "session_expiry"
	RedisWipe     Kind = "redis_wipe"
	RedisRollback Kind = "redis_rollback"
	MySQLRestart  Kind = "mysql_restart"
	ClientCut     Kind = "client_cut"
)

// All lists them.
var All = Kinds{Kill, Freeze, Drain, Partition, OneWay, Delay, SessionExpiry, RedisWipe, RedisRollback, MySQLRestart, ClientCut}

// Kinds is a flag.Value.
type Kinds []Kind

func (k Kinds) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]Kind(k)), "[]"), " ", ",")
}

// Set replaces them by a list with commas.
func (k *Kinds) Set(list string) error {
	*k = nil
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(All, Kind(name)) {
			return fmt.Errorf("there is no fault %q; there are: %s", name, All)
		}
		*k = append(*k, Kind(name))
	}
	return nil
}

// Fault is one thing that goes wrong.
type Fault struct {
	Kind Kind
	// Targets are slots or a store. Others are the far side of a fault of the network;
	// a one-way partition blocks what Targets send to them.
	Targets, Others []string
	// After counts from the start of its storm.
	After, Length, Delay time.Duration
	// Flush wipes Redis without a restart.
	Flush bool
}

// Target describes whom it hits.
func (f Fault) Target() string {
	text := strings.Join(f.Targets, ",")
	if len(f.Others) > 0 {
		text += " | " + strings.Join(f.Others, ",")
	}
	return text
}

// Planner deals the kinds like cards, so that each comes once before any comes again.
type Planner struct {
	// Rounds counts how often all the kinds have been dealt.
	Rounds int

	random       *rand.Rand
	kinds, deck  Kinds
	slots        []string
	spareTheOnes bool
}

// NewPlanner plans faults of these kinds. With spare, the first process of each role is
// never ended, so that it can be watched for leaks.
func NewPlanner(seed uint64, kinds Kinds, slots []string, spare bool) *Planner {
	return &Planner{random: rand.New(rand.NewPCG(seed, 0)), kinds: kinds, slots: slots, spareTheOnes: spare}
}

// Storm returns one to three faults that overlap. No two of them signal the same role or
// restart the same store.
func (p *Planner) Storm() (storm []Fault) {
	if len(p.deck) == 0 {
		p.deck = slices.Clone(p.kinds)
		p.random.Shuffle(len(p.deck), func(i, j int) { p.deck[i], p.deck[j] = p.deck[j], p.deck[i] })
	}
	taken := map[string]bool{}
	for size := []int{1, 2, 2, 3, 3}[p.random.IntN(5)]; len(storm) < size && len(p.deck) > 0; p.deck = p.deck[1:] {
		f := p.plan(p.deck[0])
		if len(f.Others) == 0 {
			hit := string(site.RoleOf(f.Targets[0]))
			if taken[hit] {
				break
			}
			taken[hit] = true
		}
		if len(storm) > 0 {
			f.After = p.between(0, 3*time.Second)
		}
		storm = append(storm, f)
	}
	if len(p.deck) == 0 {
		p.Rounds++
	}
	return storm
}

func (p *Planner) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(p.random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func choose[T any](p *Planner, options ...T) T { return options[p.random.IntN(len(options))] }

// slot favours the roles that hold state.
func (p *Planner) slot() string {
	return choose(p, "login", "playermgr", "battlemgr", "battlemgr", "lobby", "lobby", "lobby", "battle", "battle", "battle") + choose(p, "1", "2")
}

func (p *Planner) plan(kind Kind) Fault {
	// Lengths fall on both sides of the lease and of the session.
	f := Fault{Kind: kind, Targets: []string{p.slot()}, Length: p.between(site.SessionTimeout/4, 2*site.SessionTimeout)}
	switch kind {
	case Kill, Drain:
		if f.Length = 0; p.spareTheOnes {
			f.Targets[0] = string(site.RoleOf(f.Targets[0])) + "2"
		}
	case Partition, OneWay, Delay:
		p.split(&f)
	case SessionExpiry:
		f.Others, f.Length = []string{site.ZooKeeper}, p.between(site.SessionTimeout+time.Second, 2*site.SessionTimeout)
	case RedisWipe, RedisRollback:
		f.Targets, f.Length, f.Flush = []string{site.Redis}, f.Length/2, choose(p, true, false)
	case MySQLRestart:
		f.Targets, f.Length = []string{site.MySQL}, f.Length/3
	case ClientCut:
		f.Targets, f.Length = []string{"clients"}, f.Length/3
	}
	return f
}

// split parts one node, or one of each role, or all of them, from some of the rest.
func (p *Planner) split(f *Fault) {
	stores := []string{site.ZooKeeper, site.Redis, site.MySQL}
	switch p.random.IntN(6) {
	case 0:
		half := choose(p, "1", "2")
		f.Targets = slices.DeleteFunc(slices.Clone(p.slots), func(slot string) bool { return !strings.HasSuffix(slot, half) })
	case 1:
		f.Targets, f.Others = p.slots, []string{choose(p, stores...)}
	}
	if peers := slices.DeleteFunc(slices.Clone(p.slots), func(slot string) bool { return slices.Contains(f.Targets, slot) }); len(peers) > 0 {
		f.Others = choose(p, slices.Concat(peers, stores), peers, []string{choose(p, stores...)})
	}
	if f.Kind == OneWay && choose(p, true, false) {
		f.Targets, f.Others = f.Others, f.Targets
	}
	if f.Kind == Delay {
		f.Delay = p.between(20*time.Millisecond, 800*time.Millisecond)
	}
}
