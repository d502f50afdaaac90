// Package rig runs whole clusters of real processes on loopback, for the end-to-end
// tests and the benchmarks. It drives them only as an operator can.
package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/swarm"
	"github.com/muster/muster/internal/testenv"
)

// SessionTimeout is the one in deploy/cluster.yaml.
const SessionTimeout = 4 * time.Second

// Cluster is either `muster dev`, or real stores on which nodes are started.
type Cluster struct {
	// Binary is a game's own, or empty for the muster command.
	Binary string
	// Dir and Env are for every command, as in [Command].
	Dir string
	Env []string
	// Login, Page, Admin and Entrance are the addresses of the first Login and BattleMgr.
	Login, Page, Admin, Entrance string
	// Nil in `muster dev`.
	ZooKeeper, Redis, MariaDB *testenv.Server
	Shards                    []string
	// Secret is left to `muster dev` if it is emptied.
	Secret string

	t    testenv.T
	find []string // the flags by which any command finds the cluster
	set  []string
}

func newCluster(t testenv.T, set []string) *Cluster {
	c := &Cluster{t: t, Secret: pass.NewSecret()}
	port := func(key string) string {
		p := testenv.FreePort(t)
		c.set = append(c.set, fmt.Sprintf("%s=%d", key, p))
		return fmt.Sprintf("127.0.0.1:%d", p)
	}
	c.Login, c.Page = port("login.port"), "http://"+port("login.http_port")
	c.Admin, c.Entrance = "http://"+port("admin.port"), "http://"+port("stream.entrance_port")
	c.set = append(c.set, set...)
	return c
}

