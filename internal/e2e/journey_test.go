package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	arenav1 "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// These settings give every cluster under the journeys a stream and short duels.
var journeySettings = []string{
	"modes.duel.time_limit=3s", "modes.arena.time_limit=3s", "battle.join_timeout=3s",
	"stream.apps.standin.command={self},standin,-PixelStreamingURL={streamer_url}",
	"stream.apps.standin.slots=1", "stream.apps.standin.warm=1", "stream.apps.standin.connect_timeout=3s",
}

// journeys is what must hold in `muster dev` and on real stores alike.
func journeys(t *testing.T, c *rig.Cluster) {
	for _, journey := range []struct {
		name string
		run  func(*testing.T, *rig.Cluster)
	}{
		{"a client that knows only Login plays and finds its result at the next login", wholeJourney},
		{"bots play five against five over WebSocket", botsOverWebSocket},
		{"a bot added by the page moves", addedBot},
		{"a password opens its own account and no other", passwords},
		{"the newer login wins", newerLoginWins},
		{"a room has one host and a size", rooms},
		{"a ticket ends with its session", ticketEndsWithSession},
		{"a battle that nobody joins is reclaimed", unjoinedBattle},
		{"bad passes and frames harm nobody else", badClients},
		{"a visitor is sent to a stream or waits", streamEntrance},
		{"a room leads to a stream", streamRoom},
		{"every node has health and metrics, and the admin API a token", operators},
	} {
		t.Run(journey.name, func(t *testing.T) { journey.run(t, c) })
	}
}

func wholeJourney(t *testing.T, c *rig.Cluster) {
	ctx := patient(t)
	zones := must(client.Zones(ctx, c.Login))(t)
	if len(zones) != 1 || zones[0].GetState() != musterv1.ZoneState_ZONE_STATE_OPEN {
		t.Fatalf("zones: %v", zones)
	}
	_, err := client.Login(ctx, c.Login, newGuest(), client.InZone("atlantis"))
	wantCode(t, err, musterv1.Code_CODE_NOT_FOUND, "atlantis")

	ann, bob := client.Guest(client.NewDeviceID(), "Ann"), newGuest()
	a, b := signIn(t, c.Login, ann), signIn(t, c.Login, bob)
	if !slices.ContainsFunc(nodesOf(c, cluster.Lobby), func(n node.Summary) bool { return n.PublicAddr == a.Lobby().GetPublicAddr() }) {
		t.Fatalf("the hop %v is no Lobby's PublicAddr", a.Lobby())
	}
	wantCode(t, a.Queue(ctx, "chess"), musterv1.Code_CODE_NOT_FOUND, "duel, arena")
	check(t, a.Queue(ctx, "duel"))
	wantCode(t, a.Queue(ctx, "arena"), musterv1.Code_CODE_CONFLICT, "leave the queue")
	check(t, b.Queue(ctx, "duel"))
	stays, leaves := enter(t, a), enter(t, b)
	if stays.ID() != leaves.ID() || stays.PlayerID() != a.PlayerID() {
		t.Fatalf("%s is in %s and the other in %s", stays.PlayerID(), stays.ID(), leaves.ID())
	}
	b.Close() // it is offline when its result comes
	leaves.Close()
	result := playOut(t, stays)
	if !slices.Equal(result.GetWinners(), []string{a.PlayerID()}) {
		t.Fatalf("the one who stayed has not won: %v", result)
	}
	a.Close()

	again := signIn(t, c.Login, ann)
	profile := wantRecord(t, again, 1, 1)
	if again.SessionID() == a.SessionID() || profile.GetName() != "Ann" || profile.GetResults()[0].GetBattleId() != stays.ID() {
		t.Fatalf("session %s has %v", again.SessionID(), profile)
	}
	wantRecord(t, signIn(t, c.Login, bob), 1, 0)
}

func botsOverWebSocket(t *testing.T, c *rig.Cluster) {
	report := c.Report(c.StartBots(10, "arena", "--login", "ws"+strings.TrimPrefix(c.Page, "http")+"/ws"))
	if report.Journeys != 10 || report.Decided != 1 {
		t.Fatalf("%+v", report)
	}
}

