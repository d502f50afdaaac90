package trust

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battlemgr"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// engine is what a worker has given a supervised process.
type engine struct{ streamerURL, resultURL, port string }

func (s *site) engines(t *testing.T) (engines []engine) {
	var files []string
	testenv.Eventually(t, rig.Patience, func() error {
		if files = must(filepath.Glob(filepath.Join(s.dir, "engine*")))(t); len(files) < len(s.each(cluster.Battle)) {
			return errors.New("a worker has started no engine")
		}
		return nil
	})
	for _, file := range files {
		given := strings.Fields(string(must(os.ReadFile(file))(t)))
		engines, s.secrets = append(engines, engine{given[0], given[1], given[2]}), append(s.secrets, path.Base(given[0]))
	}
	return engines
}

// socket opens a signalling socket from host, and returns its first message or why it has none.
func (s *site) socket(t *testing.T, target, host string) (_ *websocket.Conn, first string, refusal answer) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	ws, response, err := websocket.Dial(ctx, target, &websocket.DialOptions{HTTPClient: s.from(host)}) //nolint:bodyclose // the library does
	if err != nil && response != nil {
		return nil, "", answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(t))}
	}
	check(t, err)
	t.Cleanup(func() { _ = ws.CloseNow() })
	_, message, err := ws.Read(ctx)
	if closed, ok := errors.AsType[websocket.CloseError](err); ok {
		return nil, "", answer{status: int(closed.Code), body: closed.Reason}
	}
	check(t, err)
	return ws, string(message), answer{}
}

// wantNoSeat requires a final close before any message, and so no TURN credential.
func (s *site) wantNoSeat(t *testing.T, what, target, host, reason string) {
	t.Helper()
	s.try("tcp", target)
	_, _, refusal := s.socket(t, target, host)
	s.denied(t, what, refusal, int(websocket.StatusGoingAway), reason)
}

func (s *site) wantGreeted(t *testing.T, target, greeting string) *websocket.Conn {
	t.Helper()
	ws, first, refusal := s.socket(t, target, public)
	if !strings.Contains(first, greeting) {
		t.Fatalf("%s got %q and %v, want %q", target, first, refusal, greeting)
	}
	s.discreet(t, "the greeting", first)
	return ws
}

func (s *site) tryStreams(t *testing.T, engines []engine) {
	for _, e := range engines {
		s.tryEnginePorts(t, e)
	}
	seat := s.tryEntrance(t)
	socket := must(url.Parse(seat.WebSocketURL))(t)
	right := socket.Query().Get("pass")
	s.secrets = append(s.secrets, right)
	for _, e := range s.each(cluster.Battle) {
		at := strings.TrimSuffix(e.WebSocketURL, "ws") + "?pass="
		claims, err := s.keys.Verify(right, e.ID, time.Now())
		if err != nil {
			s.wantNoSeat(t, "a seat on another worker", at+right, public, "pass_invalid")
			claims = pass.Claims{Door: e.ID, Subject: "show/1", Expires: time.Now().Add(time.Hour)}
		}
		expired, unheld := claims, claims
		expired.Expires, unheld.Subject = time.Now().Add(-time.Second), "show/999"
		for what, c := range map[string][2]string{
			"no pass":              {"", "pass_invalid"},
			"another cluster's":    {s.foreign.Sign(claims), "pass_invalid"},
			"another's, rewritten": {rewrite(t, s.keys.Sign(claims), "show/", "dial/"), "pass_invalid"},
			"a pass to a Lobby":    {s.signIn(t, "").GetLobby().GetPass(), "pass_invalid"},
			"an expired pass":      {s.keys.Sign(expired), "pass_expired"},
			"a seat not held":      {s.keys.Sign(unheld), "pass_expired"},
		} {
			s.wantNoSeat(t, what, at+c[0], public, c[1])
		}
		s.refused(t, "a seat's pass at the door", s.enter(t, s.doors(e)["tcp"], s.keys.Sign(claims)), musterv1.Code_CODE_PASS_INVALID, musterv1.Code_CODE_FINISHED)
	}
	s.wantGreeted(t, seat.WebSocketURL, `"credential"`)
}

