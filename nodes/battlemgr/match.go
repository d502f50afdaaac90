package battlemgr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	"github.com/muster/muster/nodes/battlemgr/internal/openmatch"
	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	"github.com/muster/muster/nodes/battlemgr/internal/queue"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// ModeSettings is BattleMgr's part of one entry of the `modes` key.
type ModeSettings struct {
	// Match is the [rules](match-rules.md) for who plays together. They hold until an operator publishes others.
	Match rules.Rules `yaml:"match"`
	// Queue is how the mode's tickets [wait and are matched](matchmaking.md).
	Queue struct {
		queue.Settings `yaml:",inline"`
		// Function is a [match function in another program](open-match.md#a-function-for-a-muster-mode), as `grpc://HOST:PORT`
		// or `http://HOST:PORT`; empty for none. It needs `openmatch.enabled`, and its host in `openmatch.function_hosts`.
		Function openmatch.Endpoint `yaml:"function"`
	} `yaml:"queue"`
}

// OpenMatchSettings is the `openmatch` key.
type OpenMatchSettings = openmatch.Settings

// Defaults sets what holds when nothing is configured.
func (s *ModeSettings) Defaults() { s.Queue.Defaults() }

// Matchmaking is how the game's modes are matched.
type Matchmaking struct {
	// Modes need not have every mode.
	Modes     map[string]ModeSettings
	OpenMatch OpenMatchSettings
}

func (m Matchmaking) of(mode string) ModeSettings {
	s, configured := m.Modes[mode]
	if !configured {
		s.Defaults()
	}
	return s
}

func teamsOf(mode *musterv1.Mode) (teams []int) {
	for _, size := range mode.GetTeams() {
		teams = append(teams, int(size))
	}
	return teams
}

// Check refuses rules that could never make a match, and match functions that could never run.
func (m Matchmaking) Check(game *spec.Game, modes kinds.Modes) error {
	var faults []error
	for _, mode := range modes {
		if mode.GetStreamed() {
			continue
		}
		if err := m.OpenMatch.CheckFunction(m.of(mode.GetName()).Queue.Function); err != nil {
			faults = append(faults, fmt.Errorf("modes.%s.queue.function: %w", mode.GetName(), err))
		}
		if _, err := rules.Compile(m.of(mode.GetName()).Match, teamsOf(mode)); err != nil {
			for line := range strings.Lines(err.Error()) {
				faults = append(faults, fmt.Errorf("modes.%s.match: %s", mode.GetName(), strings.TrimSpace(line)))
			}
		}
	}
	names := modes.Names(false)
	for _, f := range spec.All[spec.MatchHook[match.Func]](game) {
		if !slices.Contains(names, f.Mode) {
			faults = append(faults, fmt.Errorf("match function %q is for mode %q, and the game has: %s", f.Name, f.Mode, strings.Join(names, ", ")))
		}
	}
	for _, e := range spec.All[spec.MatchHook[match.EvaluatorFunc]](game) {
		if len(hooksOf[match.Func](game, e.Mode)) == 0 && !m.of(e.Mode).Queue.Function.Set() {
			faults = append(faults, fmt.Errorf("mode %q has an evaluator and no match function; add match.Function(%[1]q, \"rules\", match.ByRules)", e.Mode))
		}
	}
	return errors.Join(faults...)
}

func hooksOf[F any](game *spec.Game, mode string) []spec.MatchHook[F] {
	return slices.DeleteFunc(spec.All[spec.MatchHook[F]](game), func(h spec.MatchHook[F]) bool { return h.Mode != mode })
}

// serveQueues returns the rules of each mode that has a queue.
func (r *Role) serveQueues(n *node.Node, allocator *allocate.Allocator) (map[string]*rulebook.Book, error) {
	books, modes := map[string]*rulebook.Book{}, map[string]*queue.Mode{}
	for _, mode := range n.Modes {
		if mode.GetStreamed() {
			continue
		}
		name, settings := mode.GetName(), r.match.of(mode.GetName())
		book, err := rulebook.Open(n.Context(), n.Member, n.Log, name, teamsOf(mode), settings.Match)
		if err != nil {
			return nil, err
		}
		options := pipeline.Options{Mode: name, Teams: teamsOf(mode), Functions: hooksOf[match.Func](n.Game, name)}
		if at := settings.Queue.Function; at.Set() {
			options.Functions = append(options.Functions, spec.MatchHook[match.Func]{Mode: name, Name: "queue.function", Func: r.openMatch.Function(at)})
		}
		for _, e := range hooksOf[match.EvaluatorFunc](n.Game, name) {
			options.Evaluator = e.Func
		}
		books[name], modes[name] = book, &queue.Mode{Settings: settings.Queue.Settings, Rules: book, Pipeline: options}
	}
	return books, queue.Serve(queue.Options{Node: n, Modes: modes, NewBattle: allocator.Allocate, WorkerWait: r.settings.WorkerWait})
}

func (r *Role) serveOpenMatch(books map[string]*rulebook.Book) error {
	if r.openMatch == nil {
		return nil
	}
	return r.openMatch.Serve(func(t *nodev1.Ticket) error { return books[t.GetMode()].Engine().Check(queue.ForRules(t)) })
}
