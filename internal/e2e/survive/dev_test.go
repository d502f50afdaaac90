package survive

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func drain(t *testing.T, c *rig.Cluster, worker string) *rig.Process {
	return c.Command([]string{"drain", worker}).Start(t)
}

// on starts battles until one is on this worker, and ends the others.
func on(worker string, start func() *player) *player {
	for {
		p := start()
		if p.worker() == worker {
			return p
		}
		defer p.finish()
	}
}

func TestDrainingAWorkerOfDevMovesItsBattlesAndLosesNoMessage(t *testing.T) {
	c := rig.Dev(t, "node.drain_timeout=8s")
	c.Binary = Binary(t)
	c.StartDev()
	plain := play(t, c.Login, "count")
	from := plain.worker()
	web := on(from, func() *player { return play(t, webLogin(c), "count") })
	away := on(from, func() *player { return play(t, c.Login, "count") })
	pinned := on(from, func() *player { return play(t, c.Login, "pinned") })
	watcher := signIn(t, c.Login)
	watcher.follow(watcher.session.Watch(patient(t), plain.ID()))

	var stops []func()
	for _, p := range []*player{plain, web, away} {
		stops = append(stops, p.chatter())
	}
	plain.await("UDP", func() bool { return plain.LinkStats().UDP })
	away.wire.only(away.session.Lobby().GetPublicAddr())
	draining := drain(t, c, from)
	for _, p := range []*player{plain, web, watcher} {
		p.await("the move", func() bool { return p.worker() != from })
	}
	plain.await("UDP at the new worker", func() bool { return plain.LinkStats().UDP })

	// Only when the old door has shut does the one who was away come back.
	pinned.wantEnd(musterv1.Ending_ENDING_SHUTDOWN, "drain_deadline")
	if said := draining.Succeed(rig.Patience); !strings.Contains(said, from+" is empty") {
		t.Errorf("the command said %q", said)
	}
	away.wire.only("")
	for _, stop := range stops {
		stop()
	}
	check(t, plain.SendUnreliable(0, &pb.Walk{Y: -1e6}))
	plain.await("a call that may be lost", func() bool { return plain.walker().GetY() < 0 })
	for _, p := range []*player{plain, web, away} {
		if p.finish(); p.LinkStats().Moves != 1 || p.Restores() != 0 {
			t.Errorf("%d moves and %d restores", p.LinkStats().Moves, p.Restores())
		}
	}
	for _, n := range c.Status() {
		if n.ID == from && (n.State != "draining" || n.Ability != 0) {
			t.Errorf("the drained worker is listed as %+v", n)
		}
	}

	t.Run("a battle that outgrows its checkpoints ends alone", func(t *testing.T) {
		calm, bloated := play(t, c.Login, "count"), play(t, c.Login, "count")
		bloated.order("bloat")
		bloated.wantEnd(musterv1.Ending_ENDING_FAULT, "checkpoint_too_large")
		calm.finish()
	})
	t.Run("mistakes are named", func(t *testing.T) {
		if p := drain(t, c, "battle-none"); p.Wait(rig.Patience) != 1 || !strings.Contains(p.Log(), "muster status") {
			t.Errorf("an unknown node: %s", p.Log())
		}
		n := c.Status()[0]
		response, err := http.Post("http://"+n.OpsAddr+"/drain?node="+n.ID, "", http.NoBody)
		check(t, err)
		if check(t, response.Body.Close()); response.StatusCode != http.StatusUnauthorized || c.Status()[0].State != "serving" {
			t.Errorf("without the token: %s", response.Status)
		}
	})
}

func TestATripThatTheClientNeverHearsOfFailsAfterItsTimeout(t *testing.T) {
	t.Parallel()
	c := rig.Dev(t)
	c.Binary = Binary(t)
	c.StartDev()
	p, watcher := play(t, c.Login, "count"), signIn(t, c.Login)
	watcher.follow(watcher.session.Watch(patient(t), p.ID()))
	var ordered uint64
	watcher.await("the tick", func() bool { ordered = watcher.tick; return true })
	check(t, p.Call(patient(t), 0, wrapperspb.String("travel")))
	p.wire.only(p.session.Lobby().GetPublicAddr())
	watcher.await("the failure", func() bool { return watcher.failedTrip != 0 })
	// A loaded machine drops ticks, so game time is the shorter.
	if waited := time.Duration(watcher.failedTrip-ordered) * time.Second / 20; waited < sim.TripTimeout*4/5 || waited > sim.PlaceKept {
		t.Errorf("the trip failed after %v", waited)
	}
	if place, err := p.session.FindBattle(patient(t)); place.GetBattleId() != p.ID() {
		t.Errorf("the player is in %v, %v", place, err)
	}
}
