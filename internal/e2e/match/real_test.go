//go:build real

package match

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func stores(t *testing.T, set ...string) *rig.Cluster {
	c := rig.Stores(t, append(set, "modes.duel.time_limit=10m")...)
	c.Binary = must(os.Executable())(t)
	return c
}

type manager struct {
	*rig.Process
	admin
	id string
}

func runManager(t *testing.T, c *rig.Cluster) manager {
	port := testenv.FreePort(t)
	p := c.Launch(cluster.BattleMgr, fmt.Sprint("admin.port=", port))
	return manager{p, admin{fmt.Sprint("http://127.0.0.1:", port), adminOf(t, c).token}, c.Ready(p).ID}
}

// awaitSpread returns the manager that has the mode's queue, once each has its share, and the other.
func awaitSpread(t *testing.T, mode string, first, second manager) (host, other manager) {
	type list struct{ Queues []queueReport }
	ids := []string{first.id, second.id}
	slices.Sort(ids)
	queues := await(t, first.admin, "/v1/queues", func(r list) bool {
		for i, q := range r.Queues {
			if q.Node != ids[i%2] {
				return false
			}
		}
		return len(r.Queues) == 5
	}).Queues
	if slices.ContainsFunc(queues, func(q queueReport) bool { return q.Mode == mode && q.Node == first.id }) {
		return first, second
	}
	return second, first
}

// lineups are ways to make up a team from parties. However they are mixed, none is left over.
var lineups = [][][]string{
	{{"tank", "healer", "damage", "damage", "damage"}},
	{{"tank", "damage", "damage", "damage"}, {"healer"}},
	{{"tank", "healer", "damage"}, {"damage", "damage"}},
	{{"tank", "healer", "damage"}, {"damage"}, {"damage"}},
}

func TestBotsInPartiesEachPlayOneBattleWhileTheirBattleMgrIsKilled(t *testing.T) {
	bots := testenv.Size(1000)
	c := stores(t, "modes.arena.queue.ready_check=1m", "battle.join_timeout=1m")
	c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby, cluster.Lobby, cluster.Battle, cluster.Battle)
	victim, survivor := awaitSpread(t, "arena", runManager(t, c), runManager(t, c))
	var manual struct {
		Modes map[string]struct{ Match map[string]any }
	}
	check(t, yaml.Unmarshal([]byte(documented(t, "yaml", "arena")), &manual))
	survivor.want(t, http.MethodPut, "/v1/queues/arena/rules", string(must(json.Marshal(manual.Modes["arena"].Match))(t)), http.StatusOK, "published")
	testenv.Eventually(t, rig.Patience, func() error {
		if !strings.Contains(victim.Log(), "new match rules hold") {
			return fmt.Errorf("the rules have not reached %s", victim.id)
		}
		return nil
	})

	ctx, cancel := context.WithTimeout(t.Context(), 5*rig.Patience)
	defer cancel()
	var roles [][]string
	for team := range bots / 5 {
		roles = append(roles, lineups[team%len(lineups)]...)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(roles), func(i, j int) { roles[i], roles[j] = roles[j], roles[i] })
	parties := make([][]*client.Session, len(roles))
	var gathering errgroup.Group
	gathering.SetLimit(16)
	for i := range parties {
		gathering.Go(func() error {
			for _, role := range roles[i] {
				s, err := client.Login(ctx, c.Login, client.Guest(client.NewDeviceID(), ""))
				if err != nil {
					return err
				}
				t.Cleanup(s.Close)
				if parties[i] = append(parties[i], s); s.SetRoles(ctx, role) != nil {
					return fmt.Errorf("%s could not choose its role", s.PlayerID())
				}
			}
			return gather(ctx, parties[i]...)
		})
	}
	check(t, gathering.Wait())

	// The first third queues at once, the second as the first battles begin, and the last after the kill.
	var (
		assigned      atomic.Int64
		begun, killed = make(chan struct{}), make(chan struct{})
		playing       errgroup.Group
		mu            sync.Mutex
		played        = map[string]int{}
	)
	slow := len(parties) / 2 // the parties around this one accept nothing until after the kill
	for i, party := range parties {
		playing.Go(func() error {
			if wave := []chan struct{}{nil, begun, killed}[3*i/len(parties)]; wave != nil {
				<-wave
			}
			err := party[0].Queue(ctx, "arena")
			for musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE && ctx.Err() == nil {
				err = party[0].Queue(ctx, "arena")
			}
			return err
		})
		for _, s := range party {
			playing.Go(func() error {
				if i >= slow-3 && i <= slow+3 {
					<-killed
				}
				place, err := accepting(ctx, s)
				if err != nil {
					return fmt.Errorf("%s in the queue: %w", s.PlayerID(), err)
				}
				if assigned.Add(1) == 1 {
					close(begun)
				}
				b, err := s.Join(ctx, place)
				if err != nil {
					return fmt.Errorf("%s at the door: %w", s.PlayerID(), err)
				}
				result, _, err := playOut(ctx, b)
				if err != nil {
					return fmt.Errorf("%s in the battle: %w", s.PlayerID(), err)
				}
				mu.Lock()
				defer mu.Unlock()
				played[result.GetBattleId()]++
				return fair(result, party)
			})
		}
	}
	testenv.Eventually(t, rig.Patience, func() error {
		if got := assigned.Load(); got < int64(bots/10) {
			return fmt.Errorf("%d bots have a battle", got)
		}
		return nil
	})
	had := await(t, victim.admin, "/v1/queues/arena", func(r queueReport) bool { return r.Node == victim.id && r.Waiting > 0 && r.Matches > 0 })
	victim.Kill()
	t.Logf("killed the BattleMgr with %d tickets and %d matches, when %d of %d bots had a battle", had.Waiting, had.Matches, assigned.Load(), bots)
	close(killed)
	check(t, playing.Wait())

	for battle, players := range played {
		if players != 10 || len(played) != bots/10 {
			t.Fatalf("%d players were in %s, one of %d battles", players, battle, len(played))
		}
	}
	await(t, survivor.admin, "/v1/queues/arena", func(r queueReport) bool { return r.Node == survivor.id && r.Waiting+r.Matches == 0 })
	for _, s := range slices.Concat(parties...) {
		testenv.Eventually(t, rig.Patience, func() error {
			if profile := must(s.Profile(ctx))(t); profile.GetPlayed() != 1 {
				return fmt.Errorf("%s has played %d battles", s.PlayerID(), profile.GetPlayed())
			}
			return nil
		})
	}
}