func addBot(t *testing.T, c *rig.Cluster, order string) int {
	response, err := http.Post(c.Page+"/bots", "application/json", strings.NewReader(order))
	check(t, err)
	check(t, response.Body.Close())
	return response.StatusCode
}

func addedBot(t *testing.T, c *rig.Cluster) {
	for order, want := range map[string]int{`{"mode":`: 400, `{"mode":"chess"}`: 404, `{"mode":"duel"}`: 202} {
		if got := addBot(t, c, order); got != want {
			t.Fatalf("%s: got %d, want %d", order, got, want)
		}
	}
	ctx := patient(t)
	b := must(signIn(t, c.Login, newGuest()).Play(ctx, "duel"))(t)
	defer b.Close()
	for places := map[[2]float32]bool{}; len(places) < 10; {
		must(b.Next(ctx))(t)
		for _, f := range client.Entities[*arenav1.Fighter](b) {
			if f.Owner != b.PlayerID() {
				places[[2]float32{f.State.GetX(), f.State.GetY()}] = true
			}
		}
	}
}

func passwords(t *testing.T, c *rig.Cluster) {
	first := signIn(t, c.Login, client.Register("Zoë", "correct horse"))
	_, err := client.Login(patient(t), c.Login, client.Password("Zoë", "wrong horse"))
	wantCode(t, err, musterv1.Code_CODE_WRONG_PASSWORD)
	_, err = client.Login(patient(t), c.Login, client.Register("ZOË", "another horse"))
	wantCode(t, err, musterv1.Code_CODE_NAME_TAKEN)
	wantRecord(t, first, 0, 0) // neither attempt has ended its session
	if again := signIn(t, c.Login, client.Password("Zoë", "correct horse")); again.PlayerID() != first.PlayerID() {
		t.Fatalf("signed in as %s, not %s", again.PlayerID(), first.PlayerID())
	}
}

func newerLoginWins(t *testing.T, c *rig.Cluster) {
	device := client.NewDeviceID()
	older := signIn(t, c.Login, client.Guest(device, ""))
	unused := firstHop(t, c.Login, device).GetLobby()
	wantCode(t, closed(t, older), musterv1.Code_CODE_REPLACED)
	newest := signIn(t, c.Login, client.Guest(device, ""))
	wantCode(t, dial(t, unused.GetPublicAddr()).hello(unused.GetPass()), musterv1.Code_CODE_REPLACED)
	wantRecord(t, newest, 0, 0)
	oneOfManyLogins(t, c.Login)
}

// oneOfManyLogins signs a new account in eight times at once.
func oneOfManyLogins(t *testing.T, logins ...string) {
	account, ctx := newGuest(), patient(t)
	sessions, errs := make([]*client.Session, 8), make([]error, 8)
	var all sync.WaitGroup
	for i := range sessions {
		all.Go(func() { sessions[i], errs[i] = client.Login(ctx, logins[i%len(logins)], account) })
	}
	all.Wait()
	open := 0
	for i, s := range sessions {
		if errs[i] == nil {
			defer s.Close()
			_, errs[i] = s.Profile(ctx)
		}
		if errs[i] == nil {
			open++
		} else {
			wantCode(t, errs[i], musterv1.Code_CODE_REPLACED)
		}
	}
	if open != 1 {
		t.Fatalf("%d sessions remain", open)
	}
}

