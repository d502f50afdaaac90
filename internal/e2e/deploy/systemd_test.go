//go:build deploy

package deploy

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const installed = "/usr/local/bin/muster"

func TestDeploySystemdAcceptsTheUnit(t *testing.T) {
	unit := strings.ReplaceAll(read(t, rig.Config(t, "systemd/muster@.service")), installed, testenv.Binary(t))
	verify := func(unit, dropIn string) string {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "muster@.service"), unit)
		write(t, filepath.Join(dir, "muster@battle.service.d", "gpu.conf"), dropIn)
		check(t, os.Chmod(filepath.Join(dir, "muster@.service"), 0o644))
		check(t, os.Chmod(filepath.Join(dir, "muster@battle.service.d", "gpu.conf"), 0o644))
		// It exits 0 for a key that it ignores, so all that it says counts.
		out, err := exec.Command(testenv.DeployTool(t, "systemd-analyze"), "verify", "--recursive-errors=no", filepath.Join(dir, "muster@battle.service")).CombinedOutput()
		if err != nil {
			return string(out) + err.Error()
		}
		return string(out)
	}
	gpu := read(t, rig.Config(t, "systemd/gpu.conf"))
	if said := verify(unit, gpu); said != "" {
		t.Errorf("systemd-analyze says:\n%s", said)
	}
	if said := verify(unit+"WantedBye=x\n", gpu+"PrivateDevice=no\n"); !strings.Contains(said, "WantedBye") || !strings.Contains(said, "PrivateDevice") {
		t.Errorf("planted mistakes went unseen:\n%s", said)
	}
	must(run(exec.Command(testenv.DeployTool(t, "systemd-sysusers"), "--dry-run", "--root", t.TempDir(), rig.Config(t, "systemd/sysusers.conf"))))(t)
}

func TestDeployTheUnitsCommandsMakeACluster(t *testing.T) {
	s := newSite(t)
	public := s.address()
	here := s.etc("systemd/cluster.yaml", public)
	write(t, here.Replace("/etc/muster/battle-2.env"), read(t, rig.Config(t, "systemd/battle-2.env")))

	var workers []*rig.Process
	for _, instance := range []string{"login", "playermgr", "lobby", "battlemgr", "battle", "battle-2"} {
		unit := strings.ReplaceAll(here.Replace(read(t, rig.Config(t, "systemd/muster@.service"))), "%i", instance)
		command := execStart(t, unit)
		socket := "@muster-" + public + instance
		manager := must(net.ListenPacket("unixgram", socket))(t)
		t.Cleanup(func() { _ = manager.Close() })
		command.Env = append(command.Env, "NOTIFY_SOCKET="+socket, "MUSTER_NODE_BIND="+public, shortDuels)
		p := command.Start(t)

		check(t, manager.SetDeadline(time.Now().Add(rig.Patience)))
		state := make([]byte, 64)
		if n, _, err := manager.ReadFrom(state); err != nil || string(state[:n]) != "READY=1" {
			t.Fatalf("%s told systemd %q: %v", instance, state[:n], err)
		}
		if code, body := rig.Get(t, "http://"+s.entryOf(p).OpsAddr+"/readyz"); code != 200 {
			t.Errorf("%s told systemd too soon: %s", instance, body)
		}
		if s.entryOf(p).Role == cluster.Battle {
			workers = append(workers, p)
		}
	}
	s.drainDuringPlay(public+":7100", workers)
}

// execStart returns what systemd would run for a unit whose specifiers are filled in.
func execStart(t *testing.T, unit string) (c rig.Command) {
	variables := map[string]string{}
	assign := func(line string) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
			variables[name] = value
		}
	}
	var start string
	for line := range strings.Lines(unit) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "Environment":
			assign(value)
		case "EnvironmentFile":
			text, _ := os.ReadFile(strings.TrimPrefix(value, "-")) // which makes it optional
			for line := range strings.Lines(string(text)) {
				assign(line)
			}
		case "ExecStart":
			start = value
		}
	}
	words := strings.Fields(os.Expand(start, func(name string) string { return variables[name] }))
	if words[0] != installed {
		t.Fatalf("the unit starts %s", words[0])
	}
	c.Args = words[1:]
	for name, value := range variables {
		c.Env = append(c.Env, name+"="+value)
	}
	return c
}
