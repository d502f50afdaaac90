package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/internal/testenv"
)

// Patience is how long anything may take that has no promised time. It is generous,
// since tests share two cores with the race detector.
const Patience = 90 * time.Second

// Process is one run of a Muster binary. It is killed at cleanup.
type Process struct {
	t        testenv.T
	cmd      *exec.Cmd
	exited   <-chan struct{}
	out, log buffer
}

// Command says what to run. The environment is the test's, less its MUSTER_ variables.
type Command struct {
	// Binary is the muster command if it is empty.
	Binary string
	Args   []string
	Env    []string
	// Dir is the test's own if it is empty.
	Dir string
}

// Start runs the command in the background. At cleanup, the test fails if the process
// crashed or met a data race, and shows its log if it has failed for any reason.
func (c Command) Start(t testenv.T) *Process {
	t.Helper()
	if c.Binary == "" {
		c.Binary = testenv.Binary(t)
	}
	p := &Process{t: t, cmd: exec.Command(c.Binary, c.Args...)}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MUSTER_") })
	p.cmd.Env = append(append(p.cmd.Env, "GORACE=atexit_sleep_ms=0"), c.Env...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = c.Dir, &p.out, &p.log
	t.Cleanup(p.review)
	p.exited = testenv.Spawn(t, p.cmd)
	return p
}

func (p *Process) review() {
	log := p.Log()
	if strings.Contains(log, "WARNING: DATA RACE") || strings.Contains(log, "\ngoroutine ") {
		p.t.Fatalf("%s crashed or raced:\n%s", p, log)
	}
	if t, ok := p.t.(interface{ Failed() bool }); ok && t.Failed() && log != "" {
		p.t.Logf("log of %s:\n%s", p, log[max(0, len(log)-4000):])
	}
}

func (p *Process) String() string {
	return fmt.Sprintf("%q (pid %d)", strings.Join(p.cmd.Args[1:min(3, len(p.cmd.Args))], " "), p.PID())
}

// PID is the process id.
func (p *Process) PID() int {
	if p.cmd.Process == nil {
		return 0
	}
	return p.cmd.Process.Pid
}

// Output is what it has printed so far.
func (p *Process) Output() string { return p.out.String() }

// Log is its standard error so far.
func (p *Process) Log() string { return p.log.String() }

// Running is false once it has exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// CapMemory kills the process, and fails the test, if its resident memory grows by more than
// this many bytes. It needs Linux but no root, and works under the race detector, which a
// limit on the address space does not.
func (p *Process) CapMemory(growth int) {
	p.t.Helper()
	peak := func() (bytes int) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())) // none once it has exited
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(rest, &bytes)
		return bytes << 10
	}
	before := peak()
	if before == 0 {
		p.t.Fatalf("cannot read the memory of %s", p)
	}
	stop, most := make(chan struct{}), make(chan int)
	go func() {
		seen := before
		for stopped := false; !stopped && seen-before <= growth; seen = max(seen, peak()) {
			select {
			case <-stop:
				stopped = true
			case <-time.After(20 * time.Millisecond):
			}
		}
		if seen-before > growth {
			_ = p.cmd.Process.Kill()
		}
		most <- seen
	}()
	p.t.Cleanup(func() {
		close(stop)
		grown := <-most - before
		if p.t.Logf("%s grew by %d MiB from %d", p, grown>>20, before>>20); grown > growth {
			p.t.Fatalf("%s passed its cap of %d MiB more", p, growth>>20)
		}
	})
}

// Signal sends a signal and does not wait.
func (p *Process) Signal(s os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Fatalf("signal %s: %v\n%s", p, err, p.Log())
	}
}

// Wait returns the exit code, or fails after timeout.
func (p *Process) Wait(timeout time.Duration) int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(timeout):
		p.t.Fatalf("%s still runs after %s", p, timeout)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends it as a dead machine would.
func (p *Process) Kill() {
	p.t.Helper()
	p.Signal(os.Kill)
	p.Wait(Patience)
}

// Stop sends SIGTERM and requires exit code 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Succeed(Patience)
}

// Succeed waits for exit code 0 and returns the output.
func (p *Process) Succeed(timeout time.Duration) string {
	p.t.Helper()
	if code := p.Wait(timeout); code != 0 {
		p.t.Fatalf("%s exited with %d:\n%s%s", p, code, p.Output(), p.Log())
	}
	return p.Output()
}

type buffer struct {
	mu   sync.Mutex // guards text
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
