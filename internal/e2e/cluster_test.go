//go:build real

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"
	"gorm.io/gorm"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var (
	seven = []cluster.Role{cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.Lobby, cluster.BattleMgr, cluster.Battle, cluster.Battle}
	// front is all but the workers.
	front = []cluster.Role{cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.BattleMgr}
)

func TestJourneysOnRealStores(t *testing.T) {
	c := rig.Stores(t, journeySettings...)
	nodes := c.RunAll(seven...)
	journeys(t, c)
	t.Run("two Logins at once leave one session", func(t *testing.T) {
		second := c.Run(cluster.Login, "login.port=0", "login.http_port=0")
		oneOfManyLogins(t, c.Login, c.Ready(second).PublicAddr)
		second.Stop()
	})
	for _, p := range nodes {
		p.Stop()
	}
	if left := c.Status(); len(left) > 0 {
		t.Fatalf("still listed: %v", left)
	}
	store := redis.NewClient(&redis.Options{Addr: c.Redis.Addr})
	defer func() { _ = store.Close() }()
	if left := must(store.HKeys(t.Context(), "muster:{example}:directory:actors").Result())(t); len(left) > 0 {
		t.Fatalf("still in the directory: %v", left)
	}
}

func shards(t *testing.T, c *rig.Cluster) []*gorm.DB {
	set := must(shard.OpenMySQL(t.Context(), shard.Settings{Shards: c.Shards}, nil))(t)
	t.Cleanup(func() { _ = set.Close() })
	return set.All()
}

func TestSevenProcessesStartedInAnyOrderCarryBotsThroughADuel(t *testing.T) {
	c, players := rig.Stores(t), testenv.Size(200)
	order, seed := slices.Clone(seven), uint64(time.Now().UnixNano())
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	t.Logf("starting in the order %v", order)
	for _, role := range order {
		c.Run(role)
	}

	report := c.Report(c.StartBots(players, "duel"))
	t.Logf("%+v", report)
	battles := players / 2
	if report.Journeys != players || report.Failed != 0 || report.Decided != battles || report.Points < battles/2 {
		t.Fatalf("%+v", report)
	}
	for _, worker := range nodesOf(c, cluster.Battle) {
		if got := report.BattlesByWorker[worker.ID]; got*100 > battles*60 || got*100 < battles*40 {
			t.Errorf("%s got %d of %d battles", worker.ID, got, battles)
		}
	}

	saved := 0
	for i, db := range shards(t, c) {
		var rows int64
		check(t, db.Table("muster_actors").Count(&rows).Error)
		if rows == 0 {
			t.Errorf("shard %d holds no player", i)
		}
		var blobs [][]byte
		check(t, db.Table("muster_results").Pluck("result", &blobs).Error)
		for _, blob := range blobs {
			result := new(musterv1.Result)
			check(t, proto.Unmarshal(blob, result))
			if best := result.GetStandings()[0]; !slices.Equal(result.GetWinners(), []string{best.GetPlayerId()}) || best.GetScore() < result.GetStandings()[1].GetScore() {
				t.Errorf("this result does not name its winner: %v", result)
			}
			saved++
		}
	}
	if saved != battles {
		t.Errorf("%d results are saved for %d battles", saved, battles)
	}
}

func TestNewBattlesAvoidAWorkerThatIsSeventyPercentFull(t *testing.T) {
	capacity := testenv.Size(100)
	c := rig.Stores(t, fmt.Sprint("battle.capacity=", capacity))
	c.RunAll(front...)
	busy := c.Ready(c.Run(cluster.Battle, "modes.duel.time_limit=10m"))
	for range capacity * 7 / 10 {
		meet(t, signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest()))
	}
	awaitAbility(t, c, cluster.Battle, capacity*7/10)
	idle := c.Ready(c.Run(cluster.Battle, "modes.duel.time_limit=2s"))

	battles := capacity * 4 / 10
	report := c.Report(c.StartBots(2*battles, "duel"))
	if report.BattlesByWorker[idle.ID] != battles || report.BattlesByWorker[busy.ID] != 0 {
		t.Fatalf("%s is the busy one: %v", busy.ID, report.BattlesByWorker)
	}
}

