package supervise

import (
	"context"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// tie makes the kernel kill p's group when the worker dies or calls untie.
//
// Pdeathsig reaches only the child, and a packaged game is a script whose child
// is the engine. So the worker holds both ends of a pipe, each set to send
// SIGKILL to the group in place of SIGIO. Closing either end, as the worker's
// death does, is an event on the other.
func tie(_ context.Context, p *os.Process) (untie func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	untie = func() {
		_ = unix.Close(ends[0])
		_ = unix.Close(ends[1])
	}
	for _, end := range ends {
		for _, set := range [][2]int{{unix.F_SETOWN, -p.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), set[0], set[1]); err != nil {
				untie()
				return nil, err
			}
		}
	}
	return untie, nil
}
