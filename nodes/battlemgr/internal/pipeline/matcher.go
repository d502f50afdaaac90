package pipeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/spec"
)

const (
	// MaxProposals bounds what one function proposes in a round.
	MaxProposals = 100_000
	// A function with this many calls that never returned is left out until one does.
	maxStuck = 3
)

// Options describe a mode to its Matcher.
type Options struct {
	Mode      string
	Teams     []int
	Functions []spec.MatchHook[match.Func]
	// Evaluator is nil for the default.
	Evaluator match.EvaluatorFunc
	// Timeout is for the functions together, and again for the evaluator.
	Timeout time.Duration
	// Fault hears, from any goroutine, of what cost a function or the evaluator some
	// proposals: "error", "panic", "timeout", "stuck" or "refused".
	Fault func(function, fault string, err error)
}

// Matcher makes one mode's matches. It is safe for concurrent use.
type Matcher struct {
	Options
	running []atomic.Int32 // the calls of each function, and last of the evaluator
}

// New returns a Matcher.
func New(o Options) *Matcher { return &Matcher{o, make([]atomic.Int32, len(o.Functions)+1)} }

// Round returns matches that share no ticket. Running battles choose first.
func (m *Matcher) Round(ctx context.Context, engine *rules.Engine, pool rules.Pool, battles []*rules.Battle) []rules.Match {
	var matches []rules.Match
	if len(battles) > 0 {
		matches = engine.Backfill(pool, battles)
		taken := map[*rules.Ticket]bool{}
		for _, filled := range matches {
			for _, t := range filled.Tickets {
				taken[t] = true
			}
		}
		pool.Tickets = slices.DeleteFunc(slices.Clone(pool.Tickets), func(t *rules.Ticket) bool { return taken[t] })
	}
	if len(m.Functions) == 0 {
		return append(matches, engine.Round(pool)...)
	}
	if len(pool.Tickets) == 0 {
		return matches
	}
	pool.Tickets = slices.SortedFunc(slices.Values(pool.Tickets), LongestWaiting)
	j := newJudge(m.Teams, pool)
	for _, c := range Disjoint(m.evaluate(ctx, j, m.propose(ctx, j, engine)), candidate.tickets) {
		matches = append(matches, c.match)
	}
	return matches
}

// candidate is a proposal that has been found sound.
type candidate struct {
	proposal match.Proposal
	match    rules.Match
}

func (c candidate) tickets() iter.Seq[*rules.Ticket] { return slices.Values(c.match.Tickets) }

// propose returns the functions' candidates, best first.
func (m *Matcher) propose(ctx context.Context, j *judge, engine *rules.Engine) []candidate {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	byRules := func(tickets []*match.Ticket) (proposals []match.Proposal) {
		for _, made := range engine.Round(rules.Pool{Tickets: tickets, Regions: j.pool.Regions, Now: j.pool.Now}) {
			proposals = append(proposals, proposalOf(made, len(m.Teams)))
		}
		return proposals
	}
	found := make([][]candidate, len(m.Functions))
	var functions sync.WaitGroup
	for i, f := range m.Functions {
		functions.Go(func() {
			found[i], _ = m.run(ctx, f.Name, &m.running[i], j, func(ctx context.Context) ([]match.Proposal, error) {
				return f.Func(ctx, &match.Round{
					Mode: m.Mode, Teams: slices.Clone(m.Teams), Tickets: slices.Clone(j.pool.Tickets),
					Regions: slices.Clone(j.pool.Regions), Now: j.pool.Now, Rules: byRules,
				})
			})
			for k := range found[i] {
				found[i][k].proposal.Function = f.Name
			}
		})
	}
	functions.Wait()
	all := slices.Concat(found...)
	Rank(all, func(c candidate) float64 { return c.proposal.Score })
	return all
}

func (m *Matcher) evaluate(ctx context.Context, j *judge, ranked []candidate) []candidate {
	if m.Evaluator == nil || len(ranked) == 0 {
		return ranked
	}
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	proposals := make([]match.Proposal, len(ranked))
	for i, c := range ranked {
		proposals[i] = c.proposal
	}
	chosen, ok := m.run(ctx, "evaluator", &m.running[len(m.Functions)], j, func(ctx context.Context) ([]match.Proposal, error) {
		return m.Evaluator(ctx, proposals)
	})
	if !ok {
		return ranked
	}
	return chosen
}

// run calls a game's code, and keeps the sound ones of its proposals.
func (m *Matcher) run(ctx context.Context, name string, running *atomic.Int32, j *judge, f func(context.Context) ([]match.Proposal, error)) (sound []candidate, ok bool) {
	if running.Add(1) > maxStuck {
		running.Add(-1)
		m.Fault(name, "stuck", fmt.Errorf("%d earlier calls have not returned", maxStuck))
		return nil, false
	}
	proposals, err := Call(ctx, func(ctx context.Context) ([]match.Proposal, error) {
		defer running.Add(-1)
		return f(ctx)
	})
	switch {
	case errors.Is(err, ErrOverran):
		m.Fault(name, "timeout", err)
	case errors.Is(err, ErrPanicked):
		m.Fault(name, "panic", err)
	case err != nil:
		m.Fault(name, "error", err)
	case len(proposals) > MaxProposals:
		m.Fault(name, "refused", fmt.Errorf("it made %d proposals, and the limit is %d", len(proposals), MaxProposals))
	default:
		for _, p := range proposals {
			if made, err := j.check(p); err != nil {
				m.Fault(name, "refused", err)
			} else {
				sound = append(sound, candidate{p, made})
			}
		}
		return sound, true
	}
	return nil, false
}
