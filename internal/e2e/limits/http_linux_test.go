package limits

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	"github.com/muster/muster/proto/openmatch"
)

// padded is JSON of exactly n bytes, with the spaces inside it.
func padded(json string, n int) string { return json[:1] + strings.Repeat(" ", n-len(json)) + json[1:] }

func (s *site) headers(t *testing.T) {
	for _, addr := range []string{s.Page, s.Admin, s.Entrance, s.opsOf(cluster.Lobby)[0], s.ports["stream.apps.dial.player_port"], s.ports["stream.apps.dial.streamer_port"]} {
		s.longHead(t, addr)
	}
	s.endlessBody(t, s.Page, "POST /bots", http.StatusBadRequest)
	s.endlessBody(t, s.Admin, "POST /v1/tasks", http.StatusRequestEntityTooLarge)
	s.endlessBody(t, s.Admin, "PUT /v1/queues/solo/rules", http.StatusBadRequest)
	s.endlessBody(t, s.ports["stream.apps.outer.external.port"], "POST /", http.StatusRequestEntityTooLarge)
}

func (s *site) longHead(t *testing.T, addr string) {
	const slack = 4096 // of net/http
	for size, refused := range map[int]bool{front.MaxHeaderBytes - 200: false, front.MaxHeaderBytes + slack: true} {
		if status, _ := s.send(t, addr, "GET /healthz", "Cookie: "+strings.Repeat("x", size)+"\r\n", 0, ""); refused != (status == http.StatusRequestHeaderFieldsTooLarge) {
			t.Errorf("%s answers %d bytes of headers with %d", addr, size, status)
		}
	}
}

// endlessBody claims a gigabyte, and must be refused without the rest.
func (s *site) endlessBody(t *testing.T, addr, route string, refusal int) {
	if status, answer := s.send(t, addr, route, "", 1<<30, padded("{}", 5<<20)); status != refusal {
		t.Errorf("%s answers an endless body with %d: %.200s", route, status, answer)
	}
}

func (s *site) adminRequests(t *testing.T) {
	for route, name := range map[string]string{
		"GET /v1/battles?limit=%d": "admin.maxPageSize", "GET /v1/players?limit=%d": "admin.maxPageSize", "GET /v1/queues/solo?limit=%d": "admin.maxListedTickets",
		"GET /v1/tasks?limit=%d": "tasks.maxPage", "GET /v1/audit?limit=%d": "tasks.maxPage",
	} {
		edge(t, route, limit(t, name), tooLarge, func(n int) error { return s.ask(t, fmt.Sprintf(route, n), "", http.StatusBadRequest) })
	}
	edge(t, "a search", limit(t, "admin.maxSearchText"), tooLarge, func(n int) error {
		return s.ask(t, "GET /v1/players?q="+strings.Repeat("x", n), "", http.StatusBadRequest)
	})
	edge(t, "rules", limit(t, "rules.MaxJSON"), tooLarge, func(n int) error {
		return s.ask(t, "PUT /v1/queues/solo/rules", padded("{}", n), http.StatusBadRequest)
	})
	deep := strings.Repeat("[", 30_000) + strings.Repeat("]", 30_000)
	want(t, "nested rules", s.ask(t, "PUT /v1/queues/solo/rules", `{"teams":`+deep+"}", http.StatusBadRequest), tooLarge)
	want(t, "a nested task", s.ask(t, "POST /v1/tasks", `{"mail":{"players":`+deep+"}}", http.StatusBadRequest), tooLarge)
}

// ask is request to the admin API, which gives up on a slow node and is then asked again.
func (s *site) ask(t *testing.T, route, body string, refusal int) (err error) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if err = s.request(t, s.Admin, route, body, refusal); err != nil && strings.HasPrefix(err.Error(), "50") {
			return err
		}
		return nil
	})
	return err
}

func (s *site) tasks(t *testing.T) {
	player := s.signIn(t).GetPlayerId()
	account, zone, _ := strings.Cut(player, "@")
	later := func(action string, args ...any) string {
		return fmt.Sprintf(`{"at":%q,`, time.Now().Add(time.Hour).Format(time.RFC3339)) + fmt.Sprintf(action, args...) + "}"
	}
	list := func(n int, item string) string {
		return `"` + strings.Join(slices.Repeat([]string{item}, n), `","`) + `"`
	}
	for name, task := range map[string]func(n int) string{
		"tasks.maxText":    func(n int) string { return later(`"announce":{"text":"%s"}`, wide(n)) },
		"tasks.maxSubject": func(n int) string { return later(`"mail":{"zone":%q,"subject":"%s"}`, zone, wide(n)) },
		"tasks.maxNote":    func(n int) string { return later(`"note":"%s","announce":{"text":"x"}`, wide(n)) },
		"tasks.maxPace":    func(n int) string { return later(`"mail":{"zone":%q,"subject":"x","per_second":%d}`, zone, n) },
		"tasks.maxNamed":   func(n int) string { return later(`"mail":{"subject":"x","players":[%s]}`, list(n, player)) },
		"tasks.maxReason": func(n int) string {
			return later(`"grant":{"player":%q,"change":{"gold":1},"reason":"%s"}`, player, wide(n))
		},
		"tasks.maxCurrencies": func(n int) string {
			return later(`"grant":{"player":%q,"change":{"%s":1}}`, player, strings.Join(names(n), `":1,"`))
		},
		"accounts.MaxAllowed": func(n int) string {
			return later(`"maintenance":{"zone":%q,"closed":true,"allow":[%s]}`, zone, list(n, account))
		},
	} {
		edge(t, name, limit(t, name), tooLarge, func(n int) error { return s.ask(t, "POST /v1/tasks", task(n), http.StatusBadRequest) })
	}
	edge(t, "a task", limit(t, "admin.maxJob"), tooLarge, func(n int) error {
		return s.ask(t, "POST /v1/tasks", padded(later(`"announce":{"text":"x"}`), n), http.StatusRequestEntityTooLarge)
	})
}

