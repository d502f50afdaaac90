//go:build real

package scale

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
)

func awaitExit(t *testing.T, workers ...node.Summary) {
	t.Helper()
	for _, w := range workers {
		testenv.Eventually(t, rig.Patience, func() error {
			// One that nobody has waited for is still there, without a command line.
			if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", w.PID)); strings.Contains(string(command), "--tethered") {
				return fmt.Errorf("%s still runs", w.ID)
			}
			return nil
		})
	}
}

func TestASurgeGrowsOneProcessToFourAndTheLullShrinksThem(t *testing.T) {
	t.Parallel()
	broken := scaled("broken", "driver=local", "max=1", "modes=arena", "local.set=battle.capacity=0")
	c := rig.Stores(t, slices.Concat(surgeSettings, broken, []string{"node.drain_timeout=30s"})...)
	home := c.Command([]string{"run", "login", "playermgr", "lobby"}).Start(t)
	first := c.Run(cluster.BattleMgr)
	c.Ready(home)

	four := surge(t, c)
	left := workers(t, c.Admin)[0]
	awaitExit(t, slices.DeleteFunc(four, func(n node.Summary) bool { return n.ID == left.ID })...)
	awaitMetric(t, c.Admin, `muster_scaling_wanted_workers{pool="default"} 1`)
	failures := await(t, c.Admin, "broken", func(p pool) bool {
		return p.Failures >= 2 && strings.Contains(p.LastError, "a capacity is at least 1") && p.NextTry != "" && p.Starting == 1
	}).Failures

	// A second BattleMgr answers for the first, and takes over when that dies.
	port := testenv.FreePort(t)
	other := fmt.Sprint("http://127.0.0.1:", port)
	second := c.Run(cluster.BattleMgr, fmt.Sprint("admin.port=", port))
	decider := read(t, c.Admin, "default").Node
	await(t, other, "default", func(p pool) bool { return p.Node == decider && settled(1)(p) })
	bots := c.StartBots(2, "duel", "--duration", "4s")
	await(t, other, "default", func(p pool) bool { return p.Load > 0 || !bots.Running() })
	first.Signal(os.Kill)
	awaitExit(t, left)
	await(t, other, "default", func(p pool) bool { return p.Node != decider && settled(1)(p) })
	if p := await(t, other, "broken", func(p pool) bool { return p.Node != decider }); p.Failures < failures {
		t.Errorf("the successor has forgotten to back off: %+v", p)
	}
	c.Report(bots)

	// A worker that dies is replaced, and a BattleMgr that stops takes its workers along.
	dead := workers(t, other)[0]
	check(t, syscall.Kill(dead.PID, syscall.SIGKILL))
	testenv.Eventually(t, rig.Patience, func() error {
		if now := workers(t, other); len(now) != 1 || now[0].ID == dead.ID {
			return fmt.Errorf("the workers are %+v", now)
		}
		return nil
	})
	second.Stop()
	if i := slices.IndexFunc(c.Status(), func(n node.Summary) bool { return n.Role == cluster.Battle }); i >= 0 {
		t.Error("a worker has outlived its BattleMgr")
	}
}

// cloud is the receiver of a webhook.
type cloud struct {
	*testing.T
	c        *rig.Cluster
	down     atomic.Bool
	order    atomic.Pointer[order]
	machines map[string]*rig.Process
	made     int
}

type order struct {
	Size   int
	Remove []struct{ Machine string }
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil || c.down.Load() {
		http.Error(w, "out of quota", http.StatusServiceUnavailable)
		return
	}
	c.order.Store(&o)
}

