//go:build real

package checkpoint_test

import (
	"testing"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
)

func init() {
	servers["real"] = func(t *testing.T) directory.Settings {
		return directory.Settings{URL: "redis://" + testenv.Redis(t).Addr}
	}
}
