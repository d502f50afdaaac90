//go:build real && linux

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/tools/chaos/internal/check"
	"github.com/muster/muster/tools/chaos/internal/faults"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/trial"
)

// With this variable the test binary is the command, and so are its children.
const asCommand = "TEST_AS_CHAOS"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func chaos(t *testing.T, args ...string) (report trial.Report, code int) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := rig.Command{Binary: self, Args: append([]string{"--json", "--groups", "1"}, args...), Env: []string{asCommand + "=1"}}.Start(t)
	code = p.Wait(20 * time.Minute)
	if err := json.Unmarshal([]byte(p.Output()), &report); err != nil {
		t.Fatalf("it exited with %d, and no report: %v", code, err)
	}
	return report, code
}

func TestEveryCheckFailsAgainstABrokenPart(t *testing.T) {
	report, code := chaos(t, "--break", flaw.All.String(), "--faults", "client_cut", "--duration", "15s", "--operations", "500",
		"--grace", "0", "--settle", "4s", "--soak")
	for _, want := range []struct {
		flaw        flaw.Flaw
		check, text string
	}{
		{flaw.ForgetfulShop, check.Writes, "is not in the ledger"},
		{flaw.LostRow, check.Writes, "its row ends with"},
		{flaw.LostRow, check.Writes, "is not in the chat"},
		{flaw.TwinActors, check.OneWriter, "gave place"},
		{flaw.TwinActors, check.OneWriter, "still answered"},
		{flaw.Stutter, check.Order, "from the Lobby"},
		{flaw.Stutter, check.Order, "in the ticks"},
		{flaw.Stutter, check.Order, "in the echoes"},
		{flaw.SplitIdentity, check.Sessions, "still served"},
		{flaw.SecondBattle, check.Tickets, "was also in"},
		{flaw.RewrittenResult, check.Results, "but stored is"},
		{flaw.RewrittenResult, check.Results, "none is stored"},
		{flaw.DoublePay, check.Rewards, "has 1 results, for which its hook ran 1 times and paid 2"},
		{flaw.CachingProxy, check.Seats, "answered"},
		{flaw.StuckProxy, check.Recovery, "writes took"},
		{flaw.Leaks, check.Leftovers, "actor ghost"},
		{flaw.Leaks, check.Leftovers, "game.drip"},
		{flaw.Leaks, check.Leftovers, "key planted"},
		{flaw.Leaks, check.Leftovers, "has no worker"},
		{flaw.Hoard, check.Growth, "the heap of lobby1"},
		{flaw.Leaks, check.Growth, "the goroutines of lobby1"},
		{flaw.Crash, check.Crashes, "signal: killed"},
	} {
		if !slices.ContainsFunc(report.Found, func(v check.Violation) bool { return v.Check == want.check && strings.Contains(v.Detail, want.text) }) {
			t.Errorf("%s did not make the check %s say %q", want.flaw, want.check, want.text)
		}
	}
	if kept, err := os.Stat(filepath.Join(report.History, "history.jsonl")); err != nil || kept.Size() == 0 || code != violated {
		t.Fatalf("it exited with %d, and kept %q: %v", code, report.History, err)
	}
	if !t.Failed() {
		_ = os.RemoveAll(report.History)
	}
}

func TestAMinuteOfChaosBreaksNoPromise(t *testing.T) {
	// Tests share their cores, so here service must come back but is not timed.
	report, code := chaos(t, "--duration", "1m", "--operations", "500", "--grace", rig.Patience.String())
	if code != 0 {
		t.Fatalf("it exited with %d; the history is in %s, and it found %+v", code, report.History, report.Found)
	}
	for _, kind := range faults.All {
		if report.FaultsByKind[string(kind)] == 0 {
			t.Errorf("there was no %s", kind)
		}
	}
	for _, kind := range history.Operations {
		if report.OperationsByKind[kind] == 0 {
			t.Errorf("no %s succeeded", kind)
		}
	}
}
