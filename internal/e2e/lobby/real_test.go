//go:build real

package lobby

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestOnRealStores(t *testing.T) {
	c := rig.Stores(t, settings...)
	c.Binary = gameBinary(t)
	nodes := c.RunAll(cluster.Lobby, cluster.Lobby, cluster.Login, cluster.PlayerMgr, cluster.BattleMgr, cluster.Battle)
	features(t, c)
	t.Run("without MySQL a write fails, and nothing that was acknowledged is lost", func(t *testing.T) {
		withoutMySQL(t, c)
		for _, p := range nodes {
			if !p.Running() {
				t.Fatalf("%s has exited", p)
			}
		}
	})
	t.Run("a Lobby that stops hands over all that it has", func(t *testing.T) {
		node, _ := c.Node(nodes[0])
		drained(t, c, node.ID, nodes[0].Stop)
	})
	c.Run(cluster.Lobby)
	t.Run("those on another Lobby hear what went with a dead one, and its players come back", func(t *testing.T) { deadLobby(t, c, nodes[1]) })
	t.Run("a battle that awaits a new worker is not forgotten", func(t *testing.T) { awaitedRestore(t, c, nodes[5]) })
}

func withoutMySQL(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy, dee := guest(t, c, "Cy"), guest(t, c, "Dee")
	check(t, ann.Call(ann.ctx, &pb.Buy{OrderId: "a", Item: "axe", Price: 10}, nil))
	check(t, bob.Call(bob.ctx, &pb.Buy{OrderId: "a", Item: "diary"}, nil))
	gather(cy, dee)
	party := must(cy.InviteToParty(cy.ctx, bob.id))(t).GetPartyId()
	room := must(ann.OpenRoom(ann.ctx, "duel"))(t).GetRoomId()
	ann.hero() // its After hook has been saved

	c.MariaDB.Stop()
	second := &pb.Buy{OrderId: "b", Item: "bow", Price: 20}
	for _, err := range []error{
		ann.Call(ann.ctx, second, nil), failure(ann.AddFriend(ann.ctx, dee.id)),
		// These three are done, and taken back when the hook's note cannot be saved.
		bob.Queue(bob.ctx, "toll"), failure(bob.JoinRoom(bob.ctx, room)), failure(bob.JoinParty(bob.ctx, party)),
	} {
		refused(t, err, "unavailable", "try again")
	}
	until(ann, func(r *musterv1.Room) bool { return len(r.GetMembers()) == 1 && r.GetRevision() == 3 })
	until(dee, func(p *musterv1.Party) bool { return len(p.GetMembers()) == 2 && p.GetRevision() == 4 })
	check(t, ann.LeaveRoom(ann.ctx))
	battle, _ := duel(ann, bob)
	cy.say(client.PartyChat(), "what needs no database goes on")
	dee.reads("what needs no database goes on")

	c.MariaDB.Start()
	eventually(t, func() error { return ann.Call(ann.ctx, second, nil) })
	same(t, ann.hero().GetItems(), []string{"axe", "bow"})
	same(t, bob.hero().GetStory(), []string{"create", "in"})
	check(t, battle.Send(0, &pb.Badge{}))
	next[*musterv1.Rewarded](ann)
	ann.wantGold(80)
}

