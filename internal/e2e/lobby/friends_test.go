package lobby

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// shown is a friend as in "Bob mutual online".
func shown(f *musterv1.Friend) string {
	state := strings.NewReplacer("FRIENDSHIP_UNSPECIFIED", "none", "PRESENCE_UNSPECIFIED", "offline", "FRIENDSHIP_", "", "PRESENCE_", "")
	return f.GetPlayer().GetName() + " " + strings.ToLower(state.Replace(fmt.Sprint(f.GetFriendship(), " ", f.GetPresence())))
}

func (p *person) hears(want string) {
	p.t.Helper()
	same(p.t, shown(next[*musterv1.Friend](p)), want)
}

func (p *person) friends() (all []string) {
	p.t.Helper()
	for _, f := range must(p.Friends(p.ctx))(p.t).GetFriends() {
		all = append(all, shown(f))
	}
	return all
}

func friends(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	account, zone, _ := strings.Cut(bob.id, "@")
	for _, id := range []string{"", "nobody@" + zone, account + "@elsewhere", bob.id + "' OR 1=1", strings.Repeat("x", 5000)} {
		refused(t, failure(ann.AddFriend(ann.ctx, id)), "not_found", "no player")
	}
	refused(t, failure(ann.AddFriend(ann.ctx, ann.id)), "invalid", "your own")

	bob.leave(ann)
	same(t, shown(must(ann.AddFriend(ann.ctx, bob.id))(t)), "Bob sent offline")
	bob.signIn()
	same(t, bob.friends(), []string{"Ann received offline"}) // only friends see more
	same(t, shown(must(bob.AddFriend(bob.ctx, ann.id))(t)), "Ann mutual online")
	ann.hears("Bob mutual online")

	bob.Close()
	ann.hears("Bob mutual offline")
	bob.signIn()
	ann.hears("Bob mutual online")
	bob.hears("Ann mutual online")

	battle, _ := duel(bob, guest(t, c, "Cy"))
	ann.hears("Bob mutual in_battle")
	check(t, battle.Send(0, &pb.Badge{}))
	ann.hears("Bob mutual online")

	check(t, ann.RemoveFriend(ann.ctx, bob.id))
	bob.hears("Ann none offline")
	same(t, len(ann.friends())+len(bob.friends()), 0)

	must(bob.AddFriend(bob.ctx, ann.id))(t)
	ann.hears("Bob received offline")
	check(t, ann.RemoveFriend(ann.ctx, bob.id)) // declines
	bob.hears("Ann none offline")
}

func crossedRequests(t *testing.T, c *rig.Cluster) {
	for range 5 {
		ann, bob := pair(t, c)
		var both errgroup.Group
		both.Go(func() error { return failure(ann.AddFriend(ann.ctx, bob.id)) })
		both.Go(func() error { return failure(bob.AddFriend(bob.ctx, ann.id)) })
		check(t, both.Wait())
		same(t, append(ann.friends(), bob.friends()...), []string{"Bob mutual online", "Ann mutual online"})
	}
}

func blocks(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	befriend(bob, ann)
	check(t, ann.Block(ann.ctx, bob.id, true))
	until(bob, func(f *musterv1.Friend) bool { return shown(f) == "Ann none offline" })
	ann.leave(bob)
	must(bob.InviteToParty(bob.ctx, ann.id))(t) // it cannot tell that Ann is away
	ann.signIn()                                // the block is saved, and its events start afresh

	same(t, shown(must(bob.AddFriend(bob.ctx, ann.id))(t)), "Ann sent offline")
	must(bob.InviteToParty(bob.ctx, ann.id))(t)
	must(bob.Say(bob.ctx, client.DirectChat(ann.id), "let me in"))(t)
	same(t, next[*musterv1.ChatLine](bob).GetText(), "let me in")
	refused(t, failure(ann.Say(ann.ctx, client.DirectChat(bob.id), "no")), "conflict", "unblock")
	same(t, must(ann.Friends(ann.ctx))(t).GetBlocked(), []string{bob.id})
	same(t, len(ann.friends())+len(must(ann.Conversations(ann.ctx))(t)), 0)

	cy, dee := guest(t, c, "Cy"), guest(t, c, "Dee")
	check(t, bob.LeaveParty(bob.ctx))
	for _, p := range []*person{ann, bob, cy, dee} {
		check(t, p.Queue(p.ctx, "duel"))
	}
	if first, is := must(ann.Next(ann.ctx))(t).(*musterv1.Assigned); !is || first.GetBattleId() == next[*musterv1.Assigned](bob).GetBattleId() {
		t.Fatalf("the first that Ann heard is %v, which must be a battle without Bob", first)
	}

	check(t, ann.Block(ann.ctx, bob.id, false))
	must(bob.AddFriend(bob.ctx, ann.id))(t)
	ann.hears("Bob received offline")
}