func TestAWorkerAddedUnderLoadGetsBattlesAndAKilledOneNoMore(t *testing.T) {
	c, players := rig.Stores(t, "modes.duel.time_limit=2s"), testenv.Size(200)
	nodes := c.RunAll(seven...)
	bots := c.StartBots(players, "duel", "--duration", "12s")
	testenv.Eventually(t, rig.Patience, func() error {
		if nodesOf(c, cluster.Battle)[0].Ability == 0 {
			return fmt.Errorf("there is no load yet")
		}
		return nil
	})
	third := c.Ready(c.Run(cluster.Battle))
	if report := c.Report(bots); report.BattlesByWorker[third.ID] == 0 {
		t.Fatalf("%s got no battle: %v", third.ID, report.BattlesByWorker)
	}

	victim := nodes[len(nodes)-1]
	dead := c.Ready(victim)
	victim.Kill()
	killed := time.Now()
	// These are matched while the dead worker is still listed.
	bots = c.StartBots(players, "duel")
	for {
		asked := time.Now()
		if _, listed := c.Node(victim); !listed {
			break
		} else if asked.Sub(killed) > rig.SessionTimeout+2*time.Second {
			t.Fatalf("%s is still listed after %s", dead.ID, asked.Sub(killed))
		}
	}
	t.Logf("unlisted after %s", time.Since(killed))
	during := c.Report(bots)

	failedAttempts := func() (lines []string) {
		_, metrics := rig.Get(t, c.Admin+"/metrics")
		for line := range strings.Lines(metrics) {
			if strings.HasPrefix(line, "muster_allocations_total") && !strings.Contains(line, "created") {
				lines = append(lines, line)
			}
		}
		return lines
	}
	before := failedAttempts()
	after := c.Report(c.StartBots(players, "duel"))
	if during.BattlesByWorker[dead.ID]+after.BattlesByWorker[dead.ID] > 0 || !slices.Equal(before, failedAttempts()) {
		t.Fatalf("%s was picked again: %v, then %v; failed attempts %v, then %v", dead.ID, during.BattlesByWorker, after.BattlesByWorker, before, failedAttempts())
	}
}