// obey carries out the orders until the pool is as wanted. It switches machines off at once.
func (c *cloud) obey(holds func(pool) bool) {
	c.Helper()
	await(c.T, c.c.Admin, "gpu", func(p pool) bool {
		if o := c.order.Swap(nil); o != nil {
			for _, w := range o.Remove {
				if machine := c.machines[w.Machine]; machine != nil {
					machine.Kill()
					delete(c.machines, w.Machine)
				}
			}
			for ; len(c.machines) < o.Size; c.made++ {
				name := fmt.Sprint("vm", c.made)
				c.machines[name] = c.c.Launch(cluster.Battle, "battle.pool=gpu", "battle.machine="+name)
			}
		}
		return holds(p)
	})
}

// visit asks the entrance's queue, and returns the answer if there is one.
func visit(t *testing.T, method, url string) (place struct{ State, Token, WebSocketURL string }, status int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	check(t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		check(t, json.NewDecoder(response.Body).Decode(&place))
	}
	return place, response.StatusCode
}

func TestWaitingViewersGrowAPoolFromNothingAndItsBusyWorkerStays(t *testing.T) {
	t.Parallel()
	cloud := &cloud{T: t, machines: map[string]*rig.Process{}}
	hook := httptest.NewServer(cloud)
	defer hook.Close()
	c := rig.StreamStores(t, "supervised-stream.yaml", append(
		scaled("gpu", "driver=webhook", "webhook.url="+hook.URL, "min=0", "max=5", "spare_percent=0", "idle_timeout=2s", "modes=showroom"),
		"stream.apps.showroom.warm=0", "stream.apps.showroom.connect_timeout=10m", "stream.apps.showroom.queue.place_timeout=5m")...)
	cloud.c = c
	c.Run(cluster.BattleMgr)
	cloud.obey(settled(0))

	queue := c.Entrance + "/api/queue"
	join := func() (url string) {
		testenv.Eventually(t, rig.Patience, func() error {
			place, status := visit(t, http.MethodPost, queue)
			if url = queue + "/" + place.Token; status != http.StatusOK {
				return fmt.Errorf("the entrance answers %d", status)
			}
			return nil
		})
		return url
	}
	seat := func(url string) (socket string) {
		testenv.Eventually(t, rig.Patience, func() error {
			place, _ := visit(t, http.MethodGet, url)
			if socket, _, _ = strings.Cut(place.WebSocketURL, "?"); place.State != "seated" {
				return errors.New("the visitor has no seat")
			}
			return nil
		})
		return socket
	}
	visitors := []string{join(), join(), join()}
	cloud.obey(func(p pool) bool { return p.Present >= 3 })
	seat(visitors[0])
	seat(visitors[1])
	stays := seat(visitors[2])

	// While the receiver is down, idle workers close and are not lost.
	cloud.down.Store(true)
	visit(t, http.MethodDelete, visitors[0])
	visit(t, http.MethodDelete, visitors[1])
	await(t, c.Admin, "gpu", func(p pool) bool {
		return p.Wanted == 1 && p.Present-p.Draining == 1 && p.Failures > 0 && p.NextTry != "" && strings.Contains(p.LastError, "503: out of quota")
	})
	late := join()
	seat(late)
	visit(t, http.MethodDelete, late)

	cloud.down.Store(false)
	cloud.obey(func(p pool) bool { return settled(1)(p) && p.Failures == 0 && p.Load == 1 })
	if now := seat(visitors[2]); now != stays || len(cloud.machines) != 1 {
		t.Errorf("the viewer's seat at %s is now at %s, and %d machines run", stays, now, len(cloud.machines))
	}
	visit(t, http.MethodDelete, visitors[2])
	cloud.obey(settled(0))
}

func TestTheLocalDriverStartsAStreamWorkerWithoutMySQL(t *testing.T) {
	t.Parallel()
	c := rig.StreamStores(t, "supervised-stream.yaml", append(scaled("default", "driver=local", "max=1"), "stream.apps.showroom.warm=0")...)
	c.Run(cluster.BattleMgr)
	await(t, c.Admin, "default", func(p pool) bool { return settled(1)(p) && p.Failures == 0 })
}
