package supervise

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
)

const patience = 30 * time.Second

// TestMain lets this binary play a worker, a game's launcher and its engine.
// Each notes its process id in a folder, and lives for two minutes at most.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || strings.HasPrefix(os.Args[1], "-") {
		os.Exit(m.Run())
	}
	role, dir := os.Args[1], os.Args[2]
	var err error
	switch role {
	case "worker":
		_, err = Run(context.Background(), process("launcher", dir, slog.Default()))
	case "launcher":
		err = exec.CommandContext(context.Background(), os.Args[0], "stubborn", dir).Start()
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
	case "report":
		fmt.Println(strings.Join(os.Environ(), "\n"))
		fmt.Fprintln(os.Stderr, "on stderr")
		os.Exit(3)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, role), []byte(strconv.Itoa(os.Getpid())), 0o600)
	}
	if err != nil {
		panic(err)
	}
	time.Sleep(2 * time.Minute)
}

func process(role, dir string, log *slog.Logger) Process {
	return Process{Args: []string{os.Args[0], role, dir}, Secret: "SECRET", Grace: patience, Log: log, Started: func(int) { log.Info("instance started") }}
}

func pidOf(t *testing.T, role, dir string) (pid int) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		text, err := os.ReadFile(filepath.Join(dir, role))
		if err == nil {
			pid, err = strconv.Atoi(string(text))
		}
		return err
	})
	return pid
}

func awaitDeath(t *testing.T, pid int) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
			return fmt.Errorf("process %d lives", pid)
		}
		return nil
	})
}

// launch runs p and returns a function that stops it and says how it ended.
func launch(t *testing.T, p Process) (stop func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	ended := make(chan string, 1)
	go func() {
		state, err := Run(ctx, p)
		ended <- fmt.Sprint(state, " ", err)
	}()
	return func() string {
		cancel()
		return <-ended
	}
}

func TestAnInstanceGetsNoSettingsAndItsOutputIsLogged(t *testing.T) {
	t.Setenv("MUSTER_CLUSTER_SECRET", "not for engines")
	t.Setenv("INHERITED", "yes")
	var log strings.Builder
	p := process("report", "unused", slog.New(slog.NewTextHandler(&log, nil)))
	p.Env = []string{"ADDED=SECRET"}
	state, err := Run(t.Context(), p)
	if err != nil || state.ExitCode() != 3 {
		t.Fatalf("got %v, %v", state, err)
	}
	for text, want := range map[string]bool{"INHERITED=yes": true, "ADDED=******": true, "on stderr": true, "MUSTER_CLUSTER_SECRET": false} {
		if strings.Contains(log.String(), text) != want {
			t.Errorf("%q in the log: want %v", text, want)
		}
	}
}

func TestStoppingAnInstanceAsksFirstAndLeavesNoDescendant(t *testing.T) {
	dir := t.TempDir()
	stop := launch(t, process("launcher", dir, slog.New(slog.DiscardHandler)))
	engine := pidOf(t, "stubborn", dir)
	if got := stop(); got != "signal: terminated <nil>" {
		t.Errorf("the launcher ended with %s", got)
	}
	awaitDeath(t, engine)
}

func TestAnInstanceThatWillNotStopIsKilled(t *testing.T) {
	dir := t.TempDir()
	p := process("stubborn", dir, slog.New(slog.DiscardHandler))
	p.Grace = 50 * time.Millisecond
	stop := launch(t, p)
	pidOf(t, "stubborn", dir)
	if got := stop(); got != "signal: killed <nil>" {
		t.Errorf("it ended with %s", got)
	}
}

func TestAKilledWorkerLeavesNoOrphans(t *testing.T) {
	dir := t.TempDir()
	worker := exec.CommandContext(t.Context(), os.Args[0], "worker", dir)
	stderr, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	worker.Stderr = stderr
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	launcher, engine := pidOf(t, "launcher", dir), pidOf(t, "stubborn", dir)
	testenv.Eventually(t, patience, func() error {
		if log, err := os.ReadFile(stderr.Name()); !strings.Contains(string(log), "instance started") {
			return fmt.Errorf("the worker logged %q (%w)", log, err)
		}
		return nil
	})
	if err := worker.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = worker.Wait()
	awaitDeath(t, launcher)
	awaitDeath(t, engine)
}
