package lobby

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// movesAtOnce paces a drain by how fast the others take players.
	movesAtOnce = 16
	// roundPause lets those arrive who hold a pass, and clients follow their links.
	roundPause = 300 * time.Millisecond
	// After this many rounds in which nobody could move, the rest sign in again.
	idleRounds = 10
)

// Drain implements node.Role. Players move to the zone's other Lobbies with their sessions
// and links. Without one, they are told why and sign in again.
func (r *Role) Drain(ctx context.Context) {
	for idle := 0; idle < idleRounds && r.hasHeir(ctx); idle++ {
		if r.moveAll(ctx) > 0 {
			idle = 0
		}
		select {
		case <-time.After(roundPause):
		case <-ctx.Done():
		}
		if r.online.Empty() {
			break
		}
	}
	r.closing.Store(true)
	r.door.Shut()
}

func (r *Role) hasHeir(ctx context.Context) bool {
	n := r.node
	if ctx.Err() != nil || n.Settings.ResumeGrace == 0 || n.Member.Refresh(ctx) != nil {
		return false
	}
	heir, err := r.heir()
	if err == nil {
		n.Member.Unpick(heir.ID)
	}
	return err == nil
}

func (r *Role) heir() (cluster.Entry, error) {
	self := &r.node.Entry
	return r.node.Actors.Pick(cluster.Query{Role: cluster.Lobby, Zone: self.Zone, Except: []string{self.ID}})
}

// moveAll tries each player once, and returns how many have moved.
func (r *Role) moveAll(ctx context.Context) int64 {
	var (
		moves errgroup.Group
		moved atomic.Int64
	)
	moves.SetLimit(movesAtOnce)
	for _, id := range r.online.Players() {
		to, err := r.heir()
		if err != nil || ctx.Err() != nil {
			break
		}
		moves.Go(func() error {
			defer r.turnstile.enter(id)()
			err := r.node.Actors.Move(r.node.Context(), kinds.Player.Spec, id, to.ID)
			if err == nil {
				moved.Add(1)
				return nil
			}
			if r.node.Member.Unpick(to.ID); musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND {
				return nil // it has signed out
			}
			return err
		})
	}
	r.node.Report("move a player", moves.Wait())
	return moved.Load()
}
