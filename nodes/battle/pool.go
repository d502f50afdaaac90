package battle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/seat"
)

// PoolSettings are the keys that place a worker among the others.
type PoolSettings struct {
	// Pool is the entry of `scaling.pools` that counts this worker and may remove it.
	Pool string `yaml:"pool"`
	// Machine is the name by which a scaling driver knows this worker's pod or machine. Empty is the host name.
	Machine string `yaml:"machine"`
	// Modes is the modes and stream apps that this worker serves. Empty is all.
	Modes []string `yaml:"modes"`
}

var (
	poolName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)
	machineName = regexp.MustCompile(`^[!-~]{0,253}$`)
)

func (s PoolSettings) check() error {
	if !poolName.MatchString(s.Pool) {
		return errors.New("pool is 1 to 32 letters, digits, - and _")
	}
	if !machineName.MatchString(s.Machine) {
		return errors.New("machine is at most 253 ASCII characters, with no space")
	}
	return nil
}

func (s PoolSettings) omits(mode string) bool {
	return len(s.Modes) > 0 && !slices.Contains(s.Modes, mode)
}

// served returns the stream settings without the apps that the worker omits.
func (s PoolSettings) served(stream seat.Settings) seat.Settings {
	stream.Apps = maps.Clone(stream.Apps)
	maps.DeleteFunc(stream.Apps, func(name string, _ seat.App) bool { return s.omits(name) })
	if s.omits(stream.DefaultApp) {
		stream.DefaultApp = ""
	}
	return stream
}

func (r *Role) joinPool(n *node.Node) error {
	s := r.settings.PoolSettings
	for _, name := range s.Modes {
		mode, err := n.Modes.Find(name)
		if err == nil && !mode.GetStreamed() {
			err = n.NeedShards()
		}
		if err != nil {
			return fmt.Errorf("battle.modes: %w", err)
		}
	}
	host, _ := os.Hostname() // without one, a driver says that it cannot find the worker
	n.Entry.Pool, n.Entry.Machine = s.Pool, cmp.Or(s.Machine, host)
	n.Entry.Modes, r.stream = slices.DeleteFunc(n.Entry.Modes, s.omits), s.served(r.stream)
	return nil
}
