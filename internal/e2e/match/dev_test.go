package match

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMatchmakingInDev(t *testing.T) {
	config := filepath.Join(t.TempDir(), "arena.yaml")
	check(t, os.WriteFile(config, []byte(documented(t, "yaml", "arena")), 0o600))
	c := rig.Dev(t, "node.region=here", "battle.join_timeout=1m", "modes.custom.queue.function_timeout=300ms", "battlemgr.capacity=12", "log.level=error", "log.format=json")
	c.Binary = must(os.Executable())(t)
	c.StartDev("--config", config)
	for name, test := range map[string]func(*testing.T, *rig.Cluster, admin){
		"the manual's 5v5 with roles":                   manualsFiveASide,
		"published rules hold at once and say why":      publishedRules,
		"a free place is filled":                        backfill,
		"a game's function matches beside broken ones":  functions,
		"a battle that cannot start ends its ticket":    brokenMode,
		"bad tickets and requests meet limits":          limits,
		"a result moves the rating for the next ticket": ratings,
	} {
		t.Run(name, func(t *testing.T) {
			a := adminOf(t, c)
			await(t, a, "/v1/queues", func(r struct{ Queues []queueReport }) bool {
				waiting := 0
				for _, q := range r.Queues {
					waiting += q.Waiting
				}
				return len(r.Queues) == 5 && waiting == 0
			})
			test(t, c, a)
		})
	}
}

func manualsFiveASide(t *testing.T, c *rig.Cluster, a admin) {
	ctx := patient(t)
	player := func(roles ...string) *client.Session {
		s := signIn(t, c)
		check(t, s.SetRoles(ctx, roles...))
		return s
	}
	search := func(s *client.Session, maps ...string) {
		must(s.Search(ctx, "arena", &musterv1.SearchFields{Tags: maps}))(t)
	}
	party := []*client.Session{player("tank"), player("healer", "damage"), player("damage")}
	if times := must(party[0].MeasureRegions(ctx))(t); len(times) != 1 || times["here"] <= 0 {
		t.Fatalf("measured %v", times)
	}
	check(t, party[0].Call(ctx, &musterv1.SetLatencies{Ms: map[string]uint32{"here": 20}}, nil)) // however busy the machine is
	check(t, gather(ctx, party...))
	search(party[0], "map:dunes", "map:docks")
	players := party
	for _, role := range []string{"tank", "healer", "damage", "damage", "damage", "damage"} {
		players = append(players, player(role))
		search(players[len(players)-1], "map:docks", "map:keep")
	}
	a.awaitWhy(t, "arena", party[1], "too_few_players")

	quitter := player()
	search(quitter)
	asked := must(next[*musterv1.ReadyCheck](ctx, quitter))(t)
	check(t, quitter.AnswerReadyCheck(ctx, asked.GetMatchId(), false))
	_, err := quitter.Assignment(ctx)
	wantCode(t, err, musterv1.Code_CODE_LEFT, "declined")

	players = append(players, player())
	search(players[9])
	results := make([]*musterv1.Result, len(players))
	var playing sync.WaitGroup
	for i, s := range players {
		playing.Go(func() {
			place, err := accepting(ctx, s)
			var b *client.Battle
			if err == nil {
				b, err = s.Join(ctx, place)
			}
			agreed := ""
			if err == nil {
				results[i], agreed, err = playOut(ctx, b)
			}
			if err != nil || agreed != "docks" {
				t.Errorf("player %d on map %q: %v", i, agreed, err)
			}
		})
	}
	if playing.Wait(); t.Failed() {
		return
	}
	check(t, fair(results[0], party))
	if later := must(quitter.Search(ctx, "arena", nil))(t); later.GetEstimateMs() == 0 {
		t.Errorf("there is no estimate: %v", later)
	}
}

func publishedRules(t *testing.T, c *rig.Cluster, a admin) {
	const path = "/v1/queues/duel/rules"
	ctx := patient(t)
	a.want(t, http.MethodGet, path, "", http.StatusOK, `"source":"configuration"`)
	a.want(t, http.MethodPut, path, `{"skil": {}}`, http.StatusBadRequest, "skil")
	a.want(t, http.MethodPut, path, `{"roles": {"tank": {"min": 2}}}`, http.StatusBadRequest, "roles")
	a.want(t, http.MethodPut, path, "{"+strings.Repeat(" ", 1<<20)+"}", http.StatusBadRequest, "KiB")
	a.want(t, http.MethodPut, "/v1/queues/chess/rules", "{}", http.StatusNotFound, "duel")
	admin{a.url, "wrong"}.want(t, http.MethodPut, path, "{}", http.StatusUnauthorized, "")
	_, example, _ := strings.Cut(documented(t, "sh", "PUT"), "-d '")
	a.want(t, http.MethodPut, path, strings.Trim(example, "'\n"), http.StatusOK, `"within":50`)
	a.want(t, http.MethodPut, path, `{"equal": [{"name": "league"}]}`, http.StatusOK, `"source":"published"`)

	gold, iron := signIn(t, c), signIn(t, c)
	ticket := must(gold.Search(ctx, "duel", &musterv1.SearchFields{Strings: map[string]string{"league": "gold"}}))(t)
	must(iron.Search(ctx, "duel", &musterv1.SearchFields{Strings: map[string]string{"league": "iron"}}))(t)
	if got := a.awaitWhy(t, "duel", gold, "equal:league"); got.ID != ticket.GetTicketId() {
		t.Errorf("the player's ticket is %v", got)
	}
	await(t, a, "/v1/queues/duel?limit=1", func(r queueReport) bool {
		return r.Waiting == 2 && len(r.Tickets) == 1 && r.Tickets[0].ID == ticket.GetTicketId()
	})
	a.want(t, http.MethodDelete, path, "", http.StatusOK, `"source":"configuration"`)
	together(t, gold, iron)
}