func (s *site) tryEnginePorts(t *testing.T, e engine) {
	s.try("tcp", e.streamerURL)
	token := path.Base(e.streamerURL)
	for _, wrong := range []string{rand.Text(), token[1:], s.keys.AdminToken()} {
		_, _, refusal := s.socket(t, strings.Replace(e.streamerURL, token, wrong, 1), public)
		s.denied(t, "an engine's socket", refusal, http.StatusForbidden, "no running instance")
		for _, method := range []string{"GET ", "POST "} {
			s.denied(t, "an engine's result", s.call(t, public, method+strings.Replace(e.resultURL, token, wrong, 1), "{}"), http.StatusForbidden, "no running instance")
		}
	}
	s.denied(t, "the right token", s.call(t, public, "GET "+e.resultURL, ""), http.StatusNotFound, "no battle yet")
	ws := s.wantGreeted(t, e.streamerURL, "identify")
	check(t, ws.Write(t.Context(), websocket.MessageText, []byte(`{"type":"endpointId","id":"engine"}`)))
	// The port of {streamer_port} has no token. It is on loopback, and cannot oust the engine.
	s.try("tcp", public+":"+e.port)
	_, _, refusal := s.socket(t, "ws://"+public+":"+e.port, public)
	s.denied(t, "a web page", s.call(t, public, "GET http://"+public+":"+e.port, "", upgradeFrom("https://other.test")...), http.StatusForbidden, "web page")
	s.denied(t, "a second engine", refusal, int(websocket.StatusPolicyViolation), "conflict")
}

type place struct{ State, Token, WebSocketURL string }

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// tryLinks shows an entrance bad links to app, on each route that gives a seat.
func (s *site) tryLinks(t *testing.T, entrance, app string, none int) (right string) {
	s.try("tcp", entrance)
	sign := func(secret, app, user string, valid time.Duration) string {
		return must(battlemgr.SignLink(secret, app, user, time.Now().Add(valid)))(t)
	}
	right = sign(linkSecret, app, "ann", time.Hour)
	s.secrets = append(s.secrets, right)
	for _, route := range []string{"GET %s/", "GET %s/custom_html/a", "GET %s/signallingserver", "POST %s/api/queue"} {
		route = fmt.Sprintf(route, entrance)
		s.denied(t, route, s.call(t, public, route, ""), none, "this stream")
		for what, c := range map[string][2]string{
			"another's, rewritten": {"ann" + sign(linkSecret, app, "eve", time.Hour)[3:], "not for this stream"},
			"another app's":        {sign(linkSecret, "other", "ann", time.Hour), "not for this stream"},
			"another secret's":     {sign(pass.NewSecret(), app, "ann", time.Hour), "not for this stream"},
			"an expired link":      {sign(linkSecret, app, "ann", -time.Minute), "has expired"},
		} {
			s.denied(t, what+" at "+route, s.call(t, public, route+"?link="+c[0], ""), http.StatusForbidden, c[1])
			if a := s.call(t, public, route, "", "Cookie", "muster_link_"+app+"="+c[0]+"; muster_place="+rand.Text()); a.status != none && a.status != http.StatusForbidden {
				t.Errorf("%s as a cookie at %s: %.300v", what, route, a)
			}
		}
		if a := s.call(t, public, route+"?roomId="+rand.Text(), ""); a.status != none && a.status != http.StatusNotFound {
			t.Errorf("a made-up room at %s: %.300v", route, a)
		}
	}
	s.denied(t, "a made-up place", s.call(t, public, "GET "+entrance+"/api/queue/"+app+"."+rand.Text(), ""), http.StatusNotFound, "NOT_FOUND")
	return right
}

func (s *site) tryEntrance(t *testing.T) (seat place) {
	join := "POST " + s.Entrance + "/api/queue"
	none := http.StatusForbidden
	if s.tls != nil { // this cluster's entrance takes a login
		none = http.StatusUnauthorized
		in := s.signIn(t, "")
		claims := must(s.keys.Verify(in.GetLobby().GetPass(), in.GetLobby().GetNodeId(), time.Now()))(t)
		claims.Expires = time.Now().Add(time.Hour)
		expired, battle := claims, claims
		expired.Expires, battle.Door = time.Now().Add(-time.Second), s.each(cluster.Battle)[0].ID
		for what, shown := range map[string]string{
			"an expired pass": "Bearer " + s.keys.Sign(expired), "another cluster's": "Bearer " + s.foreign.Sign(claims),
			"a battle's pass": "Bearer " + s.keys.Sign(battle), "the admin token": "Bearer " + s.keys.AdminToken(),
			"no password": basic("ada", ""), "another's password": basic("eve", password),
		} {
			s.denied(t, what, s.call(t, stranger, join, "", "Authorization", shown), none, "WRONG_PASSWORD")
		}
		for _, shown := range []string{"Bearer " + s.keys.Sign(claims), basic("ada", password)} {
			var waiting place // for an app without servers, so that no seat is taken
			s.call(t, public, join+"?app=outer", "", "Authorization", shown).decode(t, &waiting)
		}
	}
	right := s.tryLinks(t, s.Entrance, "show", none)
	testenv.Eventually(t, rig.Patience, func() error {
		if s.call(t, public, join+"?link="+right, "").decode(t, &seat); seat.State != "seated" {
			return errors.New("the right link has no seat")
		}
		return nil
	})
	return seat
}