// Dev returns a `muster dev` that is yet to be started, with its data folder. set
// holds key=value settings.
func Dev(t testenv.T, set ...string) *Cluster {
	t.Helper()
	dir, err := os.MkdirTemp("", "muster-dev-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := newCluster(t, set)
	c.find = []string{"--data", dir}
	return c
}

// Stores starts ZooKeeper, Redis and a MariaDB with two shards, for nodes that run
// from deploy/cluster.yaml.
func Stores(t testenv.T, set ...string) *Cluster {
	t.Helper()
	c := StreamStores(t, "cluster.yaml", set...)
	c.MariaDB = testenv.MariaDB(t)
	c.Shards = []string{c.MariaDB.Database("muster_0"), c.MariaDB.Database("muster_1")}
	c.find = append(c.find, "--set", "mysql.shards="+strings.Join(c.Shards, ","))
	return c
}

// StreamStores starts only ZooKeeper and Redis, for nodes that run from this file of deploy/.
func StreamStores(t testenv.T, file string, set ...string) *Cluster {
	t.Helper()
	c := newCluster(t, append([]string{"node.bind=127.0.0.1", "node.public_host=127.0.0.1"}, set...))
	c.ZooKeeper, c.Redis = testenv.ZooKeeper(t), testenv.Redis(t)
	c.find = []string{
		"--config", Config(t, file), "--set", "zookeeper.servers=" + c.ZooKeeper.Addr,
		"--set", "zookeeper.session_timeout=" + SessionTimeout.String(), "--set", "redis.url=redis://" + c.Redis.Addr,
	}
	return c
}

// UseConfig has nodes on real stores run from another file.
func (c *Cluster) UseConfig(path string) { c.find[slices.Index(c.find, "--config")+1] = path }

// Config returns the path of a file in deploy/.
func Config(t testenv.T, file string) string { return filepath.Join(testenv.Root(t), "deploy", file) }

// Command returns a command that finds this cluster. Later settings win.
func (c *Cluster) Command(args []string, set ...string) Command {
	args = slices.Concat(args, c.find)
	for _, s := range slices.Concat(c.set, set) {
		args = append(args, "--set", s)
	}
	return Command{Binary: c.Binary, Args: args, Dir: c.Dir, Env: append([]string{"MUSTER_CLUSTER_SECRET=" + c.Secret}, c.Env...)}
}

// StartDev starts `muster dev` with these flags, and waits until it says that it runs.
func (c *Cluster) StartDev(flags ...string) *Process {
	c.t.Helper()
	p := c.Command(append([]string{"dev"}, flags...)).Start(c.t)
	c.await(p, func() error {
		if !strings.Contains(p.Output(), "Admin") {
			return fmt.Errorf("%s has not printed its URLs", p)
		}
		return nil
	})
	return p
}

// Launch starts a node and does not wait for it.
func (c *Cluster) Launch(role cluster.Role, set ...string) *Process {
	c.t.Helper()
	return c.Command([]string{"run", string(role)}, set...).Start(c.t)
}

// Run starts a node and waits until it is ready.
func (c *Cluster) Run(role cluster.Role, set ...string) *Process {
	c.t.Helper()
	p := c.Launch(role, set...)
	c.Ready(p)
	return p
}

// RunAll starts a node for each role at once, and waits until all are ready.
func (c *Cluster) RunAll(roles ...cluster.Role) []*Process {
	c.t.Helper()
	var started []*Process
	for _, role := range roles {
		started = append(started, c.Launch(role))
	}
	for _, p := range started {
		c.Ready(p)
	}
	return started
}

// Ready waits until the process's node is listed and its /readyz answers 200.
func (c *Cluster) Ready(p *Process) (found node.Summary) {
	c.t.Helper()
	c.await(p, func() error {
		// The log first, since asking for the status costs a process.
		if !strings.Contains(p.Log(), "msg=serving") {
			return fmt.Errorf("%s is not serving", p)
		}
		var listed bool
		if found, listed = c.Node(p); !listed {
			return fmt.Errorf("%s is not listed", p)
		}
		if code, body := Get(c.t, "http://"+found.OpsAddr+"/readyz"); code != http.StatusOK {
			return fmt.Errorf("%s is not ready: %s", p, body)
		}
		return nil
	})
	return found
}

func (c *Cluster) await(p *Process, check func() error) {
	c.t.Helper()
	testenv.Eventually(c.t, Patience, func() error {
		if !p.Running() {
			c.t.Fatalf("%s has exited:\n%s", p, p.Log())
		}
		return check()
	})
}

// Status runs `muster status --json`.
func (c *Cluster) Status() []node.Summary {
	c.t.Helper()
	var status node.Status
	c.decode(c.Command([]string{"status", "--json"}).Start(c.t).Succeed(Patience), &status)
	return status.Nodes
}

// Node returns the process's first node, if it is listed.
func (c *Cluster) Node(p *Process) (node.Summary, bool) {
	c.t.Helper()
	nodes := c.Status()
	if i := slices.IndexFunc(nodes, func(n node.Summary) bool { return n.PID == p.PID() }); i >= 0 {
		return nodes[i], true
	}
	return node.Summary{}, false
}

// StartBots starts `muster bots --json` with more flags.
func (c *Cluster) StartBots(players int, mode string, flags ...string) *Process {
	c.t.Helper()
	return c.Command(append([]string{"bots", "--json", "--players", fmt.Sprint(players), "--mode", mode}, flags...)).Start(c.t)
}

// Report waits for the bots, of which none may fail.
func (c *Cluster) Report(bots *Process) (report swarm.Report) {
	c.t.Helper()
	c.decode(bots.Succeed(3*Patience), &report)
	return report
}

func (c *Cluster) decode(text string, into any) {
	c.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		c.t.Fatalf("not the expected JSON: %v\n%s", err, text)
	}
}

// Get returns the answer to a GET, without following a redirect: its body is then the
// location. header holds names and values in turn.
func Get(t testenv.T, url string, header ...string) (code int, body string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, http.NoBody)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: Patience}).RoundTrip(request)
	if err != nil {
		t.Fatalf("GET %s: %v", url, err)
	}
	defer func() { _ = response.Body.Close() }()
	if location := response.Header.Get("Location"); location != "" {
		return response.StatusCode, location
	}
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatalf("GET %s: %v", url, err)
	}
	return response.StatusCode, string(text)
}
