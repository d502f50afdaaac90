// Package trace keeps what happens to players and battles, so that one timeline can be
// read across nodes, and sends the same to an OpenTelemetry collector if one is set.
//
// It feeds on the log. Whatever the log's level, a node records each Step, and each warning
// or error that names a player, a session or a battle. Recording never waits: events go to
// Redis in the background, where they outlive their node, and are dropped and counted when
// too many are waiting. Nothing is recorded for a tick or for a message.
package trace

import (
	"context"
	"log/slog"
	"time"
)

// The keys that every log line uses for these things.
const (
	Player  = "player"
	Session = "session"
	Battle  = "battle"
	// Took is a time.Duration that ends with the step. It is the length of its span.
	Took = "took"

	stepKey  = "step"
	errorKey = "error"
)

// Step names a part of the journey.
type Step string

// The steps, in the order in which they usually come.
const (
	Login     Step = "login"
	Lobby     Step = "lobby"
	Queue     Step = "queue"
	Match     Step = "match"
	Placement Step = "placement"
	Begin     Step = "begin"
	Assign    Step = "assign"
	Join      Step = "join"
	Move      Step = "move"
	Restore   Step = "restore"
	Leave     Step = "leave"
	Result    Step = "result"
	Reward    Step = "reward"
	Logout    Step = "logout"
)

// mark is in the context of a step's log record.
type mark struct {
	step     Step
	sessions []string
}

type markKey struct{}

// Log writes the step at level info and records it. args name at least one id.
func (s Step) Log(log *slog.Logger, message string, args ...any) {
	s.LogFor(nil, log, message, args...)
}

// LogFor is Log for a step of a whole battle. It has a span in the trace of each session.
func (s Step) LogFor(sessions []string, log *slog.Logger, message string, args ...any) {
	ctx := context.WithValue(context.Background(), markKey{}, &mark{s, sessions})
	log.InfoContext(ctx, message, append([]any{stepKey, string(s)}, args...)...)
}

// Since is the attribute Took for what began then.
func Since(began time.Time) slog.Attr {
	return slog.Duration(Took, max(0, time.Since(began)).Round(10*time.Microsecond))
}

// Optional is an attribute that is left out if its value is empty.
func Optional(key, value string) slog.Attr {
	if value == "" {
		return slog.Attr{}
	}
	return slog.String(key, value)
}

// Event is one line of a timeline. Later versions may add fields, and change none.
type Event struct {
	// Time is by the clock of Node, where Seq numbers the events.
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Seq  uint64    `json:"seq"`
	// Step is empty for a warning or an error, and Level for a step.
	Step    Step              `json:"step,omitempty"`
	Level   string            `json:"level,omitempty"`
	Message string            `json:"message"`
	Player  string            `json:"player,omitempty"`
	Session string            `json:"session,omitempty"`
	Battle  string            `json:"battle,omitempty"`
	Details map[string]string `json:"details,omitempty"`
}
