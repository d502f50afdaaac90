package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/e2e/survive"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
)

const token = "the-admin-token-of-this-test"

func TestMain(m *testing.M) {
	survive.Main()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scaled returns the settings of a quick cluster, with these keys for one pool.
func scaled(pool string, keys ...string) []string {
	set := []string{"admin.token=" + token, "scaling.interval=200ms"}
	for _, key := range keys {
		set = append(set, "scaling.pools."+pool+"."+key)
	}
	return set
}

// pool is an entry of GET /v1/scaling.
type pool struct {
	Name, Driver, Node, Note, Error                              string
	Min, Max, Wanted, Present, Starting, Standby, Draining, Load int
	Waiting, Failures                                            int
	LastError                                                    string `json:"last_error"`
	NextTry                                                      string `json:"next_try"`
}

// settled means that so many workers are wanted, and no other is on its way in or out.
func settled(workers int) func(pool) bool {
	return func(p pool) bool { return p.Wanted == workers && p.Present == workers && p.Draining == 0 }
}

func get(t *testing.T, url string, into any) {
	t.Helper()
	code, body := rig.Get(t, url, "Authorization", "Bearer "+token)
	if err := json.Unmarshal([]byte(body), into); err != nil || code != http.StatusOK {
		t.Fatalf("%s answers %d: %s", url, code, body)
	}
}

func read(t *testing.T, admin, name string) pool {
	t.Helper()
	var answer struct{ Pools []pool }
	get(t, admin+"/v1/scaling", &answer)
	i := slices.IndexFunc(answer.Pools, func(p pool) bool { return p.Name == name })
	if i < 0 {
		return pool{Error: "it is not listed"}
	}
	if p := answer.Pools[i]; p.Error == "" && (p.Wanted < p.Min || p.Wanted > p.Max) {
		t.Fatalf("out of bounds: %+v", p)
	}
	return answer.Pools[i]
}

func await(t *testing.T, admin, name string, holds func(pool) bool) (p pool) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if p = read(t, admin, name); p.Error != "" || !holds(p) {
			return fmt.Errorf("the pool is %+v", p)
		}
		return nil
	})
	return p
}

func workers(t *testing.T, admin string) []node.Summary {
	t.Helper()
	var status node.Status
	get(t, admin+"/v1/nodes", &status)
	return slices.DeleteFunc(status.Nodes, func(n node.Summary) bool { return n.Role != cluster.Battle })
}

func awaitMetric(t *testing.T, admin, line string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if _, metrics := rig.Get(t, admin+"/metrics"); !strings.Contains(metrics, line+"\n") {
			return fmt.Errorf("the metrics lack %s", line)
		}
		return nil
	})
}

var surgeSettings = append(scaled("default", "driver=local", "max=4", "idle_timeout=3s"), "battle.capacity=3", "modes.duel.time_limit=2s")

// surge grows the pool from one worker to four with bots, and returns the four. It then sees the
// pool shrink while two bots play on, whose battles least-load picks would spread over all.
func surge(t *testing.T, c *rig.Cluster) (four []node.Summary) {
	t.Helper()
	await(t, c.Admin, "default", settled(1))
	for wave := 1; len(four) < 4; wave++ { // a slow machine may not have started all four within one
		if wave > 8 {
			t.Fatalf("four workers never played at once: %+v", read(t, c.Admin, "default"))
		}
		bots := c.StartBots(24, "duel", "--duration", "8s")
		testenv.Eventually(t, 3*rig.Patience, func() error {
			now := workers(t, c.Admin)
			if len(now) > 4 {
				t.Fatalf("there are %d workers", len(now))
			} else if len(now) == 4 && !slices.ContainsFunc(now, func(n node.Summary) bool { return n.Ability == 0 }) {
				four = now
			}
			if bots.Running() {
				return fmt.Errorf("wave %d plays on", wave)
			}
			return nil
		})
		t.Logf("the surge: %+v", c.Report(bots).BattlesByWorker)
	}
	shrunk := func() bool { return settled(1)(read(t, c.Admin, "default")) }
	for wave := 1; wave == 1 || !shrunk(); wave++ {
		if wave > 10 {
			t.Fatalf("the pool has not shrunk: %+v", read(t, c.Admin, "default"))
		}
		t.Logf("the lull: %+v", c.Report(c.StartBots(2, "duel", "--duration", "6s")).BattlesByWorker)
	}
	return four
}
