//go:build real

package newgame

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const playScript = "internal/e2e/newgame/testdata/play.mjs"

// built returns the game's binary.
func built(s shell) string {
	s.t.Helper()
	s.run("go", "build", ".")
	return filepath.Join(s.dir, "mygame")
}

func TestThreeCommandsGiveAGameThatBotsAndABrowserPlay(t *testing.T) {
	s, c := newGame(t), rig.Dev(t)
	c.Binary = built(s)
	// go run passes no signal on, so the game is ended by the process id that it reports.
	third := s.command(append([]string{"go", "run", "."}, c.Command([]string{"dev"}).Args...)...)
	printed, err := os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	defer printed.Close()
	third.Stdout, third.Stderr = printed, printed
	exited := testenv.Spawn(t, third)
	testenv.Eventually(t, 5*rig.Patience, func() error {
		if text, _ := os.ReadFile(printed.Name()); !strings.Contains(string(text), c.Page) {
			return fmt.Errorf("it has printed only: %s", text)
		}
		return nil
	})
	game, err := os.FindProcess(c.Status()[0].PID)
	check(t, err)
	defer func() {
		check(t, game.Signal(os.Interrupt))
		<-exited
	}()

	bots := c.Command([]string{"bots", "--players", "4", "--mode", "duel", "--duration", "6s"}).Start(t)
	wantText(t, bots.Succeed(rig.Patience), " 0 failed", "p99", "login", "match", "join")
	wantText(t, bots.Log(), "5s: ")
	browse(t, playScript, c.Page, "You ")
}

func TestTheNewGameRunsOnRealStoresFromItsOwnFile(t *testing.T) {
	s, c := newGame(t), rig.Stores(t)
	c.Binary = built(s)
	c.UseConfig(filepath.Join(s.dir, "cluster.yaml"))
	c.RunAll(cluster.Roles()...)
	if report := c.Report(c.StartBots(2, "duel")); report.Journeys != 2 || report.Points != 5 {
		t.Errorf("the bots report %+v", report)
	}
}

// A game knows nothing of the flags with which `make test` spares the embedded stores.
func TestTheNewGameIsCleanAndItsTestsPassWithTheRaceDetector(t *testing.T) {
	s := newGame(t)
	wantText(t, s.run("go", "tool", "muster", "gen", "--check"), "up to date")
	s.run("go", "mod", "tidy", "-diff")
	if out := s.run("go", "fmt", "./..."); out != "" {
		t.Errorf("gofmt changed %s", out)
	}
	s.write("actor_test.go", strings.Replace(newShell(t, testenv.Root(t)).read("actor/actortest/actortest_test.go"), "package actortest_test", "package main_test", 1))
	out := newShell(t, s.dir).with("CGO_ENABLED=1").run("go", "test", "-race", "-v", ".")
	wantText(t, out, "--- PASS: TestTheQuickerPlayer", "--- PASS: TestABotBeats", "--- PASS: TestEachFault")
}

func TestMistakesAreFoundBeforeAnyPlayerComes(t *testing.T) {
	s := newGame(t)
	rules := s.read("game.go")
	s.replace("game.go", "// Two players", "// Both players")
	wantText(t, s.in("..").fail(testenv.Binary(t), "new", "mygame"), "already has", "game.go")
	wantText(t, s.read("game.go"), "// Both players")

	s.replace("game.go", "p battle.PlayerID, m *pb.Grab) error {", "m *pb.Grab) error {\n\tvar p battle.PlayerID")
	wantText(t, s.fail("go", "build", "."), "game.go:", "battle.OnCall")

	s.write("game.go", rules)
	s.replace("game.go", "battle.OnCall(grab))", "battle.OnCall(grab),\n\t\tagain)")
	s.write("again.go", "package main\n\nimport \"github.com/muster/muster/game/battle\"\n\nvar again = battle.OnCall(grab)\n")
	if said := s.fail("go", "run", ".", "dev"); !regexp.MustCompile(`game\.v1\.Grab.*game\.go:16 .*again\.go:5`).MatchString(said) {
		t.Errorf("with two handlers of one call it says: %s", said)
	}
}
