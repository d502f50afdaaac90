package battle

import (
	"fmt"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// ServerMode describes a mode whose settings name a dedicated server.
func ServerMode(name string, s ModeSettings) (*musterv1.Mode, error) {
	mode := &musterv1.Mode{Name: name, Dedicated: true}
	for _, size := range s.Server.Teams {
		mode.Teams = append(mode.Teams, uint32(size))
	}
	_, err := serverModes(map[string]ModeSettings{name: s}, []string{name})
	return mode, err
}

// findServers also has the slots bound the capacity of a worker that has nothing else, so
// that its band says when it is full.
func (r *Role) findServers(n *node.Node) (err error) {
	if r.servers, err = serverModes(r.modes, n.Entry.Modes); len(r.servers) == 0 || len(r.servers) < len(n.Entry.Modes) || len(r.stream.Apps) > 0 {
		return err
	}
	slots := 0
	for _, m := range r.servers {
		slots += m.Slots
	}
	r.settings.Capacity = min(r.settings.Capacity, node.Capacity(slots))
	return nil
}

// serverModes returns those of the named modes that have dedicated servers.
func serverModes(settings map[string]ModeSettings, names []string) (modes []*dedicated.Mode, _ error) {
	for _, name := range names {
		if s := settings[name]; s.Server != nil {
			mode, err := dedicated.NewMode(name, *s.Server, s.TimeLimit)
			if err != nil {
				return nil, fmt.Errorf("modes.%s: %w", name, err)
			}
			modes = append(modes, mode)
		}
	}
	return modes, nil
}
