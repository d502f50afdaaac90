package swarm

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// anyBuild gets past login.min_build: bots are built with the server.
var anyBuild = client.WithBuild(math.MaxUint32)

// entry does for a run's bots what a load balancer does for players: it leads them to
// another Login once theirs has gone.
type entry struct {
	find func(context.Context) (string, error) // may be nil

	mu   sync.Mutex // guards addr, and is held during find
	addr string
}

// login tries again for a moment while nodes come and go, as their errors tell a player to.
func (e *entry) login(ctx context.Context, c client.Credential) (*client.Session, error) {
	const firstPause, lastPause = 100 * time.Millisecond, time.Second
	addr := e.after(ctx, "")
	for wait := firstPause; ; wait *= 2 {
		s, err := client.Login(ctx, addr, c, anyBuild)
		code := musterv1.CodeOf(err)
		passing := code == musterv1.Code_CODE_UNAVAILABLE || code == musterv1.Code_CODE_CONNECTION_LOST || code == musterv1.Code_CODE_SHUTTING_DOWN
		if !passing || wait > lastPause || ctx.Err() != nil {
			return s, err
		}
		pause(ctx, wait)
		addr = e.after(ctx, addr)
	}
}

// after returns the address to dial, and first looks for another if that is the one that failed.
func (e *entry) after(ctx context.Context, failed string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.addr == failed && e.find != nil {
		if found, err := e.find(ctx); err == nil {
			e.addr = found
		}
	}
	return e.addr
}
