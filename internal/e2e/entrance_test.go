//go:build real

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// queuePlace is an answer of the entrance's JSON API.
type queuePlace struct {
	State, Token, WebSocketURL, PlayerURL, RoomID string
	Position                                      int
}

// fetched is an HTTP answer whose redirect was not followed.
type fetched struct {
	status   int
	body     string
	location *url.URL
	cookie   string // NAME=VALUE
}

func fetchOnce(ctx context.Context, method, target, body string, header ...string) (f fetched, err error) {
	request, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	if err != nil {
		return f, err
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return f, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	f = fetched{status: response.StatusCode, body: string(text)}
	f.location, _ = response.Location()
	f.cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return f, err
}

// fetchAs requires this status.
func fetchAs(t *testing.T, status int, method, target string, header ...string) fetched {
	t.Helper()
	f := must(fetchOnce(patient(t), method, target, "", header...))(t)
	if f.status != status {
		t.Fatalf("%s %s answers %d, not %d: %v %.300s", method, target, f.status, status, f.location, f.body)
	}
	return f
}

func (f fetched) place() (p queuePlace, err error) {
	if f.status != http.StatusOK {
		return p, fmt.Errorf("the entrance answers %d: %s", f.status, f.body)
	}
	return p, json.Unmarshal([]byte(f.body), &p)
}

func askQueue(t *testing.T, method, target string, header ...string) queuePlace {
	t.Helper()
	return must(fetchAs(t, http.StatusOK, method, target, header...).place())(t)
}

// awaitMetrics waits until an admin port shows all these lines.
func awaitMetrics(t *testing.T, admin string, lines ...string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		_, metrics := rig.Get(t, admin+"/metrics")
		for _, line := range lines {
			if !strings.Contains(metrics, line+"\n") {
				return fmt.Errorf("the metrics lack %s", line)
			}
		}
		return nil
	})
}

// crowdMember is a browser with a cookie, or a script with a token.
type crowdMember struct {
	entrances [2]string // the first is used while it answers
	cookie    string
	queuePlace
}

func (m *crowdMember) join(ctx context.Context, browser bool) error {
	method, path := "POST", "/api/queue"
	if browser {
		method, path = "GET", "/"
	}
	f, err := fetchOnce(ctx, method, m.entrances[0]+path, "")
	if err != nil {
		return err
	}
	if !browser {
		m.queuePlace, err = f.place()
		return err
	}
	m.cookie, m.Token = f.cookie, "showroom."+strings.TrimPrefix(f.cookie, "muster_place=")
	return m.ask(ctx, 0)
}

// ask waits for news, unless position is 0. It takes a dead entrance or queue in its stride.
func (m *crowdMember) ask(ctx context.Context, position int) error {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var f fetched
		var err error
		if m.cookie != "" {
			f, err = fetchOnce(ctx, "GET", m.entrances[0], "", "Cookie", m.cookie, "Muster-Position", fmt.Sprint(position))
		}
		if m.cookie == "" || strings.Contains(f.body, "seated") {
			f, err = fetchOnce(ctx, "GET", fmt.Sprintf("%s/api/queue/%s?wait=%d&position=%d", m.entrances[0], m.Token, 20*min(1, position), position), "")
		}
		if err != nil {
			slices.Reverse(m.entrances[:])
		} else if f.status != http.StatusServiceUnavailable {
			p, err := f.place()
			m.State, m.Position, m.RoomID = p.State, p.Position, p.RoomID
			return err
		}
	}
	return ctx.Err()
}

