package openmatch

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

// cycles runs one FetchMatches cycle at a time. The first call opens one, and those that
// come while it registers join it.
type cycles struct {
	life                     context.Context
	node                     string // its id
	registration, collection time.Duration
	// evaluate returns the ids of the proposals to accept.
	evaluate func(context.Context, []*pb.Match) ([]string, error)
	apply    func(context.Context, []*exchangev1.Op) ([]*exchangev1.Result, error)

	mu      sync.Mutex // guards current, and its calls and closed
	current *cycle
}

type cycle struct {
	calls     []*fetch
	closed    bool
	deadline  time.Time // of its functions
	functions sync.WaitGroup
	done      chan struct{}
}

// fetch is one call's share of a cycle.
type fetch struct {
	caller             context.Context
	proposals, matches []*pb.Match
	err                error
}

// run returns the accepted ones of what propose returns. There may be some beside an error.
func (s *cycles) run(ctx context.Context, propose func(context.Context) ([]*pb.Match, error)) ([]*pb.Match, error) {
	for {
		c, own := s.join(ctx, propose)
		select {
		case <-c.done:
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
		if own != nil {
			return own.matches, own.err
		}
	}
}

// join returns the present cycle, and the caller's share unless it is too late for it.
func (s *cycles) join(ctx context.Context, propose func(context.Context) ([]*pb.Match, error)) (*cycle, *fetch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		s.current = &cycle{deadline: time.Now().Add(s.registration + s.collection), done: make(chan struct{})}
		go s.conduct(s.current)
	}
	c, own := s.current, &fetch{caller: ctx}
	if c.closed {
		return c, nil
	}
	c.calls = append(c.calls, own)
	c.functions.Go(func() {
		ctx, cancel := context.WithDeadline(ctx, c.deadline)
		defer cancel()
		if own.proposals, own.err = pipeline.Call(ctx, propose); errors.Is(own.err, pipeline.ErrOverran) {
			own.err = unknown("the match function did not finish within the proposal_collection_interval of %v", s.collection)
		} else if own.err != nil {
			own.err = unknown("the match function failed: %v", own.err)
		}
	})
	return c, own
}

func (s *cycles) conduct(c *cycle) {
	select {
	case <-time.After(s.registration):
	case <-s.life.Done():
	}
	s.mu.Lock()
	c.closed = true
	s.mu.Unlock()
	c.functions.Wait()

	accepted, owners, err := s.choose(c.calls)
	if failure := s.accept(accepted, owners); err == nil {
		err = failure
	}
	for _, call := range c.calls {
		if call.proposals = nil; call.err == nil {
			call.err = err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
	close(c.done)
}

// choose has the evaluator decide among all proposals. Its error is that of every call.
func (s *cycles) choose(calls []*fetch) (accepted []*pb.Match, owners map[string]*fetch, _ error) {
	var all []*pb.Match
	byID, owners := map[string]*pb.Match{}, map[string]*fetch{}
	for _, call := range calls {
		if call.err != nil || call.caller.Err() != nil { // one that has gone would assign nothing
			continue
		}
		for _, m := range call.proposals {
			if owners[m.GetMatchId()] != nil {
				return nil, nil, unknown("two match functions proposed the match_id %.100q", m.GetMatchId())
			}
			all, byID[m.GetMatchId()], owners[m.GetMatchId()] = append(all, m), m, call
		}
	}
	ctx, cancel := context.WithTimeout(s.life, s.collection)
	defer cancel()
	ids, err := pipeline.Call(ctx, func(ctx context.Context) ([]string, error) { return s.evaluate(ctx, all) })
	if err != nil {
		return nil, nil, unknown("the evaluator failed: %v", err)
	}
	for _, id := range ids {
		if owners[id] == nil {
			return nil, nil, unknown("the evaluator returned the match_id %.100q, which nobody proposed", id)
		} else if byID[id] == nil {
			return nil, nil, unknown("the evaluator returned the match_id %.100q twice", id)
		}
		accepted, byID[id] = append(accepted, byID[id]), nil
	}
	return accepted, owners, nil
}

// accept makes the matches' tickets pending, hands the matches to their calls, and ends the cycle.
func (s *cycles) accept(matches []*pb.Match, owners map[string]*fetch) error {
	ops := make([]*exchangev1.Op, 0, len(matches)+1)
	for _, m := range matches {
		accept := &exchangev1.Accept{Node: s.node, Backfill: m.GetBackfill(), Create: m.GetBackfill() != nil && m.GetBackfill().GetId() == ""}
		if accept.GetCreate() {
			renew(m.GetBackfill())
		}
		for _, t := range m.GetTickets() {
			if len(t.GetId()) == idLength {
				accept.TicketIds = append(accept.TicketIds, t.GetId())
			}
		}
		ops = append(ops, &exchangev1.Op{Op: &exchangev1.Op_Accept{Accept: accept}})
	}
	results, err := s.apply(s.life, append(ops, &exchangev1.Op{Op: &exchangev1.Op_EndCycle{EndCycle: true}}))
	if err != nil {
		return err
	}
	for i, m := range matches {
		if call, code := owners[m.GetMatchId()], codes.Code(results[i].GetCode()); code == codes.FailedPrecondition {
			call.err = status.Error(codes.Unavailable, results[i].GetMessage())
		} else if code != codes.OK {
			call.err = unknown("match %.100q cannot be accepted: %s", m.GetMatchId(), results[i].GetMessage())
		} else if !results[i].GetDropped() {
			call.matches = append(call.matches, m)
		}
	}
	return nil
}

func (a *API) evaluate(ctx context.Context, proposals []*pb.Match) ([]string, error) {
	if a.settings.Evaluator.Set() {
		return a.remotes.evaluate(ctx, a.settings.Evaluator, proposals)
	}
	return best(proposals), nil
}

// scoreOf is minus infinity for a match without a score. It is not ok if that cannot be read.
func scoreOf(m *pb.Match) (score float64, ok bool) {
	packed, has := m.GetExtensions()["evaluation_input"]
	if !has {
		return math.Inf(-1), true
	}
	var criteria pb.DefaultEvaluationCriteria
	err := packed.UnmarshalTo(&criteria)
	return criteria.GetScore(), err == nil
}

// best is the default evaluator.
func best(proposals []*pb.Match) (ids []string) {
	type claim struct{ ticket, backfill string }
	type scored struct {
		match *pb.Match
		score float64
	}
	var eligible []scored
	for _, m := range proposals {
		if score, ok := scoreOf(m); ok {
			eligible = append(eligible, scored{m, score})
		}
	}
	pipeline.Rank(eligible, func(s scored) float64 { return s.score })
	for _, s := range pipeline.Disjoint(eligible, func(s scored) iter.Seq[claim] {
		claims := make([]claim, 0, len(s.match.GetTickets())+1)
		for _, t := range s.match.GetTickets() {
			claims = append(claims, claim{ticket: t.GetId()})
		}
		if id := s.match.GetBackfill().GetId(); id != "" {
			claims = append(claims, claim{backfill: id})
		}
		return slices.Values(claims)
	}) {
		ids = append(ids, s.match.GetMatchId())
	}
	return ids
}
