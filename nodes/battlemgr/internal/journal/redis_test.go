//go:build real

package journal

import (
	"testing"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
)

func TestAJournalOnRedis(t *testing.T) {
	contract(t, directory.Settings{URL: "redis://" + testenv.Redis(t).Addr})
}