// signal sends one message and then a ping, and returns nil for the pong.
func signal(t *testing.T, addr, message string) error {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, "ws://"+addr, nil) //nolint:bodyclose // the library does
	check(t, err)
	defer func() { _ = ws.CloseNow() }()
	for _, m := range []string{message, `{"type":"ping","time":1}`} {
		_ = ws.Write(ctx, websocket.MessageText, []byte(m)) // the answer tells
	}
	for {
		_, got, err := ws.Read(ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok && strings.HasPrefix(closed.Reason, "too_large") {
			return musterv1.Errorf(tooLarge, "%s", closed.Reason)
		} else if err != nil || strings.Contains(string(got), "pong") {
			return err
		}
	}
}

func (s *site) streams(t *testing.T) {
	for key, name := range map[string]string{"player_port": "signal.viewerMessage", "streamer_port": "signal.streamerMessage"} {
		addr := s.ports["stream.apps.dial."+key]
		edge(t, name, limit(t, name), tooLarge, func(n int) error { return signal(t, addr, padded(`{"type":"other"}`, n)) })
		check(t, signal(t, addr, `{"type":"other","a":`+strings.Repeat("[", 60_000))) // this dialect ignores what is not JSON
	}
	edge(t, "a visitor's query", limit(t, "entrance.maxQuery"), tooLarge, func(n int) error {
		return s.request(t, s.Entrance, "GET /?a="+strings.Repeat("x", n-2), "", http.StatusRequestURITooLong)
	})
	seats := limit(t, "cirrus.maxSeats")
	report := fmt.Sprintf(`{"serverId":"a","publicIp":"127.0.0.1","httpPort":1,"status":"Draining","currentConnections":0,"maxConnections":%d}`, seats+1)
	edge(t, "a server's report", limit(t, "cirrus.maxReport"), tooLarge, func(n int) error {
		return s.request(t, s.ports["stream.apps.outer.external.port"], "POST /", padded(report, n), http.StatusRequestEntityTooLarge)
	})
	testenv.Eventually(t, rig.Patience, func() error {
		if _, hosts := s.send(t, s.Admin, "GET /v1/hosts", "", 0, ""); !strings.Contains(hosts, fmt.Sprintf(`"seats":%d,`, seats)) {
			return fmt.Errorf("the hosts are %s", hosts)
		}
		return nil
	})
}

func (s *site) openMatch(t *testing.T) {
	addr := s.ports["openmatch.ports.backend_http"]
	s.longHead(t, addr)
	s.endlessBody(t, addr, "POST /v1/backendservice/tickets:release", http.StatusTooManyRequests)
	release := func(body string, refusal int) error {
		return s.request(t, addr, "POST /v1/backendservice/tickets:release", body, refusal)
	}
	edge(t, "a request", limit(t, "openmatch.maxRequest"), tooLarge, func(n int) error { return release(padded("{}", n), http.StatusTooManyRequests) })
	edge(t, "nesting", limit(t, "openmatch.maxDepth"), tooLarge, func(n int) error {
		return release(strings.Repeat(`{"a":`, n)+"1"+strings.Repeat("}", n), http.StatusBadRequest)
	})
	// Each of these would read all that it holds.
	const layers = 4000
	bomb := `{"ticket":{"extensions":{"a":` + strings.Repeat(`{"@type":"/google.protobuf.Any","value":`, layers) + padded("{}", 3<<20) + strings.Repeat("}", layers+3)
	if err := s.request(t, s.ports["openmatch.ports.frontend_http"], "POST /v1/frontendservice/tickets", bomb, http.StatusBadRequest); err == nil || !strings.Contains(err.Error(), "depth") {
		t.Errorf("an Any in thousands of others: %v", err)
	}

	conn := must(grpc.NewClient("passthrough:///"+s.ports["openmatch.ports.backend"], grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))(t)
	defer conn.Close()
	call := func(header int) error {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "padding", strings.Repeat("x", header))
		return conn.Invoke(ctx, "/openmatch.BackendService/ReleaseTickets", &openmatch.ReleaseTicketsRequest{}, &openmatch.ReleaseTicketsResponse{})
	}
	if err, over := call(front.MaxHeaderBytes-1000), call(front.MaxHeaderBytes); err != nil || over == nil {
		t.Errorf("gRPC headers within their limit got %v, and past it %v", err, over)
	}
}
