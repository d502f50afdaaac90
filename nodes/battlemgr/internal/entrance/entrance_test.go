package entrance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const secret = "0123456789abcdef0123456789abcdef"

// site is an entrance to the apps showroom and garage.
type site struct {
	*Entrance
	t *testing.T
}

func newSite(t *testing.T, edits ...func(*Options, *seat.App)) site {
	var settings seat.App
	settings.Defaults()
	o := Options{Default: "showroom", Secret: secret}
	o.Settings.Defaults()
	for _, edit := range edits {
		edit(&o, &settings)
	}
	o.Desks = []*app.Desk{app.Local("showroom", settings), app.Local("garage", settings)}
	e, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return site{e, t}
}

// offer lists an idle server of showroom.
func (s site) offer(url string, seats uint32) {
	s.t.Helper()
	server := &nodev1.Server{Name: url, Url: url, State: "idle", Seats: seats, ValidMs: time.Hour.Milliseconds()}
	if err := s.apps["showroom"].Report(s.t.Context(), server); err != nil {
		s.t.Fatal(err)
	}
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

func (s site) ask(method, target string, header ...string) answer {
	r := httptest.NewRequestWithContext(s.t.Context(), method, "http://entrance.test"+target, nil)
	for pair := range slices.Chunk(header, 2) {
		if r.Header.Add(pair[0], pair[1]); pair[0] == "From" {
			r.RemoteAddr = pair[1]
		}
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return answer{w, s.t}
}

// is requires a status, and these texts in the location or the body.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	got := a.Header().Get("Location") + a.Body.String()
	if a.Code != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) }) {
		a.t.Fatalf("got %d %.3000s\nwant %d with %q", a.Code, got, status, texts)
	}
	return a
}

func (a answer) leadsTo(location string) {
	a.t.Helper()
	if got := a.Header().Get("Location"); a.Code != http.StatusFound || got != location || a.Header().Get("Cache-Control") != "no-store" {
		a.t.Fatalf("got %d %v, want an uncached redirect to %s", a.Code, a.Header(), location)
	}
}

func (a answer) place() (p place) {
	a.t.Helper()
	if err := json.Unmarshal(a.is(200).Body.Bytes(), &p); err != nil {
		a.t.Fatal(err)
	}
	return p
}

func at(position int) string { return fmt.Sprintf(`"position">%d<`, position) }

// browser returns the cookies that it is given.
type browser struct {
	site
	cookies map[string]string
}

func (s site) browser() browser { return browser{s, map[string]string{}} }

func (b browser) get(target string, header ...string) answer {
	for name, value := range b.cookies {
		header = append(header, "Cookie", name+"="+value)
	}
	a := b.ask("GET", target, header...)
	for _, line := range a.Header().Values("Set-Cookie") {
		if c, err := http.ParseSetCookie(line); err == nil && c.HttpOnly {
			b.cookies[c.Name] = c.Value
		}
	}
	return a
}

// waiter returns a browser that holds this position.
func (s site) waiter(position int, header ...string) browser {
	s.t.Helper()
	b := s.browser()
	b.get("/", header...).is(200)
	b.get("/", header...).is(200, at(position))
	return b
}

func TestEpicsRoutesAnswerAsEpicsDo(t *testing.T) {
	s := newSite(t)
	none := `{"signallingServer":"","error":"No signalling servers available"}`
	if got := s.ask("GET", "/signallingserver").is(200).Body.String(); got != none {
		t.Fatalf("with no server the answer is %s", got)
	}
	s.ask("GET", "/custom_html/a.html").is(200, at(1))
	for i := range 4 {
		s.offer(fmt.Sprint("https://gpu:", 80+i), 1)
	}
	s.ask("GET", "/").leadsTo("https://gpu:80/")
	s.ask("GET", "/Custom_HTML/My%20Page.html/").leadsTo("https://gpu:81/custom_html/My%20Page.html")
	s.ask("GET", "/custom_html/%0D%0AX:%3F%23%5C").leadsTo("https://gpu:82/custom_html/%0D%0AX:%3F%23%5C")
	if got := s.ask("GET", "/SignallingServer/").is(200).Body.String(); got != `{"signallingServer":"gpu:83"}` {
		t.Fatalf("the answer is %s", got)
	}
}

