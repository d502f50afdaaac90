//go:build real

package metrics

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// smi stands in for nvidia-smi, and answers only the query that it expects.
const smi = `#!/bin/sh
[ "$*" = "--query-gpu=index,uuid,utilization.gpu,utilization.encoder,encoder.stats.sessionCount,memory.used,memory.total --format=csv,noheader,nounits" ] || exit 2
echo '0, GPU-aaaa, 37, 12, 2, 1024, 15360'
echo '1, GPU-bbbb, [N/A], [N/A], [N/A], 0, 15360'
`

// start runs one node of each role on real stores, with a stream app, a scaling pool and two GPUs.
func start(t *testing.T) world {
	tools := t.TempDir()
	check(t, os.WriteFile(filepath.Join(tools, "nvidia-smi"), []byte(smi), 0o700))
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	w := world{rig.Stores(t, "admin.token="+token, "modes.duel.time_limit=3s", "scaling.pools.default.max=4",
		`stream.apps.show.command=["{self}", "standin", "-PixelStreamingURL={streamer_url}"]`, "stream.apps.show.reconnect_grace=0s"), t}
	w.RunAll(cluster.Roles()...)
	w.await(len(cluster.Roles()), "muster_node_ready", "1")
	return w
}

// play has the cluster do a little of all that the dashboard shows.
func (w world) play() {
	bots := w.StartBots(2, "duel")
	w.watch(`{"type":"muster.media","connected":true}`, `{"type":"muster.stats","bitrate":8e6,"height":720,"fps":30,"rtt":0.02,"loss":0.01}`)
	rig.Get(w.t, w.Admin+"/v1/nodes")
	w.Report(bots)
}

// playUntil plays again while problems are left, since a starved battle may end unmeasured.
func (w world) playUntil(problems func() []string) {
	w.t.Helper()
	var left []string
	for range 4 {
		w.play()
		if left = problems(); len(left) == 0 {
			return
		}
	}
	w.t.Error("\n" + strings.Join(left, "\n"))
}

// loseMySQL shows an outage and a request that fails of it, and ends it.
func (w world) loseMySQL() {
	w.MariaDB.Stop()
	w.await(6, `muster_store_up{store="mysql", role=~"login|playermgr|lobby"}`, "0")
	w.await(10, `muster_store_up{store!="mysql"}`, "1")
	if _, err := client.Login(w.ctx(), w.Login, client.Guest(client.NewDeviceID(), "Ann")); err == nil {
		w.t.Fatal("a sign-in worked without MySQL")
	}
	w.wantProbes(http.StatusOK)
	w.MariaDB.Start()
	w.await(0, "muster_store_up", "0")
}

func (w world) wantProbes(ready int) {
	w.t.Helper()
	for _, g := range w.discover() {
		for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": ready} {
			testenv.Eventually(w.t, rig.Patience, func() error {
				if code, body := rig.Get(w.t, "http://"+g.Targets[0]+path); code != want {
					return fmt.Errorf("%s of %s answers %d, want %d: %s", path, g.Labels["instance"], code, want, body)
				}
				return nil
			})
		}
	}
}

func TestACluster(t *testing.T) {
	c := start(t).Cluster
	t.Run("has every metric and label that the dashboard and the alerts use", func(t *testing.T) {
		w, uses := world{c, t}, dashboard(t)
		for _, a := range alerts(t) {
			uses = append(uses, a.use())
		}
		w.loseMySQL()
		w.playUntil(func() (problems []string) {
			samples := w.scrape()
			for _, u := range uses {
				problems = append(problems, u.lacking(samples)...)
			}
			return problems
		})
		w.checkPages()
		w.await(4, `muster_stream_video_bytes_per_second_bucket`, "0") // the page's 8 Mbit/s is 1 MB/s, which is past four buckets
	})
	t.Run("reports its GPUs in base units, and no figure that a card lacks", func(t *testing.T) {
		w := world{c, t}
		w.await(1, `muster_gpu_encoder_utilization_ratio{role="battle", gpu="0", uuid="GPU-aaaa"}`, "0.12")
		w.await(1, `muster_gpu_memory_used_bytes{gpu="0"}`, "1.073741824e+09")
		w.await(2, `muster_gpu_faulty`, "0")
		w.await(0, `muster_gpu_encoder_sessions`, "0")
	})
	t.Run("shows a drained node as alive and not ready", func(t *testing.T) {
		w := world{c, t}
		spare := w.Run(cluster.Battle)
		n := w.Ready(spare)
		w.Command([]string{"drain", n.ID}).Start(t).Succeed(rig.Patience)
		w.await(1, `muster_node_draining{instance="`+n.ID+`"}`, "1")
		alive, _ := rig.Get(t, "http://"+n.OpsAddr+"/healthz")
		if ready, _ := rig.Get(t, "http://"+n.OpsAddr+"/readyz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
			t.Errorf("/healthz answers %d, and /readyz %d", alive, ready)
		}
		spare.Stop()
		testenv.Eventually(t, rig.Patience, func() error {
			if groups := w.discover(); len(groups) != len(cluster.Roles()) {
				return fmt.Errorf("discovery still lists %v", groups)
			}
			return nil
		})
	})
	t.Run("stays alive and discoverable without Redis and ZooKeeper, and says which is down", func(t *testing.T) {
		w := world{c, t}
		w.Redis.Stop()
		w.await(5, `muster_store_up{store="redis"}`, "0")
		w.await(5, `muster_store_up{store="zookeeper"}`, "1")
		w.wantProbes(http.StatusServiceUnavailable)
		w.ZooKeeper.Stop()
		w.await(5, `muster_store_up{store="zookeeper"}`, "0")
		w.await(5, `muster_node_ready`, "0")
		w.wantProbes(http.StatusServiceUnavailable)
	})
}
