package actorsys

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// watchName is not UTF-8, so no timer has it.
func watchName(other key) string { return "\xff" + other.String() }

// Watch implements spec.Turn.
func (c *cell) Watch(ref spec.Ref, m *spec.Method, msg proto.Message) error {
	kind, id := ref.Split()
	at, err := c.sys.find(c.sys.ctx, kind, id, nodev1.Intent_INTENT_FIND)
	if err != nil && musterv1.CodeOf(err) != notFound {
		return err
	}
	other := key{kind.Name, id}
	return c.setAlarm(&alarm{name: watchName(other), watched: other, life: at.life, method: m, msg: msg})
}

// Unwatch implements spec.Turn.
func (c *cell) Unwatch(ref spec.Ref) {
	kind, id := ref.Split()
	c.alarms.remove(watchName(key{kind.Name, id}))
}

// startWatching follows the other actor from the watcher's side, so the watched one
// keeps no list that a crash could lose.
func (c *cell) startWatching(a *alarm) {
	ctx, cancel := context.WithCancel(c.sys.ctx)
	a.cancel = cancel
	go func() {
		if c.sys.outlive(ctx, a.watched, a.life) {
			c.order(func() { a.due, c.alarms.ringing = time.Now(), true })
		}
	}()
}

// outlive returns true once that activation is over, or false when ctx ends.
func (s *System) outlive(ctx context.Context, other key, life uint64) bool {
	hint := ""
	for pause := newBackoff(); life != 0; {
		at, err := s.resolve(ctx, &spec.Kind{Name: other.kind}, other.id, hint, nodev1.Intent_INTENT_FIND)
		if musterv1.CodeOf(err) == notFound || err == nil && at.life != life {
			break
		}
		if hint = at.node; err == nil {
			_, err = callAt[*emptypb.Empty](ctx, s, at, &nodev1.Await{Kind: other.kind, Id: other.id, Life: life})
		}
		if ctx.Err() != nil || err != nil && pause.wait(ctx) != nil {
			return false
		}
	}
	return true
}

func (s *System) awaitHere(ctx context.Context, m *nodev1.Await) (*emptypb.Empty, error) {
	if c := s.cells.get(key{m.GetKind(), m.GetId()}); c != nil {
		ctx, cancel := context.WithTimeout(ctx, defaultTimeout-time.Second) // ahead of the caller's
		defer cancel()
		_ = c.await(ctx, func() bool { return c.isGone() || c.life != m.GetLife() }) // the caller looks again either way
	}
	return &emptypb.Empty{}, nil
}
