package main

import (
	"errors"
	"slices"
	"testing"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	"github.com/muster/muster/mustertest"

	pb "github.com/muster/muster/internal/scaffold/starter/proto/game/v1"
)

// battletest steps one battle, with no network and no clock.
func TestTheQuickerPlayerGetsEachCoinAndWins(t *testing.T) {
	b := battletest.Start(t, game, "duel", battletest.Options{})
	quick, slow := b.Players[0], b.Players[1]
	for range 5 {
		grab := &pb.Grab{Coin: battletest.Entities[*pb.Coin](quick)[0].ID}
		if err := quick.Call(0, grab); err != nil {
			t.Fatal(err)
		}
		if err := slow.Call(0, grab); b.Result() == nil && !errors.Is(err, battle.Reject("gone")) {
			t.Fatalf("the second grab of one coin: %v", err)
		}
	}
	if winners := b.Result().GetWinners(); !slices.Equal(winners, []string{string(quick.ID)}) {
		t.Errorf("the winners are %v", winners)
	}
}

// mustertest runs a whole cluster, with real clients.
func TestABotBeatsAnIdlePlayerThroughADeploy(t *testing.T) {
	c := mustertest.Start(t, game, mustertest.Options{})
	c.AddBot("duel")
	b := c.Play("duel", c.Login("Ada"))[0]
	worker := b.Hop().GetNodeId()
	if c.Drain(worker); b.Hop().GetNodeId() == worker {
		t.Error("the battle has not moved")
	}
	c.Await(b, func() bool { return b.Result() != nil })
	if winners := b.Result().GetWinners(); len(winners) != 1 || winners[0] == b.PlayerID() {
		t.Errorf("the result is %v", b.Result())
	}
}
