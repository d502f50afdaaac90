package directory

import (
	"crypto/rand"
	"fmt"

	"github.com/alicebob/miniredis/v2"
)

// Embedded is a Redis inside this process, for `muster dev` and tests. It keeps
// nothing across a restart.
type Embedded struct {
	server   *miniredis.Miniredis
	password string
}

// Embed starts one on a free loopback port, behind a password of its own.
func Embed() (*Embedded, error) {
	e := &Embedded{server: miniredis.NewMiniRedis(), password: rand.Text()}
	e.server.RequireAuth(e.password)
	if err := e.server.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	return e, nil
}

// Settings lead to it.
func (e *Embedded) Settings() Settings {
	return Settings{URL: "redis://:" + e.password + "@" + e.server.Addr()}
}

// Wipe makes it forget everything.
func (e *Embedded) Wipe() { e.server.FlushAll() }

// Close stops it.
func (e *Embedded) Close() { e.server.Close() }