// distant makes the way to one address longer.
type distant struct{ net.Conn }

func (c distant) Write(p []byte) (int, error) {
	time.Sleep(400 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestQueuesOnRealStores(t *testing.T) {
	c := stores(t, "node.content_tag=v1", "battle.join_timeout=10m", "modes.duel.match.latency.within=300")
	c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby)
	east, west := c.Ready(c.Run(cluster.Battle, "node.region=east")), c.Ready(c.Run(cluster.Battle, "node.region=west", "battle.capacity=1"))
	c.Run(cluster.Battle, "node.region=west", "node.content_tag=v2")
	m := runManager(t, c)

	t.Run("a match is played in its region and version, and waits for room there", func(t *testing.T) {
		ctx := patient(t)
		var regions musterv1.Regions
		check(t, signIn(t, c).Call(ctx, &musterv1.ListRegions{}, &regions))
		westerners := func() (players []*client.Session) {
			for range 2 {
				s := signIn(t, c, client.WithDialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
					conn, err := new(net.Dialer).DialContext(ctx, network, addr)
					if err == nil && strings.Contains(regions.GetRegions()[0].GetWebsocketUrl(), addr) {
						return distant{conn}, nil
					}
					return conn, err
				}))
				if times := must(s.MeasureRegions(ctx))(t); times["east"] < 400*time.Millisecond || times["west"] >= times["east"] {
					t.Fatalf("measured %v", times)
				}
				check(t, s.Queue(ctx, "duel"))
				players = append(players, s)
			}
			return players
		}
		if worker := together(t, westerners()...)[0].GetBattle().GetNodeId(); worker != west.ID {
			t.Fatalf("they play on %s; %s is in the east and %s in the west", worker, east.ID, west.ID)
		}
		waiting := westerners()
		m.awaitWhy(t, "duel", waiting[0], "latency") // only the east has room
		added := c.Ready(c.Run(cluster.Battle, "node.region=west"))
		if worker := together(t, waiting...)[0].GetBattle().GetNodeId(); worker != added.ID {
			t.Fatalf("they play on %s, not on %s", worker, added.ID)
		}
	})

	t.Run("a ticket keeps its waiting time through a move, a wiped Redis, a kill and a drain", func(t *testing.T) {
		a, b := signIn(t, c), signIn(t, c)
		ticket := must(a.Search(patient(t), "duel", nil))(t)
		kept := func(by manager) {
			t.Helper()
			least := int(time.Now().UnixMilli() - ticket.GetSinceUnixMs())
			if got := by.awaitWhy(t, "duel", a, "too_few_players"); got.ID != ticket.GetTicketId() || got.WaitedMS < least {
				t.Fatalf("after %d ms the ticket is %+v", least, got)
			}
		}
		m.want(t, http.MethodPut, "/v1/queues/duel/rules", `{"overdue": "7s"}`, http.StatusOK, "")
		host, other := awaitSpread(t, "duel", m, runManager(t, c))
		kept(other)
		c.Redis.Wipe()
		kept(other)
		host.Kill()
		kept(other)
		m = runManager(t, c)
		other.Stop()
		kept(m)
		m.want(t, http.MethodGet, "/v1/queues/duel/rules", "", http.StatusOK, `"overdue":"7s"`)
		check(t, b.Queue(patient(t), "duel"))
		together(t, a, b)

		t.Run("and nobody is matched with a player whose Lobby has died", func(t *testing.T) {
			doomed := c.Run(cluster.Lobby)
			id := c.Ready(doomed).ID
			on := func(there bool) (s *client.Session) {
				testenv.Eventually(t, rig.Patience, func() error {
					if s = signIn(t, c); (s.Lobby().GetNodeId() == id) != there {
						return fmt.Errorf("the player is on %s", s.Lobby().GetNodeId())
					}
					return nil
				})
				return s
			}
			absent, first, second := on(true), on(false), on(false)
			check(t, absent.Queue(patient(t), "duel"))
			doomed.Kill()
			check(t, first.Queue(patient(t), "duel"))
			await(t, m.admin, "/v1/queues/duel", func(r queueReport) bool { return r.Waiting == 1 })
			check(t, second.Queue(patient(t), "duel"))
			together(t, first, second)
		})
	})
}
