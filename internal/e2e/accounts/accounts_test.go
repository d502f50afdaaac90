//go:build real

package accounts

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/client/ts"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAccountsInDev(t *testing.T) {
	c := self(t, rig.Dev(t))
	c.StartDev()
	(&world{c, [2]string{c.Login, "ws" + strings.TrimPrefix(c.Page, "http")}}).accounts(t)
}

func TestAccountsAndZonesOnRealStores(t *testing.T) {
	c := self(t, rig.Stores(t))
	port := testenv.FreePort(t)
	w := &world{c, [2]string{c.Login, fmt.Sprint("127.0.0.1:", port)}}
	nodes := []*rig.Process{
		c.Command([]string{"run", "login", "playermgr", "lobby", "battlemgr"}, "lobby.capacity=100").Start(t),
		c.Launch(cluster.Login, fmt.Sprint("login.port=", port), "login.http_port=0"),
		c.Launch(cluster.Lobby, "cluster.zone=us-1", "lobby.capacity=50"),
	}
	for _, p := range nodes {
		c.Ready(p)
	}
	w.wantZones(t, "eu-1 OPEN 0/100", "us-1 OPEN 0/50")
	t.Run("an account has one character in each zone", w.characters)
	t.Run("maintenance closes one zone to all but its list", w.maintenance)
	w.accounts(t)
	t.Run("without MySQL a sign-in can be retried and no node exits", func(t *testing.T) {
		w.outage(t)
		for _, p := range nodes {
			if !p.Running() {
				t.Errorf("%s has exited", p)
			}
			if log := p.Log(); strings.Contains(log, password) || strings.Contains(log, "signed:") {
				t.Errorf("a secret is in the log:\n%s", log)
			}
		}
	})
}

func TestAGameCanTakeOnlyItsOwnProvider(t *testing.T) {
	c := self(t, rig.Dev(t, "login.guests=false", "login.passwords=false", "login.token_lifetime=2h"))
	c.StartDev()
	w := &world{c, [2]string{c.Login}}
	_ = w.refused(t, 0, newGuest(), musterv1.Code_CODE_FORBIDDEN)
	_ = w.refused(t, 0, client.Register("ann", password), musterv1.Code_CODE_FORBIDDEN)
	s := w.signIn(t, 0, client.External("studio", "signed:Ann"))
	_ = wantCode(t, second(client.LinkAccount(patient(t), c.Login, token(s), client.Register("ann", password))), musterv1.Code_CODE_FORBIDDEN)
	if left := time.Until(time.UnixMilli(s.Token().GetExpiresUnixMs())); left < time.Hour || left > 2*time.Hour {
		t.Errorf("the token lives for %v", left)
	}
}

func newGuest() client.Credential { return client.Guest(client.NewDeviceID(), "") }

func (w *world) accounts(t *testing.T) {
	t.Run("a sign-in that is under way does not outlive a revocation", w.revocationRace)
	t.Run("a guest links a name and an identity", w.linking)
	t.Run("tokens are refreshed and revoked", w.tokens)
	t.Run("guesses are counted across Logins", w.guesses)
	t.Run("a ban and a deletion stop every way in", w.banning)
	t.Run("the TypeScript SDK does the same", w.typeScript)
}

func (w *world) linking(t *testing.T) {
	ctx, guest := patient(t), newGuest()
	first := w.signIn(t, 0, guest)
	check(t, second(client.LinkAccount(ctx, w.logins[1], token(first), client.Register("Straße 李", password))))
	a, err := client.LinkAccount(ctx, w.logins[0], token(first), client.External("studio", "signed:Lee"))
	if check(t, err); a.GetAccountId() != accountID(first) || !slices.Equal(a.GetMethods(), []string{"guest", "password", "studio"}) {
		t.Errorf("got %v", a)
	}
	for i, c := range []client.Credential{guest, client.Password("STRASSE 李", password), client.External("studio", "signed:Lee"), client.FromToken(token(first))} {
		profile, err := w.signIn(t, i%2, c).Profile(ctx)
		if profile.GetPlayerId() != first.PlayerID() || profile.GetName() != "Straße 李" {
			t.Errorf("way %d leads to %v, %v", i, profile, err)
		}
	}
	other := w.signIn(t, 1, client.External("studio", "signed:Kim"))
	_ = wantCode(t, second(client.LinkAccount(ctx, w.logins[1], token(other), client.Register("strasse 李", password))), musterv1.Code_CODE_NAME_TAKEN)
	_ = wantCode(t, second(client.LinkAccount(ctx, w.logins[1], token(other), guest)), musterv1.Code_CODE_INVALID)
	_ = wantCode(t, second(client.LinkAccount(ctx, w.logins[1], accountID(first), client.Register("thief", password))), musterv1.Code_CODE_TOKEN_INVALID)
	_ = w.refused(t, 0, client.External("studio", "forged"), musterv1.Code_CODE_WRONG_PASSWORD)
	_ = w.refused(t, 0, client.External("steam", "signed:Lee"), musterv1.Code_CODE_NOT_FOUND)
}

