//go:build real

package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/doctor"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/internal/trace"
)

func TestOnRealStores(t *testing.T) {
	// Sessions outlast a stall of a busy machine, and a frozen node stays listed.
	c := rig.Stores(t, "modes.duel.time_limit=10m", "zookeeper.session_timeout=8s")
	examine(t, doctorCommand(c)).fails("roles").says("roles", doctor.Fail, "no node is registered", "cluster.name")
	nodes := c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.Battle)
	login, lobby, worker := nodes[0], nodes[2], nodes[3]

	t.Run("a missing role", func(t *testing.T) {
		examine(t, doctorCommand(c)).fails("roles").says("roles", doctor.Fail, "no battlemgr node", "muster run battlemgr").
			says("addresses", doctor.OK).says("journey", doctor.Skip, "signed in and reached the Lobby")
	})
	c.Run(cluster.BattleMgr)

	t.Run("a healthy cluster", func(t *testing.T) {
		examine(t, doctorCommand(c)).fails().says("stores", doctor.OK, "ZooKeeper, Redis, MySQL").says("journey", doctor.OK, "result was saved")
	})

	t.Run("an unreachable PublicAddr", func(t *testing.T) {
		// It listens on 127.0.0.1 alone, so these ports are closed.
		p := c.Run(cluster.Battle, "node.public_host=127.0.0.2")
		defer p.Stop()
		n, _ := c.Node(p)
		examine(t, doctorCommand(c, "--no-journey")).fails("addresses").
			says("addresses", doctor.Fail, n.ID, "PublicAddr "+n.PublicAddr, "unreachable", "node.public_host", "battle.port").
			says("addresses", doctor.Fail, n.ID, "UDP", "battle.udp_port").says("addresses", doctor.Fail, n.ID, "WebSocket", "battle.http_port")
	})

	t.Run("a version mismatch", func(t *testing.T) {
		p := c.Run(cluster.Battle, "battle.build=v9.9.9", "node.content_tag=maps-2")
		defer p.Stop()
		n, _ := c.Node(p)
		examine(t, doctorCommand(c, "--no-journey")).fails("versions").
			says("versions", doctor.Fail, "version mismatch", "v9.9.9 on "+n.ID).says("versions", doctor.Fail, "node.content_tag", "maps-2 on "+n.ID)
	})

	t.Run("wrong settings of its own", func(t *testing.T) {
		stranger, asking := doctorCommand(c), c.Command([]string{"trace", "someone@eu-1"})
		stranger.Env = []string{"MUSTER_CLUSTER_SECRET=" + pass.NewSecret()}
		examine(t, stranger).fails("nodes").says("nodes", doctor.Fail, "another cluster.secret").says("addresses", doctor.OK)
		asking.Env = stranger.Env
		if p := asking.Start(t); p.Wait(rig.Patience) != 1 || !strings.Contains(p.Log(), "needs the admin token") {
			t.Errorf("trace said %q", p.Log())
		}
		swapped := doctorCommand(c)
		swapped.Args = append(swapped.Args, "--set", "mysql.shards="+c.Shards[1]+","+c.Shards[0])
		examine(t, swapped).fails("stores").says("stores", doctor.Fail, "MySQL", "the order has changed")
	})

	t.Run("the timeline of a battle whose worker has died", func(t *testing.T) {
		d := startDuel(t, c)
		timeline(t, c, d.id, trace.Join, trace.Join)
		s := d.sessions[0]
		for p, ids := range map[*rig.Process]string{
			login:  fmt.Sprintf("step=login player=%s session=%s", s.PlayerID(), s.SessionID()),
			lobby:  fmt.Sprintf("step=assign player=%s session=%s battle=%s", s.PlayerID(), s.SessionID(), d.id),
			worker: fmt.Sprintf("step=join player=%s session=%s battle=%s", s.PlayerID(), s.SessionID(), d.id),
		} {
			if !strings.Contains(p.Log(), ids) {
				t.Errorf("the log of %s lacks %s", p, ids)
			}
		}
		heir, _ := c.Node(c.Run(cluster.Battle))

		// A frozen node takes connections and never answers.
		worker.Signal(syscall.SIGSTOP)
		examine(t, doctorCommand(c, "--timeout", "2s", "--no-journey")).
			says("nodes", doctor.Fail, d.worker, "no answer within 2s").says("addresses", doctor.Fail, d.worker, "PublicAddr", "no answer within 2s")
		worker.Kill()
		timeline(t, c, d.id, trace.Restore, trace.Restore, trace.Join, trace.Join)
		d.battles[0].Close()
		d.battles[1].Close()
		found := timeline(t, c, s.PlayerID(), trace.Login, trace.Join, trace.Restore, trace.Join, trace.Result, trace.Reward)
		for step, on := range map[trace.Step]string{trace.Begin: d.worker, trace.Join: d.worker, trace.Restore: heir.ID, trace.Result: heir.ID} {
			if !slices.ContainsFunc(found.Events, func(e trace.Event) bool { return e.Step == step && e.Node == on }) {
				t.Errorf("%s on %s is not among %+v", step, on, found.Events)
			}
		}
		t.Log("\n" + c.Command([]string{"trace", s.SessionID()}).Start(t).Succeed(rig.Patience))
	})

	t.Run("stopped stores", func(t *testing.T) {
		c.Redis.Stop()
		examine(t, doctorCommand(c)).says("stores", doctor.Fail, "Redis", c.Redis.Addr, "redis.url").says("journey", doctor.Skip)
		if p := c.Command([]string{"trace", "someone@eu-1"}).Start(t); p.Wait(rig.Patience) != 1 || !strings.Contains(p.Log(), "cannot read Redis") {
			t.Errorf("trace said %q", p.Log())
		}
		c.MariaDB.Stop()
		c.ZooKeeper.Stop()
		examine(t, doctorCommand(c, "--timeout", "2s")).fails("stores").
			says("stores", doctor.Fail, "ZooKeeper", c.ZooKeeper.Addr).says("stores", doctor.Fail, "MySQL", c.MariaDB.Addr).says("roles", doctor.Skip)
	})
}

func TestAFleetThatOnlyStreamsNeedsTwoRolesAndAWorkingTURNServer(t *testing.T) {
	secret := pass.NewSecret()
	turn := "turn:" + testenv.Coturn(t, secret).Addr
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.apps.showroom.connect_timeout=30s",
		"stream.ice.urls="+turn, "stream.access=link", "stream.link_secret="+pass.NewSecret(), "stream.ice.secret="+secret)
	c.Run(cluster.BattleMgr)
	examine(t, doctorCommand(c)).fails("roles", "workers").says("roles", doctor.Fail, "no battle node").says("workers", doctor.Fail, "showroom", "no instance is free")
	c.Run(cluster.Battle)
	examine(t, doctorCommand(c)).fails().says("roles", doctor.OK, "only streams").says("turn", doctor.OK, turn).says("journey", doctor.OK, "took a seat of showroom")
	wrong, _ := c.Node(c.Run(cluster.Battle, "stream.ice.secret=another"))
	examine(t, doctorCommand(c, "--no-journey")).says("turn", doctor.Fail, "["+wrong.ID+"]", "refuses the credentials", "stream.ice.secret")
}
