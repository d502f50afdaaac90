package e2e

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// enterCave starts a battle of caves for one new player.
func enterCave(t *testing.T, c *rig.Cluster, options ...client.Option) *client.Battle {
	t.Helper()
	s := must(client.Login(patient(t), c.Login, newGuest(), options...))(t)
	t.Cleanup(s.Close)
	must(s.OpenRoom(patient(t), "cave"))(t)
	check(t, s.StartRoom(patient(t)))
	b := enter(t, s)
	nextUntil(t, b, func(client.Update) bool { return walkerOf(b).ID != 0 })
	return b
}

func nextUntil(t *testing.T, b *client.Battle, done func(client.Update) bool) client.Update {
	t.Helper()
	for ctx := patient(t); ; {
		if u := must(b.Next(ctx))(t); done(u) {
			return u
		}
	}
}

func walkerOf(b *client.Battle) client.Entity[*pb.Walker] {
	for _, e := range client.Entities[*pb.Walker](b) {
		if e.Owner == b.PlayerID() {
			return e
		}
	}
	return client.Entity[*pb.Walker]{}
}

func predictedX(b *client.Battle) float32 {
	w, _ := client.Predicted(b, walkerOf(b).ID, func(w *pb.Walker, input proto.Message) { w.X += input.(*pb.Walk).GetX() })
	return w.GetX()
}

func TestInputsArePredictedAndCorrectedOnALossyNetwork(t *testing.T) {
	c := rig.Dev(t)
	c.Binary = cavesBinary(t)
	c.StartDev("--loss", "20", "--latency", "40ms")
	b := enterCave(t, c)
	var told float32
	client.OnChange(b, func(c client.Change[*pb.Walker]) { told += c.State.GetX() - c.Before.State.GetX() })

	const steps = 100
	me := walkerOf(b).ID
	for range steps {
		check(t, b.Input(me, &pb.Walk{X: 1}))
	}
	nextUntil(t, b, func(client.Update) bool {
		if x := predictedX(b); x != steps {
			t.Fatalf("with the server at %v, the prediction is %v", walkerOf(b).State.GetX(), x)
		}
		return walkerOf(b).State.GetX() == steps
	})

	check(t, b.Input(me, &pb.Walk{X: 50}))
	check(t, b.Input(me, &pb.Walk{X: 1}))
	guess := predictedX(b)
	refused := nextUntil(t, b, func(u client.Update) bool { return u.Refusal != nil })
	if corrected := predictedX(b); guess != steps+51 || corrected != steps+1 || refused.Refusal.GetReason() != "too_fast" || told != walkerOf(b).State.GetX() {
		t.Errorf("guessed %v, and %v after %v; the listener counted %v", guess, corrected, refused.Refusal, told)
	}
}

// travels needs two workers, and no battle on either.
func travels(t *testing.T, c *rig.Cluster) {
	var blocked atomic.Bool
	b := enterCave(t, c, client.WithDialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		if blocked.Load() {
			return nil, errors.New("blocked")
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}))
	walk := func(b *client.Battle, to float32) {
		t.Helper()
		check(t, b.Input(walkerOf(b).ID, &pb.Walk{X: 1}))
		nextUntil(t, b, func(client.Update) bool { return walkerOf(b).State.GetX() == to })
	}
	travel := func(b *client.Battle, to string, x float32) {
		t.Helper()
		check(t, b.Send(0, wrapperspb.String(to)))
		nextUntil(t, b, func(u client.Update) bool { return u.Travelled })
		nextUntil(t, b, func(client.Update) bool { return walkerOf(b).State.GetX() == x })
	}
	fail := func(to string, want musterv1.Code) {
		t.Helper()
		check(t, b.Send(0, wrapperspb.String(to)))
		u := nextUntil(t, b, func(u client.Update) bool { return u.Event != nil })
		wantCode(t, u.Event.(*musterv1.Error), want)
	}
	home, worker := b.ID(), b.Hop().GetNodeId()
	walk(b, 1)
	travel(b, "mode:cave", 1)
	if b.ID() == home || b.Hop().GetNodeId() == worker {
		t.Fatalf("from %s on %s the player came to %s on %s", home, worker, b.ID(), b.Hop().GetNodeId())
	}

	here, friend := b.ID(), enterCave(t, c)
	fail("mode:chess", musterv1.Code_CODE_NOT_FOUND)
	fail("battle:none", musterv1.Code_CODE_NOT_FOUND)
	blocked.Store(true)
	fail("battle:"+friend.ID(), musterv1.Code_CODE_UNAVAILABLE)
	blocked.Store(false)
	if walk(b, 2); b.ID() != here {
		t.Fatalf("after three failures the player is in %s", b.ID())
	}

	walk(friend, 1)
	travel(friend, "battle:"+here, 1)
	nextUntil(t, b, func(client.Update) bool { return len(b.Roster()) == 2 })
	watcher := must(signIn(t, c.Login, newGuest()).Watch(patient(t), here))(t)
	defer watcher.Close()
	nextUntil(t, watcher, func(client.Update) bool { return len(client.Entities[*pb.Walker](watcher)) == 2 })
	wantCode(t, watcher.Call(patient(t), 0, &pb.Flip{}), musterv1.Code_CODE_FORBIDDEN, "spectator")
	check(t, b.SendChunk(patient(t), client.Chunk{Channel: 2, Data: []byte("hello")}))
	wantText(t, string(must(friend.NextChunk(patient(t)))(t).Data), "hello")
}

func TestAPlayerTravelsBetweenBattlesInDev(t *testing.T) {
	c := rig.Dev(t)
	c.Binary = cavesBinary(t)
	c.StartDev()
	travels(t, c)

	t.Run("a panic ends one battle and no other", func(t *testing.T) {
		calm, doomed := []*client.Battle{enterCave(t, c), enterCave(t, c), enterCave(t, c)}, enterCave(t, c)
		check(t, doomed.Send(0, &pb.Flip{}))
		if ending := playOut(t, doomed).GetEnding(); ending != musterv1.Ending_ENDING_FAULT {
			t.Errorf("it ended as %v", ending)
		}
		for _, b := range calm {
			check(t, b.Call(patient(t), walkerOf(b).ID, &pb.Walk{X: 1}))
		}
	})
}