func TestTwoHundredVisitorsGetTenSeatsAndThenTheRestInOrder(t *testing.T) {
	const visitors, seats = 200, 10
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.apps.showroom.slots=5", "stream.apps.showroom.warm=5", "stream.apps.showroom.viewers=2",
		"stream.apps.showroom.connect_timeout=10m", "stream.apps.showroom.queue.place_timeout=1m")
	holder := c.RunAll(cluster.BattleMgr, cluster.Battle, cluster.Battle)[0]
	awaitMetrics(t, c.Admin, `muster_entrance_free_seats{app="showroom"} 10`) // so the first BattleMgr has the queue
	port := testenv.FreePort(t)
	survivor := fmt.Sprint("http://127.0.0.1:", port)
	other := c.Ready(c.Launch(cluster.BattleMgr, "admin.port=0", fmt.Sprint("stream.entrance_port=", port)))

	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.Patience)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	crowd, faults := make([]*crowdMember, visitors), make([]error, visitors)
	for i := range crowd {
		crowd[i] = &crowdMember{entrances: [2]string{c.Entrance, survivor}}
		if i%2 == 1 {
			slices.Reverse(crowd[i].entrances[:])
		}
		running.Go(func() { faults[i] = crowd[i].join(ctx, i%4 < 2) })
	}
	running.Wait()
	check(t, errors.Join(faults...))
	slices.SortFunc(crowd, func(a, b *crowdMember) int { return a.Position - b.Position })
	rooms := map[string]bool{"": true}
	wantOwnRoom := func(m *crowdMember) {
		t.Helper()
		if m.State != "seated" || rooms[m.RoomID] {
			t.Fatalf("a visitor has no instance of its own: %+v", m)
		}
		rooms[m.RoomID] = true
	}
	seated := make(chan *crowdMember, visitors)
	for i, m := range crowd {
		if i < seats {
			wantOwnRoom(m)
			continue
		} else if m.Position != i-seats+1 {
			t.Fatalf("visitor %d stands at %d", i, m.Position)
		}
		running.Go(func() {
			for m.State == "waiting" && ctx.Err() == nil {
				if err := m.ask(ctx, m.Position); err != nil {
					m.State = err.Error()
				}
			}
			seated <- m
		})
	}

	for next := seats; next < visitors; next++ {
		switch next {
		case visitors / 4:
			store := redis.NewClient(&redis.Options{Addr: c.Redis.Addr})
			check(t, errors.Join(store.Del(ctx, "muster:{muster}:directory:notes:app:showroom").Err(), store.Close()))
		case visitors / 2:
			holder.Kill()
			for _, m := range crowd[next-seats : next] {
				room := m.RoomID
				testenv.Eventually(t, rig.Patience, func() error { return m.ask(ctx, 0) })
				if m.RoomID != room {
					t.Fatalf("a reservation did not survive: %+v", m)
				}
			}
		}
		fetchAs(t, http.StatusNoContent, "DELETE", survivor+"/api/queue/"+crowd[next-seats].Token)
		fetchAs(t, http.StatusOK, "GET", survivor) // a newcomer passes nobody
		if m := <-seated; m != crowd[next] {
			t.Fatalf("it is the turn of visitor %d, but %d is %s", next, slices.Index(crowd, m), m.State)
		}
		wantOwnRoom(crowd[next])
	}
	awaitMetrics(t, "http://"+other.OpsAddr, `muster_entrance_viewers{app="showroom"} 10`, `muster_entrance_waiting{app="showroom"} 0`)
}

// oneSeat starts `muster dev` with one instance on each of its two workers, and drains one.
func oneSeat(t *testing.T, set ...string) *rig.Cluster {
	c := rig.Dev(t, append([]string{"stream.apps.showroom.queue.place_timeout=2m", "stream.apps.showroom.connect_timeout=2m"}, set...)...)
	c.StartDev("--config", rig.Config(t, "supervised-stream.yaml"))
	awaitMetrics(t, c.Admin, `muster_entrance_hosts{app="showroom",state="idle"} 2`)
	bearer := "Bearer " + must(pass.NewKeys([]string{c.Secret}))(t).AdminToken()
	worker := regexp.MustCompile(`battle-\w+`).FindString(fetchAs(t, http.StatusOK, "GET", c.Admin+"/v1/hosts", "Authorization", bearer).body)
	fetchAs(t, http.StatusNoContent, "PUT", c.Admin+"/v1/hosts/showroom/"+worker+"/drain", "Authorization", bearer)
	return c
}

func TestAViewerWhoseReservationLapsedIsRefusedAndLedBackToTheQueue(t *testing.T) {
	c := oneSeat(t, "stream.apps.showroom.connect_timeout=3s")
	a := fetchAs(t, http.StatusFound, "GET", c.Entrance+"/?AutoConnect=true")
	b := askQueue(t, "POST", c.Entrance+"/api/queue")
	for b.State != "seated" {
		b = askQueue(t, "GET", c.Entrance+"/api/queue/"+b.Token+"?wait=20")
	}
	dial := func(url string) (*websocket.Conn, error) {
		socket, _, err := websocket.Dial(patient(t), url, nil) //nolint:bodyclose // the library does
		check(t, err)
		t.Cleanup(func() { _ = socket.CloseNow() })
		_, _, err = socket.Read(patient(t))
		return socket, err
	}
	must(dial(b.WebSocketURL))(t)
	if _, err := dial(a.location.Query().Get("ss")); websocket.CloseStatus(err) != websocket.StatusGoingAway || !strings.Contains(err.Error(), "pass_expired") {
		t.Fatalf("the late viewer gets %v", err)
	}
	back := a.location.Query().Get("entrance")
	wantText(t, back, c.Entrance, "AutoConnect=true")
	wantText(t, fetchAs(t, http.StatusOK, "GET", back, "Cookie", a.cookie).body, `"position">1<`)
}

