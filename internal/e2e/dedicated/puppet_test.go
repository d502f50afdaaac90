//go:build linux

package dedicated

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
)

// puppets makes the ready and health calls for each process of testdata/puppet.sh.
type puppets struct {
	t   *testing.T
	dir string

	mu  sync.Mutex // guards all
	all []*puppet
}

type puppet struct {
	t      *testing.T
	env    map[string]string
	silent *atomic.Bool
}

func newPuppets(t *testing.T) *puppets {
	ps := &puppets{t: t, dir: t.TempDir()}
	var pulling sync.WaitGroup
	t.Cleanup(pulling.Wait)
	pulling.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			files, _ := filepath.Glob(filepath.Join(ps.dir, "*.env"))
			for _, file := range files {
				pulling.Go(ps.adopt(file).live)
			}
		}
	})
	return ps
}

// mode returns the settings of a mode for two that they play, with more of its keys.
func (ps *puppets) mode(name string, more ...string) (set []string) {
	script := filepath.Join(testenv.Root(ps.t), "internal/e2e/dedicated/testdata/puppet.sh")
	for _, s := range append([]string{fmt.Sprintf("server.command=sh,%q,%q,{port}", script, ps.dir), "server.teams=1,1", "server.health_timeout=0s", "server.empty_timeout=0s"}, more...) {
		set = append(set, "modes."+name+"."+s)
	}
	return append(set, "battle.join_timeout=2m") // a stall must not have a battle dropped
}

func (ps *puppets) adopt(file string) *puppet {
	text, _ := os.ReadFile(file)
	_ = os.Remove(file)
	p := &puppet{t: ps.t, env: map[string]string{}, silent: new(atomic.Bool)}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		p.env[name] = value
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = append(ps.all, p)
	return p
}

// of returns the newest process that has had the player's port.
func (ps *puppets) of(who *player) *puppet {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range slices.Backward(ps.all) {
		if "127.0.0.1:"+p.env["PUPPET_PORT"] == who.place.GetBattle().GetPublicAddr() {
			return p
		}
	}
	ps.t.Fatalf("no server has the address of %v", who.place)
	return nil
}

func (p *puppet) live() {
	for path := "/v1/ready"; p.t.Context().Err() == nil && !p.silent.Load(); path = "/v1/health" {
		if status, _ := p.send("POST", path, p.env["BATTLE_API_TOKEN"], nil); status != http.StatusOK {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (p *puppet) send(method, path, token string, body any) (status int, answer string) {
	text, _ := json.Marshal(body)
	r, _ := http.NewRequestWithContext(p.t.Context(), method, p.env["BATTLE_API_URL"]+path, bytes.NewReader(text))
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ = io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

type object = map[string]any

// post wants an answer with this status that holds this text.
func (p *puppet) post(path string, body object, status int, text string) {
	p.t.Helper()
	if got, answer := p.send("POST", path, p.env["BATTLE_API_TOKEN"], body); got != status || !strings.Contains(answer, text) {
		p.t.Fatalf("POST %s: %d %s, want %d with %q", path, got, answer, status, text)
	}
}

func (p *puppet) admit(who *player) {
	p.t.Helper()
	p.post("/v1/admit", object{"pass": who.pass()}, http.StatusOK, who.PlayerID())
}

// win posts the result in which this player wins.
func (p *puppet) win(who *player) {
	p.t.Helper()
	testenv.Eventually(p.t, time.Minute, func() error { // a slow store has it try again
		status, answer := p.send("POST", "/v1/result", p.env["BATTLE_API_TOKEN"], object{"scores": []object{{"playerId": who.PlayerID(), "score": 3}}})
		if status != http.StatusOK || !strings.Contains(answer, who.PlayerID()) {
			return fmt.Errorf("the result got %d %s", status, answer)
		}
		return nil
	})
}

func (p *puppet) kill() {
	pid, err := strconv.Atoi(p.env["PUPPET_PID"])
	check(p.t, err)
	process, err := os.FindProcess(pid)
	check(p.t, err)
	check(p.t, process.Kill())
}

// running takes a zombie for gone, since an orphan may have nobody to reap it.
func (p *puppet) running() bool {
	stat, err := os.ReadFile("/proc/" + p.env["PUPPET_PID"] + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func (p *puppet) wantGone() {
	p.t.Helper()
	await(p.t, "the server's end", func() bool { return !p.running() })
}
