//go:build deploy

package deploy

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/swarm"
	"github.com/muster/muster/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[V any](v V, err error) func(*testing.T) V {
	return func(t *testing.T) V {
		t.Helper()
		check(t, err)
		return v
	}
}

func read(t *testing.T, path string) string { return string(must(os.ReadFile(path))(t)) }

func write(t *testing.T, path, text string) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o700))
}

func decode[V any](t *testing.T, text string) (v V) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return v
}

// run returns a program's standard output, and its standard error in the error.
func run(cmd *exec.Cmd) (string, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &complaints)
	}
	return string(out), err
}

// site is the three stores and a block of loopback addresses.
type site struct {
	t                         *testing.T
	zooKeeper, redis, mariaDB *testenv.Server
	block                     string
	used                      int
}

func newSite(t *testing.T) *site {
	return &site{
		t: t, zooKeeper: testenv.ZooKeeper(t), redis: testenv.Redis(t), mariaDB: testenv.MariaDB(t),
		block: fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(250)),
	}
}

// address returns a new address, on which the files' own port numbers are free.
func (s *site) address() string {
	s.used++
	return fmt.Sprint(s.block, 100+s.used)
}

// grant makes a database, and a user who may use it and no other.
func (s *site) grant(database, user, password string) {
	db := must(sql.Open("mysql", s.mariaDB.Database(database)))(s.t)
	defer func() { _ = db.Close() }()
	must(db.Exec(fmt.Sprintf("grant all on %s.* to %s@'%%' identified by '%s'", database, user, password)))(s.t)
}

// etc writes the files of /etc/muster for a cluster.yaml that is written for machines
// in 10.0.0.0/24, and returns what turns such text into this site's.
func (s *site) etc(config, publicHost string, more ...string) *strings.Replacer {
	dir := s.t.TempDir()
	here := strings.NewReplacer(append(more, "/etc/muster", dir, "10.0.0.2:2181", s.zooKeeper.Addr, "10.0.0.2:6379", s.redis.Addr,
		"10.0.0.2:3306", s.mariaDB.Addr, "10.0.0.", s.block, "play.example.com", publicHost)...)
	s.grant("muster_0", "muster", "sesame")
	write(s.t, filepath.Join(dir, "mysql_password"), "sesame\n")
	write(s.t, filepath.Join(dir, "cluster_secret"), pass.NewSecret()+"\n")
	write(s.t, filepath.Join(dir, "cluster.yaml"), here.Replace(read(s.t, rig.Config(s.t, config))))
	return here
}

// shortDuels is the one setting that the tests add, beside where to listen.
const shortDuels = "MUSTER_MODES_DUEL_TIME_LIMIT=5s"

// entries returns what the nodes have registered.
func (s *site) entries() []cluster.Entry {
	registry := zookeeper.New(zookeeper.Settings{Servers: []string{s.zooKeeper.Addr}, SessionTimeout: 10 * time.Second}, "muster", nil)
	return must(cluster.List(s.t.Context(), registry))(s.t)
}

// ready waits until the process's node answers 200 on /readyz, and returns its entry.
func (s *site) ready(p *rig.Process) (entry cluster.Entry) {
	s.t.Helper()
	testenv.Eventually(s.t, rig.Patience, func() error {
		if !p.Running() {
			s.t.Fatalf("%s has exited:\n%s", p, p.Log())
		}
		if !strings.Contains(p.Log(), "serving") {
			return fmt.Errorf("%s is not serving", p)
		}
		entry = s.entryOf(p)
		if code, body := rig.Get(s.t, "http://"+entry.OpsAddr+"/readyz"); code != 200 {
			return fmt.Errorf("%s: %s", p, body)
		}
		return nil
	})
	return entry
}

func (s *site) entryOf(p *rig.Process) cluster.Entry {
	s.t.Helper()
	entries := s.entries()
	i := slices.IndexFunc(entries, func(e cluster.Entry) bool { return e.PID == p.PID() })
	if i < 0 {
		s.t.Fatalf("%s is not listed", p)
	}
	return entries[i]
}

// doors lists the ports that a node sends clients to, as in 7300/udp.
func doors(t *testing.T, e cluster.Entry) (ports []string) {
	if e.PublicAddr != "" {
		_, port, err := net.SplitHostPort(e.PublicAddr)
		check(t, err)
		ports = append(ports, port+"/tcp")
	}
	if e.WebSocketURL != "" {
		ports = append(ports, cmp.Or(must(url.Parse(e.WebSocketURL))(t).Port(), "443")+"/tcp")
	}
	if e.UDPPort != 0 {
		ports = append(ports, fmt.Sprint(e.UDPPort, "/udp"))
	}
	return ports
}

// bots starts players that know only Login's address.
func bots(t *testing.T, players int, login string, env ...string) *rig.Process {
	return rig.Command{Args: []string{"bots", "--json", "--mode", "duel", "--players", fmt.Sprint(players), "--login", login}, Env: env}.Start(t)
}

// played waits for the bots, of which none may fail.
func played(t *testing.T, bots *rig.Process) swarm.Report {
	t.Helper()
	report := decode[swarm.Report](t, bots.Succeed(rig.Patience))
	if report.Journeys == 0 {
		t.Fatalf("nobody played: %+v", report)
	}
	return report
}

// drainDuringPlay stops a worker that has a battle, and requires the battle to go on elsewhere.
func (s *site) drainDuringPlay(login string, workers []*rig.Process, env ...string) {
	s.t.Helper()
	playing := bots(s.t, 8, login, env...)
	var busy *rig.Process
	testenv.Eventually(s.t, rig.Patience, func() error {
		for _, busy = range workers {
			if metric(s.t, s.entryOf(busy), "muster_gate_links") >= 2 {
				return nil
			}
		}
		return fmt.Errorf("no worker has players:\n%s", playing.Log())
	})
	busy.Stop()
	if report := played(s.t, playing); report.Moves == 0 {
		s.t.Errorf("no battle moved: %+v", report)
	}
}

// metric sums a node's samples whose name and labels begin with prefix.
func metric(t *testing.T, e cluster.Entry, prefix string) (sum float64) {
	_, text := rig.Get(t, "http://"+e.OpsAddr+"/metrics")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			sum += decode[float64](t, line[strings.LastIndex(line, " "):])
		}
	}
	return sum
}
