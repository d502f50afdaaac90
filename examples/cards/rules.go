package main

import (
	"slices"
	"time"

	"github.com/muster/muster/game/battle"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

const (
	mode        = "tricks"
	handSize    = 5
	turnSeconds = 10
)

var (
	hands  = battle.NewClass[*pb.Hand](battle.Everyone(), battle.OwnerFields("cards"))
	tables = battle.NewClass[*pb.Table](battle.Everyone())
	tricks = battle.Define(mode,
		battle.Config{Teams: []int{1, 1}, Classes: battle.Classes{hands, tables}},
		battle.OnBegin(deal), battle.OnCall(play), battle.OnTimer(countDown), battle.OnLeave(leave))

	errNotYourTurn = battle.Reject("not_your_turn")
	errNotPlayable = battle.Reject("not_playable")
)

func deal(b *battle.Battle, r *pb.Round) {
	both := b.Players()
	if !b.Present(both[0]) || !b.Present(both[1]) {
		forfeit(b)
		return
	}
	tables.Spawn(b, battle.Server, &pb.Table{})
	r.Deck = shuffledDeck(b.Rand())
	for _, p := range both {
		draw(r, hands.Spawn(b, p, &pb.Hand{Back: battle.Loadout[*pb.Loadout](b, p).Back}).Edit())
	}
	beginTurn(b, r, both[b.Rand().IntN(len(both))])
}

func play(b *battle.Battle, r *pb.Round, p battle.PlayerID, m *pb.Play) error {
	table := tables.One(b, battle.Server).View()
	if table.Turn != string(p) {
		return errNotYourTurn
	}
	allowed := playable(hands.One(b, p).View().Cards, table.Led)
	i := indexOf(allowed, m.Card)
	if i < 0 {
		return errNotPlayable
	}
	lay(b, r, p, allowed[i])
	return nil
}

// The countdown is in an entity, so a client needs no clock, also after a reload or a pause.
func countDown(b *battle.Battle, r *pb.Round, m *pb.Second) {
	table := tables.One(b, battle.Server).Edit()
	if table.SecondsLeft--; table.SecondsLeft > 0 {
		r.Timer = b.After(time.Second, m)
		return
	}
	p := battle.PlayerID(table.Turn)
	lay(b, r, p, playable(hands.One(b, p).View().Cards, table.Led)[0])
}

// Before the clock has started the opponent may still be on its way, so that case is left to deal.
func leave(b *battle.Battle, _ *pb.Round, _ battle.PlayerID) {
	if b.Elapsed() > 0 {
		forfeit(b)
	}
}

// forfeit gives the game to whoever is there, whatever the score.
func forfeit(b *battle.Battle) {
	var ranking battle.Ranking
	if i := slices.IndexFunc(b.Players(), b.Present); i >= 0 {
		ranking = battle.Winner(b.TeamOf(b.Players()[i]))
	}
	b.Finish(ranking)
}

func beginTurn(b *battle.Battle, r *pb.Round, p battle.PlayerID) {
	table := tables.One(b, battle.Server).Edit()
	table.Turn, table.SecondsLeft = string(p), turnSeconds
	b.Cancel(r.Timer)
	r.Timer = b.After(time.Second, &pb.Second{})
}

// lay moves a playable card from p's hand to the table.
func lay(b *battle.Battle, r *pb.Round, p battle.PlayerID, card *pb.Card) {
	hand, table := hands.One(b, p).Edit(), tables.One(b, battle.Server).Edit()
	i := indexOf(hand.Cards, card)
	hand.Cards = slices.Delete(hand.Cards, i, i+1)
	hand.Count--
	if table.Led == nil {
		table.Led = card
		beginTurn(b, r, opponent(b, p))
		return
	}
	taker := opponent(b, p)
	if beats(card, table.Led) {
		taker = p
	}
	table.Led, table.LastTrick = nil, []*pb.Card{table.Led, card}
	takeTrick(b, r, taker)
}

func takeTrick(b *battle.Battle, r *pb.Round, p battle.PlayerID) {
	b.AddScore(p, 1)
	hand := hands.One(b, p).Edit()
	hand.Tricks++
	draw(r, hand)
	draw(r, hands.One(b, opponent(b, p)).Edit())
	if hand.Count == 0 {
		b.Finish(b.RankByScore())
		return
	}
	beginTurn(b, r, p)
}

func draw(r *pb.Round, hand *pb.Hand) {
	for ; hand.Count < handSize && len(r.Deck) > 0; hand.Count++ {
		hand.Cards, r.Deck = append(hand.Cards, r.Deck[0]), r.Deck[1:]
	}
}

func opponent(b *battle.Battle, p battle.PlayerID) battle.PlayerID {
	both := b.Players()
	return both[1-slices.Index(both, p)]
}
