package transfer

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/actor/actortest"
	pb "github.com/muster/muster/examples/transfer/proto/transfer/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world has the forest on node 0, the harbour on node 1, and Ann in the forest.
func world(t *testing.T) *actortest.Cluster {
	c := actortest.Start(t, Game(), actortest.Options{})
	for i, name := range []string{"forest", "harbour"} {
		_, err := lookMap.Ask(c.Context(), name, nil)
		check(t, err)
		c.Move(maps.Ref(name), c.Node(i))
	}
	_, err := cross.Ask(c.Context(), "ann", &pb.Cross{Map: "forest"})
	check(t, err)
	return c
}

func awaitPlayers(t *testing.T, c *actortest.Cluster, name string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		m, err := lookMap.Ask(c.Context(), name, nil)
		if err == nil && slices.Equal(m.GetPlayers(), want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the %s has %v (%v), want %v", name, m.GetPlayers(), err, want)
		}
	}
}

func TestChatStaysInOrderWhileAPlayerCrossesToAnotherNode(t *testing.T) {
	c := world(t)
	const lines = 1000
	ctx := c.Node(2).Context()
	for i := range lines {
		if i == lines/2 {
			check(t, cross.Tell(ctx, "ann", &pb.Cross{Map: "harbour"}))
		}
		check(t, chat.Tell(ctx, "ann", &pb.Chat{Text: fmt.Sprint("line ", i)}))
	}
	ann, err := lookPlayer.Ask(ctx, "ann", nil)
	check(t, err)
	if len(ann.GetChat()) != lines {
		t.Fatalf("Ann heard %d lines", len(ann.GetChat()))
	}
	for i, heard := range ann.GetChat() {
		if where := c.Node(2 * i / lines).ID(); heard.GetText() != fmt.Sprint("line ", i) || heard.GetNode() != where {
			t.Fatalf("as line %d Ann heard %v, want it on %s", i, heard, where)
		}
	}
	for _, heard := range ann.GetChat()[lines/2-2 : lines/2+2] {
		t.Logf("%s, heard in the %s on %s", heard.GetText(), heard.GetMap(), heard.GetNode())
	}
	awaitPlayers(t, c, "forest")
	awaitPlayers(t, c, "harbour", "ann")
	if _, err := cross.Ask(ctx, "ann", &pb.Cross{Map: "harbour"}); !errors.Is(err, errThere) {
		t.Fatalf("crossing to the same map: %v", err)
	}
}

func TestAMapKeepsItsPlayersThroughADrainAndDropsOneWhoseNodeDies(t *testing.T) {
	c := world(t)
	c.Node(0).Drain()
	awaitPlayers(t, c, "forest", "ann")
	spare := c.Add()
	c.Move(players.Ref("ann"), spare)
	c.NodeOf(players.Ref("ann")).Kill()
	awaitPlayers(t, c, "forest")
}