func deadLobby(t *testing.T, c *rig.Cluster, doomed *rig.Process) {
	node, _ := c.Node(doomed)
	ann, bob := pair(t, c)
	if ann.lobby() == node.ID {
		ann, bob = bob, ann
	}
	befriend(ann, bob)
	gather(bob, ann)
	must(ann.JoinWorld(ann.ctx))(t)
	before := must(ann.Say(ann.ctx, client.WorldChat(), "before"))(t)
	// Rooms are placed at random, so of this many some are on each Lobby.
	var hosts []*person
	for range 20 {
		host := bob.apart("Host")
		must(host.OpenRoom(host.ctx, "duel", client.Listed("open")))(t)
		hosts = append(hosts, host)
	}
	// Cy has lost Login too, and Dee signs in on another device before the first can.
	cy, dee := ann.apart("Cy"), ann.apart("Dee")
	var cutOff atomic.Bool
	for _, p := range []*person{cy, dee} {
		p.signIn(client.WithDialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			if cutOff.Load() && addr == c.Login {
				return nil, net.ErrClosed
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}))
	}
	befriend(cy, ann)
	must(bob.JoinWorld(bob.ctx))(t)
	battle, _ := duel(cy, bob.apart("Rival"))
	check(t, bob.Queue(bob.ctx, "pairs"))
	rivals := []*person{bob.apart("Rival"), bob.apart("Rival")}
	gather(rivals[0], rivals[1])
	cutOff.Store(true)
	doomed.Kill()
	_ = rivals[0].Queue(rivals[0].ctx, "pairs") // it fails if their party was on that Lobby

	until(ann, func(f *musterv1.Friend) bool { return shown(f) == "Cy mutual offline" })
	first := dee.Session
	dee.signIn()
	cutOff.Store(false)
	<-first.Done()
	refused(t, first.Err(), "replaced", "")
	must(dee.Profile(dee.ctx))(t)

	same(t, next[*musterv1.SignedIn](cy).GetBattleId(), battle.ID())
	until(ann, func(f *musterv1.Friend) bool { return shown(f) == "Cy mutual in_battle" })
	check(t, battle.Send(0, &pb.Badge{}))
	next[*musterv1.Rewarded](cy)
	refused(t, failure(bob.Assignment(bob.ctx)), "unavailable", "")
	if assigned, err := ann.Assignment(ann.ctx); err == nil {
		t.Fatalf("the party was matched although Bob had gone: %v", assigned)
	}
	eventually(t, func() error {
		if party := ann.Party(); party != nil && (party.GetLeaderId() != ann.id || len(party.GetMembers()) != 1) {
			return fmt.Errorf("the party is neither lost nor Ann's alone: %v", party)
		}
		return nil
	})
	eventually(t, func() error {
		listed, err := ann.Rooms(ann.ctx, "", "")
		kept := 0
		for _, host := range hosts {
			if host.Room() != nil {
				kept++
			}
		}
		if err != nil || kept == len(hosts) || kept != len(listed) {
			return fmt.Errorf("%d hosts have their room and %d rooms are listed (%w)", kept, len(listed), err)
		}
		return nil
	})
	for _, host := range hosts {
		if host.Room() == nil {
			refused(t, failure(host.Assignment(host.ctx)), "unavailable", "lost with its Lobby")
			must(host.OpenRoom(host.ctx, "duel"))(t)
		}
	}

	refused(t, next[*musterv1.PartyLeft](bob).GetReason(), "unavailable", "")
	bob.say(client.WorldChat(), "after")
	if after := until(ann, func(l *musterv1.ChatLine) bool { return l.GetText() == "after" }); after.GetNumber() <= before.GetNumber() {
		t.Fatalf("%v follows %v", after, before)
	}
}

func awaitedRestore(t *testing.T, c *rig.Cluster, worker *rig.Process) {
	ann, bob := guest(t, c, "Ann"), guest(t, c, "Bob")
	battle, _ := duel(ann, bob)
	worker.Kill()
	eventually(t, func() error {
		_, err := ann.FindBattle(ann.ctx)
		if musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND {
			t.Fatal(err)
		} else if !strings.Contains(fmt.Sprint(err), "being restored") {
			return fmt.Errorf("the worker is not known to be dead: %w", err)
		}
		return nil
	})
	c.Run(cluster.Battle)
	eventually(t, func() error { return failure(ann.FindBattle(ann.ctx)) })
	same(t, must(ann.FindBattle(ann.ctx))(t).GetBattleId(), battle.ID())
}
