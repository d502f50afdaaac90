package openmatch

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

const (
	minPage, maxPage = 10, 10_000
	// A response also ends at this size, so that any client can take it.
	responseBytes = maxRequest - 4*maxItem
	maxFilters    = 256
)

func checkPool(p *pb.Pool) error {
	if p == nil {
		return invalid("the request needs a pool")
	}
	for _, bound := range []*timestamppb.Timestamp{p.GetCreatedBefore(), p.GetCreatedAfter()} {
		if bound != nil && !bound.IsValid() {
			return invalid("the pool's created_before or created_after is not a valid timestamp")
		}
	}
	if len(p.GetDoubleRangeFilters())+len(p.GetStringEqualsFilters())+len(p.GetTagPresentFilters()) > maxFilters {
		return invalid("a pool may have %d filters", maxFilters)
	}
	return checkSize("pool", p)
}

// query sends the items of a pool in responses of the configured size.
func query[T any](ctx context.Context, a *API, pool *pb.Pool, subject exchangev1.Subject, items func(*exchangev1.Result) []T, size func(T) int, send func([]T) error) error {
	if err := checkPool(pool); err != nil {
		return err
	}
	var (
		page  []T
		bytes int
		most  = min(max(a.settings.QueryPageSize, minPage), maxPage)
		read  = a.readerOf(pool, subject)
	)
	for after := uint64(0); ; {
		result, err := read(ctx, after)
		if err != nil {
			return err
		}
		for _, item := range items(result) {
			if page, bytes = append(page, item), bytes+size(item)+4; len(page) == most || bytes >= responseBytes {
				if err := send(page); err != nil {
					return err
				}
				page, bytes = nil, 0
			}
		}
		if after = result.GetNext(); after == 0 {
			break
		}
	}
	if len(page) == 0 {
		return nil
	}
	return send(page)
}

// readerOf returns how to read a pool's pages: from a mode's round if it names one, or else from the exchange.
func (a *API) readerOf(pool *pb.Pool, subject exchangev1.Subject) func(ctx context.Context, after uint64) (*exchangev1.Result, error) {
	node, round, pool := roundOf(pool)
	return func(ctx context.Context, after uint64) (*exchangev1.Result, error) {
		q := &exchangev1.Query{Pool: pool, Subject: subject, After: after, Round: round}
		if round != "" {
			return a.readRound(ctx, node, q)
		}
		return a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_Query{Query: q}})
	}
}

func sizeOf[M proto.Message](m M) int { return proto.Size(m) }

func (a *API) queryTickets(ctx context.Context, r *pb.QueryTicketsRequest, send func(*pb.QueryTicketsResponse) error) error {
	return query(ctx, a, r.GetPool(), exchangev1.Subject_SUBJECT_TICKETS, (*exchangev1.Result).GetTickets, sizeOf, func(page []*pb.Ticket) error {
		return send(&pb.QueryTicketsResponse{Tickets: page})
	})
}

func (a *API) queryTicketIDs(ctx context.Context, r *pb.QueryTicketIdsRequest, send func(*pb.QueryTicketIdsResponse) error) error {
	return query(ctx, a, r.GetPool(), exchangev1.Subject_SUBJECT_TICKET_IDS, (*exchangev1.Result).GetIds, func(id string) int { return len(id) }, func(page []string) error {
		return send(&pb.QueryTicketIdsResponse{Ids: page})
	})
}

func (a *API) queryBackfills(ctx context.Context, r *pb.QueryBackfillsRequest, send func(*pb.QueryBackfillsResponse) error) error {
	return query(ctx, a, r.GetPool(), exchangev1.Subject_SUBJECT_BACKFILLS, (*exchangev1.Result).GetBackfills, sizeOf, func(page []*pb.Backfill) error {
		return send(&pb.QueryBackfillsResponse{Backfills: page})
	})
}
