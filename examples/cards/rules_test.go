package main

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func wantWinner(t *testing.T, b *battletest.Battle, p *battletest.Player) {
	t.Helper()
	if !slices.Equal(b.Result().GetWinners(), []string{string(p.ID)}) {
		t.Errorf("%s should have won: %v", p.ID, b.Result())
	}
}

func seenTable(p *battletest.Player) *pb.Table { return battletest.Entities[*pb.Table](p)[0].State }
func ownHand(p *battletest.Player) *pb.Hand    { return battletest.Own[*pb.Hand](p).State }

func byTurn(b *battletest.Battle) (mover, waiter *battletest.Player) {
	if seenTable(b.Players[0]).Turn == string(b.Players[0].ID) {
		return b.Players[0], b.Players[1]
	}
	return b.Players[1], b.Players[0]
}

func playLowest(t *testing.T, b *battletest.Battle) *pb.Card {
	t.Helper()
	p, _ := byTurn(b)
	card := playable(ownHand(p).Cards, seenTable(p).Led)[0]
	must(t, p.Call(0, &pb.Play{Card: card}))
	return card
}

func TestTheHigherCardOfTheLedSuitTakesATrickAndMostTricksWin(t *testing.T) {
	for seed := range uint64(10) {
		b := battletest.Start(t, game, mode, battletest.Options{Seed: seed})
		taken := map[*battletest.Player]int32{}
		for range suits * ranks / 2 {
			taker, follower := byTurn(b)
			if led, answer := playLowest(t, b), playLowest(t, b); answer.Suit == led.Suit && answer.Rank > led.Rank {
				taker = follower
			}
			if taken[taker]++; ownHand(taker).Tricks != taken[taker] {
				t.Fatalf("seed %d: %s did not take %v", seed, taker.ID, seenTable(taker).LastTrick)
			}
		}
		winner := b.Players[0]
		if taken[b.Players[1]] > taken[winner] {
			winner = b.Players[1]
		}
		wantWinner(t, b, winner)
	}
}

func TestWrongPlaysAreRefused(t *testing.T) {
	b := battletest.Start(t, game, mode, battletest.Options{Seed: 1})
	leader, follower := byTurn(b)
	theirs := &pb.Play{Card: ownHand(follower).Cards[0]}
	wantError(t, follower.Call(0, theirs), errNotYourTurn)
	wantError(t, leader.Call(0, theirs), errNotPlayable)
	wantError(t, leader.Call(0, &pb.Play{}), errNotPlayable)

	led, cards := playLowest(t, b), ownHand(follower).Cards
	other := slices.IndexFunc(cards, func(c *pb.Card) bool { return c.Suit != led.Suit })
	if other < 0 || !slices.ContainsFunc(cards, func(c *pb.Card) bool { return c.Suit == led.Suit }) {
		t.Fatal("this seed does not deal the follower both the led suit and another")
	}
	wantError(t, follower.Call(0, &pb.Play{Card: cards[other]}), errNotPlayable)
}

func TestAPlayerSeesOnlyItsOwnCardsAndThosePlayed(t *testing.T) {
	b := battletest.Start(t, game, mode, battletest.Options{})
	known := map[*battletest.Player][]*pb.Card{}
	for b.Result() == nil {
		for i, p := range b.Players {
			if known[p] = append(known[p], ownHand(p).Cards...); len(ownHand(p).Cards) > handSize {
				t.Fatalf("%s sees more than a hand: %v", p.ID, ownHand(p))
			}
			if seen, held := battletest.Entities[*pb.Hand](p)[1-i].State, ownHand(b.Players[1-i]); int(seen.Count) != len(held.Cards) {
				t.Fatalf("%s sees the other hand as %v", p.ID, seen)
			}
			for _, m := range p.Received() {
				must(t, protorange.Range(m.ProtoReflect(), func(v protopath.Values) error {
					if inner, ok := v.Index(-1).Value.Interface().(protoreflect.Message); ok {
						if card, ok := inner.Interface().(*pb.Card); ok && indexOf(known[p], card) < 0 {
							return fmt.Errorf("%s was sent %v at %v", p.ID, card, v.Path)
						}
					}
					return nil
				}))
			}
		}
		card := playLowest(t, b)
		for _, p := range b.Players {
			known[p] = append(known[p], card)
		}
	}
}

func TestTheOpponentSeesAPlayersCardBack(t *testing.T) {
	b := battletest.Start(t, game, mode, battletest.Options{Loadouts: map[battle.PlayerID]proto.Message{"p1": &pb.Loadout{Back: "ruby"}}})
	if seen := battletest.Entities[*pb.Hand](b.Players[1]); seen[0].State.Back != "ruby" || seen[1].State.Back != "" {
		t.Errorf("p2 sees %v", seen)
	}
}

func TestTheTimerPlaysForADawdler(t *testing.T) {
	b := battletest.Start(t, game, mode, battletest.Options{})
	p, _ := byTurn(b)
	b.Run((turnSeconds - 1) * time.Second)
	if table := seenTable(p); table.SecondsLeft != 1 || table.Led != nil {
		t.Fatalf("with a second to go, the table is %v", table)
	}
	b.Run(time.Second)
	if table := seenTable(p); table.SecondsLeft != turnSeconds || table.Led == nil || table.Turn == string(p.ID) {
		t.Fatalf("once the time is up, the table is %v", table)
	}
}

func TestALeaverForfeitsEvenWhenAhead(t *testing.T) {
	b := battletest.Start(t, game, mode, battletest.Options{})
	playLowest(t, b)
	playLowest(t, b)
	ahead, behind := byTurn(b)
	ahead.Leave()
	wantWinner(t, b, behind)
}

func TestAPlayerWhoNeverArrivesForfeits(t *testing.T) {
	b := battletest.New(t, game, mode, battletest.Options{})
	must(t, b.Players[1].Join())
	b.Tick()
	wantWinner(t, b, b.Players[1])
}

func TestAPlayerWhoLeavesBeforeTheOtherHasComeForfeits(t *testing.T) {
	b := battletest.New(t, game, mode, battletest.Options{})
	must(t, b.Players[0].Join())
	b.Players[0].Leave()
	must(t, b.Players[1].Join())
	b.Tick()
	wantWinner(t, b, b.Players[1])
}

func TestAGameCanBeRestoredAfterAnyTick(t *testing.T) {
	battletest.CheckRestore(t, game, mode, battletest.Options{}, func(b *battletest.Battle) {
		b.Run(turnSeconds * time.Second)
		for b.Result() == nil {
			playLowest(t, b)
			b.Tick()
		}
	})
}
