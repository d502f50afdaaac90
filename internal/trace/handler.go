package trace

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/kinds"
)

const (
	maxID   = 80
	maxKey  = 32
	maxText = 300
	// maxDetails is in bytes of keys and values. What does not fit is only in the log.
	maxDetails = 600
)

// handler passes records on to the log, and gives the recorder its share.
type handler struct {
	log      slog.Handler
	recorder *Recorder
	attrs    []slog.Attr
	grouped  bool // keys from here on are a game's own, and mean nothing to us
}

// Logger returns log with the recorder listening. It also adds a player's or a battle's
// id, under its usual key, to the lines that name it only as an actor.
func (r *Recorder) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(&handler{log: log.Handler(), recorder: r})
}

func (h *handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.log.Enabled(ctx, level) || level >= slog.LevelWarn || level == slog.LevelInfo && markOf(ctx) != nil
}

func markOf(ctx context.Context) *mark {
	m, _ := ctx.Value(markKey{}).(*mark)
	return m
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	if !h.grouped {
		for _, a := range attrs {
			if id, ok := actorID(a); ok {
				attrs = append(slices.Clip(attrs), id)
			}
		}
		with.attrs = slices.Concat(h.attrs, attrs)
	}
	with.log = h.log.WithAttrs(attrs)
	return &with
}

func (h *handler) WithGroup(name string) slog.Handler {
	with := *h
	with.log, with.grouped = h.log.WithGroup(name), true
	return &with
}

func actorID(a slog.Attr) (slog.Attr, bool) {
	if a.Key == "actor" && a.Value.Kind() == slog.KindString {
		switch kind, id, _ := strings.Cut(a.Value.String(), "/"); kind {
		case kinds.Player.Spec.Name:
			return slog.String(Player, id), true
		case kinds.Battle.Spec.Name:
			return slog.String(Battle, id), true
		}
	}
	return a, false
}

func (h *handler) Handle(ctx context.Context, r slog.Record) error {
	if !h.grouped {
		for a := range r.Attrs {
			if id, ok := actorID(a); ok {
				r = r.Clone()
				r.AddAttrs(id)
				break
			}
		}
	}
	if m := markOf(ctx); m != nil || r.Level >= slog.LevelWarn {
		h.record(m, r)
	}
	if !h.log.Enabled(ctx, r.Level) {
		return nil
	}
	return h.log.Handle(ctx, r)
}

func (h *handler) record(m *mark, r slog.Record) {
	d := draft{Event: Event{Time: r.Time.UTC(), Message: clip(r.Message, maxText), Details: map[string]string{}}}
	if m != nil {
		d.Step, d.sessions = m.step, m.sessions
	} else {
		d.Level = strings.ToLower(r.Level.String())
	}
	for _, a := range h.attrs {
		d.add(a)
	}
	if !h.grouped {
		r.Attrs(d.add)
	}
	if d.Player != "" || d.Session != "" || d.Battle != "" {
		h.recorder.record(d)
	}
}

// draft is an event with what only its spans need.
type draft struct {
	Event
	sessions []string
	took     time.Duration
	size     int // of the details
}

func (d *draft) add(a slog.Attr) bool {
	switch value := a.Value.Resolve(); a.Key {
	case "", stepKey, "node", "actor", "trace", "stack":
	case Player:
		d.Player = clip(value.String(), maxID)
	case Session:
		d.Session = clip(value.String(), maxID)
	case Battle:
		d.Battle = clip(value.String(), maxID)
	default:
		if a.Key == Took && value.Kind() == slog.KindDuration {
			d.took = value.Duration()
		}
		key, text := clip(a.Key, maxKey), clip(value.String(), maxText)
		if size := d.size + len(key) + len(text); size <= maxDetails {
			d.Details[key], d.size = text, size
		}
	}
	return true
}

// clip returns valid UTF-8, as OTLP demands, of about limit bytes at most.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}
