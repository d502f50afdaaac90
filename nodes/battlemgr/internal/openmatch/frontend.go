package openmatch

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

const (
	idLength = 20
	// maxItem bounds a ticket, a backfill, an assignment and a pool, in bytes.
	maxItem = 64 << 10
	// A watcher that cannot reach the exchange tries again after this.
	watchPause = time.Second
)

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// clipID keeps a caller's id short. What was too long to be an id still is.
func clipID(id string) string {
	if len(id) <= 2*idLength {
		return id
	}
	return strings.ToValidUTF8(id[:2*idLength], "") + "…"
}

func checkSize(what string, m proto.Message) error {
	if size := proto.Size(m); size > maxItem {
		return invalid("the %s takes %d bytes, and the limit is %d", what, size, maxItem)
	}
	return nil
}

func (a *API) createTicket(ctx context.Context, r *pb.CreateTicketRequest) (*pb.Ticket, error) {
	t := r.GetTicket()
	switch {
	case t == nil:
		return nil, invalid("the request needs a ticket")
	case t.GetAssignment() != nil || t.GetCreateTime() != nil:
		return nil, invalid("a new ticket must have no assignment and no create_time")
	}
	t.Id, t.CreateTime = newID(), timestamppb.Now()
	if err := checkSize("ticket", t); err != nil {
		return nil, err
	}
	stored := &exchangev1.StoredTicket{Ticket: t}
	if err := a.bridge(stored); err != nil {
		return nil, err
	}
	_, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_CreateTicket{CreateTicket: stored}})
	return t, err
}

func (a *API) deleteTicket(ctx context.Context, r *pb.DeleteTicketRequest) (*emptypb.Empty, error) {
	_, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_DeleteTicket{DeleteTicket: clipID(r.GetTicketId())}})
	return &emptypb.Empty{}, err
}

func getTicket(id string) *exchangev1.Op {
	return &exchangev1.Op{Op: &exchangev1.Op_GetTicket{GetTicket: clipID(id)}}
}

func (a *API) getTicket(ctx context.Context, r *pb.GetTicketRequest) (*pb.Ticket, error) {
	result, err := a.exchange.Do(ctx, getTicket(r.GetTicketId()))
	if err != nil {
		return nil, err
	}
	return result.GetTickets()[0], nil
}

// watchAssignments looks at the ticket when told of a change. Once it has found it, it
// waits out any trouble with the store.
func (a *API) watchAssignments(ctx context.Context, r *pb.WatchAssignmentsRequest, send func(*pb.WatchAssignmentsResponse) error) error {
	id := clipID(r.GetTicketId())
	changed, stop, err := a.exchange.Watch(id)
	if err != nil {
		return err
	}
	defer stop()
	var sent *pb.Assignment
	for first := true; ctx.Err() == nil; first = false {
		var retry <-chan time.Time
		result, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_GetAssignment{GetAssignment: id}})
		switch now := result.GetAssignment(); {
		case ctx.Err() != nil:
		case status.Code(err) == codes.NotFound, err != nil && first:
			return err
		case err != nil:
			retry = time.After(watchPause)
		case now != nil && !proto.Equal(now, sent):
			if sent = now; send(&pb.WatchAssignmentsResponse{Assignment: now}) != nil {
				return status.Error(codes.Aborted, "the assignment could not be sent")
			}
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
	return status.Error(codes.Aborted, "the caller has stopped watching")
}

// renew makes a backfill a new one.
func renew(b *pb.Backfill) { b.Id, b.Generation, b.CreateTime = newID(), 1, timestamppb.Now() }

func (a *API) createBackfill(ctx context.Context, r *pb.CreateBackfillRequest) (*pb.Backfill, error) {
	b := r.GetBackfill()
	switch {
	case b == nil:
		return nil, invalid("the request needs a backfill")
	case b.GetCreateTime() != nil:
		return nil, invalid("a new backfill must have no create_time")
	}
	renew(b)
	if err := checkSize("backfill", b); err != nil {
		return nil, err
	}
	_, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_CreateBackfill{CreateBackfill: b}})
	return b, err
}

func (a *API) backfillAfter(ctx context.Context, op *exchangev1.Op) (*pb.Backfill, error) {
	result, err := a.exchange.Do(ctx, op)
	if err != nil {
		return nil, err
	}
	return result.GetBackfills()[0], nil
}

func (a *API) getBackfill(ctx context.Context, r *pb.GetBackfillRequest) (*pb.Backfill, error) {
	return a.backfillAfter(ctx, &exchangev1.Op{Op: &exchangev1.Op_GetBackfill{GetBackfill: clipID(r.GetBackfillId())}})
}

func (a *API) updateBackfill(ctx context.Context, r *pb.UpdateBackfillRequest) (*pb.Backfill, error) {
	b := r.GetBackfill()
	if b.GetId() == "" {
		return nil, invalid("the request needs a backfill with an id")
	}
	if err := checkSize("backfill", b); err != nil {
		return nil, err
	}
	b.Id = clipID(b.GetId())
	return a.backfillAfter(ctx, &exchangev1.Op{Op: &exchangev1.Op_UpdateBackfill{UpdateBackfill: b}})
}

func (a *API) deleteBackfill(ctx context.Context, r *pb.DeleteBackfillRequest) (*emptypb.Empty, error) {
	if r.GetBackfillId() == "" {
		return nil, invalid("the request needs a backfill_id")
	}
	_, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_DeleteBackfill{DeleteBackfill: clipID(r.GetBackfillId())}})
	return &emptypb.Empty{}, err
}

func (a *API) acknowledgeBackfill(ctx context.Context, r *pb.AcknowledgeBackfillRequest) (*pb.AcknowledgeBackfillResponse, error) {
	if r.GetBackfillId() == "" || r.GetAssignment() == nil {
		return nil, invalid("the request needs a backfill_id and an assignment")
	}
	if err := checkSize("assignment", r.GetAssignment()); err != nil {
		return nil, err
	}
	request := &pb.AcknowledgeBackfillRequest{BackfillId: clipID(r.GetBackfillId()), Assignment: r.GetAssignment()}
	result, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_Acknowledge{Acknowledge: request}})
	if err != nil {
		return nil, err
	}
	// One by one, since together they may not fit a message between nodes.
	var reads []*exchangev1.Op
	for _, id := range result.GetIds() {
		reads = append(reads, getTicket(id))
	}
	found, err := a.exchange.DoAll(ctx, reads)
	response := &pb.AcknowledgeBackfillResponse{Backfill: result.GetBackfills()[0]}
	for _, f := range found {
		response.Tickets = append(response.Tickets, f.GetTickets()...)
	}
	return response, err
}
