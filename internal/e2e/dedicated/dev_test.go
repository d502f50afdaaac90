//go:build linux

package dedicated

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	guess "github.com/muster/muster/examples/dedicated"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const adminToken = "the-admin-token-of-these-tests-only"

// workersOf returns their addresses for operators.
func workersOf(c *rig.Cluster) (addrs []string) {
	for _, n := range c.Status() {
		if n.Role == cluster.Battle {
			addrs = append(addrs, n.OpsAddr)
		}
	}
	return addrs
}

func TestTheExampleIsPlayedInDev(t *testing.T) {
	c := rig.Dev(t, rig.GuessSettings(t)...)
	c.StartDev("--config", filepath.Join(testenv.Root(t), "examples/dedicated/muster.yaml"))
	wantTheExamplePlayed(t, c)

	t.Run("from a room", func(t *testing.T) {
		host, guest := signIn(t, c), signIn(t, c)
		room, err := host.OpenRoom(patient(t), guess.Mode)
		check(t, err)
		_, err = guest.JoinRoom(patient(t), room.GetRoomId())
		check(t, err)
		check(t, guest.SetReady(patient(t), true))
		testenv.Eventually(t, rig.Patience, func() error { return host.StartRoom(patient(t)) })
		host.awaitPlace()
		guest.awaitPlace()
		if _, err := host.Join(patient(t), host.place); musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID {
			t.Errorf("joining it as a Go battle: %v", err)
		}
		playGuess(host, guest)
		guest.wantEnd(musterv1.Ending_ENDING_FINISHED, "")
	})
	t.Run("by the frames in the docs", func(t *testing.T) { playTheDocs(t, c) })
	t.Run("by bots that run a command", func(t *testing.T) {
		bots := func(client ...string) *rig.Process {
			command := c.Command([]string{"bots", "--json", "--players", "2", "--mode", guess.Mode})
			command.Args = slices.Concat(command.Args, []string{"--"}, client)
			return command.Start(t)
		}
		if report := c.Report(bots(os.Args[0], asClient, "{host}:{port}", "{pass}")); report.Journeys != 2 || report.Decided != 1 {
			t.Errorf("the bots report %+v", report)
		}
		if failures := metric(t, workersOf(c), `muster_dedicated_failures_total{mode="guess"}`); failures != 0 {
			t.Errorf("%v servers count as failed, though each exited after its result", failures)
		}
		if p := bots(os.Args[0], asClient, "{addr}", "forged"); p.Wait(rig.Patience) != 1 || !strings.Contains(p.Output(), "CODE_PASS_INVALID") {
			t.Errorf("bots with a forged pass said %s%s", p.Output(), p.Log())
		}
	})
}