func TestTheClusterOutlivesItsParts(t *testing.T) {
	c := rig.Stores(t, "modes.duel.time_limit=3s")
	nodes := c.RunAll(append(slices.Clone(front), cluster.Battle)...)
	playerMgr, lobby, battleMgr, worker := nodes[1], nodes[2], nodes[3], nodes[4]
	pair := func(t *testing.T) (a, b *client.Session) {
		return signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest())
	}
	// wantRewards requires that the battle was booked once for both.
	wantRewards := func(t *testing.T, b *client.Battle, sessions ...*client.Session) {
		result := playOut(t, b)
		for _, s := range sessions {
			won := uint32(0)
			if slices.Contains(result.GetWinners(), s.PlayerID()) {
				won = 1
			}
			wantRecord(t, s, 1, won)
		}
	}

	t.Run("a result waits for a PlayerMgr", func(t *testing.T) {
		a, b := pair(t)
		battle, _ := meet(t, a, b)
		playerMgr.Kill()
		playOut(t, battle)
		wantRecord(t, a, 0, 0)
		playerMgr = c.Run(cluster.PlayerMgr)
		wantRewards(t, battle, a, b)
	})
	t.Run("a ticket survives its BattleMgr, and status works without one", func(t *testing.T) {
		a, b := pair(t)
		check(t, a.Queue(t.Context(), "duel"))
		battleMgr.Kill()
		if len(nodesOf(c, cluster.Battle)) != 1 {
			t.Fatalf("status lists %v", c.Status())
		}
		battleMgr = c.Run(cluster.BattleMgr)
		testenv.Eventually(t, rig.Patience, func() error { return b.Queue(t.Context(), "duel") })
		if first, second := enter(t, a), enter(t, b); first.ID() != second.ID() {
			t.Fatal("they were not matched with each other")
		}
	})
	t.Run("sessions survive a wiped Redis", func(t *testing.T) {
		account := newGuest()
		a, b := signIn(t, c.Login, account), signIn(t, c.Login, newGuest())
		battle, _ := meet(t, a, b)
		c.Redis.Wipe()
		wantRewards(t, battle, a, b)
		signIn(t, c.Login, account)
		wantCode(t, closed(t, a), musterv1.Code_CODE_REPLACED)
	})
	t.Run("a battle ends and is written without ZooKeeper", func(t *testing.T) {
		a, b := pair(t)
		battle, _ := meet(t, a, b)
		c.ZooKeeper.Stop()
		playOut(t, battle)
		c.ZooKeeper.Start()
		wantRewards(t, battle, a, b)
	})
	t.Run("a result waits for MySQL, and logins are refused meanwhile", func(t *testing.T) {
		a, b := pair(t)
		battle, _ := meet(t, a, b)
		c.MariaDB.Stop()
		_, err := client.Login(patient(t), c.Login, newGuest())
		wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE)
		testenv.Eventually(t, rig.Patience, func() error {
			if !strings.Contains(worker.Log(), "write a result") {
				return fmt.Errorf("the worker has not tried to write")
			}
			return nil
		})
		c.MariaDB.Start()
		wantRewards(t, battle, a, b)
	})
	t.Run("a Lobby that was frozen past its session registers again and keeps its players", func(t *testing.T) {
		a, b := pair(t)
		lobby.Signal(syscall.SIGSTOP)
		testenv.Eventually(t, rig.Patience, func() error {
			if _, listed := c.Node(lobby); listed {
				return fmt.Errorf("it is still listed")
			}
			return nil
		})
		lobby.Signal(syscall.SIGCONT)
		c.Ready(lobby)
		battle, _ := meet(t, a, b)
		wantRewards(t, battle, a, b)
	})
	t.Run("a player whose Lobby has died signs in on another", func(t *testing.T) {
		account := newGuest()
		a, b := signIn(t, c.Login, account), signIn(t, c.Login, newGuest())
		battle, _ := meet(t, a, b)
		lobby.Kill()
		lobby = c.Run(cluster.Lobby)
		testenv.Eventually(t, rig.Patience, func() (err error) {
			a, err = client.Login(t.Context(), c.Login, account)
			return err
		})
		defer a.Close()
		wantRewards(t, battle, a)
	})
	t.Run("SIGTERM lets a worker's battles finish", func(t *testing.T) {
		a, b := pair(t)
		battle, _ := meet(t, a, b)
		worker.Stop()
		if ending := playOut(t, battle).GetEnding(); ending != musterv1.Ending_ENDING_FINISHED {
			t.Fatalf("the battle ended as %s", ending)
		}
		wantRewards(t, battle, a, b)
	})
	t.Run("a node with another secret gets no battle", func(t *testing.T) {
		c.Run(cluster.Battle, "cluster.secret="+pass.NewSecret())
		a, b := pair(t)
		room := must(a.OpenRoom(t.Context(), "duel"))(t)
		must(b.JoinRoom(t.Context(), room.GetRoomId()))(t)
		check(t, b.SetReady(t.Context(), true))
		wantCode(t, a.StartRoom(t.Context()), musterv1.Code_CODE_UNAVAILABLE, "no worker could start")
		testenv.Eventually(t, rig.Patience, func() error {
			if !strings.Contains(battleMgr.Log(), "cluster.secret") {
				return fmt.Errorf("BattleMgr's log does not name the cause:\n%s", battleMgr.Log())
			}
			return nil
		})
	})
}

func TestAFleetThatOnlyStreamsNeedsNoLoginLobbyOrMySQL(t *testing.T) {
	c := rig.StreamStores(t, "supervised-stream.yaml")
	c.Run(cluster.BattleMgr)
	if code, _ := rig.Get(t, c.Entrance); code != 200 {
		t.Fatalf("with no worker the entrance answers %d", code)
	}
	c.RunAll(cluster.Battle, cluster.Battle)
	streamEntrance(t, c)
}

func TestAnUnreachableStoreIsNamed(t *testing.T) {
	c := rig.Stores(t, "node.connect_timeout=1s")
	nobody := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	for key, value := range map[string]string{
		"zookeeper.servers": nobody, "redis.url": "redis://:hunter2@" + nobody, "mysql.shards": "root:hunter2@tcp(" + nobody + ")/muster",
	} {
		if log := wantFailure(t, c.Command([]string{"run", "lobby"}, key+"="+value), key, nobody); strings.Contains(log, "hunter2") {
			t.Errorf("the error shows the password: %s", log)
		}
	}
	wantFailure(t, c.Command([]string{"status"}, "zookeeper.servers="+nobody), nobody)
	wantFailure(t, c.Command([]string{"bots", "--players", "2", "--mode", "duel"}), "muster run login")

	c.Run(cluster.Login, "node.connect_timeout=1m")
	_, err := client.Login(patient(t), c.Login, newGuest())
	wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE, "muster run lobby")
	wantFailure(t, c.Command([]string{"run", "lobby"}, "mysql.shards="+c.Shards[1]+","+c.Shards[0]), "mysql.shards")
}
