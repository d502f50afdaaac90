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
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type fatal string

type recorder struct{ *testing.T }

func (recorder) Fatalf(format string, args ...any) { panic(fatal(fmt.Sprintf(format, args...))) }

// failureOf returns the message with which f fails its test.
func failureOf(t *testing.T, f func(T)) (message string) {
	t.Helper()
	defer func() {
		failure, ok := recover().(fatal)
		if !ok {
			t.Fatal("it did not fail the test")
		}
		message = string(failure)
	}()
	f(recorder{t})
	return ""
}

func TestEventuallyFailsAtItsDeadlineWithTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got := failureOf(t, func(t T) {
			Eventually(t, time.Minute, func() error { return fmt.Errorf("at %v", time.Since(start)) })
		})
		if !strings.HasSuffix(got, "at 1m0s") {
			t.Errorf("failed with %q", got)
		}
	})
}

func TestMissingProgramSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("TEST_CHROMIUM", "")
	if got := failureOf(t, func(t T) { Chromium(t) }); !strings.Contains(got, "apt-get install chromium") {
		t.Errorf("failed with %q", got)
	}
}

func TestSizeIsATenthUnlessFullSizeIsAsked(t *testing.T) {
	t.Setenv("TEST_FULL_SIZE", "")
	if Size(200) != 20 || Size(3) != 1 {
		t.Errorf("Size(200) = %d and Size(3) = %d", Size(200), Size(3))
	}
	t.Setenv("TEST_FULL_SIZE", "1")
	if Size(200) != 200 {
		t.Errorf("at full size, Size(200) = %d", Size(200))
	}
}

func TestRootHoldsTheModule(t *testing.T) {
	if _, err := os.Stat(filepath.Join(Root(t), "go.mod")); err != nil {
		t.Error(err)
	}
}

func TestTwoProcessesNeverGetTheSamePort(t *testing.T) {
	// So many that two processes which chose at random would collide.
	const count = 3000
	var got []string
	for range count {
		got = append(got, strconv.Itoa(FreePort(t)))
	}
	if os.Getenv("TEST_PRINT_PORTS") != "" {
		fmt.Println(strings.Join(got, " "))
		return
	}
	other := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), "TEST_PRINT_PORTS=1")
	out, err := other.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	line, _, _ := bytes.Cut(out, []byte("\n"))
	seen := map[string]bool{}
	for _, port := range append(got, strings.Fields(string(line))...) {
		seen[port] = true
	}
	if len(seen) != 2*count {
		t.Errorf("%d different ports, want %d", len(seen), 2*count)
	}
}

func TestSpawnedProcessEndsAtCleanup(t *testing.T) {
	if os.Getenv("TEST_HANG") != "" {
		time.Sleep(time.Hour)
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "TEST_HANG=1")
	t.Run("owner", func(t *testing.T) { Spawn(t, cmd) })
	if cmd.ProcessState == nil || cmd.ProcessState.Success() {
		t.Errorf("after cleanup its state is %v", cmd.ProcessState)
	}
}

// through returns the two ends of a connection made through a new Link.
func through(t *testing.T) (link *Link, client, server net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	link = Proxy(t, listener.Addr().String())
	if client, err = net.Dial("tcp", link.Addr); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return link, client, server
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func receive(conn net.Conn, patience time.Duration) (string, error) {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	buf := make([]byte, 64)
	n, err := conn.Read(buf)
	return string(buf[:n]), err
}

func TestBlockedLinkHoldsDataAndCloseUntilUnblocked(t *testing.T) {
	link, client, server := through(t)
	link.Block()
	send(t, client, "a")
	_ = client.Close()
	if got, err := receive(server, 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("while blocked: %q, %v", got, err)
	}
	link.Unblock()
	if got, err := receive(server, time.Minute); got != "a" {
		t.Fatalf("once unblocked: %q, %v", got, err)
	}
	if _, err := receive(server, time.Minute); !errors.Is(err, io.EOF) {
		t.Fatalf("after the data: %v", err)
	}
}

func TestCutLosesABlockedReply(t *testing.T) {
	link, client, server := through(t)
	link.BlockReplies()
	send(t, client, "a")
	if got, err := receive(server, time.Minute); got != "a" {
		t.Fatalf("the request: %q, %v", got, err)
	}
	send(t, server, "b")
	link.Cut()
	link.Unblock()
	if got, err := receive(client, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the reply: %q, %v", got, err)
	}
}