func rooms(t *testing.T, c *rig.Cluster) {
	ctx := patient(t)
	host, guest, third := signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest())
	id := must(host.OpenRoom(ctx, "duel"))(t).GetRoomId()
	wantCode(t, host.StartRoom(ctx), musterv1.Code_CODE_CONFLICT, "at least 2")
	for _, wrong := range []string{"nosuchroom", "", "../" + id, strings.Repeat("x", 5000)} {
		_, err := guest.JoinRoom(ctx, wrong)
		wantCode(t, err, musterv1.Code_CODE_NOT_FOUND, "no room")
	}
	must(guest.JoinRoom(ctx, " "+strings.ToUpper(id)+"\n"))(t)
	wantCode(t, guest.StartRoom(ctx), musterv1.Code_CODE_FORBIDDEN)
	_, err := third.JoinRoom(ctx, id)
	wantCode(t, err, musterv1.Code_CODE_FULL)

	host.Close()
	testenv.Eventually(t, rig.Patience, func() error {
		if room := guest.Room(); room.GetHostId() != guest.PlayerID() {
			return fmt.Errorf("the one who stayed is not the host: %v", room)
		}
		return nil
	})
	must(third.JoinRoom(ctx, id))(t)
	check(t, third.SetReady(ctx, true))
	check(t, guest.StartRoom(ctx))
	if a, b := enter(t, guest), enter(t, third); a.ID() != b.ID() {
		t.Fatalf("one room gave the battles %s and %s", a.ID(), b.ID())
	}
	_, err = signIn(t, c.Login, newGuest()).JoinRoom(ctx, id)
	wantCode(t, err, musterv1.Code_CODE_NOT_FOUND)
}

func ticketEndsWithSession(t *testing.T, c *rig.Cluster) {
	ctx := patient(t)
	gone, a, b := signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest())
	check(t, a.Queue(ctx, "duel"))
	check(t, a.LeaveQueue(ctx))
	check(t, gone.Queue(ctx, "duel"))
	awaitAbility(t, c, cluster.BattleMgr, 1)
	gone.Close()
	awaitAbility(t, c, cluster.BattleMgr, 0)
	check(t, a.Queue(ctx, "duel"))
	check(t, b.Queue(ctx, "duel"))
	if first, second := enter(t, a), enter(t, b); first.ID() != second.ID() {
		t.Fatal("the two who queued were not matched with each other")
	}
}

func unjoinedBattle(t *testing.T, c *rig.Cluster) {
	ctx := patient(t)
	a, b := signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest())
	check(t, errors.Join(a.Queue(ctx, "duel"), b.Queue(ctx, "duel")))
	place := must(a.Assignment(ctx))(t)
	awaitAbility(t, c, cluster.Battle, 1)
	awaitAbility(t, c, cluster.Battle, 0)
	_, err := a.Join(ctx, place)
	wantCode(t, err, musterv1.Code_CODE_FINISHED)
	wantRecord(t, a, 0, 0)
}

func badClients(t *testing.T, c *rig.Cluster) {
	bystander := signIn(t, c.Login, newGuest())
	signedIn := firstHop(t, c.Login, client.NewDeviceID())
	lobby, worker := signedIn.GetLobby(), nodesOf(c, cluster.Battle)[0].PublicAddr
	claims := pass.Claims{Door: lobby.GetNodeId(), Player: signedIn.GetPlayerId(), Subject: signedIn.GetSessionId(), Expires: time.Now().Add(time.Minute)}
	forged := must(pass.NewKeys([]string{pass.NewSecret()}))(t).Sign(claims)
	claims.Expires = time.Now().Add(-time.Minute)
	expired := must(pass.NewKeys([]string{c.Secret}))(t).Sign(claims)

	wantCode(t, dial(t, lobby.GetPublicAddr()).hello(""), musterv1.Code_CODE_PASS_INVALID)
	wantCode(t, dial(t, lobby.GetPublicAddr()).hello(forged), musterv1.Code_CODE_PASS_INVALID)
	wantCode(t, dial(t, lobby.GetPublicAddr()).hello(expired), musterv1.Code_CODE_PASS_EXPIRED)
	wantCode(t, dial(t, worker).hello(lobby.GetPass()), musterv1.Code_CODE_PASS_INVALID)
	inside := dial(t, lobby.GetPublicAddr())
	check(t, inside.hello(lobby.GetPass()))
	wantCode(t, dial(t, lobby.GetPublicAddr()).hello(lobby.GetPass()), musterv1.Code_CODE_PASS_USED)

	inside.write([]byte{0x7f, 0xff, 0xff, 0xff})
	wantCode(t, inside.read().GetClose(), musterv1.Code_CODE_TOO_LARGE)
	for _, door := range []string{c.Login, lobby.GetPublicAddr(), worker} {
		garbled := dial(t, door)
		garbled.write(append([]byte{0, 0, 0, 16}, bytes.Repeat([]byte{0xff}, 16)...))
		wantCode(t, garbled.read().GetClose(), musterv1.Code_CODE_BAD_FRAME)
	}
	wantRecord(t, bystander, 0, 0)
}

