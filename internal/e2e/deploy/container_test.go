//go:build deploy

package deploy

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
)

// container stands for one. Only the paths that are mounted in it exist.
type container struct {
	args []string
	env  map[string]string
	// mounts holds a file or a folder of this machine for each path inside.
	mounts map[string]string
}

// command returns the container's process, with args in place of its own if there are any.
// names holds more pairs of old and new text, for its arguments, variables and YAML files.
func (c container) command(t *testing.T, names []string, args ...string) (command rig.Command) {
	for inside, outside := range c.mounts {
		names = append(names, inside, outside)
	}
	here := strings.NewReplacer(names...)
	if args == nil {
		args = c.args
	}
	for _, arg := range args {
		if arg = here.Replace(arg); strings.HasSuffix(arg, ".yaml") {
			copied := filepath.Join(t.TempDir(), "cluster.yaml")
			write(t, copied, here.Replace(read(t, arg)))
			arg = copied
		}
		command.Args = append(command.Args, arg)
	}
	for name, value := range c.env {
		command.Env = append(command.Env, name+"="+here.Replace(value))
	}
	return command
}