func TestALobbyRoomQueuesWithTheVisitors(t *testing.T) {
	c := oneSeat(t)
	first, second := askQueue(t, "POST", c.Entrance+"/api/queue"), askQueue(t, "POST", c.Entrance+"/api/queue")
	fetchAs(t, http.StatusNoContent, "DELETE", c.Entrance+"/api/queue/"+first.Token)
	awaitMetrics(t, c.Admin, `muster_entrance_free_seats{app="showroom"} 1`)

	ctx, s := patient(t), signIn(t, c.Login, newGuest())
	must(s.OpenRoom(ctx, "showroom"))(t)
	wantCode(t, s.StartRoom(ctx), musterv1.Code_CODE_FULL, "number 2 in its queue")
	third := askQueue(t, "POST", c.Entrance+"/api/queue")
	if second = askQueue(t, "GET", c.Entrance+"/api/queue/"+second.Token); second.State != "seated" || third.Position != 3 {
		t.Fatalf("the visitors are told %+v and %+v", second, third)
	}
	fetchAs(t, http.StatusNoContent, "DELETE", c.Entrance+"/api/queue/"+second.Token)
	check(t, s.StartRoom(ctx))
	wantText(t, must(s.Assignment(ctx))(t).GetStreamUrl(), "pass=")
}

func TestARoomsIDAndACookieLeadToTheSameInstanceBehindAProxy(t *testing.T) {
	c := oneSeat(t, "stream.apps.showroom.viewers=2", "stream.entrance_url=https://play.test", "stream.worker_url=https://play.test/w/{port}")
	host := fetchAs(t, http.StatusFound, "GET", c.Entrance+"/custom_html/car.html?colour=red")
	room := host.location.Query().Get("roomId")
	wantText(t, host.location.String(), "https://play.test/w/", "/custom_html/car.html?", "colour=red", "entrance=https%3A%2F%2Fplay.test%2F", "ss=wss%3A%2F%2Fplay.test%2Fw%2F")
	guest := fetchAs(t, http.StatusFound, "GET", c.Entrance+"/?roomId="+room)
	fetchAs(t, http.StatusConflict, "GET", c.Entrance+"/?roomId="+room)
	fetchAs(t, http.StatusOK, "GET", c.Entrance)
	awaitMetrics(t, c.Admin, `muster_entrance_viewers{app="showroom"} 2`)
	for _, cookie := range []string{host.cookie, guest.cookie} {
		if got := fetchAs(t, http.StatusFound, "GET", c.Entrance, "Cookie", cookie).location.Query().Get("roomId"); got != room {
			t.Fatalf("a returning browser is sent to room %q, not %q", got, room)
		}
	}
	wantText(t, fetchAs(t, http.StatusOK, "GET", c.Entrance+"/signallingserver", "Cookie", host.cookie).body, `"signallingServer":"play.test"`, `"websocketUrl":"wss://play.test/w/`, "pass=")

	// The host's seat goes, but the guest keeps the instance alive.
	fetchAs(t, http.StatusNoContent, "DELETE", c.Entrance+"/api/queue/showroom."+strings.TrimPrefix(host.cookie, "muster_place="))
	awaitMetrics(t, c.Admin, `muster_entrance_viewers{app="showroom"} 1`)
	cookies := host.cookie + "; muster_room_showroom=" + room
	fetchAs(t, http.StatusOK, "GET", c.Entrance+"/?roomId=", "Cookie", cookies)
	wantText(t, fetchAs(t, http.StatusFound, "GET", c.Entrance, "Cookie", cookies).location.String(), "roomId="+room)
}

func TestTheEntranceCanRequireALoginOrASignedLink(t *testing.T) {
	c := oneSeat(t, "stream.access=login", "stream.link_secret="+pass.NewSecret())
	fetchAs(t, http.StatusUnauthorized, "GET", c.Entrance)
	command := c.Command([]string{"link", "--config", rig.Config(t, "supervised-stream.yaml"), "--user", "ada"})
	data := slices.Index(command.Args, "--data")
	command.Args = slices.Delete(command.Args, data, data+2)
	link := strings.TrimSpace(command.Start(t).Succeed(rig.Patience))
	fetchAs(t, http.StatusForbidden, "GET", strings.Replace(link, "=ada.", "=eve.", 1))
	fetchAs(t, http.StatusFound, "GET", link)

	signedIn := firstHop(t, c.Login, client.NewDeviceID())
	if p := askQueue(t, "POST", c.Entrance+"/api/queue", "Authorization", "Bearer "+signedIn.GetLobby().GetPass()); p.Position != 1 {
		t.Fatalf("a player is told %+v", p)
	}
}

func TestChromiumWaitsOnTheQueuePageAndOnAnotherOriginWithoutCookies(t *testing.T) {
	port := testenv.FreePort(t)
	c := oneSeat(t, fmt.Sprint("stream.cors_origins=http://localhost:", port), "stream.apps.showroom.reconnect_grace=0s")
	browse(t, "nodes/battlemgr/internal/entrance/testdata/queue.mjs", fmt.Sprint(c.Entrance, "/#", port))
}
