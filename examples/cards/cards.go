package main

import (
	"math/rand/v2"
	"slices"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

// Eighteen cards make nine tricks, so a game cannot end in a draw.
const (
	suits = 3
	ranks = 6
)

func shuffledDeck(random *rand.Rand) []*pb.Card {
	var deck []*pb.Card
	for suit := range int32(suits) {
		for rank := range int32(ranks) {
			deck = append(deck, &pb.Card{Suit: suit + 1, Rank: rank + 1})
		}
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// indexOf is -1 for a card that is not there, or nil.
func indexOf(cards []*pb.Card, card *pb.Card) int {
	return slices.IndexFunc(cards, func(c *pb.Card) bool { return c.Suit == card.GetSuit() && c.Rank == card.GetRank() })
}

// playable returns the cards that may follow led, lowest first. With no led card, that is all.
func playable(hand []*pb.Card, led *pb.Card) []*pb.Card {
	cards := slices.DeleteFunc(slices.Clone(hand), func(c *pb.Card) bool { return c.Suit != led.GetSuit() })
	if len(cards) == 0 {
		cards = slices.Clone(hand)
	}
	slices.SortStableFunc(cards, func(a, b *pb.Card) int { return int(a.Rank - b.Rank) })
	return cards
}

func beats(card, led *pb.Card) bool { return card.Suit == led.Suit && card.Rank > led.Rank }
