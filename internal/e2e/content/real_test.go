//go:build real

package content

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/testenv"
)

func TestNoBattleMixesTwoVersions(t *testing.T) {
	t.Parallel()
	const was, now = 8, 9
	c, sets := rig.Stores(t, longBattles...), map[float64]string{was: bundleOf(t, was), now: bundleOf(t, now)}
	c.Ready(c.Command([]string{"run", "login", "playermgr", "battlemgr"}, sets[was]).Start(t))
	speedOn := map[string]float64{} // by node id
	run := func(role cluster.Role, speed float64) string {
		id := c.Ready(c.Launch(role, sets[speed])).ID
		speedOn[id] = speed
		return id
	}
	oldWorker := run(cluster.Battle, was)
	run(cluster.Battle, now)
	run(cluster.Lobby, was)
	run(cluster.Lobby, now)

	players := map[float64][]*client.Session{} // by their Lobby's version
	testenv.Eventually(t, rig.Patience, func() error {
		s := signIn(t, c)
		speed := speedOn[s.Lobby().GetNodeId()]
		if players[speed] = append(players[speed], s); len(players[was]) < 5 || len(players[now]) < 5 {
			return fmt.Errorf("the Lobbies have %d and %d players", len(players[was]), len(players[now]))
		}
		return nil
	})
	want := func(b *client.Battle, speed float64) {
		t.Helper()
		if wantSpeed(t, b, speed); speedOn[b.Hop().GetNodeId()] != speed {
			t.Errorf("a battle of %v is on a worker of %v", speed, speedOn[b.Hop().GetNodeId()])
		}
	}

	// They queue in turn, so that the first two would be matched if versions did not count.
	for i := range 2 {
		must(players[was][i].Search(patient(t), "duel", nil))(t)
		must(players[now][i].Search(patient(t), "duel", nil))(t)
	}
	var old *client.Battle
	for speed, sessions := range players {
		one, other := join(t, sessions[0]), join(t, sessions[1])
		want(one, speed)
		if want(other, speed); speed == was {
			old = one
		}
	}
	// A room may have players of both Lobbies. Each is brought to the battle's version.
	for _, speeds := range [][2]float64{{was, now}, {now, was}} {
		b := duel(t, players[speeds[0]][2], players[speeds[1]][3])
		want(b, speedOn[b.Hop().GetNodeId()])
	}

	// The idle worker of the other version takes none of the old one's battles; one of its own does.
	drain := c.Command([]string{"drain", oldWorker}).Start(t)
	heir := run(cluster.Battle, was)
	drain.Succeed(rig.Patience)
	if want(old, was); old.Hop().GetNodeId() != heir {
		t.Errorf("the battle went to %s", old.Hop().GetNodeId())
	}

	// A balancer may lead a client to this Login, which has only the old version.
	download := must(bundle.ForClients(must(bundle.Open(must(gen.Build(string(newFolder(t, now))))(t).Bundle))(t)))(t)
	response, err := http.Get(c.Page + "/content/" + bundle.Digest(download))
	check(t, err)
	defer response.Body.Close()
	if !bytes.Equal(must(io.ReadAll(response.Body))(t), download) {
		t.Errorf("the other version answers %s", response.Status)
	}
}

func TestTheTypeScriptSDKFollowsAChangeOfData(t *testing.T) {
	t.Parallel()
	c, f := rig.Dev(t, append([]string{"login.min_build=2"}, longBattles...)...), newFolder(t, 11)
	c.StartDev("--watch", string(f))
	node := exec.CommandContext(patient(t), "node", "--experimental-websocket", "client/ts/test/update.mjs", c.Page, filepath.Join(string(f), "weapons.csv"), hush)
	node.Dir = testenv.Root(t)
	if out, err := node.CombinedOutput(); err != nil || !strings.Contains(string(out), "updated") {
		t.Fatalf("update.mjs: %v\n%s", err, out)
	}
}
