//go:build deploy

package deploy

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// project is what `docker-compose config` prints.
type project struct {
	Services         map[string]service
	Configs, Secrets map[string]struct{ File string }
}

type service struct {
	Image            string
	Command          []string
	Environment      map[string]string
	Configs, Secrets []struct{ Source, Target string }
	Healthcheck      struct{ Test []string }
	Ports            []struct {
		HostIP              string `json:"host_ip"`
		Target              int
		Published, Protocol string
	}
}

func (p project) container(name string) container {
	s := p.Services[name]
	c := container{args: s.Command, env: s.Environment, mounts: map[string]string{}}
	for _, m := range s.Configs {
		c.mounts[m.Target] = p.Configs[m.Source].File
	}
	for _, m := range s.Secrets {
		c.mounts[cmp.Or(m.Target, "/run/secrets/"+m.Source)] = p.Secrets[m.Source].File
	}
	return c
}

// published lists the ports that the world reaches under their own numbers.
func (s service) published() (ports []string) {
	for _, p := range s.Ports {
		if p.HostIP == "" && p.Published == fmt.Sprint(p.Target) {
			ports = append(ports, p.Published+"/"+p.Protocol)
		}
	}
	return ports
}

func copyCompose(t *testing.T) (dir string) {
	dir = t.TempDir()
	for _, name := range []string{"compose.yaml", "cluster.yaml", "setup.sh"} {
		write(t, filepath.Join(dir, name), read(t, rig.Config(t, "compose/"+name)))
	}
	return dir
}

func composeConfig(t *testing.T, dir string) (string, error) {
	cmd := exec.Command(testenv.DeployTool(t, "docker-compose"), "config", "--format", "json")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "DOCKER_HOST=unix://" + filepath.Join(dir, "none.sock")}
	return run(cmd)
}

func TestDeployComposeSetupKeepsWhatItMade(t *testing.T) {
	dir := copyCompose(t)
	setup := func(host string) (string, error) { return run(exec.Command(filepath.Join(dir, "setup.sh"), host)) }
	if _, err := composeConfig(t, dir); err == nil || !strings.Contains(err.Error(), "setup.sh") {
		t.Errorf("before the setup: %v", err)
	}
	for _, host := range []string{"", "localhost", "a.example.com:7100", "a\nIMAGE=b"} {
		if _, err := setup(host); err == nil || !strings.Contains(err.Error(), "usage") {
			t.Errorf("%q: %v", host, err)
		}
	}
	must(setup("a.example.com"))(t)
	secret := read(t, filepath.Join(dir, "secrets", "cluster_secret"))
	write(t, filepath.Join(dir, ".env"), "PUBLIC_HOST=a.example.com\nIMAGE=mine\n")
	must(setup("b.example.com"))(t)
	if again := read(t, filepath.Join(dir, "secrets", "cluster_secret")); again != secret || len(secret) != 64 {
		t.Errorf("a secret of %d characters changed: %t", len(secret), again != secret)
	}
	if mode := must(os.Stat(filepath.Join(dir, "secrets")))(t).Mode().Perm(); mode != 0o700 {
		t.Errorf("the secrets' folder has the mode %o", mode)
	}
	login := decode[project](t, must(composeConfig(t, dir))(t)).Services["login"]
	if login.Image != "mine" || login.Environment["MUSTER_NODE_PUBLIC_HOST"] != "b.example.com" {
		t.Errorf("after a second setup: %+v", login)
	}
}

func TestDeployComposeMakesACluster(t *testing.T) {
	s, dir := newSite(t), copyCompose(t)
	public := s.address()
	must(run(exec.Command(filepath.Join(dir, "setup.sh"), public)))(t)
	p := decode[project](t, must(composeConfig(t, dir))(t))

	db := p.container("mariadb")
	s.grant(db.env["MARIADB_DATABASE"], db.env["MARIADB_USER"], read(t, db.mounts[db.env["MARIADB_PASSWORD_FILE"]]))
	stores := []string{"zookeeper:2181", s.zooKeeper.Addr, "redis:6379", s.redis.Addr, "mariadb:3306", s.mariaDB.Addr}

	// The media network is loopback here, where the stand-in has its ports.
	turn := p.container("coturn").command(t, []string{"172.30.77.2", s.address(), "172.30.77.128-172.30.77.254", "127.0.0.1"})
	testenv.Spawn(t, exec.Command(testenv.DeployTool(t, "turnserver"), append(turn.Args,
		"--listening-ip="+public, "--allow-loopback-peers", "--pidfile="+filepath.Join(dir, "pid"), "--db="+filepath.Join(dir, "users"))...))

	nodes := map[string]*rig.Process{}
	for name, service := range p.Services {
		if service.Image != "muster" {
			continue
		}
		c := p.container(name)
		if c.env["MUSTER_NODE_PRIVATE_HOST"] != name {
			t.Fatalf("%s tells other nodes to dial %q", name, c.env["MUSTER_NODE_PRIVATE_HOST"])
		}
		own := s.address()
		c.env["MUSTER_NODE_PRIVATE_HOST"], c.env["MUSTER_NODE_PRIVATE_BIND"], c.env["MUSTER_NODE_BIND"] = own, own, public
		if health := c.command(t, stores, service.Healthcheck.Test[2:]...).Start(t); health.Wait(rig.Patience) != 1 || !strings.Contains(health.Log(), "no node answers") {
			t.Errorf("before %s starts, its health check says: %s", name, health.Log())
		}
		command := c.command(t, stores)
		command.Env = append(command.Env, shortDuels)
		nodes[name] = command.Start(t)
	}
	health := func(name string) *rig.Process {
		return p.container(name).command(t, stores, p.Services[name].Healthcheck.Test[2:]...).Start(t)
	}
	var workers []*rig.Process
	for name, node := range nodes {
		entry := s.ready(node)
		health(name).Succeed(rig.Patience)
		for _, door := range doors(t, entry) {
			if !slices.Contains(p.Services[name].published(), door) {
				t.Errorf("%s sends clients to %s, which is not published", name, door)
			}
		}
		if entry.Role == cluster.Battle {
			workers = append(workers, node)
		}
	}

	if _, relayed := watch(t, browser(t, nil), "http://"+public+":8090"); !relayed {
		t.Error("the video did not go through coturn")
	}
	s.drainDuringPlay(public+":7100", workers)

	s.redis.Stop()
	testenv.Eventually(t, rig.Patience, func() error {
		if check := health("lobby"); check.Wait(rig.Patience) != 1 || !strings.Contains(check.Log(), "not ready") {
			return fmt.Errorf("without Redis, the health check says %q", check.Log())
		}
		return nil
	})
}
