//go:build real

package crowd

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const patience = 5 * time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFullClusterSaysWhenToComeBackAndLetsInAsManyAsLeave(t *testing.T) {
	capacity := testenv.Size(200)
	c := rig.Stores(t, fmt.Sprint("lobby.capacity=", capacity))
	c.RunAll(cluster.Login, cluster.PlayerMgr, cluster.Lobby)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	first, later := New(c.Login), New(c.Login)
	defer first.Leave()
	defer later.Leave()
	check(t, first.Enter(ctx, capacity, 8))

	ended := make(chan error, 1)
	go func() { ended <- later.Enter(ctx, 2*capacity, 2*capacity) }()
	await := func(refusals, inside int) {
		t.Helper()
		testenv.Eventually(t, patience, func() error {
			if len(ended) > 0 {
				t.Fatalf("the crowd has stopped: %v", <-ended)
			} else if in := len(later.Inside()); in > inside {
				t.Fatalf("%d have got in, with room for %d", in, inside)
			} else if refused := len(later.Refusals()); refused < refusals || in < inside {
				return fmt.Errorf("%d are in, after %d refusals", in, refused)
			}
			return nil
		})
	}
	await(2*capacity, 0)
	check(t, first.Answered(ctx))
	first.Leave()
	await(0, capacity)
	await(len(later.Refusals())+capacity, capacity)
	if cancel(); !errors.Is(<-ended, context.Canceled) {
		t.Fatal("the rest have not kept trying")
	}
}

func TestEveryoneGetsBackInAfterTheirSocketsBreakAndTheirLobbyDies(t *testing.T) {
	players := testenv.Size(2000)
	c := rig.Stores(t, "login.sign_ins=8")
	nodes := c.RunAll(cluster.Lobby, cluster.Login, cluster.PlayerMgr)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	all := New(c.Login, client.WithRelogin(patience))
	defer all.Leave()
	check(t, all.Enter(ctx, players, players))

	all.Cut()
	check(t, all.Answered(ctx))
	heir := c.Ready(c.Launch(cluster.Lobby))
	nodes[0].Kill()
	check(t, all.Answered(ctx))
	for _, s := range all.Inside() {
		if at := s.Lobby().GetNodeId(); at != heir.ID {
			t.Fatalf("%s is on %s", s.PlayerID(), at)
		}
	}
}