func TestServersKeepToTheirOwnBattlesAndTheirFailuresAreRecorded(t *testing.T) {
	ps := newPuppets(t)
	c := rig.Dev(t, slices.Concat(
		[]string{"stream.apps.standin.warm=0", "log.level=info", "admin.token=" + adminToken, "node.drain_timeout=10m"},
		ps.mode("plain", "server.linger=1s"), ps.mode("cold", "server.warm=0", "server.slots=1"), ps.mode("open", "server.warm=0", "server.backfill=true"),
		ps.mode("frail", "server.warm=0", "server.health_timeout=2s"), ps.mode("brief", "server.warm=0", "time_limit=1s"),
		ps.mode("lonely", "server.warm=0", "server.empty_timeout=1s"), ps.mode("agones", "server.warm=0", "server.agones=true"),
		[]string{"modes.broken.server.command=false,{port}", "modes.broken.server.teams=1", "modes.broken.server.slots=1"},
	)...)
	dev := c.StartDev()
	workers := workersOf(c)
	// run gives the puppets' failures to the subtest.
	run := func(name string, test func(t *testing.T, serverOf func(*player) *puppet)) {
		t.Run(name, func(t *testing.T) {
			test(t, func(who *player) *puppet { return &puppet{t: t, env: ps.of(who).env, silent: ps.of(who).silent} })
		})
	}

	run("tokens and passes", func(t *testing.T, serverOf func(*player) *puppet) {
		a, b := pair(t, c, "plain")
		x, _ := pair(t, c, "plain")
		own, other := serverOf(a), serverOf(x)
		for name, value := range own.env {
			if strings.HasPrefix(name, "MUSTER_") || strings.Contains(value, c.Secret) || name == "AGONES_SDK_HTTP_PORT" {
				t.Errorf("the server has the variable %s", name)
			}
		}
		if status, _ := own.send("POST", "/v1/result", other.env["BATTLE_API_TOKEN"], object{}); status != http.StatusUnauthorized {
			t.Errorf("another server's token got %d", status)
		}
		own.post("/shutdown", nil, http.StatusForbidden, "modes.plain.server.agones")
		pass := object{"pass": a.pass()}
		other.post("/v1/admit", pass, http.StatusForbidden, "CODE_PASS_INVALID")
		own.post("/v1/admit", pass, http.StatusOK, a.PlayerID())
		own.post("/v1/admit", pass, http.StatusForbidden, "CODE_PASS_USED")

		if a.signInAgain(); a.BattleID() != a.place.GetBattleId() {
			t.Errorf("a new login is in battle %q", a.BattleID())
		}
		own.admit(a)
		for _, path := range []string{"/v1/battles?q=" + a.place.GetBattleId(), "/v1/instances"} {
			await(t, "the server's address at "+path, func() bool {
				_, page := rig.Get(t, c.Admin+path, "Authorization", "Bearer "+adminToken)
				return strings.Contains(page, a.place.GetBattle().GetPublicAddr()) && strings.Contains(page, a.place.GetBattleId())
			})
		}

		own.post("/v1/result", object{"scores": []object{{"playerId": x.PlayerID(), "score": 9}}}, http.StatusBadRequest, "no playerId of this battle")
		own.win(b)
		if r := a.wantEnd(musterv1.Ending_ENDING_FINISHED, ""); !slices.Equal(r.GetWinners(), []string{b.PlayerID()}) {
			t.Errorf("the result is %v", r)
		}
		own.wantGone()
		other.win(x)
		await(t, "a server's output", func() bool { return strings.Contains(dev.Log(), "my token is ***") })
		if strings.Contains(dev.Log(), own.env["BATTLE_API_TOKEN"]) {
			t.Error("the log has a token")
		}
	})
	run("crashes", func(t *testing.T, serverOf func(*player) *puppet) {
		a, b := signIn(t, c), signIn(t, c)
		for range 3 { // the two workers have a slot each
			match("cold", a, b)
			serverOf(a).kill()
			a.wantEnd(musterv1.Ending_ENDING_FAULT, "server_exited")
			b.wantEnd(musterv1.Ending_ENDING_FAULT, "server_exited")
		}
		if profile, err := a.Profile(patient(t)); err != nil || len(profile.GetWallet())+len(profile.GetRatings()) > 0 {
			t.Errorf("the profile is %v, %v", profile, err)
		}
		if failures := metric(t, workers, `muster_dedicated_failures_total{mode="cold"}`); failures != 3 {
			t.Errorf("%v failures are counted", failures)
		}
	})
	run("taken slots are known to the queue", func(t *testing.T, serverOf func(*player) *puppet) {
		slots := func(want int) {
			await(t, fmt.Sprint(want, " free slots"), func() bool {
				free := 0
				for _, ops := range workers {
					var d node.Diagnosis
					if node.Ask(t.Context(), http.MethodGet, ops, "/diagnosis", adminToken, &d) != nil {
						return false
					}
					free += d.Entry.Slots["cold"]
				}
				return free == want
			})
		}
		slots(2)
		a, _ := pair(t, c, "cold")
		slots(1)
		serverOf(a).kill()
		slots(2)
	})
	for mode, end := range map[string]*musterv1.Result{
		"frail":  {Ending: musterv1.Ending_ENDING_FAULT, Reason: "server_hung"},
		"brief":  {Ending: musterv1.Ending_ENDING_FAULT, Reason: "time_limit"},
		"lonely": {Ending: musterv1.Ending_ENDING_ABANDONED, Reason: "no_players"},
		"agones": {Ending: musterv1.Ending_ENDING_ABANDONED, Reason: "server_shutdown"},
	} {
		run(end.GetReason(), func(t *testing.T, serverOf func(*player) *puppet) {
			a, _ := pair(t, c, mode)
			server := serverOf(a)
			if server.silent.Store(true); mode == "agones" {
				if "http://127.0.0.1:"+server.env["AGONES_SDK_HTTP_PORT"] != server.env["BATTLE_API_URL"] {
					t.Errorf("AGONES_SDK_HTTP_PORT is %q", server.env["AGONES_SDK_HTTP_PORT"])
				}
				if _, answer := server.send("GET", "/gameserver", "", nil); !strings.Contains(answer, `"Allocated"`) || !strings.Contains(answer, a.PlayerID()) {
					t.Errorf("the GameServer is %s", answer)
				}
				server.post("/shutdown", object{}, http.StatusOK, "{}")
			}
			a.wantEnd(end.GetEnding(), end.GetReason())
			server.wantGone()
			await(t, "the slot", func() bool {
				return metric(t, workers, fmt.Sprintf(`muster_dedicated_slots{mode=%q,state="active"}`, mode)) == 0
			})
		})
	}
	run("backfill", func(t *testing.T, serverOf func(*player) *puppet) {
		a, b := pair(t, c, "open")
		server := serverOf(a)
		server.admit(a)
		server.admit(b)
		server.post("/v1/leave", object{"playerId": b.PlayerID()}, http.StatusOK, "")
		if _, err := insist(t, b.FindBattle); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND {
			t.Errorf("one who has left looks for the battle: %v", err)
		}
		late := signIn(t, c)
		if match("open", late); late.place.GetBattleId() != a.place.GetBattleId() {
			t.Fatalf("the latecomer was sent to %v", late.place)
		}
		server.admit(late)
		server.win(late)
		if r := late.wantEnd(musterv1.Ending_ENDING_FINISHED, ""); len(r.GetStandings()) != 3 {
			t.Errorf("the result is %v", r)
		}
	})
	t.Run("doctor", func(t *testing.T) {
		await(t, "the doctor to see the broken mode", func() bool {
			doctor := c.Command([]string{"doctor", "--no-journey"}).Start(t)
			doctor.Wait(rig.Patience)
			return slices.ContainsFunc(strings.Split(doctor.Output(), "\n"), func(line string) bool {
				return strings.Contains(line, "mode broken") && strings.Contains(line, "just failed")
			})
		})
	})
	run("a drain waits", func(t *testing.T, serverOf func(*player) *puppet) {
		a, _ := pair(t, c, "plain")
		worker, server := a.place.GetBattle().GetNodeId(), serverOf(a)
		drain := c.Command([]string{"drain", worker}).Start(t)
		await(t, "the drain", func() bool { return strings.Contains(dev.Log(), "waiting for them to end") })
		x, _ := pair(t, c, "plain")
		if x.place.GetBattle().GetNodeId() == worker || !drain.Running() || !server.running() {
			t.Fatalf("while %s drains, a battle went to %v; the command said %q", worker, x.place, drain.Output())
		}
		server.admit(a)
		server.win(a)
		a.wantEnd(musterv1.Ending_ENDING_FINISHED, "")
		drain.Succeed(rig.Patience)
	})
}