func (w *world) tokens(t *testing.T) {
	ctx, guest := patient(t), newGuest()
	phone, desk := token(w.signIn(t, 0, guest)), token(w.signIn(t, 0, guest))
	fresh, err := client.RefreshToken(ctx, w.logins[1], phone)
	check(t, err)
	check(t, client.SignOut(ctx, w.logins[0], fresh.GetToken()))
	_ = w.refused(t, 1, client.FromToken(phone), musterv1.Code_CODE_TOKEN_INVALID)
	_ = wantCode(t, second(client.RefreshToken(ctx, w.logins[1], fresh.GetToken())), musterv1.Code_CODE_TOKEN_INVALID)

	s := w.signIn(t, 1, client.FromToken(desk))
	check(t, client.SignOutEverywhere(ctx, w.logins[0], desk))
	wantEnd(t, s, musterv1.Code_CODE_TOKEN_INVALID)
	_ = wantCode(t, second(client.Account(ctx, w.logins[1], token(s))), musterv1.Code_CODE_TOKEN_INVALID)
	w.signIn(t, 1, client.FromToken(token(w.signIn(t, 0, guest))))
}

func (w *world) revocationRace(t *testing.T) {
	for range 10 {
		stolen := token(w.signIn(t, 0, newGuest()))
		entered, last := make(chan struct{}, 1), make(chan *client.Session)
		go func() {
			var kept *client.Session
			for {
				s, err := w.try(t, 1, client.FromToken(stolen))
				if err != nil {
					close(entered)
					last <- kept
					return
				}
				if kept = s; len(entered) == 0 {
					entered <- struct{}{}
				}
			}
		}()
		<-entered
		check(t, client.SignOutEverywhere(patient(t), w.logins[0], stolen))
		if _, err := (<-last).Profile(patient(t)); err == nil {
			t.Fatal("a session of the revoked token goes on")
		}
	}
}

func (w *world) guesses(t *testing.T) {
	s := w.signIn(t, 0, client.Register("target", password))
	for i := range 5 {
		_ = w.refused(t, i%2, client.Password("target", fmt.Sprint("guess ", i)), musterv1.Code_CODE_WRONG_PASSWORD)
	}
	if wait := w.refused(t, 1, client.Password("TARGET", password), musterv1.Code_CODE_RATE_LIMITED).GetRetryAfterMs(); wait == 0 || wait > 60_000 {
		t.Errorf("told to wait %d ms", wait)
	}
	w.signIn(t, 1, client.FromToken(token(s)))
}

func (w *world) banning(t *testing.T) {
	s := w.signIn(t, 0, client.Register("cheat", password))
	w.task(t, `"ban":{"account":%q,"reason":"aimbot","for":"1h"}`, accountID(s))
	wantEnd(t, s, musterv1.Code_CODE_BANNED)
	if told := w.refused(t, 1, client.Password("cheat", password), musterv1.Code_CODE_BANNED); told.GetRetryAfterMs() < 3_000_000 || !strings.Contains(told.GetMessage(), "aimbot") {
		t.Errorf("told %v, and to wait %d ms", told, told.GetRetryAfterMs())
	}
	w.task(t, `"unban":{"account":%q}`, accountID(s))
	s = w.signIn(t, 1, client.Password("cheat", password))

	w.task(t, `"delete_account":{"account":%q}`, accountID(s))
	_ = w.refused(t, 0, client.FromToken(token(s)), musterv1.Code_CODE_TOKEN_INVALID)
	_ = w.refused(t, 0, client.Password("cheat", password), musterv1.Code_CODE_WRONG_PASSWORD)
	if w.signIn(t, 1, client.Register("cheat", password)).PlayerID() == s.PlayerID() {
		t.Error("the name led back to the deleted account")
	}
}

func (w *world) typeScript(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir+"/sdk", ts.Files()))
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	check(t, os.WriteFile(dir+"/package.json", []byte(`{"type":"module"}`), 0o600))
	w.task(t, `"maintenance":{"zone":"next","closed":true,"message":"Opens on Friday"}`)
	defer w.task(t, `"maintenance":{"zone":"next","closed":false}`)
	if output, err := exec.CommandContext(patient(t), "node", "--experimental-websocket", dir+"/accounts.mjs", w.Page).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// wantZones waits until both Logins list these, or what begins with them.
