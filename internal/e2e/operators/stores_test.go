//go:build real

package operators

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestOperatingOnRealStores(t *testing.T) {
	w := newWorld(t, rig.Stores(t, settings...), "eu-1", "us-1")
	abroad := w.Launch(cluster.Lobby, "cluster.zone=us-1")
	nodes := w.RunAll(cluster.PlayerMgr, cluster.PlayerMgr, cluster.Lobby, cluster.Lobby, cluster.Login, cluster.BattleMgr)
	w.Ready(abroad)
	w.operate()
	t.Run("the scheduler's node dies", func(t *testing.T) { schedulerDies(world{w.Cluster, t, w.zones}, nodes[:2]) })
	t.Run("Redis is wiped", func(t *testing.T) { redisIsWiped(world{w.Cluster, t, w.zones}) })
	t.Run("MySQL is down", func(t *testing.T) { mySQLIsDown(world{w.Cluster, t, w.zones}) })
}

// schedulerHost asks the directory, since only the right PlayerMgr's death tests anything.
func (w world) schedulerHost(among []*rig.Process) *rig.Process {
	w.t.Helper()
	d := must(directory.Dial(directory.Settings{URL: "redis://" + w.Redis.Addr}, "example"))(w.t)
	defer d.Close()
	at := must(d.Lookup(w.ctx(), "muster.scheduler/tasks"))(w.t)
	for _, p := range among {
		if n, listed := w.Node(p); listed && strings.HasPrefix(at.Node, n.ID+".") {
			return p
		}
	}
	w.t.Fatalf("the scheduler is at %v", at)
	return nil
}

func schedulerDies(w world, playerMgrs []*rig.Process) {
	var players []player
	var ids []string
	for range 8 {
		players = append(players, w.guest())
		ids = append(ids, players[len(players)-1].PlayerID())
	}
	host, p := w.schedulerHost(playerMgrs), players[0]
	season := must(p.Boards(w.ctx()))(w.t)[1].GetSeason()
	at := time.Now().Add(4 * time.Second).Format(time.RFC3339Nano)
	w.post("due-grant", `"at":%q,"grant":{"player":%q,"change":{"gold":1}}`, at, p.PlayerID())
	w.post("due-season", `"at":%q,"rollover":{"board":"earned"}`, at)
	w.post("slow-mail", `"at":%q,"mail":{"players":%s,"subject":"Slow","per_second":1}`, time.Now().Add(time.Second).Format(time.RFC3339Nano), must(json.Marshal(ids))(w.t))
	w.await("slow-mail", func(task *nodev1.Task) bool { return task.GetRun().GetReached() > 0 })
	host.Kill()
	killed := time.Now()

	for _, id := range []string{"due-grant", "due-season", "slow-mail"} {
		if task := w.await(id, ended); task.GetRun().GetNumber() != 1 || w.audit("task_id="+id) != "ann:submitted ann:done" {
			w.t.Errorf("%v has the audit %q", task, w.audit("task_id="+id))
		}
	}
	if run := w.task("slow-mail").GetRun(); run.GetReached() != 8 || run.GetEnded().AsTime().Before(killed) {
		w.t.Errorf("killed at %v, the mail's run is %v", killed, run)
	}
	for _, p := range players {
		if inbox := must(p.Mail(w.ctx()))(w.t); len(inbox) != 1 {
			w.t.Errorf("%s has %v", p.PlayerID(), inbox)
		}
	}
	if now := must(p.Boards(w.ctx()))(w.t)[1].GetSeason(); now != season+1 || w.gold(p) != 1 {
		w.t.Errorf("season %d follows %d, and it has %d gold", now, season, w.gold(p))
	}
}

func redisIsWiped(w world) {
	w.do("before-the-wipe", `"rollover":{"board":"best"}`)
	a, b := w.pair()
	w.score(b, 9)
	w.score(a, 9)
	w.wantRanking(a, 0, b.PlayerID(), 9, a.PlayerID(), 9)
	archive := func() *musterv1.Ranking {
		return ask(w, &musterv1.Ranking{}, "GET /v1/zones/eu-1/boards/best?season=1", "")
	}
	before := archive()

	w.Redis.Wipe()
	w.wantRanking(a, 0, b.PlayerID(), 9, a.PlayerID(), 9)
	w.score(a, 10)
	w.wantRanking(b, 0, a.PlayerID(), 10, b.PlayerID(), 9)
	if after := archive(); after.GetSize() == 0 || !proto.Equal(after, before) {
		w.t.Fatalf("the first season was %v, and is %v", before, after)
	}
}

func mySQLIsDown(w world) {
	p := w.guest()
	w.post("due-meanwhile", `"at":%q,"grant":{"player":%q,"change":{"gold":1}}`, time.Now().Add(time.Second).Format(time.RFC3339Nano), p.PlayerID())
	w.MariaDB.Stop()
	const grant = `"grant":{"player":%q,"change":{"gold":10}}`
	if status, answer := w.request("POST /v1/tasks", fmt.Sprintf(`{"id":"refused",`+grant+"}", p.PlayerID())); status != http.StatusServiceUnavailable {
		w.t.Errorf("got %d %s", status, answer)
	}
	w.MariaDB.Start()
	w.do("refused", grant, p.PlayerID())
	if w.await("due-meanwhile", ended); w.gold(p) != 11 {
		w.t.Fatalf("it has %d gold", w.gold(p))
	}
}
