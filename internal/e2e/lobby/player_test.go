package lobby

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/game/lobby"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func hooksInOrder(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	ann.leave(bob)
	ann.signIn()
	ann.signIn() // replaces a session that is still there
	same(t, ann.hero().GetStory(), []string{"create", "in", "out", "in", "out", "in"})
	ann.wantGold(100)

	troll := client.Guest(client.NewDeviceID(), "Troll")
	for range 2 {
		refused(t, failure(client.Login(ann.ctx, c.Login, troll)), "rejected", "no_trolls")
	}
	refused(t, ann.Call(ann.ctx, &pb.Badge{Name: "forged"}, nil), "unknown_message", "keep.v1.Badge") // for actors only
}

func beforeAndAfter(t *testing.T, c *rig.Cluster) {
	ann := guest(t, c, "Ann")
	room := must(ann.OpenRoom(ann.ctx, "duel"))(t)
	same(t, ann.hero().GetStory()[2:], []string{"opened " + room.GetRoomId()})
	same(t, must(ann.Say(ann.ctx, client.RoomChat(), "darn it"))(t).GetText(), "**** it")
	refused(t, failure(ann.Say(ann.ctx, client.RoomChat(), "buy spam")), "rejected", "spam")
	same(t, texts(must(ann.History(ann.ctx, client.RoomChat()))(t)), []string{"**** it"})

	check(t, ann.LeaveRoom(ann.ctx)) // its After hook fails, and undoes only itself
	same(t, len(ann.hero().GetStory()), 3)
	refused(t, ann.Queue(ann.ctx, "chess"), "not_found", "no mode")
	ann.wantGold(100)
	check(t, ann.Queue(ann.ctx, "toll"))
	ann.wantGold(95)
}

func orders(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	buy := func(m *pb.Buy) error { return ann.Call(ann.ctx, m, nil) }
	refused(t, buy(&pb.Buy{OrderId: "a", Item: "axe", Price: 70, Then: "reject"}), "rejected", "second_thoughts")
	refused(t, buy(&pb.Buy{OrderId: "a", Item: "axe", Price: 70, Then: "panic"}), "panic", "")
	refused(t, buy(&pb.Buy{OrderId: "a", Item: strings.Repeat("x", 50_000), Price: -1 << 62}), "invalid", "limit")
	refused(t, buy(&pb.Buy{OrderId: strings.Repeat("a", 101), Price: 1}), "invalid", "100 bytes")
	for range 3 {
		check(t, buy(&pb.Buy{OrderId: "b", Item: "bow", Price: 60}))
	}
	same(t, next[*pb.Badge](ann).GetName(), "b")
	refused(t, buy(&pb.Buy{OrderId: "b", Item: "castle", Price: 1}), "conflict", "another order")
	if err := buy(&pb.Buy{OrderId: "B", Item: "bow", Price: 60}); !errors.Is(err, lobby.ErrInsufficientFunds) {
		t.Fatalf("an id in another case gave %v", err)
	}
	same(t, ann.hero().GetItems(), []string{"bow"})
	same(t, must(ann.Ranking(ann.ctx, &musterv1.GetRanking{Board: "spent"}))(t).GetOwn().GetScore(), 60)
	ann.wantGold(40)

	ann.leave(bob)
	for range 2 {
		check(t, bob.Call(bob.ctx, &pb.Give{PlayerId: ann.id, OrderId: "gift'; --", Gold: 5}, nil))
	}
	ann.signIn()
	check(t, buy(&pb.Buy{OrderId: "b", Item: "bow", Price: 60}))
	ann.wantGold(45)

	var err error
	for i := 0; err == nil; i++ {
		err = buy(&pb.Buy{OrderId: fmt.Sprint(i), Item: strings.Repeat("x", 60_000), Price: 1})
	}
	refused(t, err, "too_large", "256 KiB")
	ann.wantGold(41)
}