// awaitSeat returns the player page that the entrance sends a visitor to.
func awaitSeat(t *testing.T, url string) (page string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		var code int
		if code, page = rig.Get(t, url); code != http.StatusFound {
			return fmt.Errorf("the entrance answers %d", code)
		}
		return nil
	})
	return page
}

// streamEntrance needs two workers with one seat each.
func streamEntrance(t *testing.T, c *rig.Cluster) {
	first, second := awaitSeat(t, c.Entrance+"/?AutoConnect=true"), awaitSeat(t, c.Entrance)
	wantText(t, first, "pass=", "AutoConnect=true")
	if strings.Split(first, "/")[2] == strings.Split(second, "/")[2] {
		t.Fatalf("one worker gave both seats: %s and %s", first, second)
	}
	if code, page := rig.Get(t, c.Entrance); code != http.StatusOK || !strings.Contains(page, "<html") {
		t.Fatalf("with no free seat the entrance answers %d: %s", code, page)
	}
	if code, page := rig.Get(t, first); code != http.StatusOK || !strings.Contains(page, "<video") {
		t.Fatalf("the player page answers %d: %s", code, page)
	}
	awaitSeat(t, c.Entrance) // an unused reservation lapses
	awaitAbility(t, c, cluster.Battle, 0)
}

func streamRoom(t *testing.T, c *rig.Cluster) {
	ctx, s := patient(t), signIn(t, c.Login, newGuest())
	wantCode(t, s.Queue(ctx, "standin"), musterv1.Code_CODE_INVALID, "open a room")
	must(s.OpenRoom(ctx, "standin"))(t)
	check(t, s.StartRoom(ctx))
	place := must(s.Assignment(ctx))(t)
	wantText(t, place.GetStreamUrl(), place.GetBattle().GetPass())
	if code, page := rig.Get(t, place.GetStreamUrl()); code != http.StatusOK || !strings.Contains(page, "<video") {
		t.Fatalf("the player page answers %d: %s", code, page)
	}
}

func operators(t *testing.T, c *rig.Cluster) {
	nodes := c.Status()
	bases := []string{c.Admin}
	for _, n := range nodes {
		bases = append(bases, "http://"+n.OpsAddr)
	}
	for _, base := range bases {
		for path, want := range map[string]string{"/healthz": "ok", "/readyz": "ok", "/metrics": "muster_node_ability"} {
			if code, body := rig.Get(t, base+path); code != http.StatusOK || !strings.Contains(body, want) {
				t.Fatalf("%s%s answers %d: %s", base, path, code, body)
			}
		}
	}
	token := strings.TrimSpace(c.Command([]string{"token"}).Start(t).Succeed(rig.Patience))
	for _, wrong := range []string{"", "Bearer", "Bearer " + token[1:], token} {
		if code, body := rig.Get(t, c.Admin+"/v1/nodes", "Authorization", wrong); code != http.StatusUnauthorized || !strings.Contains(body, "muster token") {
			t.Fatalf("with %q the admin API answers %d: %s", wrong, code, body)
		}
	}
	_, body := rig.Get(t, c.Admin+"/v1/nodes", "Authorization", "Bearer "+token)
	var listed struct{ Nodes []map[string]any }
	check(t, json.Unmarshal([]byte(body), &listed))
	if len(listed.Nodes) != len(nodes) {
		t.Fatalf("the admin API lists %d nodes of %d", len(listed.Nodes), len(nodes))
	}
	wantText(t, body, `"id":"login-`, `"role":"battlemgr"`, `"state":"serving"`, `"pid":`, `"public_addr":"127.0.0.1:`, `"ability":`, `"capacity":`, `"band":"low"`)
}
