//go:build real

package unity

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// orders are what a scenario may ask of the test, by their first word.
type orders map[string]func(argument string)

// scenario runs one of client/unity/Tests~/Cluster, and carries out the orders that it prints.
func scenario(t *testing.T, program testenv.CSharp, obey orders, args ...string) {
	t.Helper()
	printed, printing, err := os.Pipe()
	check(t, err)
	defer func() { _ = printed.Close() }()
	var verdict bytes.Buffer
	cmd := program.Command(args...)
	cmd.Stdout, cmd.Stderr = printing, &verdict
	answers, err := cmd.StdinPipe()
	check(t, err)
	exited := testenv.Spawn(t, cmd)
	check(t, printing.Close())
	defer time.AfterFunc(4*rig.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		verb, argument, _ := strings.Cut(lines.Text(), " ")
		if obey[verb] == nil {
			t.Fatalf("the scenario printed %q", lines.Text())
		}
		obey[verb](argument)
		_, _ = fmt.Fprintln(answers, "done") // if it has exited, its verdict says why
	}
	if <-exited; !cmd.ProcessState.Success() {
		t.Fatalf("%s: %v\n%s", args[0], cmd.ProcessState, &verdict)
	}
}
