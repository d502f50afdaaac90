package testenv

import (
	"os/exec"
	"runtime"
)

// Spawn starts cmd and waits for it in the background; cmd.ProcessState is set
// once the returned channel is closed. The process is killed at cleanup, and on
// Linux also when the test process dies.
func Spawn(t T, cmd *exec.Cmd) (exited <-chan struct{}) {
	t.Helper()
	exited, err := spawn(cmd)
	if err != nil {
		t.Fatalf("start %s: %v", cmd.Path, err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})
	return exited
}

func spawn(cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	dieWithParent(cmd)
	started, done := make(chan error), make(chan struct{})
	go func() {
		// To Linux the parent is a thread, so this one must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return done, <-started
}
