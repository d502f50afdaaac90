//go:build real

package unity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/swarm"
	"github.com/muster/muster/internal/testenv"
)

const adminToken = "a-token-for-the-tests-of-the-csharp-sdk"

// With these, nothing ends or is refused because the machine is slow.
var settings = []string{
	"admin.token=" + adminToken, "node.region=home", "node.resume_grace=10m", "battle.join_timeout=5m", "modes.duel.time_limit=10m",
	"modes.race.queue.ready_check=5m", "lobby.request_rate=1000", "lobby.chat_rate=1000", "lobby.world_chat_rate=1000",
}

func TestInDev(t *testing.T) {
	t.Parallel()
	c := rig.Dev(t, settings...)
	c.Binary = Binary(t)
	c.StartDev()
	program := Clients(t)
	operate := func(t *testing.T) orders {
		return orders{
			"mail":  func(player string) { mail(t, c, player) },
			"drain": func(node string) { c.Command([]string{"drain", node}).Start(t).Succeed(rig.Patience) },
		}
	}
	for _, name := range []string{"Accounts", "Wallet", "FriendsAndChats", "Parties", "Rooms", "Matchmaking", "LobbyDrain"} {
		t.Run(name, func(t *testing.T) { scenario(t, program, operate(t), "LobbyScenarios."+name, c.Login) })
	}
	t.Run("TCP with UDP", func(t *testing.T) { scenario(t, program, nil, "BattleScenarios.Carrier", c.Login, "udp") })
	t.Run("TCP alone", func(t *testing.T) { scenario(t, program, nil, "BattleScenarios.Carrier", c.Login, "socket") })
	t.Run("WebSocket", func(t *testing.T) {
		scenario(t, program, nil, "BattleScenarios.Carrier", strings.Replace(c.Page, "http", "ws", 1), "socket")
	})
	t.Run("a trip, a spectator and a way back in", func(t *testing.T) {
		scenario(t, program, nil, "BattleScenarios.TravelWatchAndComeBack", c.Login)
	})
	t.Run("the sample plays a duel", func(t *testing.T) {
		sample := testenv.CompileCSharp(t, "-define:UNITY_5_3_OR_NEWER",
			"client/unity/Runtime", "client/unity/Samples~", "client/unity/Tests~/Runner.cs", "client/unity/Tests~/Sample")
		idle := func(ctx context.Context, _ *client.Battle) error { <-ctx.Done(); return ctx.Err() }
		scenario(t, sample, orders{"leave": opponent(t, c, idle)}, "SampleTests.Plays", c.Login, t.TempDir())
	})
	t.Run("a duel against a Go bot over UDP, through cut sockets and a drain", func(t *testing.T) {
		game, err := spec.Assemble(arena.Game())
		check(t, err)
		brain, _ := swarm.BrainFor(game, "duel")
		obey := operate(t)
		obey["leave"] = opponent(t, c, brain)
		scenario(t, program, obey, "BattleScenarios.Duel", c.Login)
	})
}

func TestOverTLS(t *testing.T) {
	t.Parallel()
	certificate := testenv.WriteCertificate(t, t.TempDir())
	c := rig.Dev(t, append(settings, "node.tls.cert_file="+certificate.CertFile, "node.tls.key_file="+certificate.KeyFile)...)
	c.Binary = Binary(t)
	c.StartDev()
	program := Clients(t)
	scenario(t, program, nil, "BattleScenarios.Carrier", "tls://"+c.Login, "udp", certificate.CertFile)
	scenario(t, program, nil, "BattleScenarios.Carrier", strings.Replace(c.Page, "http", "wss", 1), "socket", certificate.CertFile)
	scenario(t, program, nil, "BattleScenarios.ForgottenTls", c.Login)
}

func TestThroughKilledNodes(t *testing.T) {
	t.Parallel()
	c := rig.Stores(t, settings...)
	c.Binary = Binary(t)
	c.Ready(c.Command([]string{"run", "login", "playermgr", "battlemgr"}).Start(t))
	started := c.RunAll(cluster.Lobby, cluster.Battle)
	nodes := map[string]*rig.Process{"lobby": started[0], "battle": started[1]}
	program := Clients(t)
	obey := orders{
		"checkpoint": func(battle string) { awaitCheckpoint(t, c, battle) },
		"replace": func(role string) {
			heir := c.Run(cluster.Role(role))
			nodes[role].Kill()
			nodes[role] = heir
		},
	}
	scenario(t, program, obey, "BattleScenarios.Restore", c.Login)
	scenario(t, program, obey, "LobbyScenarios.LobbyLoss", c.Login)
}

// opponent queues a Go client for a duel, which brain plays until the order that is returned makes it leave.
func opponent(t *testing.T, c *rig.Cluster, brain swarm.Brain) func(string) {
	ctx, leave := context.WithCancel(t.Context())
	t.Cleanup(leave)
	s, err := client.Login(ctx, c.Login, client.Guest(client.NewDeviceID(), "Bot"))
	check(t, err)
	t.Cleanup(s.Close)
	ended := make(chan error, 1)
	go func() {
		b, err := s.Play(ctx, "duel")
		if err == nil {
			err = brain(ctx, b)
			b.Close()
		}
		ended <- err
	}()
	return func(string) {
		leave()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the bot ended with %v", err)
		}
	}
}

func mail(t *testing.T, c *rig.Cluster, player string) {
	task := fmt.Sprintf(`{"mail": {"players": [%q], "subject": "A gift", "reward": {"coins": 7}}}`, player)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.Admin+"/v1/tasks", strings.NewReader(task))
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	if check(t, response.Body.Close()); response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("the task was answered with %s", response.Status)
	}
}

// awaitCheckpoint waits until Redis holds what has happened so far. The next one written may have been taken before.
func awaitCheckpoint(t *testing.T, c *rig.Cluster, battle string) {
	d, err := directory.Dial(directory.Settings{URL: "redis://" + c.Redis.Addr}, "example")
	check(t, err)
	defer func() { _ = d.Close() }()
	redis, prefix := directory.Client(d), d.Prefix()
	seen := map[string]bool{}
	testenv.Eventually(t, rig.Patience, func() error {
		fields, err := redis.HGetAll(t.Context(), prefix+"checkpoint:"+battle).Result()
		if err == nil {
			seen[fmt.Sprint(fields)] = true
		}
		if len(seen) < 3 {
			return errors.Join(err, fmt.Errorf("%d checkpoints were seen", len(seen)))
		}
		return nil
	})
}
