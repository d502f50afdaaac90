package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	startTimeout = 2 * time.Minute // generous: a JVM starts slowly beside a compiler
	portAttempts = 3
)

var errPortTaken = errors.New("its port is taken")

// recipe says how to run one kind of server.
type recipe struct {
	name    string
	prepare func(*Server)           // fills an empty data folder; may be nil
	command func(*Server) *exec.Cmd // the server, in the foreground
	ready   func(*Server) error
	flush   func(*Server) error // puts on disk what a kill would lose; may be nil
}

// Server is a throw-away server with no password and no durability. Its methods
// must be called from the test's goroutine.
type Server struct {
	// Addr is its HOST:PORT.
	Addr string

	t      T
	recipe recipe
	dir    string
	port   int
	cmd    *exec.Cmd // nil while stopped
	exited <-chan struct{}
}

func newServer(t T, r recipe) *Server {
	t.Helper()
	// Not t.TempDir: the path of a Unix socket must be short.
	dir, err := os.MkdirTemp("", "muster-")
	if err != nil {
		t.Fatalf("%s: %v", r.name, err)
	}
	s := &Server{t: t, recipe: r, dir: dir}
	// One cleanup for all its runs, so that a restarted server outlasts its clients.
	t.Cleanup(func() {
		s.kill()
		_ = os.RemoveAll(dir)
	})
	s.reset()
	for range portAttempts {
		s.port = FreePort(t)
		s.Addr = loopback(s.port)
		if err = s.start(); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		t.Fatalf("%s on %s: %v", r.name, s.Addr, err)
	}
	return s
}

// Stop kills the server and keeps its data. It does nothing to a stopped one.
func (s *Server) Stop() {
	s.t.Helper()
	if s.cmd == nil {
		return
	}
	if s.recipe.flush != nil {
		if err := s.recipe.flush(s); err != nil {
			s.t.Fatalf("%s on %s: save its data: %v", s.recipe.name, s.Addr, err)
		}
	}
	s.kill()
}

// Start runs a stopped server again, on the same port and data, and waits until
// it answers. It does nothing to a running one.
func (s *Server) Start() {
	s.t.Helper()
	if s.cmd != nil {
		return
	}
	if err := s.start(); err != nil {
		s.t.Fatalf("%s on %s: %v", s.recipe.name, s.Addr, err)
	}
}

// Wipe kills the server and starts it again on the same port with no data.
func (s *Server) Wipe() {
	s.t.Helper()
	s.kill()
	s.reset()
	s.Start()
}

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

func (s *Server) reset() {
	s.t.Helper()
	if err := errors.Join(os.RemoveAll(s.data()), os.Mkdir(s.data(), 0o700)); err != nil {
		s.t.Fatalf("%s: %v", s.recipe.name, err)
	}
	if s.recipe.prepare != nil {
		s.recipe.prepare(s)
	}
}

func (s *Server) kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
		s.cmd = nil
	}
}

func (s *Server) start() error {
	s.t.Helper()
	cmd := s.recipe.command(s)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if s.exited, err = spawn(cmd); err != nil {
		return err
	}
	s.cmd = cmd

	if err = s.awaitReady(); err == nil {
		return nil
	}
	s.kill()
	output, _ := os.ReadFile(log.Name())
	if bytes.Contains(output, []byte("Address already in use")) {
		err = errPortTaken
	}
	return fmt.Errorf("%w; its log ends:\n%s", err, output[max(0, len(output)-4096):])
}

func (s *Server) awaitReady() error {
	deadline := time.After(startTimeout)
	for {
		err := s.recipe.ready(s)
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return fmt.Errorf("it ended with %v", s.cmd.ProcessState)
		case <-deadline:
			return fmt.Errorf("not ready after %v: %w", startTimeout, err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// exchange sends request and expects want in what comes back before the server hangs up.
func (s *Server) exchange(request, want string, timeout time.Duration) error {
	conn, err := net.DialTimeout("tcp", s.Addr, timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	reply, err := io.ReadAll(conn)
	if bytes.Contains(reply, []byte(want)) {
		return nil
	}
	return errors.Join(fmt.Errorf("it answered %q", reply), err)
}
