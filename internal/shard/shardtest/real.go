//go:build real

package shardtest

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

var server struct {
	mu       sync.Mutex // guards addr and cleanups
	addr     string
	cleanups []func()
}

// lasting puts a test's cleanups off until all tests have run.
type lasting struct{ *testing.T }

func (lasting) Cleanup(f func()) { server.cleanups = append(server.cleanups, f) }
func (lasting) Failed() bool     { return false }

func (lasting) Logf(format string, args ...any) { slog.Info(fmt.Sprintf(format, args...)) }

// Server returns the HOST:PORT of the MariaDB that a package's tests share.
func Server(t *testing.T) string {
	t.Helper()
	server.mu.Lock()
	defer server.mu.Unlock()
	if server.addr == "" {
		server.addr = testenv.MariaDB(lasting{t}).Addr
	}
	return server.addr
}

func stopServer() {
	server.mu.Lock()
	defer server.mu.Unlock()
	for _, cleanup := range slices.Backward(server.cleanups) {
		cleanup()
	}
}

func onServer(t *testing.T, test func(*testing.T, Opener, Migrator)) {
	t.Helper()
	t.Run("mariadb", func(t *testing.T) {
		prefix := fmt.Sprintf("root@tcp(%s)/%s", Server(t), rand.Text())
		list := func(shards int) (s shard.Settings) {
			for i := range shards {
				s.Shards = append(s.Shards, fmt.Sprintf("%s_%d", prefix, i))
			}
			return s
		}
		open := closing(t, func(shards int, log *slog.Logger) (*shard.Set, error) {
			return shard.OpenMySQL(t.Context(), list(shards), log)
		})
		test(t, open, func(m shard.Migration, shards int) (shard.Report, error) { return m.MySQL(t.Context(), list(shards)) })
	})
}
