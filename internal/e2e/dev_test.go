package e2e

import (
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestJourneysInDev(t *testing.T) {
	c := rig.Dev(t, journeySettings...)
	dev := c.StartDev()
	wantText(t, dev.Output(), c.Page, c.Entrance, c.Admin, "Bearer ")
	journeys(t, c)
	dev.Stop()
}

func TestDevKeepsItsDataAcrossAStopAndACrash(t *testing.T) {
	c, account := rig.Dev(t), client.Register("keeper", "correct horse")
	c.Secret = ""
	dev := c.StartDev()
	wantFailure(t, c.Command([]string{"dev"}), "already", "--data")
	winner, loser := meet(t, signIn(t, c.Login, account), signIn(t, c.Login, newGuest()))
	loser.Close()
	playOut(t, winner)
	dev.Kill()
	wantFailure(t, c.Command([]string{"status"}), "does not answer")

	account = client.Password("keeper", "correct horse")
	dev = c.StartDev()
	s := signIn(t, c.Login, account)
	wantRecord(t, s, 1, 1)
	cutShort, _ := meet(t, s, signIn(t, c.Login, newGuest()))
	dev.Stop()
	if ending := playOut(t, cutShort).GetEnding(); ending != musterv1.Ending_ENDING_SHUTDOWN {
		t.Fatalf("the battle ended as %s", ending)
	}
	wantCode(t, closed(t, s), musterv1.Code_CODE_SHUTTING_DOWN)

	c.StartDev()
	won := uint32(1)
	if slices.Contains(cutShort.Result().GetWinners(), s.PlayerID()) {
		won++
	}
	wantRecord(t, signIn(t, c.Login, account), 2, won)
}

func TestDevHandsOutItsPublicHostAndKeepsTheAdminPortToItself(t *testing.T) {
	c := rig.Dev(t)
	elsewhere := func(addr string) string { return strings.Replace(addr, "127.0.0.1", "127.0.0.2", 1) }
	wantText(t, c.StartDev("--public-host", "127.0.0.2").Output(), elsewhere(c.Page), elsewhere(c.Entrance), c.Admin)
	host := signIn(t, elsewhere(c.Login), newGuest())
	battle, _ := meet(t, host, signIn(t, elsewhere(c.Login), newGuest()))
	for _, addr := range []string{host.Lobby().GetPublicAddr(), battle.Hop().GetWebsocketUrl(), awaitSeat(t, elsewhere(c.Entrance))} {
		wantText(t, addr, "127.0.0.2:")
	}
	if conn, err := net.Dial("tcp", elsewhere(strings.TrimPrefix(c.Admin, "http://"))); err == nil {
		_ = conn.Close()
		t.Fatal("the admin port listens on the public host")
	}
}

func TestAFullClusterSaysSoAndRecovers(t *testing.T) {
	c := rig.Dev(t, "lobby.capacity=3", "battle.capacity=1", "battlemgr.worker_wait=500ms")
	c.StartDev()
	ctx := patient(t)
	var s []*client.Session
	for range 6 {
		s = append(s, signIn(t, c.Login, newGuest()))
	}
	late := newGuest()
	_, err := client.Login(ctx, c.Login, late)
	wantCode(t, err, musterv1.Code_CODE_FULL, "lobby", "try again")

	playing, leaving := meet(t, s[0], s[1])
	meet(t, s[2], s[3])
	check(t, errors.Join(s[4].Queue(ctx, "duel"), s[5].Queue(ctx, "duel")))
	for _, waiting := range s[4:] {
		_, err = waiting.Assignment(ctx)
		wantCode(t, err, musterv1.Code_CODE_FULL, "muster run battle")
	}

	leaving.Close()
	playOut(t, playing)
	awaitAbility(t, c, cluster.Battle, 1)
	check(t, errors.Join(s[4].Queue(ctx, "duel"), s[5].Queue(ctx, "duel")))
	enter(t, s[4])
	s[1].Close()
	awaitAbility(t, c, cluster.Lobby, 5)
	signIn(t, c.Login, late)
}

func TestDevRunsTheStreamConfiguration(t *testing.T) {
	c := rig.Dev(t)
	c.StartDev("--config", rig.Config(t, "supervised-stream.yaml"))
	streamEntrance(t, c)
	if code, _ := rig.Get(t, c.Entrance+"/?app=standin"); code != http.StatusNotFound {
		t.Fatalf("with --config the default stream answers %d", code)
	}
}

// wantFailure requires exit code 1 and an error that says these things.
func wantFailure(t *testing.T, command rig.Command, says ...string) string {
	t.Helper()
	p := command.Start(t)
	if code := p.Wait(rig.Patience); code != 1 {
		t.Fatalf("%s exited with %d:\n%s", p, code, p.Log())
	}
	wantText(t, p.Log(), says...)
	return p.Log()
}

func TestMistakesAtTheCommandLineAreNamed(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = taken.Close() }()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	typo := filepath.Join(t.TempDir(), "typo.yaml")
	check(t, os.WriteFile(typo, []byte("battle:\n  capacty: 5\n"), 0o600))
	dev := func(set ...string) rig.Command { return rig.Dev(t).Command([]string{"dev"}, set...) }
	run := func(args ...string) rig.Command { return rig.Command{Args: append([]string{"run"}, args...)} }

	for name, mistake := range map[string]struct {
		command rig.Command
		says    []string
	}{
		"taken TCP port":      {dev("login.port=" + port), []string{"login.port", port}},
		"taken HTTP port":     {dev("lobby.http_port=" + port), []string{"lobby.http_port", port}},
		"taken admin port":    {dev("admin.port=" + port), []string{"--set admin.port=", port}},
		"taken entrance port": {dev("stream.entrance_port=" + port), []string{"--set stream.entrance_port=", port}},
		"taken node port":     {dev("node.port=" + port), []string{"--set node.port=", port}},
		"wildcard":            {dev("node.public_host=0.0.0.0"), []string{"public_host", "wildcard"}},
		"wildcard flag":       {rig.Dev(t).Command([]string{"dev", "--public-host", "::"}), []string{"public_host", "wildcard"}},
		"URL as host":         {dev("node.public_host=http://localhost:80"), []string{"public_host", "no scheme"}},
		"misspelt --set":      {dev("battle.capcity=3"), []string{"battle.capcity", "battle.capacity"}},
		"misspelt in a file":  {run("battle", "--config", typo), []string{"typo.yaml:2", "battle.capacity"}},
		"misspelt variable":   {rig.Command{Args: []string{"run", "battle"}, Env: []string{"MUSTER_CLUSTER_SECRT=x"}}, []string{"MUSTER_CLUSTER_SECRET"}},
		"misspelt mode":       {dev("modes.dual.time_limit=1s"), []string{"modes.dual", "duel"}},
		"missing engine":      {dev("stream.apps.standin.command=/no/such/engine,{streamer_url}"), []string{"/no/such/engine"}},
		"missing secret":      {run("login", "--config", rig.Config(t, "cluster.yaml")), []string{"MUSTER_CLUSTER_SECRET"}},
		"short secret":        {run("login", "--set", "cluster.secret=hunter2"), []string{"32"}},
		"no stores":           {run("login", "--set", "cluster.secret="+strings.Repeat("s", 32)), []string{"--config", "muster dev"}},
		"unknown role":        {run("lobyy"), []string{"lobyy", "lobby"}},
		"no dev running":      {rig.Dev(t).Command([]string{"status"}), []string{"no `muster dev` is running"}},
		"no such bot":         {rig.Dev(t).Command([]string{"bots", "--players", "2", "--mode", "chess"}), []string{"chess"}},
	} {
		t.Run(name, func(t *testing.T) {
			if log := wantFailure(t, mistake.command, mistake.says...); strings.Contains(log, "hunter2") {
				t.Fatalf("the error shows the secret: %s", log)
			}
		})
	}
}

func TestTheREADMEsFirstScreenSaysWhatMusterIsAndGivesTheTwoCommands(t *testing.T) {
	lines := strings.Split(string(must(os.ReadFile(filepath.Join(testenv.Root(t), "README.md")))(t)), "\n")
	wantText(t, strings.Join(lines[:min(24, len(lines))], "\n"), "game-server cluster", "make run", "make test")
}
