// Package supervise runs one instance's process from launch to exit. When to
// start, give up or start again is decided by package seat.
//
// On Unix the process leads a process group, and the whole group ends with it.
// On Linux the group also ends when the worker is killed. A descendant that
// leaves the group is out of reach. On Windows the process and its descendants are
// in a Job Object, which ends them at once, also when the worker is killed.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Process describes what to run.
type Process struct {
	// Args is the program and its arguments.
	Args []string
	// Env is added to the worker's environment, from which MUSTER_* is removed.
	Env []string
	// Secret is hidden wherever the process prints it.
	Secret string
	// Grace is the time between being asked to stop and being killed. It must be above zero.
	Grace time.Duration
	Log   *slog.Logger
	// Started may be nil.
	Started func(pid int)
}

// Check returns an error that says what to do if program cannot be run.
func Check(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("cannot run %q; install it, or give the full path of an executable file: %w", program, err)
	}
	return nil
}

// Run starts the process and returns once it has gone and its output is in the
// log. The end of ctx stops it. The error is for a process that could not be
// started; otherwise the state says how it ended.
func Run(ctx context.Context, p Process) (*os.ProcessState, error) {
	// Linux sends the parent-death signal when the thread that forked ends, so
	// no other goroutine may get that thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	out := newOutput(p.Log, p.Secret)
	defer out.finish()
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), p.Env...)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = attributes()
	cmd.Cancel = func() error { return terminate(cmd.Process) }
	cmd.WaitDelay = p.Grace
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	untie, err := tie(ctx, cmd.Process)
	if err != nil {
		kill(cmd.Process)
		return nil, errors.Join(fmt.Errorf("tying the process to the worker: %w", err), cmd.Wait())
	}
	defer untie()
	defer kill(cmd.Process)
	if p.Started != nil {
		p.Started(cmd.Process.Pid)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return nil, err
	}
	return cmd.ProcessState, nil
}

// isSetting ignores case, as Windows does.
func isSetting(variable string) bool { return strings.HasPrefix(strings.ToUpper(variable), "MUSTER_") }
