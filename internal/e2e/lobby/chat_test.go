package lobby

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (p *person) say(chat client.Chat, text string) {
	p.t.Helper()
	must(p.Say(p.ctx, chat, text))(p.t)
}

// reads checks that these are the player's next lines, with none in between.
func (p *person) reads(want ...string) {
	p.t.Helper()
	for _, text := range want {
		same(p.t, next[*musterv1.ChatLine](p).GetText(), text)
	}
}

func worldChat(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy, world := guest(t, c, "Cy"), client.WorldChat()
	refused(t, failure(cy.Say(cy.ctx, world, "hello")), "forbidden", "join it")
	refused(t, failure(cy.History(cy.ctx, world)), "forbidden", "join it")
	var speakers errgroup.Group
	for _, p := range []*person{ann, bob} {
		must(p.JoinWorld(p.ctx))(t)
	}
	for _, p := range []*person{ann, bob} {
		speakers.Go(func() (err error) {
			for i := 0; i < 40 && err == nil; i++ {
				_, err = p.Say(p.ctx, world, fmt.Sprint(p.id, i))
			}
			return err
		})
	}
	check(t, speakers.Wait())
	var order []*musterv1.ChatLine
	for i := range 80 {
		if order = append(order, next[*musterv1.ChatLine](ann)); i > 0 && order[i].GetNumber() <= order[i-1].GetNumber() {
			t.Fatalf("%v follows %v", order[i], order[i-1])
		}
	}
	bob.reads(texts(order)...)
	same(t, texts(must(cy.JoinWorld(cy.ctx))(t)), texts(order[30:]))

	for text, why := range map[string]string{"": "some text", "\t\n\x00": "some text", strings.Repeat("語", 501): "500 characters"} {
		refused(t, failure(ann.Say(ann.ctx, world, text)), "invalid", why)
	}
	refused(t, failure(ann.Say(ann.ctx, client.Chat{}, "hello")), "invalid", "name a chat")
	ann.say(world, "<i>مرحبا</i>\r\n\x1b[2J\u202e👨‍👩‍👧")
	cy.reads("<i>مرحبا</i>  [2J👨‍👩‍👧") // and none from before it joined

	check(t, cy.Mute(cy.ctx, ann.id, true))
	ann.say(world, "unheard")
	bob.say(world, "heard")
	cy.reads("heard")
	for _, line := range must(cy.History(cy.ctx, world))(t) {
		same(t, line.GetFrom().GetName(), "Bob")
	}
	check(t, cy.Mute(cy.ctx, ann.id, false))
	ann.say(world, "heard again")
	cy.reads("heard again")

	check(t, cy.LeaveWorld(cy.ctx))
	ann.say(world, "too late")
	ann.say(client.DirectChat(cy.id), "only for Cy")
	cy.reads("only for Cy")
}

func groupChats(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy := guest(t, c, "Cy")
	for _, chat := range []client.Chat{client.PartyChat(), client.RoomChat()} {
		refused(t, failure(cy.Say(cy.ctx, chat, "hello")), "forbidden", "you are in no")
		refused(t, failure(cy.History(cy.ctx, chat)), "forbidden", "you are in no")
	}
	gather(ann, bob)
	must(cy.JoinRoom(cy.ctx, must(ann.OpenRoom(ann.ctx, "duel"))(t).GetRoomId()))(t)
	ann.say(client.PartyChat(), "party")
	bob.reads("party")
	ann.say(client.RoomChat(), "room")
	cy.reads("room")
	same(t, texts(must(bob.History(bob.ctx, client.PartyChat()))(t)), []string{"party"})

	check(t, ann.KickFromParty(ann.ctx, bob.id))
	ann.say(client.PartyChat(), "at last")
	refused(t, failure(bob.History(bob.ctx, client.PartyChat())), "forbidden", "")
	ann.say(client.DirectChat(bob.id), "sorry")
	bob.reads("sorry")
}

func directChat(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy := guest(t, c, "Cy")
	ann.say(client.DirectChat(bob.id), "one")
	line := next[*musterv1.ChatLine](bob)
	same(t, []string{line.GetFrom().GetPlayerId(), line.GetToPlayerId(), line.GetText()}, []string{ann.id, bob.id, "one"})
	bob.leave(ann)
	ann.say(client.DirectChat(bob.id), "two")
	ann.reads("one", "two")

	bob.signIn()
	unread := func() bool { return must(bob.Conversations(bob.ctx))(t)[0].GetUnread() }
	same(t, unread(), true)
	same(t, texts(must(bob.History(bob.ctx, client.DirectChat(ann.id)))(t)), []string{"one", "two"})
	same(t, unread(), false)
	same(t, len(must(cy.History(cy.ctx, client.DirectChat(ann.id)))(t)), 0)

	check(t, cy.Mute(cy.ctx, ann.id, true))
	ann.say(client.DirectChat(cy.id), "muted")
	check(t, cy.Block(cy.ctx, ann.id, true))
	ann.say(client.DirectChat(cy.id), "blocked")
	check(t, errors.Join(cy.Mute(cy.ctx, ann.id, false), cy.Block(cy.ctx, ann.id, false)))
	same(t, texts(must(cy.History(cy.ctx, client.DirectChat(ann.id)))(t)), []string{"muted"})
	refused(t, failure(cy.Say(cy.ctx, client.DirectChat("x"+ann.id), "anyone?")), "not_found", "no player")
}

func TestRatesAreLimitedAndSayHowLongToWait(t *testing.T) {
	c := rig.Dev(t, "lobby.chat_rate=0.01", "lobby.world_chat_rate=0.01", "lobby.request_rate=0.01")
	c.Binary = gameBinary(t)
	c.StartDev()
	ann, bob := pair(t, c)
	limited := func(err error, what string) {
		t.Helper()
		refused(t, err, "rate_limited", what)
		if wait := musterv1.Public(err).GetRetryAfterMs(); wait == 0 || wait > 100_000 {
			t.Fatalf("it is told to wait %d ms", wait)
		}
	}
	for _, p := range []*person{ann, bob} {
		must(p.JoinWorld(p.ctx))(t)
	}
	ann.say(client.WorldChat(), "first")
	limited(failure(ann.Say(ann.ctx, client.DirectChat(bob.id), "second")), "too many lines;")
	limited(failure(bob.Say(bob.ctx, client.WorldChat(), "second")), "in the world chat")
	ann.leave(bob)
	ann.signIn()
	limited(failure(ann.AddFriend(ann.ctx, bob.id)), "too many requests")
	must(ann.Profile(ann.ctx))(t)
}