func pushes(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	for _, p := range []*person{ann, bob} {
		check(t, p.Call(p.ctx, &pb.Enlist{}, nil))
		next[*pb.Guild](p) // the last that the guild sent
		same(t, p.hero().GetItems(), []string{"knight"})
	}
	same(t, next[*pb.Enlist](ann).GetPlayerId(), bob.id)
	refused(t, ann.Call(ann.ctx, &pb.Inspect{PlayerId: "nobody" + bob.id}, nil), "not_found", "")
}

func mail(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	check(t, bob.Call(bob.ctx, &pb.Post{PlayerId: ann.id, Count: 103}, nil))
	same(t, next[*musterv1.Mail](ann).GetMailId(), "0")
	inbox := must(ann.Mail(ann.ctx))(t)
	same(t, []any{len(inbox), inbox[0].GetMailId(), inbox[99].GetMailId()}, []any{100, "102", "3"})
	ann.wantGold(103)

	refused(t, ann.DeleteMail(ann.ctx, "50"), "conflict", "claim")
	for range 2 {
		same(t, must(ann.ClaimMail(ann.ctx, "50"))(t).GetWallet()["gold"], 104)
	}
	check(t, ann.DeleteMail(ann.ctx, "50"))
	for _, id := range []string{"50", "late"} {
		refused(t, failure(ann.ClaimMail(ann.ctx, id)), "not_found", "no mail")
	}
	refused(t, failure(bob.ClaimMail(bob.ctx, "51")), "not_found", "no mail")
	ann.wantGold(104)
}

func results(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	won, _ := duel(ann, bob)
	bob.leave(ann)
	check(t, won.Send(0, &pb.Badge{}))
	rewarded := next[*musterv1.Rewarded](ann)
	if rewarded.GetBattleId() != won.ID() || rewarded.GetWallet()["gold"] != 10 || rewarded.GetRating() <= 0 {
		t.Fatalf("the winner got %v", rewarded)
	}
	ann.wantGold(110)
	same(t, must(ann.Ranking(ann.ctx, &musterv1.GetRanking{Board: "wins", AroundMe: true}))(t).GetOwn().GetScore(), 1)

	bob.signIn()
	eventually(t, func() error {
		if p := must(bob.Profile(bob.ctx))(t); p.GetPlayed() != 1 {
			return fmt.Errorf("the loser has %v", p)
		}
		return nil
	})
	bob.wantGold(0)
	winner, loser := must(ann.Profile(ann.ctx))(t).GetRatings()["duel"], must(bob.Profile(bob.ctx))(t).GetRatings()["duel"]
	same(t, fmt.Sprintf("%.3f %.3f", winner.GetMean(), loser.GetMean()), fmt.Sprintf("%.3f %.3f", 1500+rewarded.GetRating(), 1500-rewarded.GetRating()))

	again, _ := duel(ann, bob)
	for _, p := range again.Roster() {
		if p.GetPlayerId() == ann.id {
			same(t, p.GetRating().GetMean(), winner.GetMean())
		}
	}
}

func failedResult(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	check(t, ann.Call(ann.ctx, &pb.Buy{OrderId: "a", Item: "curse"}, nil))
	won, _ := duel(ann, bob)
	check(t, won.Send(0, &pb.Badge{}))
	next[*musterv1.Rewarded](bob)
	again, _ := duel(bob, guest(t, c, "Cy")) // by its end, the first delivery to Ann is long over
	check(t, again.Send(0, &pb.Badge{}))
	next[*musterv1.Rewarded](bob)
	ann.wantGold(100)
	check(t, ann.Call(ann.ctx, &pb.Buy{OrderId: "b", Item: "cure"}, nil))
	same(t, next[*musterv1.Rewarded](ann).GetBattleId(), won.ID())
	ann.wantGold(110)
}

