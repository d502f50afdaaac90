package swarm

import (
	"context"
	"sync"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// entry does for a run's bots what a load balancer does for players: it leads them to
// another Login once theirs has gone.
type entry struct {
	find func(context.Context) (string, error) // may be nil

	mu   sync.Mutex // guards addr, and is held during find
	addr string
}

func (e *entry) login(ctx context.Context, c client.Credential) (*client.Session, error) {
	addr := e.after(ctx, "")
	s, err := client.Login(ctx, addr, c)
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_UNAVAILABLE, musterv1.Code_CODE_CONNECTION_LOST, musterv1.Code_CODE_SHUTTING_DOWN:
		if other := e.after(ctx, addr); other != addr {
			return client.Login(ctx, other, c)
		}
	default:
	}
	return s, err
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