func (w *world) wantZones(t *testing.T, want ...string) {
	t.Helper()
	for _, login := range w.logins {
		testenv.Eventually(t, rig.Patience, func() error {
			zones, err := client.Zones(patient(t), login)
			check(t, err)
			var got []string
			for _, z := range zones {
				got = append(got, fmt.Sprintf("%s %s %d/%d", z.GetName(), strings.TrimPrefix(z.GetState().String(), "ZONE_STATE_"), z.GetPlayers(), z.GetCapacity()))
			}
			if !slices.EqualFunc(got, want, strings.HasPrefix) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
}

var america = client.InZone("us-1")

func (w *world) characters(t *testing.T) {
	ctx, guest := patient(t), newGuest()
	eu, us := w.signIn(t, 0, guest), w.signIn(t, 0, guest, america)
	if id := accountID(eu); eu.PlayerID() != id+"@eu-1" || us.PlayerID() != id+"@us-1" || eu.Lobby().GetNodeId() == us.Lobby().GetNodeId() {
		t.Fatalf("%s on %s and %s on %s", eu.PlayerID(), eu.Lobby().GetNodeId(), us.PlayerID(), us.Lobby().GetNodeId())
	}
	w.wantZones(t, "eu-1 OPEN 1/100", "us-1 OPEN 1/50")
	w.task(t, `"grant":{"player":%q,"change":{"shells":7}}`, us.PlayerID())
	again := w.signIn(t, 1, client.FromToken(token(eu)), america)
	wantEnd(t, us, musterv1.Code_CODE_REPLACED)
	for s, want := range map[*client.Session]int64{eu: 0, again: 7} {
		if profile, err := s.Profile(ctx); err != nil || profile.GetWallet()["shells"] != want {
			t.Errorf("%s: %v, %v", s.PlayerID(), profile, err)
		}
	}
	if a, err := client.Account(ctx, w.logins[1], token(eu)); !slices.Equal(a.GetZones(), []string{"eu-1", "us-1"}) {
		t.Errorf("%v, %v", a, err)
	}
}

func (w *world) maintenance(t *testing.T) {
	tester, player := w.signIn(t, 0, newGuest()), w.signIn(t, 0, newGuest(), america)
	w.task(t, `"maintenance":{"zone":"us-1","closed":true,"message":"Back at 9 <b>","allow":[%q]}`, accountID(tester))
	for login := range w.logins {
		for _, c := range []client.Credential{client.FromToken(token(player)), newGuest(), client.Register("early bird", password)} {
			if told := w.refused(t, login, c, musterv1.Code_CODE_MAINTENANCE, america); told.GetMessage() != "Back at 9 <b>" {
				t.Errorf("told %v", told)
			}
		}
		w.signIn(t, login, client.FromToken(token(tester)), america)
		w.signIn(t, login, client.FromToken(token(player)))
	}
	w.wantZones(t, "eu-1 OPEN", "us-1 MAINTENANCE")
	w.task(t, `"maintenance":{"zone":"us-1","closed":false}`)
	w.signIn(t, 1, client.Register("early bird", password), america) // the refusals took no name
}

func (w *world) outage(t *testing.T) {
	guest := newGuest()
	s := w.signIn(t, 0, guest)
	check(t, second(client.LinkAccount(patient(t), w.logins[0], token(s), client.Register("survivor", password))))
	revoked := token(w.signIn(t, 0, guest))
	check(t, client.SignOut(patient(t), w.logins[0], revoked))
	ways := []client.Credential{guest, client.Password("survivor", password), client.FromToken(token(s))}

	w.MariaDB.Stop()
	for i, c := range append(ways, newGuest(), client.Register("newcomer", password), client.External("studio", "signed:New")) {
		if told := w.refused(t, i%2, c, musterv1.Code_CODE_UNAVAILABLE); strings.Contains(told.GetMessage(), w.MariaDB.Addr) {
			t.Errorf("the client learns the database's address: %v", told)
		}
	}
	_ = wantCode(t, client.SignOut(patient(t), w.logins[1], token(s)), musterv1.Code_CODE_UNAVAILABLE)
	w.wantZones(t, "eu-1", "us-1")

	w.MariaDB.Start()
	for i, c := range ways {
		testenv.Eventually(t, rig.Patience, func() error {
			back, err := w.try(t, i%2, c)
			if err == nil && back.PlayerID() != s.PlayerID() {
				t.Errorf("way %d leads to %s", i, back.PlayerID())
			}
			return err
		})
	}
	_ = w.refused(t, 1, client.FromToken(revoked), musterv1.Code_CODE_TOKEN_INVALID)
}
