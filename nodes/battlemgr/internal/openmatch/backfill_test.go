package openmatch

import (
	"errors"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

// marked has the mark in all three of its parts.
func marked(id string, generation int64, mark string) *pb.Backfill {
	return &pb.Backfill{
		Id: id, Generation: generation, SearchFields: &pb.SearchFields{Tags: []string{mark}},
		Extensions: extension(mark, wrapperspb.Bool(true)), PersistentField: extension(mark, wrapperspb.Bool(true)),
	}
}

func (s *site) wantBackfill(first *pb.Backfill, generation int64, mark, persistent string) {
	s.Helper()
	want := marked(first.GetId(), generation, mark)
	want.CreateTime, want.PersistentField = first.GetCreateTime(), marked("", 0, persistent).GetPersistentField()
	if got := ask[*pb.Backfill](s, s.near, &pb.GetBackfillRequest{BackfillId: first.GetId()}); !proto.Equal(got, want) || got.GetCreateTime() == nil {
		s.Fatalf("got %v, want %v", got, want)
	}
}

func (s *site) backfills() []*pb.QueryBackfillsResponse {
	s.Helper()
	pages, err := outside.All[*pb.QueryBackfillsResponse](s.ctx, s.far, &pb.QueryBackfillsRequest{Pool: &pb.Pool{}})
	s.must(err)
	return pages
}

func TestAMatchCreatesOrAdvancesABackfillAndAnAcknowledgementAssignsItsTickets(t *testing.T) {
	overBoth(t, func(s *site) {
		all := s.tickets(4)
		made := s.fetch(&pb.Match{MatchId: "m", Tickets: all[:1], Backfill: marked("", 9, "first")})[0].GetBackfill()
		s.wantBackfill(made, 1, "first", "first")
		if got := s.fetch(&pb.Match{MatchId: "m", Tickets: all[1:3], Backfill: marked(made.GetId(), 1, "second")}); got[0].GetBackfill().GetGeneration() != 1 {
			s.Fatalf("the director's copy is %v", got[0].GetBackfill())
		}
		s.wantBackfill(made, 2, "second", "first")
		for _, stale := range []*pb.Backfill{marked(made.GetId(), 1, "third"), marked("unknown", 1, "third")} {
			s.fetch(&pb.Match{MatchId: "pending", Tickets: all[3:]})
			if got := s.fetch(&pb.Match{MatchId: "m", Tickets: all[3:], Backfill: stale}); len(got) > 0 {
				s.Fatalf("a match with %v was passed on", stale)
			}
			s.wantActive(all[3])
		}

		s.must(s.try(&pb.DeleteTicketRequest{TicketId: all[2].GetId()}))
		request := &pb.AcknowledgeBackfillRequest{BackfillId: made.GetId(), Assignment: &pb.Assignment{Connection: "game"}}
		got := ask[*pb.AcknowledgeBackfillResponse](s, s.far, request)
		if !slices.Equal(idsOf(got.GetTickets()...), idsOf(all[:2]...)) || got.GetTickets()[0].GetAssignment().GetConnection() != "game" || got.GetBackfill().GetGeneration() != 2 {
			s.Fatalf("got %v", got)
		}
		if again := ask[*pb.AcknowledgeBackfillResponse](s, s.far, request); len(again.GetTickets()) > 0 || s.connectionOf(all[1]) != "game" {
			s.Fatalf("then %v", again)
		}
		s.wantBackfill(made, 2, "second", "first")
	})
}

func TestUpdatingOrDeletingABackfillReleasesItsTickets(t *testing.T) {
	overBoth(t, func(s *site) {
		all := s.tickets(1)
		made := ask[*pb.Backfill](s, s.far, &pb.CreateBackfillRequest{Backfill: marked("mine", 9, "first")})
		if s.wantBackfill(made, 1, "first", "first"); made.GetId() == "mine" || !proto.Equal(s.backfills()[0].GetBackfills()[0], made) {
			s.Fatalf("made %v, and found %v", made, s.backfills())
		}
		s.fetch(&pb.Match{MatchId: "m", Tickets: all, Backfill: made})
		s.wantActive()
		if got := ask[*pb.Backfill](s, s.far, &pb.UpdateBackfillRequest{Backfill: marked(made.GetId(), 77, "second")}); got.GetGeneration() != 3 {
			s.Fatalf("got %v", got)
		}
		s.wantBackfill(made, 3, "second", "second")
		s.wantActive(all...)
		if got := ask[*pb.AcknowledgeBackfillResponse](s, s.far, &pb.AcknowledgeBackfillRequest{BackfillId: made.GetId(), Assignment: &pb.Assignment{}}); len(got.GetTickets()) > 0 {
			s.Fatalf("a released ticket still waited: %v", got)
		}

		s.fetch(&pb.Match{MatchId: "m", Tickets: all, Backfill: marked(made.GetId(), 3, "third")})
		s.wantActive()
		for range 2 {
			s.must(s.try(&pb.DeleteBackfillRequest{BackfillId: made.GetId()}))
		}
		s.wantActive(all...)
		s.wantCode(s.try(&pb.GetBackfillRequest{BackfillId: made.GetId()}), codes.NotFound, "")
	})
}

func TestAnExpiredBackfillFailsTheCallThatUsesItAndGoesWithThatCycle(t *testing.T) {
	overBoth(t, func(s *site) {
		made := ask[*pb.Backfill](s, s.far, &pb.CreateBackfillRequest{Backfill: marked("", 0, "first")})
		testenv.Eventually(s, patience, func() error {
			if len(s.backfills()) > 0 {
				return errors.New("queries still find it")
			}
			return nil
		})
		s.wantCode(s.try(&pb.UpdateBackfillRequest{Backfill: made}), codes.Unavailable, "expired")
		s.wantCode(s.try(&pb.AcknowledgeBackfillRequest{BackfillId: made.GetId(), Assignment: &pb.Assignment{}}), codes.Unavailable, "expired")
		s.wantBackfill(made, 1, "first", "first")
		_, err := s.fetchFrom(s.far, s.serve(proposing(&pb.Match{MatchId: "m", Backfill: made})))
		s.wantCode(err, codes.Unknown, "expired")
		s.wantCode(s.try(&pb.GetBackfillRequest{BackfillId: made.GetId()}), codes.NotFound, "")
	}, "pending_release_timeout=100ms")
}
