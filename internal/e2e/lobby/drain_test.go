package lobby

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// busy counts and talks until it is told to stop, and keeps what it hears.
type busy struct {
	*person
	session      string
	rounds       atomic.Int64
	world, party []*musterv1.ChatLine
}

func (b *busy) work(stop *atomic.Bool) error {
	for !stop.Load() {
		name := fmt.Sprint(b.rounds.Load())
		err := errors.Join(b.Call(b.ctx, &pb.Count{}, nil),
			failure(b.Say(b.ctx, client.WorldChat(), b.id+name)), failure(b.Say(b.ctx, client.PartyChat(), b.id+name)))
		if err != nil {
			return err
		}
		b.rounds.Add(1)
	}
	return nil
}

// listen returns after the line "end" in both chats.
func (b *busy) listen() error {
	for ends := 0; ends < 2; {
		event, err := b.Next(b.ctx)
		switch m := event.(type) {
		case *musterv1.ChatLine:
			switch {
			case m.GetText() == "end":
				ends++
			case m.GetKind() == musterv1.ChatKind_CHAT_KIND_WORLD:
				b.world = append(b.world, m)
			default:
				b.party = append(b.party, m)
			}
		case *musterv1.Friend:
			if m.GetFriendship() == musterv1.Friendship_FRIENDSHIP_MUTUAL && m.GetPresence() == musterv1.Presence_PRESENCE_UNSPECIFIED {
				return fmt.Errorf("a friend went offline: %v", m)
			}
		case nil, *musterv1.PartyLeft, *musterv1.RoomLeft, *musterv1.QueueFailed, *musterv1.SignedIn:
			return fmt.Errorf("%s got %T %v (%w)", b.id, event, event, err)
		}
	}
	return nil
}

// drained has parties talk, write and wait while drain empties a Lobby.
func drained(t *testing.T, c *rig.Cluster, lobby string, drain func()) {
	var all []*busy
	for range 4 {
		ann, bob := pair(t, c)
		befriend(ann, bob)
		gather(ann, bob)
		must(bob.JoinRoom(bob.ctx, must(ann.OpenRoom(ann.ctx, "duel"))(t).GetRoomId()))(t)
		for _, p := range []*person{ann, bob} {
			must(p.JoinWorld(p.ctx))(t)
			all = append(all, &busy{person: p, session: p.SessionID()})
		}
	}
	waiting, late := pair(t, c)
	if late.lobby() == lobby {
		waiting, late = late, waiting
	}
	check(t, waiting.Queue(waiting.ctx, "duel"))

	var (
		stop               atomic.Bool
		workers, listeners errgroup.Group
	)
	defer stop.Store(true)
	for _, b := range all {
		workers.Go(func() error { return b.work(&stop) })
		listeners.Go(b.listen)
	}
	drain()
	stop.Store(true)
	check(t, workers.Wait())
	for i := 0; i < len(all); i += 2 {
		all[i].say(client.PartyChat(), "end")
	}
	all[0].say(client.WorldChat(), "end")
	check(t, listeners.Wait())

	var lines int64
	for _, b := range all {
		lines += b.rounds.Load()
	}
	for i, b := range all {
		if b.lobby() == lobby || b.SessionID() != b.session || b.rounds.Load() == 0 {
			t.Fatalf("after %d rounds, %s has session %s on %s", b.rounds.Load(), b.id, b.SessionID(), b.lobby())
		}
		same(t, b.hero().GetCount(), b.rounds.Load())
		if int64(len(b.world)) != lines || !slices.Equal(texts(b.world), texts(all[0].world)) {
			t.Fatalf("%s heard %d of the world's %d lines, or in another order", b.id, len(b.world), lines)
		}
		party := texts(b.party)
		slices.Sort(party)
		if want := int(b.rounds.Load() + all[i^1].rounds.Load()); len(party) != want || len(slices.Compact(party)) != want {
			t.Fatalf("%s heard %d of its party's %d lines, or some twice", b.id, len(b.party), want)
		}
	}

	check(t, late.Queue(late.ctx, "duel"))
	same(t, waiting.enter().ID(), late.enter().ID())
	for i := 0; i < len(all); i += 2 {
		ann, bob := all[i], all[i+1]
		ann.say(client.RoomChat(), "still here")
		bob.reads("still here")
		bob.Close()
		until(ann.person, func(f *musterv1.Friend) bool { return shown(f) == "Bob mutual offline" })
		ann.seesParty(ann.person, 1)
	}
}
