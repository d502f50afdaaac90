//go:build unix && !linux

package supervise

import (
	"context"
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// These systems cannot kill a process when its parent dies.
func tie(_ context.Context, _ *os.Process) (untie func(), err error) { return func() {}, nil }
