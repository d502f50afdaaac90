package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/gate/gatetest"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var linkSettings = []string{"node.resume_grace=10s", "modes.duel.time_limit=5m"}

// links is what must hold of links in `muster dev` and on real stores alike. The
// second Login may be the first.
func links(t *testing.T, c *rig.Cluster, secondLogin string) {
	t.Run("a socket that closes while its login is checked leaves no session", func(t *testing.T) { closedDuringLogin(t, c) })
	for _, test := range []struct {
		name string
		run  func(*testing.T, *rig.Cluster)
	}{
		{"a new login succeeds though the old session's socket is broken, and the old is told when it returns", loginOverBrokenSocket},
		{"a new login stays reachable when the old session's silent socket times out", loginOutlivesSilentSocket},
		{"a player whose sockets are cut stays in the battle, and leaves it when the grace ends", cutDuringBattle},
		{"of logins through two Login nodes at the same moment one remains, and the others are told why", func(t *testing.T, c *rig.Cluster) {
			oneOfManyLogins(t, c.Login, secondLogin)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, c)
		})
	}
}

func TestLinksInDev(t *testing.T) {
	c := rig.Dev(t, linkSettings...)
	c.StartDev()
	links(t, c, c.Login)
}

func signInWith(t *testing.T, addr string, c client.Credential, options ...client.Option) *client.Session {
	t.Helper()
	s := must(client.Login(patient(t), addr, c, options...))(t)
	t.Cleanup(s.Close)
	return s
}

// signInShakily returns a session, and the network under it.
func signInShakily(t *testing.T, addr string, c client.Credential) (*client.Session, *gatetest.Network) {
	t.Helper()
	network := new(gatetest.Network)
	return signInWith(t, addr, c, client.WithDialer(network.Dial), client.WithRelogin(0)), network
}

func awaitLink(t *testing.T, b *client.Battle, holds func(client.LinkStats) bool) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if stats := b.LinkStats(); !holds(stats) {
			return fmt.Errorf("the link is still %+v", stats)
		}
		return nil
	})
}

func closedDuringLogin(t *testing.T, c *rig.Cluster) {
	hop := firstHop(t, c.Login, client.NewDeviceID()).GetLobby()
	awaitAbility(t, c, cluster.Lobby, 1)
	w := dial(t, hop.GetPublicAddr())
	w.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: 1, Pass: hop.GetPass()}}})
	check(t, w.conn.Close())
	awaitAbility(t, c, cluster.Lobby, 0)
}

func loginOverBrokenSocket(t *testing.T, c *rig.Cluster) {
	account := newGuest()
	older, network := signInShakily(t, c.Login, account)
	network.Down.Store(true)
	network.Cut()
	newer := signIn(t, c.Login, account)
	network.Down.Store(false)
	wantCode(t, closed(t, older), musterv1.Code_CODE_REPLACED)
	wantRecord(t, newer, 0, 0)
}

func loginOutlivesSilentSocket(t *testing.T, c *rig.Cluster) {
	device := client.NewDeviceID()
	hop := firstHop(t, c.Login, device).GetLobby()
	relay := testenv.Proxy(t, hop.GetPublicAddr())
	check(t, dial(t, relay.Addr).hello(hop.GetPass()))
	relay.Block()
	newer := signIn(t, c.Login, client.Guest(device, ""))
	relay.Cut()
	// A link that breaks after the old one, and is never resumed, is the clock.
	later, network := signInShakily(t, c.Login, newGuest())
	network.Down.Store(true)
	network.Cut()
	wantCode(t, closed(t, later), musterv1.Code_CODE_CONNECTION_LOST)

	b, _ := meet(t, signIn(t, c.Login, newGuest()), newer) // which takes an event to reach it
	must(b.Next(patient(t)))(t)
}

func cutDuringBattle(t *testing.T, c *rig.Cluster) {
	shaky, network := signInShakily(t, c.Login, newGuest())
	steady := signIn(t, c.Login, newGuest())
	cut, other := meet(t, shaky, steady)
	awaitLink(t, cut, func(s client.LinkStats) bool { return s.UDP })
	ctx := patient(t)
	for range testenv.Size(100) {
		network.Cut()
		// Any verdict shows that the player is still in the battle.
		wantCode(t, cut.Call(ctx, 0, &musterv1.GetProfile{}), musterv1.Code_CODE_UNKNOWN_MESSAGE)
		must(shaky.Profile(ctx))(t)
	}
	if other.Result() != nil {
		t.Fatalf("the battle has ended: %v", other.Result())
	}
	network.Down.Store(true)
	network.Cut()
	if winners := playOut(t, other).GetWinners(); len(winners) != 1 || winners[0] != steady.PlayerID() {
		t.Fatalf("the winners are %v", winners)
	}
}

func TestDevServesTLSOnEveryPublicPortAndReloadsItsCertificate(t *testing.T) {
	dir := t.TempDir()
	cert := testenv.WriteCertificate(t, dir)
	c := rig.Dev(t, "node.tls.cert_file="+cert.CertFile, "node.tls.key_file="+cert.KeyFile, "modes.duel.time_limit=1s")
	page := "https" + strings.TrimPrefix(c.Page, "http")
	wantText(t, c.StartDev().Output(), page, "https"+strings.TrimPrefix(c.Entrance, "http"))

	_, err := client.Login(patient(t), c.Login, newGuest())
	wantCode(t, err, musterv1.Code_CODE_CONNECTION_LOST, "tls://")
	_, err = client.Login(patient(t), "tls://"+c.Login, newGuest())
	wantCode(t, err, musterv1.Code_CODE_UNAVAILABLE, "certificate")
	native := signInWith(t, "tls://"+c.Login, newGuest(), client.WithTLS(cert.Client))
	web := signInWith(t, "wss"+strings.TrimPrefix(c.Page, "http"), newGuest(), client.WithTLS(cert.Client))
	b, _ := meet(t, native, web)
	playOut(t, b)

	renewed := testenv.WriteCertificate(t, dir)
	testenv.Eventually(t, rig.Patience, func() error { return fetch(page, renewed.Client) })
	must(native.Profile(patient(t)))(t) // its socket is older than the certificate
	bots := c.Command([]string{"bots", "--json", "--players", "2", "--mode", "duel"})
	bots.Env = append(bots.Env, "SSL_CERT_FILE="+renewed.CertFile)
	if report := c.Report(bots.Start(t)); report.Journeys != 2 {
		t.Fatalf("%+v", report)
	}
}

func fetch(url string, config *tls.Config) error {
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestDevSimulatesABadNetwork(t *testing.T) {
	c := rig.Dev(t, linkSettings...)
	wantText(t, c.StartDev("--latency", "80ms", "--jitter", "10ms", "--loss", "20%").Output(), "80ms of latency", "20% loss")
	b, _ := meet(t, signIn(t, c.Login, newGuest()), signIn(t, c.Login, newGuest()))
	awaitLink(t, b, func(s client.LinkStats) bool {
		return s.UDP && s.RTT >= 80*time.Millisecond && s.LossIn > 0 && s.LossOut > 0
	})
}
