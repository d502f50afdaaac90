package directory

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Embedded is a Redis inside this process, for `muster dev` and tests. It keeps
// nothing across a restart.
type Embedded struct {
	server   *miniredis.Miniredis
	password string
	stop     context.CancelFunc
}

// Embed starts one on a free loopback port, behind a password of its own.
func Embed() (*Embedded, error) {
	e := &Embedded{server: miniredis.NewMiniRedis(), password: rand.Text()}
	e.server.RequireAuth(e.password)
	if err := e.server.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	var ctx context.Context
	ctx, e.stop = context.WithCancel(context.Background())
	go e.age(ctx)
	return e, nil
}

// age lets keys expire, which miniredis does only when it is told that time has passed.
func (e *Embedded) age(ctx context.Context) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case now := <-ticker.C:
			e.server.FastForward(now.Sub(last))
			last = now
		case <-ctx.Done():
			return
		}
	}
}

// Settings lead to it.
func (e *Embedded) Settings() Settings {
	return Settings{URL: "redis://:" + e.password + "@" + e.server.Addr()}
}

// Wipe makes it forget everything.
func (e *Embedded) Wipe() { e.server.FlushAll() }

// Close stops it.
func (e *Embedded) Close() {
	e.stop()
	e.server.Close()
}
