// Package match lets a game decide who plays whom, where a mode's rules are not enough.
//
//	func main() { muster.Main(mode, match.Function("duel", "rematch", rematch), match.Function("duel", "rules", match.ByRules)) }
//
// A mode that has functions is matched by them alone. In each round they all get the
// waiting tickets at once, on the BattleMgr that has the mode's queue, and propose
// matches. The evaluator keeps the best-scoring proposals that share no ticket. Those go
// on like any match: to the ready check, to a worker and to their players.
//
// A function that fails, panics or overruns modes.NAME.queue.function_timeout loses that
// round's proposals, and no others are affected. Rounds of different zones may overlap.
package match

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/spec"
)

// Ticket asks for a match for one player or a party. It has an ID, the time Since which
// it waits, its Players, and the client's search fields as Numbers, Strings and Tags.
// Those are the client's word. Tickets are shared: never change one.
//
//	struct {
//		ID      string
//		Since   time.Time
//		Players []Player
//		Numbers map[string]float64
//		Strings map[string]string
//		Tags    []string
//	}
type Ticket = rules.Ticket

// Player is one player of a ticket. It has an ID, its Rating in the mode, the Roles that it
// will play, its Latency in milliseconds by region, the ids of those whom it Blocks, and the
// Loadout that the game's lobby.Loadout made, or nil:
//
//	struct {
//		ID      string
//		Rating  float64
//		Roles   []string
//		Latency map[string]int
//		Blocks  []string
//		Loadout proto.Message
//	}
type Player = rules.Player

// Round is a mode's queue at one moment.
type Round struct {
	Mode string
	// Teams holds the size of each of the mode's teams.
	Teams []int
	// Tickets come longest waiting first. The slice is the function's own.
	Tickets []*Ticket
	// Regions lists where workers can take a battle. It is empty if they name none.
	Regions []string
	Now     time.Time
	// Rules returns the matches that the mode's rules make of these tickets, with scores of zero.
	Rules func([]*Ticket) []Proposal
}

// Pool returns the round's tickets for which keep is true.
func (r *Round) Pool(keep func(*Ticket) bool) []*Ticket {
	var pool []*Ticket
	for _, t := range r.Tickets {
		if keep(t) {
			pool = append(pool, t)
		}
	}
	return pool
}

// Proposal is a match that a function would like. The mode's rules and the players' blocks
// do not bind it. It is refused if it is empty, overfills a team, has a ticket twice or one
// that is not the round's, names a region that is not the round's, or has a score of NaN.
type Proposal struct {
	// Teams holds the tickets of each of the mode's teams. Places may stay free.
	Teams [][]*Ticket
	// Score ranks it against other proposals. The higher wins.
	Score float64
	// Roles, by player id, reach the battle in its roster.
	Roles map[string]string
	// Region is where it must be played, or empty for anywhere.
	Region string
	// Shared reaches the battle, such as "map": "dunes". It takes 16 entries of 128 bytes.
	Shared map[string]string
	// Function is the name of the function that proposed it. Muster fills it in.
	Function string
}

// Func proposes matches, which may share tickets. It should return when ctx ends, and may
// send to actors with it.
type Func = func(ctx context.Context, r *Round) ([]Proposal, error)

// EvaluatorFunc gets every function's proposals, best score first, and returns those to
// play in its order of preference. One that shares a ticket with an earlier one is left out.
type EvaluatorFunc = func(ctx context.Context, proposals []Proposal) ([]Proposal, error)

var functionName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)

// Function adds a match function to a mode. Its name is for logs and metrics.
func Function(mode, name string, propose Func) actor.Part {
	label := fmt.Sprintf("match function %q of mode %q", name, mode)
	if !functionName.MatchString(name) || propose == nil {
		return spec.Provide(label, errors.New("it needs a function, and a name of up to 32 lower-case letters, digits, - and _"))
	}
	return spec.Provide(label, spec.MatchHook[Func]{Mode: mode, Name: name, Func: propose})
}

// Evaluator replaces the default evaluator of a mode that has functions. In a round in
// which it fails, panics or overruns, the default decides.
func Evaluator(mode string, choose EvaluatorFunc) actor.Part {
	label := fmt.Sprintf("the evaluator of mode %q", mode)
	if choose == nil {
		return spec.Provide(label, errors.New("it needs a function"))
	}
	return spec.Provide(label, spec.MatchHook[EvaluatorFunc]{Mode: mode, Name: "evaluator", Func: choose})
}

// ByRules is the Func that proposes what the mode's rules would match.
func ByRules(_ context.Context, r *Round) ([]Proposal, error) { return r.Rules(r.Tickets), nil }

// Skill is the mean rating of a ticket's players.
func Skill(t *Ticket) (mean float64) {
	for _, p := range t.Players {
		mean += p.Rating / float64(len(t.Players))
	}
	return mean
}

// Blocked reports whether a player of one ticket has blocked a player of the other.
func Blocked(a, b *Ticket) bool {
	for _, p := range a.Players {
		for _, q := range b.Players {
			if slices.Contains(p.Blocks, q.ID) || slices.Contains(q.Blocks, p.ID) {
				return true
			}
		}
	}
	return false
}
