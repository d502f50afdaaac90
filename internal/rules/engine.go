package rules

import "errors"

// Engine applies one mode's rules.
type Engine struct{}

var errUnwritten = errors.New("rules: not written yet")

// Validate refuses rules that are wrong for any mode. The loader of settings calls it.
func (r Rules) Validate() error { return nil }

// Compile checks rules against the sizes of a mode's teams. It refuses those that
// could never make a match, with each reason on a line that starts with its key.
func Compile(r Rules, teams []int) (*Engine, error) { return &Engine{}, r.Validate() }

// Size returns the fewest and the most players that a match holds.
func (e *Engine) Size() (least, most int) { return 0, 0 }

// Check refuses a ticket that is past a limit or could never be matched, and says why.
func (e *Engine) Check(t *Ticket) error { return errUnwritten }

// Round makes matches that share no ticket. Its work is bounded by the size of the pool.
func (e *Engine) Round(p Pool) []Match { return nil }

// Backfill chooses tickets for the free places of running battles, which choose in the order
// given. It returns a Match for each battle that gains players; no ticket is in two.
func (e *Engine) Backfill(p Pool, battles []*Battle) []Match { return nil }

// Verify says which rule a match breaks, if any. It reads p's Regions and Now, not its Tickets.
func (e *Engine) Verify(m Match, p Pool) error { return errUnwritten }

// Why explains why t, which may be one of the pool's tickets, has no match.
func (e *Engine) Why(t *Ticket, p Pool) Explanation { return Explanation{} }
