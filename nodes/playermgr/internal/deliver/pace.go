package deliver

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// atOnce is how many players one node is rewarding. More would only queue for MySQL in
	// front of the Lobbies' other work, time out there, and be asked again.
	atOnce = 64
	// maxHold frees the places of a delivery that waits for something other than work, such as a dead Lobby.
	maxHold = time.Second
)

// pace bounds the deliveries under way. It is safe for concurrent use.
type pace struct{ places *semaphore.Weighted }

func newPace() pace { return pace{semaphore.NewWeighted(atOnce)} }

// run waits its turn for as long as ctx lasts, and then does the work for so many players.
func (p pace) run(ctx context.Context, players int, work func() error) error {
	weight := int64(min(players, atOnce))
	if err := p.places.Acquire(ctx, weight); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { p.places.Release(weight) })
	defer release()
	defer time.AfterFunc(maxHold, release).Stop()
	return work()
}
