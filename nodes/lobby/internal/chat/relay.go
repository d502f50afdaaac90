package chat

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/roster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// worldPause is the least time between two broadcasts. A write to a socket costs far more than
// a line, so a busy world chat goes out several lines at a time.
const worldPause = 50 * time.Millisecond

var relayFlush = actor.NewMethod[*nodev1.Tick, actor.None](kinds.Relay.Kind)

// Relay passes the chats' lines to the players of one Lobby.
type Relay struct {
	node     *node.Node
	roster   *roster.Roster
	running  atomic.Bool
	starting singleflight.Group

	// The actor's own.
	world  []*musterv1.ChatLine // that wait for the flush
	rested time.Time
}

// NewRelay returns n's relay, which takes lines once Ensure has succeeded.
func NewRelay(n *node.Node, r *roster.Roster) *Relay { return &Relay{node: n, roster: r} }

// Handlers returns those of the relay's actor.
func (r *Relay) Handlers() actor.Part {
	return spec.Group(kinds.Relay.OnStart(r.start), kinds.RelayLine.Handle(r.pass), relayFlush.Handle(r.flush))
}

// Ensure starts the actor unless it runs. It can end, as when the node loses its entry.
func (r *Relay) Ensure(ctx context.Context) error {
	if r.running.Load() {
		return nil
	}
	_, err, _ := r.starting.Do("", func() (any, error) {
		return nil, r.node.Actors.CreateAt(ctx, r.node.Entry, kinds.Relay.Spec, r.node.Entry.ID, &emptypb.Empty{})
	})
	if errors.Is(err, actor.ErrExists) {
		return nil
	}
	return err
}

func (r *Relay) start(c *actor.Context, _ actor.None) error {
	actorsys.Of(c).SetLocal(r)
	r.world = nil
	r.running.Store(true)
	return nil
}

// Close implements actorsys.Local.
func (r *Relay) Close(error) { r.running.Store(false) }

func (r *Relay) pass(c *actor.Context, _ actor.None, m *nodev1.Relay) (actor.None, error) {
	if len(m.GetPlayerIds()) == 0 {
		if r.world = append(r.world, m.GetLine()); len(r.world) > 1 {
			return nil, nil
		}
		return nil, relayFlush.After(c, "flush", time.Until(r.rested), &nodev1.Tick{})
	}
	absent, err := r.roster.Say(m.GetLine(), m.GetPlayerIds())
	for _, id := range absent {
		err = errors.Join(err, kinds.PlayerLine.Tell(c, id, m.GetLine()))
	}
	return nil, err
}

func (r *Relay) flush(*actor.Context, actor.None, *nodev1.Tick) (actor.None, error) {
	lines := r.world
	r.world, r.rested = nil, time.Now().Add(worldPause)
	return nil, r.roster.SayInWorld(lines...)
}
