//go:build deploy

package deploy

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestDeployTheManualsBackupRestoresAfterTheLossOfEveryStore(t *testing.T) {
	c, dir := rig.Stores(t, "modes.duel.time_limit=2s"), t.TempDir()
	manual := read(t, filepath.Join(testenv.Root(t), "docs", "operations.md"))
	follow := func(pattern string) {
		line := regexp.MustCompile("(?m)^ *" + pattern + "$").FindString(manual)
		if line == "" {
			t.Fatalf("the manual has no command like %s", pattern)
		}
		host, port, err := net.SplitHostPort(c.MariaDB.Addr)
		check(t, err)
		write(t, filepath.Join(dir, "backup.cnf"), "[client]\nuser=root\nprotocol=tcp\nhost="+host+"\nport="+port+"\n")
		cmd := exec.Command("sh", "-c", line)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		must(run(cmd))(t)
	}
	ada := client.Password("ada", "a long password")
	duel := func(one, other *client.Session) {
		queued := make(chan error)
		for _, s := range []*client.Session{one, other} {
			go func() {
				battle, err := s.Play(t.Context(), "duel")
				if err == nil {
					t.Cleanup(battle.Close)
				}
				queued <- err
			}()
		}
		check(t, <-queued)
		check(t, <-queued)
		for {
			if _, paid := must(one.Next(t.Context()))(t).(*musterv1.Rewarded); paid {
				return
			}
		}
	}
	signIn := func(who client.Credential) *client.Session {
		s := must(client.Login(t.Context(), c.Login, who, client.WithRelogin(0)))(t)
		t.Cleanup(s.Close)
		return s
	}

	nodes := c.RunAll(cluster.Roles()...)
	player := signIn(client.Register("ada", "a long password"))
	duel(player, signIn(client.Register("bob", "a long password")))
	before, token := must(player.Profile(t.Context()))(t), player.Token().GetToken()
	crowd := c.StartBots(6, "duel", "--duration", "3s")
	follow(`mariadb-dump .* > muster\.sql`)
	c.Report(crowd)
	duel(player, signIn(client.Register("cyd", "a long password")))

	for _, p := range nodes {
		p.Kill()
	}
	c.MariaDB.Wipe()
	c.Redis.Wipe()
	c.ZooKeeper.Wipe()
	follow(`mariadb .* < muster\.sql`)
	c.RunAll(cluster.Roles()...)

	if after := must(signIn(client.FromToken(token)).Profile(t.Context()))(t); after.GetPlayed() != 1 || after.GetPlayerId() != before.GetPlayerId() ||
		after.GetWallet()["gold"] != before.GetWallet()["gold"] {
		t.Errorf("the profile was %v at the backup, and is %v", before, after)
	}
	duel(signIn(ada), signIn(client.Register("cyd", "the name is free again")))
}