func ledBack(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	refused(t, failure(ann.FindBattle(ann.ctx)), "not_found", "no running battle")
	first, _ := duel(ann, bob)
	ann.leave(bob)
	ann.signIn()
	same(t, ann.BattleID(), first.ID())
	second := must(ann.Join(ann.ctx, must(ann.FindBattle(ann.ctx))(t)))(t)
	defer second.Close()
	check(t, second.Send(0, &pb.Badge{}))
	same(t, next[*musterv1.Rewarded](ann).GetBattleId(), first.ID())
	ann.wantGold(110)

	ann.signIn()
	same(t, ann.BattleID(), "")
	refused(t, failure(ann.FindBattle(ann.ctx)), "not_found", "no running battle")
}

func kicks(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy := guest(t, c, "Cy")
	played, _ := duel(ann, bob)
	watched := must(cy.Watch(cy.ctx, played.ID()))(t)
	defer watched.Close()
	cy.leave(bob)
	for p, battle := range map[*person]*client.Battle{cy: watched, ann: played} {
		check(t, bob.Call(bob.ctx, &musterv1.Member{PlayerId: p.id}, nil))
		var err error
		for err == nil {
			_, err = battle.Next(bob.ctx)
		}
		refused(t, err, "kicked", "")
	}
}

func exportAndDelete(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	befriend(ann, bob)
	const text = `"><script>,=1+1`
	for range 5 {
		must(ann.Say(ann.ctx, client.DirectChat(guest(t, c, "Cy").id), text))(t)
	}
	must(ann.Say(ann.ctx, client.DirectChat(bob.id), text))(t)
	must(bob.Say(bob.ctx, client.DirectChat(ann.id), "not Ann's words"))(t)
	check(t, bob.Call(bob.ctx, &pb.Post{PlayerId: ann.id, Count: 2}, nil))
	for i := range 120 {
		check(t, bob.Call(bob.ctx, &pb.Give{PlayerId: ann.id, OrderId: fmt.Sprint("gift", i), Gold: 1}, nil))
	}
	check(t, ann.Call(ann.ctx, &pb.Buy{OrderId: "crown", Item: "crown", Price: 220}, nil))

	e, hero := must(ann.Export(ann.ctx))(t), new(pb.Hero)
	check(t, e.GetData().UnmarshalTo(hero))
	same(t, []any{e.GetProfile().GetName(), hero.GetItems(), len(e.GetFriends().GetFriends()), len(e.GetMail()), len(e.GetOrders()), len(e.GetScores())},
		[]any{"Ann", []string{"crown"}, 1, 2, 122, 1})
	same(t, texts(e.GetLines()), []string{text, text, text, text, text, text})
	if id := e.GetAccount().GetAccountId(); id == "" || !strings.HasPrefix(ann.id, id) {
		t.Fatalf("the export has the account %v", e.GetAccount())
	}
	refused(t, ann.Call(ann.ctx, &musterv1.ExportPlayer{Cursor: "orders:x"}, nil), "invalid", "cursor")
	topSpender := func() string {
		for _, first := range must(bob.Ranking(bob.ctx, &musterv1.GetRanking{Board: "spent"}))(t).GetEntries() {
			return first.GetPlayerId()
		}
		return ""
	}
	same(t, must(ann.Ranking(ann.ctx, &musterv1.GetRanking{Board: "spent"}))(t).GetOwn().GetRank(), 1)
	same(t, topSpender(), ann.id)

	check(t, ann.DeleteAccount(ann.ctx))
	<-ann.Done()
	refused(t, ann.Err(), "deleted", "")
	until(bob, func(f *musterv1.Friend) bool { return f.GetFriendship() == musterv1.Friendship_FRIENDSHIP_UNSPECIFIED })
	eventually(t, func() error {
		if err := bob.Call(bob.ctx, &pb.Inspect{PlayerId: ann.id}, nil); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND || topSpender() == ann.id {
			return fmt.Errorf("the player is still there (%w)", err)
		}
		return nil
	})
	same(t, len(must(bob.Friends(bob.ctx))(t).GetFriends())+len(must(bob.Conversations(bob.ctx))(t)), 0)
	wantNoRows(t, c, ann.id)
}