func (s *site) tryDialIn(t *testing.T) {
	streamers := "ws://" + s.addr(private, "stream.apps.dial.streamer_port")
	s.try("tcp", streamers)
	_, _, refusal := s.socket(t, streamers, stranger)
	s.denied(t, "a stranger's engine", refusal, http.StatusForbidden, "stream.apps.dial.allow")
	s.denied(t, "one that claims an allowed address", s.call(t, stranger, "GET http"+streamers[2:], "", "X-Forwarded-For", public), http.StatusForbidden, "stream.apps.dial.allow")
	s.denied(t, "a web page on an allowed machine", s.call(t, public, "GET http"+streamers[2:], "", upgradeFrom("https://other.test")...), http.StatusForbidden, "web page")
	s.wantGreeted(t, streamers, "identify")

	viewers := s.scheme("ws") + "://" + s.addr(public, "stream.apps.dial.player_port")
	s.wantNoSeat(t, "a stranger without a pass", viewers, stranger, "pass_invalid")
	s.wantNoSeat(t, "a wrong pass from an allowed address", viewers+"/?pass=x", public, "pass_invalid")
	for _, e := range s.each(cluster.Battle) {
		s.wantNoSeat(t, "a stranger at the worker's own port", strings.TrimSuffix(e.WebSocketURL, "ws")+"?app=dial", stranger, "pass_invalid")
	}
	s.wantGreeted(t, viewers, `"credential"`)
}

func upgradeFrom(origin string) []string {
	return []string{"Origin", origin, "User-Agent", "Mozilla/5.0", "Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="}
}

// tryCirrus shows that only an allowed address gets a server into the list of hosts.
func (s *site) tryCirrus(t *testing.T, addr, admin, token string) {
	s.try("tcp", addr)
	report := func(port int) string {
		return fmt.Sprintf(`{"serverId":"gpu-%d","publicIp":"127.0.0.1","httpPort":%[1]d,"status":"Idle","currentConnections":0,"maxConnections":1}`, port)
	}
	for _, text := range []string{
		`{"type":"connect","address":"127.0.0.1","port":6661,"ready":true}`,
		fmt.Sprintf("POST / HTTP/1.1\r\nHost: x\r\nX-Forwarded-For: %s\r\nContent-Length: %d\r\n\r\n%s", public, len(report(6662)), report(6662)),
	} {
		conn := must(dialerFrom(stranger).Dial("tcp", addr))(t)
		check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
		_, _ = io.WriteString(conn, text) // it may have been closed already
		got, err := io.ReadAll(conn)
		if timeout, ok := errors.AsType[net.Error](err); len(got) > 0 || ok && timeout.Timeout() {
			t.Errorf("a stranger's report got %q, %v", got, err)
		}
		_ = conn.Close()
	}
	s.denied(t, "a web page", s.call(t, public, "POST http://"+addr, report(6663), "Origin", "http://other.test"), http.StatusForbidden, "web page")
	testenv.Eventually(t, rig.Patience, func() error {
		s.call(t, public, "POST http://"+addr, report(6664))
		hosts := s.call(t, public, "GET "+admin+"/v1/hosts", "", "Authorization", "Bearer "+token).body
		for _, refused := range []string{":6661", ":6662", ":6663"} {
			if strings.Contains(hosts, refused+`"`) {
				t.Fatalf("a refused server is listed: %s", hosts)
			}
		}
		if !strings.Contains(hosts, `:6664"`) || !strings.Contains(s.process.Log(), "not on the allow-list") {
			return fmt.Errorf("the allowed server is not listed, or the log lacks the reason for the others: %s", hosts)
		}
		return nil
	})
}
