package openmatch

import (
	"context"
	"slices"

	"github.com/muster/muster/nodes/battlemgr/internal/exchange"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

// idsPerOp keeps an op within the exchange's limits, with the largest tickets and assignments.
const idsPerOp = 100

// splitIDs parts those that could be tickets' ids from the rest.
func splitIDs(ids []string) (possible, impossible []string) {
	for _, id := range ids {
		if len(id) == idLength {
			possible = append(possible, id)
		} else {
			impossible = append(impossible, id)
		}
	}
	return possible, impossible
}

func (a *API) assignTickets(ctx context.Context, r *pb.AssignTicketsRequest) (*pb.AssignTicketsResponse, error) {
	var (
		ops     []*exchangev1.Op
		missing []string
		seen    = map[string]bool{}
	)
	for _, group := range r.GetAssignments() {
		if group.GetAssignment() == nil {
			return nil, invalid("each group needs an assignment")
		}
		if err := checkSize("assignment", group.GetAssignment()); err != nil {
			return nil, err
		}
		for _, id := range group.GetTicketIds() {
			if seen[id] {
				return nil, invalid("ticket %q is in the request twice", clipID(id))
			}
			seen[id] = true
		}
		possible, impossible := splitIDs(group.GetTicketIds())
		missing = append(missing, impossible...)
		for ids := range slices.Chunk(possible, idsPerOp) {
			ops = append(ops, &exchangev1.Op{Op: &exchangev1.Op_Assign{Assign: &pb.AssignmentGroup{TicketIds: ids, Assignment: group.GetAssignment()}}})
		}
	}
	if len(r.GetAssignments()) > 0 && len(seen) == 0 {
		return nil, invalid("no group has a ticket id")
	}
	results, err := a.exchange.DoAll(ctx, ops)
	for _, result := range results {
		if err := exchange.Refusal(result); err != nil {
			return nil, err
		}
		missing = append(missing, result.GetIds()...)
	}
	response := new(pb.AssignTicketsResponse)
	for _, id := range missing {
		response.Failures = append(response.Failures, &pb.AssignmentFailure{TicketId: id, Cause: pb.AssignmentFailure_TICKET_NOT_FOUND})
	}
	return response, err
}

func (a *API) releaseTickets(ctx context.Context, r *pb.ReleaseTicketsRequest) (*pb.ReleaseTicketsResponse, error) {
	var ops []*exchangev1.Op
	possible, _ := splitIDs(r.GetTicketIds())
	for ids := range slices.Chunk(possible, idsPerOp) {
		ops = append(ops, &exchangev1.Op{Op: &exchangev1.Op_Release{Release: &pb.ReleaseTicketsRequest{TicketIds: ids}}})
	}
	_, err := a.exchange.DoAll(ctx, ops)
	return &pb.ReleaseTicketsResponse{}, err
}

func (a *API) releaseAllTickets(ctx context.Context, _ *pb.ReleaseAllTicketsRequest) (*pb.ReleaseAllTicketsResponse, error) {
	_, err := a.exchange.Do(ctx, &exchangev1.Op{Op: &exchangev1.Op_ReleaseAll{ReleaseAll: true}})
	return &pb.ReleaseAllTicketsResponse{}, err
}