func backfill(t *testing.T, c *rig.Cluster, _ admin) {
	ctx := patient(t)
	stays, leaves, late := signIn(t, c), signIn(t, c), signIn(t, c)
	check(t, stays.Queue(ctx, "open"))
	check(t, leaves.Queue(ctx, "open"))
	places := together(t, stays, leaves)
	running := must(stays.Join(ctx, places[0]))(t)
	defer running.Close()
	must(leaves.Join(ctx, places[1]))(t).Close()
	joined := must(late.Play(ctx, "open"))(t)
	if joined.ID() != running.ID() {
		t.Fatalf("the newcomer is in %s, and the free place in %s", joined.ID(), running.ID())
	}
	check(t, joined.Send(0, &emptypb.Empty{}))
	if result, _, err := playOut(ctx, joined); err != nil || !slices.Contains(result.GetWinners(), late.PlayerID()) {
		t.Fatalf("the result is %v (%v)", result, err)
	}
}

func functions(t *testing.T, c *rig.Cluster, a admin) {
	source := string(must(os.ReadFile("game_test.go"))(t))
	if _, example, _ := strings.Cut(documented(t, "go", "func rivals"), "\n\n"); !strings.Contains(source, example) {
		t.Error("the manual's function is not the one that is tested")
	}
	var players []*client.Session
	for _, code := range []string{"red", "blue", "red"} {
		players = append(players, signIn(t, c))
		must(players[len(players)-1].Search(patient(t), "custom", &musterv1.SearchFields{Strings: map[string]string{"code": code}}))(t)
	}
	together(t, players[0], players[2])
	a.awaitWhy(t, "custom", players[1], "function")
	a.awaitMetric(t, `muster_queue_function_faults_total{fault="stuck",function="hangs",mode="custom"}`)
	a.awaitMetric(t, `muster_queue_function_faults_total{fault="panic",function="panics",mode="custom"}`)
}

func brokenMode(t *testing.T, c *rig.Cluster, a admin) {
	s := signIn(t, c)
	_, err := s.Play(patient(t), "broken")
	wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE, "ended as it started")
	a.awaitMetric(t, `muster_queue_matches_total{mode="broken",outcome="failed"} 3`)
	check(t, s.Queue(patient(t), "duel"))
}

func limits(t *testing.T, c *rig.Cluster, a admin) {
	ctx := patient(t)
	s, friend := signIn(t, c), signIn(t, c)
	_, err := s.Search(ctx, "duel", &musterv1.SearchFields{Numbers: map[string]float64{"level": math.NaN()}})
	wantCode(t, err, musterv1.Code_CODE_INVALID, "level")
	_, err = s.Search(ctx, "duel", &musterv1.SearchFields{Tags: make([]string, 1000)})
	wantCode(t, err, musterv1.Code_CODE_INVALID, "tags")
	check(t, gather(ctx, s, friend))
	wantCode(t, s.Queue(ctx, "duel"), musterv1.Code_CODE_INVALID, "team")

	for range 12 {
		check(t, signIn(t, c).Queue(ctx, "custom"))
	}
	wantCode(t, signIn(t, c).Queue(ctx, "duel"), musterv1.Code_CODE_FULL, "full")
	a.want(t, http.MethodGet, "/v1/queues/duel?limit=-1", "", http.StatusBadRequest, "limit")
	a.want(t, http.MethodGet, "/v1/queues/duel?zone=%ff", "", http.StatusNotFound, "duel@main")
	a.want(t, http.MethodGet, "/v1/queues/duel/tickets/%ff", "", http.StatusNotFound, "no ticket")
}

func ratings(t *testing.T, c *rig.Cluster, a admin) {
	ctx := patient(t)
	winner, loser := signIn(t, c), signIn(t, c)
	check(t, loser.Queue(ctx, "duel"))
	won := must(winner.Play(ctx, "duel"))(t)
	defer must(loser.Join(ctx, must(loser.Assignment(ctx))(t)))(t).Close()
	check(t, won.Send(0, &emptypb.Empty{}))
	must(next[*musterv1.Rewarded](ctx, winner))(t)
	must(next[*musterv1.Rewarded](ctx, loser))(t)

	a.want(t, http.MethodPut, "/v1/queues/duel/rules", `{"skill": {"within": 1}}`, http.StatusOK, "")
	defer a.want(t, http.MethodDelete, "/v1/queues/duel/rules", "", http.StatusOK, "")
	check(t, winner.Queue(ctx, "duel"))
	check(t, loser.Queue(ctx, "duel"))
	a.awaitWhy(t, "duel", winner, "skill")
	check(t, winner.LeaveQueue(ctx))
}

func TestRulesThatCanNeverMatchStopANodeAtStart(t *testing.T) {
	c := rig.Dev(t, "modes.arena.match.roles.tank.min=6")
	c.Binary = must(os.Executable())(t)
	p := c.Command([]string{"dev"}).Start(t)
	if code := p.Wait(rig.Patience); code == 0 || !strings.Contains(p.Log(), "modes.arena.match: ") {
		t.Fatalf("it exited with %d:\n%s", code, p.Log())
	}
}