func TestOnlyAVisitUsesASeat(t *testing.T) {
	s := newSite(t)
	s.offer("http://gpu:80", 1)
	for request, want := range map[string]int{
		"HEAD /": 200, "HEAD /signallingserver": 200, "HEAD /custom_html/a": 200, "OPTIONS /signallingserver": 204,
		"GET /favicon.ico": 404, "POST /": 404, "POST /signallingserver": 404, "GET /api/queue": 404,
		"GET /custom_html/": 404, "GET /custom_html/a/b": 404, "GET /custom_html/..": 404,
		"GET /?app=attic": 404, "GET /?app=garage": 200, "GET /?roomId=<b>": 404,
		"GET /?a=%zz": 400, "GET /?a=" + strings.Repeat("x", maxQuery): 414,
	} {
		method, target, _ := strings.Cut(request, " ")
		if got := s.ask(method, target).Code; got != want {
			t.Errorf("%.40s: got %d, want %d", request, got, want)
		}
	}
	s.ask("GET", "/", "Sec-Purpose", "prefetch;prerender").is(503)
	s.ask("GET", "/").leadsTo("http://gpu:80/")
}

func TestWithSeveralAppsAndNoDefaultOneMustBeNamed(t *testing.T) {
	s := newSite(t, func(o *Options, _ *seat.App) { o.Default = "" })
	s.ask("GET", "/").is(404, "?app=NAME")
}

func TestTheQuerySurvivesTheRedirectAndOverridesNothing(t *testing.T) {
	s := newSite(t)
	s.offer("http://gpu:80", 1)
	s.offer("https://proxy.test/s/1", 1)
	s.ask("GET", "/?z=1&AutoConnect=true&bare&car=a;b&car=%0D%0A%23%26&ss=x&SS=x&%73s=x&Pass=x&entrance=x").
		leadsTo("http://gpu:80/?z=1&AutoConnect=true&bare&car=a%3Bb&car=%0D%0A%23%26")
	s.ask("GET", "/?ss=x").leadsTo("https://proxy.test/s/1/?ss=" + url.QueryEscape("wss://proxy.test/s/1/"))
}

func TestAWorkersPageGetsTheWayBackAndTheRoom(t *testing.T) {
	s := newSite(t, func(_ *Options, a *seat.App) { a.Viewers, a.Parameters = 2, []string{"car"} })
	r := httptest.NewRequestWithContext(t.Context(), "GET", "http://entrance.test/?car=%FF&other=1", nil)
	r.Header.Set("X-Forwarded-Proto", "https")
	v, err := s.identify(httptest.NewRecorder(), r, "")
	if err != nil || len(v.Values) != 1 || v.Values["car"] != "\uFFFD" {
		t.Fatalf("the instance would get %v, %v", v, err)
	}
	const back = "https://entrance.test/?car=%FF&other=1"
	got := s.playerURL(r, v, &app.Seat{Room: "R", Places: []*musterv1.Assigned{{StreamUrl: "http://w/stream/?pass=P"}}}, "x.html")
	if want := "http://w/stream/custom_html/x.html?pass=P&car=%FF&other=1&entrance=" + url.QueryEscape(back+"&roomId=") + "&roomId=R"; got != want || v.Invitation("R") != back+"&roomId=R" {
		t.Fatalf("got %s and %s, want %s", got, v.Invitation("R"), want)
	}
}

