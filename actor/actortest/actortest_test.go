package actortest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/actor/actortest"
)

type number = *wrapperspb.Int64Value

var (
	purse   = actor.NewKind[number]("purse", actor.Durable(), actor.OnWorkers())
	deposit = actor.NewMethod[number, number](purse)
	handler = deposit.Handle(func(_ *actor.Context, coins, more number) (number, error) {
		coins.Value += more.GetValue()
		return coins, nil
	})
)

// pay repeats a deposit until it is answered, which its operation id makes safe.
func pay(ctx context.Context, t *testing.T, order string, want int64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		coins, err := deposit.Ask(actor.WithOperation(ctx, order), "ann", wrapperspb.Int64(1))
		if err == nil && coins.GetValue() == want {
			return
		} else if err == nil || time.Now().After(deadline) {
			t.Fatalf("after %s the purse holds %v (%v), want %d", order, coins, err, want)
		}
	}
}

func TestEachFaultTakesTheActorOffItsNodeAndCostsNoCoin(t *testing.T) {
	c, ann := actortest.Start(t, handler, actortest.Options{}), purse.Ref("ann")
	pay(c.Context(), t, "first", 1)
	for i, fault := range []struct {
		name   string
		inject func(actortest.Node)
		mend   func(actortest.Node)
	}{
		{"pause", actortest.Node.Pause, actortest.Node.Resume},
		{"isolate", actortest.Node.Isolate, func(actortest.Node) { c.Heal() }},
		{"kill", actortest.Node.Kill, func(actortest.Node) { c.Add() }},
		{"drain", actortest.Node.Drain, func(actortest.Node) { c.WipeDirectory() }},
	} {
		before := c.NodeOf(ann)
		fault.inject(before)
		pay(c.Context(), t, fault.name, int64(i+2))
		if c.NodeOf(ann) == before {
			t.Fatalf("after %s it is still on %s", fault.name, before.ID())
		}
		fault.mend(before)
	}
	pay(c.Context(), t, "last", 6)
}

func TestAPartitionHoldsMessagesUntilItHeals(t *testing.T) {
	c := actortest.Start(t, handler, actortest.Options{Nodes: 2})
	pay(c.Context(), t, "first", 1)
	c.Move(purse.Ref("ann"), c.Node(0))
	c.Partition(c.Node(0), c.Node(1))
	ctx, cancel := context.WithTimeout(c.Node(1).Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := deposit.Ask(ctx, "ann", wrapperspb.Int64(100)); !errors.Is(err, actor.ErrUnavailable) {
		t.Fatalf("across the partition: %v", err)
	}
	pay(c.Context(), t, "second", 2)
	c.Heal()
	pay(c.Node(1).Context(), t, "third", 3)
}
