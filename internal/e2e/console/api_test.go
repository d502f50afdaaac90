//go:build real

package console

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
)

// checkAPI needs an idle cluster with a stream app and a pool of two workers, of which it drains one.
func checkAPI(t *testing.T, c *rig.Cluster, admin, token string) {
	a := newAPI(t, admin, token)
	var routes []string
	for _, route := range a.want(200, "GET /v1/routes").at("routes").([]any) {
		routes = append(routes, strings.ReplaceAll(route.(string), "...}", "}"))
	}
	checkDocumented(a, routes)
	checkGuarded(a, routes)
	checkBadInput(a)
	checkAnswers(a, c)
	if len(a.untried) > 0 {
		t.Errorf("checkAnswers has no real answer of %q to hold against the document", slices.Sorted(maps.Keys(a.untried)))
	}
}

func checkDocumented(a *api, routes []string) {
	for _, route := range routes {
		if a.operations[route] == nil {
			a.t.Errorf("openapi.yaml lacks %s", route)
		}
	}
	for pattern, operation := range a.operations {
		if open := operation.Security != nil; open == slices.Contains(routes, pattern) {
			a.t.Errorf("openapi.yaml has %s, which is either no route or not guarded as it says", pattern)
		}
		for _, p := range operation.Parameters {
			if p.Value.In != "query" {
				continue
			}
			_, answer := a.call(pattern+"?"+p.Value.Name+"=1", slices.Repeat([]string{"x"}, strings.Count(pattern, "{"))...)
			if strings.Contains(answer.text("message"), "there is no parameter") {
				a.t.Errorf("%s does not take %s", pattern, p.Value.Name)
			}
		}
	}
}

func checkGuarded(a *api, routes []string) {
	for _, route := range append(routes, "GET /hosts", "POST /hosts", "GET /v1/no-such-route") {
		method, path, _ := strings.Cut(wildcard.ReplaceAllString(route, "x"), " ")
		for _, wrong := range []string{"", "Bearer", "Bearer ", "Bearer " + a.token[1:], "Bearer " + a.token + "x", a.token, "Basic eDp4"} {
			// Neither a query nor a cookie stands in for the header.
			if status, _, body := a.send(method, path+"?token="+a.token, "{}", "Authorization", wrong, "Cookie", "token="+a.token); status != http.StatusUnauthorized {
				a.t.Errorf("%s with %q answered %d: %.200s", route, wrong, status, body)
			}
		}
		for _, foreign := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.test"}} {
			status, header, _ := a.send(method, path, "{}", "Authorization", "Bearer "+a.token, foreign[0], foreign[1])
			if method != http.MethodGet && status != http.StatusForbidden || header.Get("Access-Control-Allow-Origin") != "" {
				a.t.Errorf("%s with %v answered %d and %v", route, foreign, status, header)
			}
		}
	}
}

func checkBadInput(a *api) {
	for _, list := range []string{"battles", "instances", "actors", "players"} {
		for _, query := range []string{"limit=0", "limit=101", "limit=-1", "limt=5", "q=%ff", "q=" + strings.Repeat("x", 257)} {
			a.want(400, "GET /v1/"+list+"?"+query)
		}
	}
	a.want(400, "GET /v1/players?cursor=nonsense")
	a.want(404, "POST /v1/nodes/{id}/drain", "battle-none")
	a.want(404, "GET /v1/actors/{kind}/{id}", "no.kind", "%ff%00")
	a.want(400, "POST /v1/tasks", "{")
}