func TestAPlaceIsHeldOnceTheCookieComesBackAndReloadsKeepIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.ask("GET", "/").is(200, at(1))
		s.ask("GET", "/", "Cookie", placeCookie+"=<script>").is(200, at(1))
		gone, a := s.waiter(1), s.waiter(2)
		for range 20 {
			time.Sleep(3 * time.Second)
			a.get("/").is(200)
		}
		a.get("/").is(200, at(1))
		gone.get("/").is(200, at(2))

		s.offer("http://gpu:80", 1)
		s.ask("GET", "/").is(200, at(3))
		s.ask("GET", "/signallingserver").is(200, "No signalling servers")
		gone.get("/").is(200, at(2))
		a.get("/").leadsTo("http://gpu:80/")
		a.get("/").leadsTo("http://gpu:80/") // it returns to its own
	})
}

func TestPlacesAreCappedPerAddressOrIPv6Network(t *testing.T) {
	s := newSite(t, func(_ *Options, a *seat.App) { a.Queue.PerAddress = 1 })
	s.waiter(1, "From", "[2001:db8::1]:1")
	s.ask("POST", "/api/queue", "From", "[2001:db8::2]:2").is(429, "from your address")
	s.waiter(2, "From", "[2001:db8:0:1::1]:1")
}

func TestTheQueuePageHearsOfASeatWithin100Milliseconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.ask("GET", "/", positionHeader, "0").is(200, "no_cookie")
		a := s.waiter(1)
		news := make(chan answer)
		for range 3 { // each wait outlasts a place's timeout
			if p := a.get("/", positionHeader, "1").place(); p.Position != 1 {
				t.Fatalf("after a wait: %+v", p)
			}
		}
		go func() { news <- a.get("/", positionHeader, "1") }()
		s.offer("http://gpu:80", 1)
		s.ask("GET", "/").is(200)
		(<-news).is(200, "seated")

		// This seat frees with nobody telling the entrance: its cooldown ends.
		freed := time.Now().Add(s.apps["showroom"].Settings.Servers.Cooldown)
		b := s.waiter(1)
		time.Sleep(7 * time.Millisecond)
		b.get("/", positionHeader, "1").is(200, "seated")
		if late := time.Since(freed); late < 0 || late > 100*time.Millisecond {
			t.Fatalf("it heard %s after the seat freed", late)
		}
		b.get("/").leadsTo("http://gpu:80/")
		time.Sleep(time.Second) // for the desk to stop watching
	})
}

func TestTheAPIQueuesWithoutCookies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		first, second := s.ask("POST", "/api/queue").place(), s.ask("POST", "/api/queue?car=red").place()
		s.waiter(3)
		if second.State != "waiting" || second.Position != 2 || second.WaitSeconds != nil {
			t.Fatalf("the second is told %+v", second)
		}
		path := "/api/queue/" + second.Token
		news := make(chan answer)
		go func() { news <- s.ask("GET", path+"?wait=20") }()
		synctest.Wait()
		s.ask("DELETE", "/api/queue/"+first.Token).is(204)
		(<-news).is(200, `"position":1`)
		s.ask("GET", "/api/queue/"+first.Token).is(404, "join again")
		for _, bad := range []string{"showroom", "showroom.short", "attic." + strings.Repeat("A", tokenLength), second.Token + "!"} {
			s.ask("GET", "/api/queue/"+bad).is(404, "not a place's token")
		}
		s.ask("GET", path+"?wait=soon").is(400, "seconds")

		s.offer("https://gpu:443", 1)
		if p := s.ask("GET", path).place(); p.State != "seated" || p.WebSocketURL != "wss://gpu:443/" || p.PlayerURL != "https://gpu:443/?car=red" {
			t.Fatalf("the first is told %+v", p)
		}
		s.ask("POST", "/api/queue").is(200, `"position":2`, `"estimatedWaitSeconds":600`, "about 10 minutes")
		s.ask("DELETE", path).is(204)
		s.ask("POST", "/api/queue").is(200, `"position":3`) // the seat given back is the waiter's
		time.Sleep(time.Second)
	})
}

