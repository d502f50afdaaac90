package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/mustertest"
	musterv1 "github.com/muster/muster/proto/muster/v1"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

// winByForfeit has s beat a player who leaves. It returns s's hand once the win is paid.
func winByForfeit(t *testing.T, c *mustertest.Cluster, s *client.Session) (hand *pb.Hand) {
	t.Helper()
	both := c.Play(mode, s, c.Login("Loser"))
	b, loser := both[0], both[1]
	c.Await(b, func() bool {
		_, hand = view(b)
		return hand != nil
	})
	loser.Close()
	_, err := s.Result(c.Context(), b.ID())
	must(t, err)
	return hand
}

func TestAWinPaysForOneCardBack(t *testing.T) {
	c := mustertest.Start(t, game, mustertest.Options{})
	ctx, ada := c.Context(), c.Login("Ada")
	wantError(t, ada.Call(ctx, &pb.ChooseBack{Id: "ruby"}, nil), lobby.ErrInsufficientFunds)
	wantError(t, ada.Call(ctx, &pb.ChooseBack{Id: "tin"}, nil), errNoSuchBack)
	winByForfeit(t, c, ada)

	var player pb.Player
	for range 2 {
		must(t, ada.Call(ctx, &pb.ChooseBack{Id: "ruby"}, &player))
	}
	profile, err := ada.Profile(ctx)
	must(t, err)
	if !slices.Equal(player.Backs, []string{"ruby"}) || profile.Wallet[gold] != 0 {
		t.Errorf("a purchase and its retry left %v and %v", player.Backs, profile.Wallet)
	}
	if hand := winByForfeit(t, c, c.Login("Ada")); hand.Back != "ruby" {
		t.Errorf("after a new login, the back is %q", hand.Back)
	}
}

func TestAGuildKeepsItsWinsAndLosesThoseWhoLeaveOrAreDeleted(t *testing.T) {
	c := mustertest.Start(t, game, mustertest.Options{})
	ctx, ada, bob := c.Context(), c.Login("Ada"), c.Login("Bob")
	name := strings.Repeat("𐐀", maxNameLength) // as many bytes as a name can have
	must(t, ada.Call(ctx, &pb.JoinGuild{Name: name}, nil))
	must(t, bob.Call(ctx, &pb.JoinGuild{Name: strings.ToLower(name)}, nil))
	wantError(t, ada.Call(ctx, &pb.JoinGuild{Name: "Cats"}, nil), errInGuild)
	_, err := ada.OpenRoom(ctx, mode)
	wantError(t, err, errNoRooms)

	winByForfeit(t, c, ada)
	must(t, ada.Call(ctx, &pb.LeaveGuild{}, nil))
	var got pb.Guild
	must(t, bob.Call(ctx, &pb.GetGuild{}, &got))
	if want := (&pb.Guild{Name: name, Members: map[string]string{bob.PlayerID(): "Bob"}, Wins: 1}); !proto.Equal(&got, want) {
		t.Errorf("the guild is %v, want %v", &got, want)
	}

	must(t, ada.Call(ctx, &pb.JoinGuild{Name: name}, nil))
	must(t, bob.Call(ctx, &pb.GetGuild{}, &got))
	must(t, ada.DeleteAccount(ctx))
	for len(got.Members) > 1 { // the erasure follows, or else ctx ends
		time.Sleep(200 * time.Millisecond)
		must(t, bob.Call(ctx, &pb.GetGuild{}, &got))
	}
}

func TestAGameGoesOnThroughADrain(t *testing.T) {
	c := mustertest.Start(t, game, mustertest.Options{})
	both := c.Play(mode, c.Login("Ada"), c.Login("Bob"))
	for _, b := range both {
		c.Await(b, func() bool {
			table, hand := view(b)
			return hand != nil && table.GetTurn() != ""
		})
		if card := chooseCard(b); card != nil {
			must(t, b.Send(0, &pb.Play{Card: card}))
			break
		}
	}
	// Some of the follower's time must be gone, or a timer that started over would not show.
	for _, b := range both {
		c.Await(b, func() bool {
			table, _ := view(b)
			return table.GetLed() != nil && table.SecondsLeft <= turnSeconds-2
		})
	}

	worker := both[0].Hop().GetNodeId()
	c.Drain(worker)
	for _, b := range both {
		awaitTimeUp(t, c, b)
	}

	c.Autoplay(both...)
	if result := both[0].Result(); result.GetEnding() != musterv1.Ending_ENDING_FINISHED || len(result.Winners) != 1 {
		t.Errorf("the result is %v", result)
	}
	if both[0].Hop().GetNodeId() == worker {
		t.Error("the battle did not move")
	}
}

// awaitTimeUp checks that nothing but the countdown changes until the timer ends the trick.
// b has taken no update since before the drain, so this holds however long that took.
func awaitTimeUp(t *testing.T, c *mustertest.Cluster, b *client.Battle) {
	t.Helper()
	before, held := view(b)
	left := before.SecondsLeft
	c.Await(b, func() bool {
		table, hand := view(b)
		if len(table.GetLastTrick()) > 0 && proto.Equal(table.LastTrick[0], before.Led) {
			return true
		}
		if table.GetTurn() != before.Turn || table.GetSecondsLeft() > left || !proto.Equal(hand, held) {
			t.Fatalf("the table %v and the hand %v became %v and %v", before, held, table, hand)
		}
		left = table.SecondsLeft
		return false
	})
	table, hand := view(b)
	for _, card := range held.Cards {
		if indexOf(hand.Cards, card) < 0 && indexOf(table.LastTrick, card) < 0 {
			t.Errorf("%v is gone from the hand", card)
		}
	}
}
