package metrics

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMusterDev(t *testing.T) {
	c := rig.Dev(t, "admin.token="+token)
	c.StartDev()
	t.Run("discovery lists every node", func(t *testing.T) { world{c, t}.discoveryListsEveryNode() })
	t.Run("discovery and profiles need the token", func(t *testing.T) { world{c, t}.theTokenIsNeeded() })
	t.Run("no client can choose a label", func(t *testing.T) { world{c, t}.noClientChoosesALabel() })
	t.Run("the pages are as documented", func(t *testing.T) { world{c, t}.checkPages() })
}

func (w world) discoveryListsEveryNode() {
	groups, nodes := w.discover(), w.Status()
	if len(groups) != len(nodes) || len(nodes) != 7 {
		w.t.Fatalf("discovered %v of %v", groups, nodes)
	}
	for _, n := range nodes {
		i := slices.IndexFunc(groups, func(g node.TargetGroup) bool { return g.Labels["instance"] == n.ID })
		if i < 0 || groups[i].Labels["role"] != string(n.Role) || !strings.Contains(w.page(groups[i]), `id="`+n.ID+`"`) {
			w.t.Errorf("%s is not what discovery leads to: %v", n.ID, groups)
		}
	}
	w.await(len(nodes)*4, "muster_store_up", "1") // the registry, Redis and two shards
}

func (w world) theTokenIsNeeded() {
	guarded := map[string]string{w.Admin + "/v1/discovery": "targets"}
	for _, g := range w.discover() {
		guarded["http://"+g.Targets[0]+"/debug/pprof/"] = "heap"
		guarded["http://"+g.Targets[0]+"/debug/pprof/goroutine?debug=1"] = "goroutine profile"
	}
	for url, want := range guarded {
		for _, header := range [][]string{nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer " + token + "x"}, {"Authorization", token}} {
			if code, _ := rig.Get(w.t, url, header...); code != http.StatusUnauthorized {
				w.t.Errorf("%s answers %d to %q", url, code, header)
			}
		}
		if code, body := rig.Get(w.t, url, bearer...); code != http.StatusOK || !strings.Contains(body, want) {
			w.t.Errorf("%s answers %d to the token: %.200s", url, code, body)
		}
	}
}

func (w world) noClientChoosesALabel() {
	const mark = "zzmine"
	t, ctx := w.t, w.ctx()
	// Messages that the program knows and the door does not take, under a URL of the client's.
	w.converse("ws"+strings.TrimPrefix(w.Page, "http")+link.WebPath, string(link.JSON), "UNKNOWN_MESSAGE",
		fmt.Sprintf(`{"hello":{"version":%d}}`, link.Version),
		`{"seq":1,"request":{"id":1,"message":{"@type":"`+mark+`/muster.v1.ListZones"}}}`,
		`{"seq":2,"request":{"id":2,"message":{"@type":"`+mark+`/muster.v1.Member"}}}`)
	w.converse("ws"+strings.TrimPrefix(w.Page, "http")+link.WebPath, string(link.JSON), "UNKNOWN_MESSAGE",
		fmt.Sprintf(`{"hello":{"version":%d}}`, link.Version), `{"seq":1,"request":{"id":1,"message":{"@type":"/`+mark+`.Type"}}}`)

	_, badZone := client.Login(ctx, w.Login, client.Guest(client.NewDeviceID(), mark), client.InZone(mark))
	s := must(client.Login(ctx, w.Login, client.Guest(client.NewDeviceID(), mark)))(t)
	defer s.Close()
	must(s.Profile(ctx))(t)
	if badZone == nil || s.Call(ctx, &musterv1.Member{}, nil) == nil || s.Queue(ctx, mark) == nil {
		t.Error("a bad request was taken")
	}
	for _, url := range []string{w.Admin + "/" + mark, w.Admin + "/v1/" + mark, w.Admin + "/v1/players/" + mark + "/export", w.Entrance + "/" + mark, w.Entrance + "/?app=" + mark} {
		rig.Get(t, url)
		rig.Get(t, url, bearer...)
	}
	w.watch(`{"type":"muster.`+mark+`"}`, `{"type":"muster.media","connected":"`+mark+`"}`, `{"type":"muster.stats","fps":30,"`+mark+`":1}`)

	w.await(2, `muster_requests_total{role=~"login|lobby", request="other", outcome="refused", code="unknown_message"}`, "1")
	w.await(1, `muster_requests_total{request="muster.v1.ListZones", outcome="ok"}`, "1")
	w.await(1, `muster_request_seconds_count{request="muster.v1.GetProfile"}`, "1")
	w.await(1, `muster_requests_total{request="GET /v1/players/{id}/export", outcome="refused", code!="401"}`, "1")
	w.await(1, `muster_gate_drops_total{role="login", reason="bad_request"}`, "1")
	w.await(1, `muster_stream_frames_per_second_count`, "1")
	for _, s := range w.scrape() {
		if text := fmt.Sprint(s.series); strings.Contains(text, mark) || strings.Contains(text, "muster.v1.Member") {
			t.Errorf("a client has named %s", text)
		}
	}
}