func TestStoppingDevEndsItsServersAndRecordsWhy(t *testing.T) {
	ps := newPuppets(t)
	c := rig.Dev(t, append(ps.mode("plain"), "stream.apps.standin.warm=0")...)
	dev := c.StartDev()
	a, _ := pair(t, c, "plain")
	a.Close()
	if dev.Stop(); ps.of(a).running() {
		t.Error("the server has outlived the cluster")
	}
	c.StartDev()
	a.signInAgain()
	a.wantEnd(musterv1.Ending_ENDING_SHUTDOWN, "drain_deadline")
}

func TestModesThatCannotWorkAreRefusedAtStart(t *testing.T) {
	for want, set := range map[string]string{
		"modes.duel.server: the game's code has a mode":  "modes.duel.server.command=sh,{port} modes.duel.server.teams=1",
		`modes.x.server.command: cannot run "./missing"`: "modes.x.server.command=./missing,{port} modes.x.server.teams=1",
		"modes.X: a name is a lower-case letter":         "modes.X.server.command=sh,{port} modes.X.server.teams=1",
		"modes.x.server: teams is []":                    "modes.x.server.command=sh,{port}",
		"holds 2 ports":                                  "modes.x.server.command=sh,{port} modes.x.server.teams=1 battle.server_port_max=7701",
	} {
		if p := rig.Dev(t, strings.Fields(set)...).Command([]string{"dev"}).Start(t); p.Wait(rig.Patience) == 0 || !strings.Contains(p.Log(), want) {
			t.Errorf("%s: got %q, want %q", set, p.Log(), want)
		}
	}
}
