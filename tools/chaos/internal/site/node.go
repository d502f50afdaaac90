package site

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/wire"
)

// Node is one process.
type Node struct {
	// Name is its slot and a number, and names its log.
	Name, Slot string
	Role       cluster.Role
	// Door is the HOST:PORT of a Login, or of a BattleMgr's stream entrance.
	Door string

	site       *Site
	ops, admin string
	logFile    string
	cmd        *exec.Cmd
	reviewed   chan struct{} // closed once it has exited and any crash is in the history
	killed     atomic.Bool
	draining   atomic.Bool
}

func (s *Site) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	s.check(err)
	cmd := exec.Command(self, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MUSTER_") || strings.HasPrefix(v, "OTEL_") })
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0", flaw.Variable+"="+s.flaws.String())
	return cmd
}

// Start puts a new process into a slot, and does not wait for it.
func (s *Site) Start(slot string) {
	n := &Node{Slot: slot, Role: RoleOf(slot), site: s, reviewed: make(chan struct{})}
	var (
		set    []string
		relays []net.Listener
	)
	port := func(keys ...string) string {
		p := testenv.FreePort(s.t)
		for _, key := range keys {
			set = append(set, fmt.Sprint(key, "=", p))
		}
		return fmt.Sprint("127.0.0.1:", p)
	}
	relay := func(to, target string, caller func(net.Conn) string) *net.TCPAddr {
		listener, err := s.Net.Relay(to, target, caller)
		s.check(err)
		relays = append(relays, listener)
		return listener.Addr().(*net.TCPAddr)
	}
	store := func(name string, server *testenv.Server) string {
		return relay(name, server.Addr, func(net.Conn) string { return slot }).String()
	}
	n.Door, n.ops, n.admin = port("login.port", "stream.entrance_port"), port("node.ops_port"), port("admin.port")
	inbound := relay(slot, port("node.port"), s.caller)
	shards := strings.ReplaceAll(strings.Join(s.Stores.Shards, ","), s.Stores.MariaDB.Addr, store(MySQL, s.Stores.MariaDB))
	set = append(set, fmt.Sprint("node.private_port=", inbound.Port), "mysql.shards="+shards,
		"zookeeper.servers="+store(ZooKeeper, s.Stores.ZooKeeper), "redis.url=redis://"+store(Redis, s.Stores.Redis))
	command := s.Stores.Command([]string{"node", "run", string(n.Role)}, set...)
	n.cmd = s.command(command.Args...)
	n.cmd.Env = append(n.cmd.Env, command.Env...)

	n.Name = fmt.Sprintf("%s.%03d", slot, s.started.Add(1))
	n.logFile = filepath.Join(s.dir, n.Name+".log")
	log, err := os.Create(n.logFile)
	s.check(err)
	defer log.Close()
	n.cmd.Stdout, n.cmd.Stderr = log, log
	exited := testenv.Spawn(s.t, n.cmd)
	s.mu.Lock()
	s.all, s.present[slot] = append(s.all, n), n
	s.mu.Unlock()
	go func() {
		defer close(n.reviewed)
		<-exited
		for _, listener := range relays {
			_ = listener.Close()
		}
		n.review()
	}()
}

// caller names the slot of the node that has dialled another.
func (s *Site) caller(conn net.Conn) string {
	nodes := s.Running()
	pids := make([]int, len(nodes))
	for i, n := range nodes {
		pids[i] = n.PID()
	}
	pid, err := wire.Caller(conn, pids)
	s.check(err)
	if i := slices.Index(pids, pid); i >= 0 {
		return nodes[i].Slot
	}
	return ""
}

func (n *Node) review() {
	log, err := os.ReadFile(n.logFile)
	switch state := n.cmd.ProcessState; {
	case bytes.Contains(log, []byte("WARNING: DATA RACE")):
		err = errors.New("its log shows a data race")
	case bytes.Contains(log, []byte("[running]:")):
		err = errors.New("its log shows a panic")
	case !n.killed.Load() && (!n.draining.Load() || !state.Success()):
		err = fmt.Errorf("it ended with %v", state)
	}
	if err != nil {
		n.crashed(err)
	}
}

func (n *Node) crashed(err error) {
	_ = n.site.log.Add(history.Event{Kind: history.Crash, Start: n.site.log.Now(), Object: n.Name}, err)
}

// PID is the process id.
func (n *Node) PID() int { return n.cmd.Process.Pid }

// Exited reports whether the process has gone.
func (n *Node) Exited() bool {
	select {
	case <-n.reviewed:
		return true
	default:
		return false
	}
}

// signal fails only for a process that has exited, which review reports.
func (n *Node) signal(s os.Signal) { _ = n.cmd.Process.Signal(s) }

// Kill sends SIGKILL and waits.
func (n *Node) Kill() {
	n.killed.Store(true)
	n.signal(os.Kill)
	<-n.reviewed
}

// Freeze sends SIGSTOP, and thaw SIGCONT.
func (n *Node) Freeze() (thaw func()) {
	n.signal(sigStop)
	return func() { n.signal(sigCont) }
}

// Drain sends SIGTERM and waits. A node that does not exit with 0 counts as crashed.
func (n *Node) Drain() {
	n.draining.Store(true)
	if n.site.flaws.Has(flaw.Crash) && n.Role == cluster.Login {
		n.signal(os.Kill)
	}
	n.signal(syscall.SIGTERM)
	select {
	case <-n.reviewed:
	case <-time.After(rig.Patience):
		n.crashed(fmt.Errorf("it still ran %v after SIGTERM", rig.Patience))
		n.signal(syscall.SIGQUIT) // for the stacks in its log
		<-n.reviewed
	}
}

var operator = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Ops reads a page of the node's own port.
func (n *Node) Ops(path string) (string, error) { return n.get(n.ops, path) }

// Admin reads a page of a BattleMgr's admin API.
func (n *Node) Admin(path string) (string, error) { return n.get(n.admin, path) }

func (n *Node) get(addr, path string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+addr+path, http.NoBody)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+n.site.token)
	response, err := operator.Do(request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", n.Name, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s to %s: %s", n.Name, response.Status, path, body)
	}
	return string(body), err
}