func TestARoomsIDBringsGuestsUpToItsSeats(t *testing.T) {
	s := newSite(t)
	s.offer("http://a", 2)
	s.offer("http://b", 2)
	room := s.ask("POST", "/api/queue").place().RoomID
	s.ask("GET", "/?roomId="+room).leadsTo("http://a/?roomId=" + room)
	s.ask("GET", `/?roomId=`+room+`&x="><script>`).is(409, "no free seat", "x=%22%3E%3Cscript%3E")
	s.ask("GET", "/?roomId="+strings.Repeat("A", tokenLength)).is(404, "has ended")
}

func TestABrowserGoesBackToItsLastRoomWhileThatLives(t *testing.T) {
	s := newSite(t)
	s.offer("http://a", 2)
	s.offer("http://b", 2)
	host := s.browser()
	location := host.get("/").is(302, "http://a/?roomId=").Header().Get("Location")
	guest := s.ask("POST", "/api/queue"+strings.TrimPrefix(location, "http://a/")).place()
	leave := "/api/queue/showroom." + host.cookies[placeCookie]
	s.ask("DELETE", leave).is(204)
	host.get("/").leadsTo(location)
	s.ask("DELETE", leave).is(204)
	s.ask("DELETE", "/api/queue/"+guest.Token).is(204)
	if host.get("/").is(302).Header().Get("Location") == location {
		t.Fatal("the room outlives its viewers")
	}
}

func TestOnlyListedOriginsMayCall(t *testing.T) {
	const allow = "Access-Control-Allow-Origin"
	s := newSite(t, func(o *Options, _ *seat.App) { o.Settings.CORSOrigins = []string{"https://shop.test/"} })
	s.offer("http://gpu:80", 1)
	for _, origin := range []string{"https://shop.test.evil.test", "null", "http://shop.test", "http://entrance"} {
		for _, a := range []answer{s.ask("GET", "/signallingserver", "Origin", origin), s.ask("POST", "/api/queue", "Origin", origin)} {
			if a.is(403).Header().Get(allow) != "" {
				t.Errorf("%s is allowed", origin)
			}
		}
	}
	h := s.ask("OPTIONS", "/api/queue/x", "Origin", "https://shop.test", "Access-Control-Request-Headers", "x-a,x-b").is(204).Header()
	if h.Get(allow) != "https://shop.test" || h.Get("Access-Control-Allow-Headers") != "x-a,x-b" || h.Get("Access-Control-Allow-Methods") != "GET,HEAD,PUT,PATCH,POST,DELETE" {
		t.Errorf("the preflight gives %v", h)
	}
	s.ask("POST", "/api/queue", "Origin", "http://entrance.test").is(200, "seated")

	s = newSite(t, func(o *Options, _ *seat.App) { o.Settings.CORSOrigins = []string{"*"} })
	if s.ask("GET", "/signallingserver").Header().Get(allow) != "*" || s.ask("GET", "/").Header().Get(allow) != "" {
		t.Error("any origin is to be allowed, and on the JSON routes only")
	}
}

func TestAnOperatorsPageIsFilledInAndOtherwiseUnchanged(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"queue.html": "${cirrusServers.size} ${cirrusServers.size} `${left}` ${app} ${position}/${waiting} ${estimatedWaitSeconds} ${estimatedWait}",
		"logo.svg":   "<svg/>", ".env": "hidden",
	} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := newSite(t, func(o *Options, a *seat.App) {
		o.Settings.StaticRoot, a.Queue.Page = root, filepath.Join(root, "queue.html")
	})
	s.offer("http://a", 1)
	s.offer("http://b", 0)
	s.ask("GET", "/").is(302)
	s.offer("http://b", 0)
	if got := s.ask("GET", "/").Body.String(); got != "2 2 `${left}` showroom 1/1 300 about 5 minutes" {
		t.Errorf("the page is %q", got)
	}
	s.ask("GET", "/logo.svg").is(200, "<svg/>")
	for _, path := range []string{"/.env", "/../" + filepath.Base(root) + "/logo.svg", "//" + root + "/logo.svg"} {
		s.ask("GET", path).is(404)
	}
}

func TestASignedLinkHoldsOnePlaceUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(o *Options, _ *seat.App) { o.Settings.Access, o.Settings.LinkSecret = seat.AccessLink, secret })
		link := func(secret, app, user string) string {
			link, err := SignLink(secret, app, user, time.Now().Add(5*time.Second))
			if err != nil {
				t.Fatal(err)
			}
			return "?link=" + link
		}
		ada, unused := link(secret, "showroom", "ada@example.com"), link(secret, "showroom", "bob")
		s.ask("GET", "/").is(403, "invitation")
		s.ask("GET", "/signallingserver").is(403)
		s.ask("POST", "/api/queue").is(403)
		for _, bad := range []string{link(secret, "garage", "ada"), link("other", "showroom", "ada"), strings.Replace(ada, "ada", "eve", 1), ada[:30]} {
			s.ask("GET", "/"+bad).is(403, "ask for a new one")
		}
		b := s.browser()
		b.get("/" + ada).is(200)
		b.get("/"+ada).is(200, at(1))
		s.ask("POST", "/api/queue"+ada).is(200, `"position":1`)

		time.Sleep(5 * time.Second)
		s.offer("http://gpu", 2)
		s.ask("GET", "/"+unused).is(403, "expired")
		location := b.get("/"+ada).is(302, "roomId=").Header().Get("Location")
		if strings.Contains(location, "link") {
			t.Errorf("the link reaches the server: %s", location)
		}
		b.get("/").leadsTo(location)
		s.ask("GET", strings.TrimPrefix(location, "http://gpu")).is(302) // its guest needs none
	})
}

func TestALoginIsAPasswordOrAPlayersPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hash, _ := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
		s := newSite(t, func(o *Options, _ *seat.App) {
			o.Settings.Access, o.Settings.Passwords = seat.AccessLogin, map[string]string{"ada": string(hash)}
			o.Player = func(pass string) string { return map[string]string{"good": "p1"}[pass] }
		})
		join := func(user, password, from string) answer {
			r := http.Request{Header: http.Header{}}
			r.SetBasicAuth(user, password)
			return s.ask("POST", "/api/queue", "Authorization", r.Header.Get("Authorization"), "From", from+":1")
		}
		if challenge := s.ask("GET", "/").is(401).Header().Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic") {
			t.Errorf("the challenge is %q", challenge)
		}
		s.ask("GET", "/?roomId="+strings.Repeat("A", tokenLength)).is(401)
		join("bob", "right", "10.0.0.1").is(401)
		for range 2 * loginBurst {
			join("ada", "right", "10.0.0.1").is(200, `"position":1`)
		}
		for range loginBurst {
			join("ada", "wrong", "10.0.0.2").is(401)
		}
		join("ada", "right", "10.0.0.2").is(429)
		join("ada", "right", "10.0.0.1").is(200)
		s.ask("POST", "/api/queue", "Authorization", "Bearer bad").is(401)
		s.ask("POST", "/api/queue", "Authorization", "Bearer good").is(200, `"position":2`)
	})
}

func TestAFullQueueSaysWhenToComeBack(t *testing.T) {
	s := newSite(t, func(_ *Options, a *seat.App) { a.Queue.Limit = 1 })
	s.ask("POST", "/api/queue").is(200, `"position":1`)
	if wait := s.ask("POST", "/api/queue").is(409, "the queue is full").Header().Get("Retry-After"); wait < "2" || wait > "4" || len(wait) != 1 {
		t.Errorf("Retry-After is %q", wait)
	}
}
