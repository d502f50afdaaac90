package openmatch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

func scored(id string, score float64, tickets ...string) *pb.Match {
	m := &pb.Match{MatchId: id, Extensions: extension("evaluation_input", &pb.DefaultEvaluationCriteria{Score: score})}
	for _, t := range tickets {
		m.Tickets = append(m.Tickets, &pb.Ticket{Id: t})
	}
	return m
}

func TestTheDefaultEvaluator(t *testing.T) {
	with := func(m *pb.Match, change func(*pb.Match)) *pb.Match { change(m); return m }
	unscored := func(m *pb.Match) { m.Extensions = nil }
	filling := func(id string) func(*pb.Match) { return func(m *pb.Match) { m.Backfill = &pb.Backfill{Id: id} } }
	for name, c := range map[string]struct {
		proposals []*pb.Match
		want      string
	}{
		"the highest score goes first":       {[]*pb.Match{scored("a", 1, "1", "2"), scored("b", 3, "2", "3"), scored("c", 2, "1")}, "b c"},
		"no score is the lowest, and counts": {[]*pb.Match{with(scored("a", 0, "1"), unscored), scored("b", -math.MaxFloat64, "1"), with(scored("c", 0, "2"), unscored)}, "b c"},
		"a score of another type rejects":    {[]*pb.Match{with(scored("a", 0), func(m *pb.Match) { m.Extensions = extension("evaluation_input", wrapperspb.Double(1)) })}, ""},
		"a backfill is used once":            {[]*pb.Match{with(scored("a", 1), filling("x")), with(scored("b", 2), filling("x")), scored("c", 0, "x")}, "b c"},
		"new backfills do not collide":       {[]*pb.Match{with(scored("a", 2), filling("")), with(scored("b", 1), filling(""))}, "a b"},
		"a ticket twice in one is not seen":  {[]*pb.Match{scored("a", 1, "1", "1")}, "a"},
	} {
		if got := strings.Join(best(c.proposals), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// timedCall starts at some time, and has a function that takes a while to propose one match.
type timedCall struct {
	at, takes time.Duration
	id        string
	// want is when its function starts, when it ends, and how.
	want string
}

func runCycles(t *testing.T, evaluate func(context.Context, []*pb.Match) ([]string, error), calls ...timedCall) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &cycles{life: t.Context(), registration: time.Second, collection: 10 * time.Second, evaluate: evaluate}
		s.apply = func(_ context.Context, ops []*exchangev1.Op) ([]*exchangev1.Result, error) {
			return make([]*exchangev1.Result, len(ops)), nil
		}
		began := time.Now()
		var running sync.WaitGroup
		for _, c := range calls {
			running.Go(func() {
				time.Sleep(c.at)
				started := make(chan time.Duration, 1)
				matches, err := s.run(t.Context(), func(ctx context.Context) ([]*pb.Match, error) {
					started <- time.Since(began)
					select {
					case <-time.After(c.takes):
						return []*pb.Match{scored(c.id, -c.at.Seconds(), "the one ticket")}, nil
					case <-ctx.Done():
						return nil, ctx.Err()
					}
				})
				if got := fmt.Sprintf("%v to %v: %d %v", <-started, time.Since(began), len(matches), err); !strings.HasPrefix(got, c.want) {
					t.Errorf("the call at %v: got %q, want %q", c.at, got, c.want)
				}
			})
		}
		running.Wait()
	})
}

func byDefault(_ context.Context, proposals []*pb.Match) ([]string, error) {
	return best(proposals), nil
}

const (
	half   = time.Second / 2
	failed = "0 rpc error: code = Unknown desc = "
)

func TestCallsWithinTheRegistrationIntervalShareACycleAndLaterOnesWait(t *testing.T) {
	runCycles(t, byDefault, timedCall{0, 0, "a", "0s to 1s: 1 <nil>"}, timedCall{half, 0, "b", "500ms to 1s: 0 <nil>"})
	runCycles(t, byDefault, timedCall{0, 0, "a", "0s to 4s: 1 <nil>"}, timedCall{half, 7 * half, "b", "500ms to 4s: 0 <nil>"}, timedCall{3 * half, 0, "a", "4s to 5s: 1 <nil>"})
}

func TestTheCollectionIntervalCountsFromTheCloseOfRegistration(t *testing.T) {
	runCycles(t, byDefault, timedCall{0, 21 * half, "a", "0s to 11s: 1 <nil>"}, timedCall{half, time.Hour, "b", "500ms to 11s: " + failed + "the match function did not finish"})
}

func TestADuplicateIDOrAnyFaultOfTheEvaluatorFailsEveryCallOfTheCycle(t *testing.T) {
	both := func(second, end, text string) []timedCall {
		return []timedCall{{0, 0, "a", "0s to " + end + ": " + failed + text}, {half, 0, second, "500ms to " + end + ": " + failed + text}}
	}
	answering := func(err error, ids ...string) func(context.Context, []*pb.Match) ([]string, error) {
		return func(context.Context, []*pb.Match) ([]string, error) { return ids, err }
	}
	runCycles(t, byDefault, both("a", "1s", "two match functions")...)
	runCycles(t, answering(errors.New("oops")), both("b", "1s", "the evaluator failed: oops")...)
	runCycles(t, answering(nil, "a", "x"), both("b", "1s", `the evaluator returned the match_id "x"`)...)
	runCycles(t, answering(nil, "a", "a"), both("b", "1s", `the evaluator returned the match_id "a" twice`)...)
	runCycles(t, func(ctx context.Context, _ []*pb.Match) ([]string, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}, both("b", "11s", "the evaluator failed")...)
}

func TestTheProposalsOfACallerThatHasGoneWinNothing(t *testing.T) {
	gone, leave := context.WithCancel(t.Context())
	leave()
	s := &cycles{life: t.Context(), collection: time.Minute, evaluate: byDefault}
	accepted, _, err := s.choose([]*fetch{
		{caller: gone, proposals: []*pb.Match{scored("high", 2, "t")}}, {caller: t.Context(), proposals: []*pb.Match{scored("low", 1, "t")}},
	})
	if err != nil || len(accepted) != 1 || accepted[0].GetMatchId() != "low" {
		t.Errorf("got %v, %v", accepted, err)
	}
}
