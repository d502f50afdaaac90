package actorsys_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/actorsys/outline"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/testenv"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAStuckActorShowsItsMailAndAFreeOneItsState(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c := testcluster.Start(t, 1, s.parts())
	host, ctx := c.Hosts[0].System, c.Hosts[0].Context()
	inspect := func(id string) (*nodev1.ActorReport, error) {
		return host.Inspect(ctx, &nodev1.InspectActor{Kind: "tally", Id: id}, new(outline.Writer))
	}
	check(t, s.run(ctx, "free", func(self *actor.Context, _ *pb.Tally) error {
		return s.note.After(self, "later", time.Hour, &pb.Note{})
	}))
	release := s.block(ctx, t, "stuck")
	const letters = outline.MaxItems + 5
	for range letters {
		check(t, s.add.Tell(ctx, "stuck", &pb.Add{Amount: 2}))
	}

	testenv.Eventually(t, patience, func() error {
		list := must(host.List(ctx, &nodev1.ListActors{Limit: 1}))(t)
		if first := list.GetActors()[0]; first.GetId() != "stuck" || first.GetWaiting() != letters+1 || len(list.GetActors()) != 1 || list.GetTotal() != 2 {
			return fmt.Errorf("listed %v", list)
		}
		return nil
	})
	stuck := must(inspect("stuck"))(t)
	if !stuck.GetBusy() || stuck.GetState() != nil || stuck.GetActor().GetHandling() != "sample.v1.Do" ||
		len(stuck.GetMailbox()) != outline.MaxItems || stuck.GetMailbox()[0].GetMessage() != "sample.v1.Add" {
		t.Errorf("the stuck actor: %v", stuck)
	}
	testenv.Eventually(t, patience, func() error {
		seen, busy := actorsys.Peek(ctx, host, "tally", func(id string, _ proto.Message, _ actorsys.Local) string { return id })
		if !slices.Equal(seen, []string{"free"}) || !slices.Equal(busy, []string{"stuck"}) {
			return fmt.Errorf("saw %v, and %v were busy", seen, busy)
		}
		return nil
	})

	release()
	actorsys.Peek(ctx, host, "tally", func(string, proto.Message, actorsys.Local) int { panic("in a look") })
	testenv.Eventually(t, patience, func() error {
		freed, free := must(inspect("stuck"))(t), must(inspect("free"))(t)
		if freed.GetState().AsMap()["value"] != 2.0*letters || len(freed.GetMailbox()) > 0 || len(free.GetTimers()) != 1 || free.GetTimers()[0].GetDueInMs() < 3e6 {
			return fmt.Errorf("got %v and %v", freed, free)
		}
		return nil
	})

	if at, err := c.Client.System.Whereabouts(ctx, "tally", "free"); at.ID != c.Hosts[0].ID {
		t.Errorf("it is said to be on %q: %v", at.ID, err)
	}
	_, inspected := inspect("asleep")
	if _, located := host.Whereabouts(ctx, "tally", "asleep"); !errors.Is(inspected, actor.ErrNotFound) || !errors.Is(located, actor.ErrNotFound) {
		t.Errorf("an actor that is not active: %v and %v", inspected, located)
	}
}
