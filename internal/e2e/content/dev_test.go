package content

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// saveAndAwait saves the table, and waits until `muster dev` prints these words.
func saveAndAwait(t *testing.T, dev *rig.Process, f folder, speed any, words string) {
	t.Helper()
	before := len(dev.Output())
	f.save(t, speed)
	testenv.Eventually(t, rig.Patience, func() error {
		if said := dev.Output()[before:]; !strings.Contains(said, words) {
			return fmt.Errorf("it has said %q, and not %q", said, words)
		}
		return nil
	})
}

func TestDevGivesASavedTableToTheNextBattleAndNotToOneThatRuns(t *testing.T) {
	t.Parallel()
	c, f := rig.Dev(t, longBattles...), newFolder(t, 3)
	dev := c.StartDev("--watch", string(f))
	ann, bob := signIn(t, c), signIn(t, c)
	first := duel(t, signIn(t, c), signIn(t, c))
	wantSpeed(t, first, 3)

	saveAndAwait(t, dev, f, "fast", "E2")
	saveAndAwait(t, dev, f, 5000, "bullet_speed 1 to 1000")
	if got := speedIn(signIn(t, c).Content()); got != 3 {
		t.Errorf("after two bad saves, the speed is %v", got)
	}

	saveAndAwait(t, dev, f, 4.0, "The next battle")
	saveAndAwait(t, dev, f, "5.0", "The next battle")
	wantSpeed(t, duel(t, ann, bob), 5) // who signed in before
	if speedIn(ann.Content()) != 3 || speedIn(signIn(t, c).Content()) != 5 {
		t.Error("a session should have the version of its sign-in")
	}

	worker := first.Hop().GetNodeId()
	c.Command([]string{"drain", worker}).Start(t).Succeed(rig.Patience)
	if wantSpeed(t, first, 3); first.Hop().GetNodeId() == worker {
		t.Error("the first battle has not moved")
	}
}

func TestAClientWithAnOldBundleUpdatesAndGetsNothingServerOnly(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	for runs, speed := range []float64{6, 7} {
		c := rig.Dev(t, append([]string{bundleOf(t, speed)}, longBattles...)...)
		dev := c.StartDev()
		s := signIn(t, c, client.WithContentCache(cache))
		if wantSpeed(t, duel(t, s, signIn(t, c)), speed); speedIn(s.Content()) != speed {
			t.Errorf("the session has %v", speedIn(s.Content()))
		}
		dev.Stop()

		files := must(filepath.Glob(filepath.Join(cache, "*")))(t)
		if len(files) != runs+1 {
			t.Fatalf("the cache holds %q", files)
		}
		for _, file := range files {
			download := must(os.ReadFile(file))(t)
			for text, want := range map[string]bool{"Rifle": true, "walls": true, hush: false, "designer_note": false, "spawns": false} {
				if bytes.Contains(download, []byte(text)) != want {
					t.Errorf("whether the download holds %q should be %t", text, want)
				}
			}
		}
	}
}

func TestOnlyTheMinimumBuildLocksAClientOut(t *testing.T) {
	t.Parallel()
	c := rig.Dev(t, "login.min_build=7", "modes.duel.time_limit=1s")
	c.StartDev()
	_, err := client.Login(patient(t), c.Login, client.Guest(client.NewDeviceID(), ""), client.WithBuild(6))
	if musterv1.CodeOf(err) != musterv1.Code_CODE_VERSION_MISMATCH || !strings.Contains(err.Error(), "needs 7") {
		t.Errorf("build 6 got %v", err)
	}
	signIn(t, c, client.WithBuild(7))
	c.Report(c.StartBots(2, "duel"))
}

func TestANodeDoesNotStartOnABundleThatItCannotUse(t *testing.T) {
	t.Parallel()
	text := filepath.Join(string(newFolder(t, 1)), "weapons.csv")
	for set, want := range map[string]string{"node.bundle=" + text: "no bundle", "node.bundle=" + text + ".gone": "weapons.csv.gone", bundleOf(t, 0): "bullet_speed 1 to"} {
		dev := rig.Dev(t, set).Command([]string{"dev"}).Start(t)
		if code := dev.Wait(rig.Patience); code != 1 || !strings.Contains(dev.Log(), "node.bundle: ") || !strings.Contains(dev.Log(), want) {
			t.Errorf("it exited with %d, and did not say %q: %s", code, want, dev.Log())
		}
	}
}