func checkAnswers(a *api, c *rig.Cluster) {
	t := a.t
	for _, route := range []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /v1/openapi.json"} {
		a.want(200, route)
	}
	zone := a.want(200, "GET /v1/cluster").text("zone")
	a.until("0/targets/0", nil, "GET /v1/discovery")
	a.until("roles/battle/capacity/0", nil, "GET /v1/history")
	a.until("pools/0/present", 2, "GET /v1/scaling")

	var players []*client.Session
	for i, mode := range []string{"duel", "duel", "duel", "duel", "arena"} {
		s := must(client.Login(t.Context(), c.Login, client.Register(fmt.Sprint("Api ", i), "correct horse")))(t)
		defer s.Close()
		must(s.Search(t.Context(), mode, nil))(t)
		players = append(players, s)
	}
	for _, s := range players[:4] {
		defer must(s.Join(t.Context(), must(s.Assignment(t.Context()))(t)))(t).Close()
	}
	waiting := players[4].PlayerID()
	account, _, _ := strings.Cut(waiting, "@")

	first := a.until("total", 2, "GET /v1/battles?limit=1")
	second := a.until("next", "", "GET /v1/battles?limit=1&cursor="+first.text("next"))
	if first.text("battles/0/id") >= second.text("battles/0/id") || second.at("battles/#") != 1 {
		t.Errorf("the pages of battles are %v and %v", first, second)
	}
	battle := a.until("total", 1, "GET /v1/battles?q=aPI+2")
	a.until("state/entities/arena.v1.Fighter/#", 2, "GET /v1/actors/{kind}/{id}", "muster.battle", battle.text("battles/0/id"))
	a.until("total", 2, "GET /v1/actors?kind=muster.battle")
	a.until("state/profile/name", "Api 4", "GET /v1/actors/{kind}/{id}", "muster.player", waiting)
	a.until("kind", "player", "GET /v1/timelines/{id}", waiting)

	a.until("queues/0/waiting", 1, "GET /v1/queues")
	a.until("tickets/0/players/0", waiting, "GET /v1/queues/{mode}", "arena")
	a.until("why/reason", nil, "GET /v1/queues/{mode}/tickets/{ticket}", "arena", waiting)
	a.want(200, "PUT /v1/queues/{mode}/rules", "duel", `{"skill": {"within": 50, "widen": 5}, "overdue": "30s", "equal": [{"name": "map", "until": "5s"}]}`)
	a.until("source", "published", "GET /v1/queues/{mode}/rules", "duel")
	a.want(200, "DELETE /v1/queues/{mode}/rules", "duel")

	a.until("workers/1/instances/0/gpu", "0", "GET /v1/instances")
	a.until("workers/#", 1, "GET /v1/instances?cursor="+a.until("workers/#", 1, "GET /v1/instances?limit=1").text("next"))
	hosts := a.until("apps/0/hosts/0/name", nil, "GET /v1/hosts")
	for _, method := range []string{"PUT", "DELETE"} {
		a.want(204, method+" /v1/hosts/{app}/{host}/drain", hosts.text("apps/0/name"), hosts.text("apps/0/hosts/0/name"))
	}

	a.until("players/#", 5, "GET /v1/players?q=api")
	a.until("players/0/lobbies/"+zone, players[4].Lobby().GetNodeId(), "GET /v1/players?q="+waiting)
	a.until("account_id", account, "GET /v1/accounts?name=api+4")
	a.until("state", "done", "POST /v1/tasks", fmt.Sprintf(`{"id": "gift", "mail": {"players": [%q], "subject": "Hi", "reward": {"coins": 5}}}`, waiting))
	a.until("mail/0/subject", "Hi", "GET /v1/players/{id}/export", waiting)
	a.until("state", "done", "POST /v1/tasks", fmt.Sprintf(`{"id": "out", "ban": {"account": %q, "for": "1h"}}`, account))
	a.until("ban/until_unix_ms", nil, "GET /v1/accounts/{id}", account)
	a.want(202, "POST /v1/tasks", `{"id": "daily", "announce": {"text": "Hello"}, "every": "1d", "at": "2030-01-31T18:00:00Z"}`)
	a.until("state", "scheduled", "GET /v1/tasks/{id}", "daily")
	a.until("state", "cancelled", "DELETE /v1/tasks/{id}", "daily")
	a.until("tasks/2/id", nil, "GET /v1/tasks")
	a.until("rows/0/event", nil, "GET /v1/audit")
	a.until("boards/0/name", nil, "GET /v1/zones/{zone}/boards", zone)
	a.until("board", "wins", "GET /v1/zones/{zone}/boards/{board}", zone, "wins")

	worker := battle.text("battles/0/node")
	a.until("empty", true, "POST /v1/nodes/{id}/drain", worker)
	a.until("total", 0, "GET /v1/battles?node="+worker)
	a.until("total", 2, "GET /v1/battles")
	a.until("nodes/0/id", nil, "GET /v1/nodes")
}
