package trace

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// maxEvents is how many of the newest events a timeline has.
const maxEvents = 5000

// Timeline is the answer of `muster trace --json`.
type Timeline struct {
	ID string `json:"id"`
	// Kind is "player", "session" or "battle".
	Kind string `json:"kind"`
	// Events are oldest first. Omitted counts those before them that did not fit.
	Events  []Event `json:"events"`
	Omitted int     `json:"omitted,omitempty"`
}

var validID = regexp.MustCompile(`^[\w@:-]{1,80}$`)

// CheckID refuses what can be the id of no player, session or battle.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "%.80q is no PlayerId, SessionId or BattleId; those are up to 80 letters, digits and _ - @", id)
	}
	return nil
}

// Timeline returns what all nodes have recorded of a player, a session or a battle. It fails
// with CODE_INVALID, CODE_NOT_FOUND or CODE_UNAVAILABLE.
func (r *Recorder) Timeline(ctx context.Context, id string) (Timeline, error) {
	t := Timeline{ID: id}
	if err := CheckID(id); err != nil {
		return t, err
	}
	if r.store == nil {
		return t, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "no events are kept, since trace.keep is 0")
	}
	own, err := r.store.read(ctx, id)
	switch {
	case err != nil:
	case len(own) == 0:
		return t, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND,
			"nothing is recorded for %s; a PlayerId is ACCOUNT@ZONE, and events last for trace.max_age, until trace.keep newer ones have come, or until Redis is emptied", id)
	case own[0].Player == id:
		t.Kind = Player
		t.Events, err = r.store.withBattles(ctx, own)
	case own[0].Battle == id:
		t.Kind = Battle
		t.Events, err = r.store.ofBattle(ctx, id, own)
	default:
		t.Kind = Session
		t.Events, err = r.store.ofSession(ctx, id, own)
	}
	if err != nil {
		return t, fmt.Errorf("%w: %w", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "node %s cannot read Redis, where events are kept", r.node), err)
	}
	t.Events = ordered(t.Events)
	t.Omitted = max(0, len(t.Events)-maxEvents)
	t.Events = t.Events[t.Omitted:]
	return t, nil
}

func ordered(events []Event) []Event {
	slices.SortFunc(events, func(a, b Event) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Seq, b.Seq))
	})
	return slices.CompactFunc(events, func(a, b Event) bool { return a.Node == b.Node && a.Seq == b.Seq })
}

func distinct(events []Event, field func(Event) string) (ids []string) {
	for _, e := range events {
		if id := field(e); id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func playerOf(e Event) string { return e.Player }
func battleOf(e Event) string { return e.Battle }

// withBattles adds to one player's events what happened to its battles as a whole.
func (s *store) withBattles(ctx context.Context, own []Event) ([]Event, error) {
	more, err := s.read(ctx, distinct(own, battleOf)...)
	return append(own, slices.DeleteFunc(more, func(e Event) bool { return e.Player != "" })...), err
}

// ofSession follows the session's battles to their end, even if that comes after its own.
func (s *store) ofSession(ctx context.Context, id string, own []Event) ([]Event, error) {
	all, err := s.read(ctx, distinct(own, playerOf)...)
	if err != nil {
		return nil, err
	}
	all = ordered(append(all, own...))
	battles := distinct(slices.DeleteFunc(slices.Clone(all), func(e Event) bool { return e.Session != id }), battleOf)
	var (
		kept []Event
		open bool // lines that name only the player belong to the session meanwhile
	)
	for _, e := range all {
		if e.Step == Login && e.Session != "" || e.Step == Logout && e.Session == id {
			open = e.Step == Login && e.Session == id
		}
		if e.Session == id || slices.Contains(battles, e.Battle) || open && e.Session == "" && e.Battle == "" {
			kept = append(kept, e)
		}
	}
	return s.withBattles(ctx, kept)
}

// ofBattle adds how each player got there: its login, and what it did since its battle before.
func (s *store) ofBattle(ctx context.Context, id string, own []Event) ([]Event, error) {
	all, err := s.read(ctx, distinct(own, playerOf)...)
	if err != nil {
		return nil, err
	}
	type way struct{ from, to time.Time }
	ways, last := map[string]way{}, map[string]time.Time{} // by session
	for _, e := range ordered(slices.Clone(all)) {
		if _, found := ways[e.Session]; e.Step == Assign && !found {
			if e.Battle == id {
				ways[e.Session] = way{last[e.Session], e.Time}
			}
			last[e.Session] = e.Time
		}
	}
	for _, e := range all {
		w, found := ways[e.Session]
		if found && e.Battle == "" && (e.Step == Login || e.Step == Lobby || e.Time.After(w.from) && !e.Time.After(w.to)) {
			own = append(own, e)
		}
	}
	return own, nil
}
