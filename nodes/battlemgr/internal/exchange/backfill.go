package exchange

import (
	"slices"

	"google.golang.org/grpc/codes"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	"github.com/muster/muster/proto/openmatch"
)

// maxWaiting bounds the tickets that wait for one backfill's seats.
const maxWaiting = 10_000

type backfill struct {
	*exchangev1.StoredBackfill
	size int
}

// backfillDeadline is when a backfill expires that is created or acknowledged now. It is
// before its tickets would turn active again.
func (b *book) backfillDeadline() int64 {
	return b.now.Add(b.PendingReleaseTimeout / 5 * 4).UnixMilli()
}

func (b *book) expired(f *backfill) bool { return f.GetExpiresUnixMs() <= b.now.UnixMilli() }

func (b *book) insertBackfill(stored *exchangev1.StoredBackfill) {
	f := &backfill{StoredBackfill: stored}
	b.backfills[f.GetBackfill().GetId()] = f
	b.resize(&f.size, f.GetBackfill())
}

func (b *book) createBackfill(given *openmatch.Backfill, waiting []string) *exchangev1.Result {
	if full := b.full(); full != nil {
		return full
	}
	b.serial++
	b.insertBackfill(&exchangev1.StoredBackfill{Backfill: given, TicketIds: slices.Clone(waiting), ExpiresUnixMs: b.backfillDeadline(), Serial: b.serial})
	b.dirty[backfillKey+given.GetId()] = true
	return &exchangev1.Result{}
}

// withBackfill answers with the backfill as do leaves it, and with the ids that do returns.
func (b *book) withBackfill(id string, changes bool, do func(*backfill) []string) *exchangev1.Result {
	f := b.backfills[id]
	if f == nil {
		return refusal(codes.NotFound, "there is no backfill %q", id)
	} else if changes && b.expired(f) {
		return refusal(codes.Unavailable, "backfill %s has expired for want of acknowledgement; create another", id)
	}
	ids := do(f)
	if changes {
		b.dirty[backfillKey+id] = true
		b.resize(&f.size, f.GetBackfill())
	}
	return &exchangev1.Result{Backfills: []*openmatch.Backfill{f.GetBackfill()}, Ids: ids}
}

// revise gives f its next generation, with the search fields and extensions of another.
func (f *backfill) revise(from *openmatch.Backfill) {
	was := f.GetBackfill()
	f.Backfill = &openmatch.Backfill{
		Id: was.GetId(), CreateTime: was.GetCreateTime(), Generation: was.GetGeneration() + 1,
		SearchFields: from.GetSearchFields(), Extensions: from.GetExtensions(), PersistentField: was.GetPersistentField(),
	}
}

func (b *book) updateBackfill(given *openmatch.Backfill) *exchangev1.Result {
	return b.withBackfill(given.GetId(), true, func(f *backfill) []string {
		f.revise(given)
		b.hold(f.GetTicketIds(), 0)
		f.Backfill.PersistentField, f.TicketIds = given.GetPersistentField(), nil
		return nil
	})
}

func (b *book) acknowledge(r *openmatch.AcknowledgeBackfillRequest) *exchangev1.Result {
	if f := b.backfills[r.GetBackfillId()]; f != nil {
		if full := b.roomFor(f.GetTicketIds(), r.GetAssignment()); full != nil {
			return full
		}
	}
	return b.withBackfill(r.GetBackfillId(), true, func(f *backfill) []string {
		assigned, _ := b.assignAll(slices.Compact(slices.Sorted(slices.Values(f.GetTicketIds()))), r.GetAssignment())
		f.TicketIds, f.ExpiresUnixMs = nil, b.backfillDeadline()
		return assigned
	})
}

func (b *book) deleteBackfill(id string) {
	if f := b.backfills[id]; f != nil {
		b.hold(f.GetTicketIds(), 0)
		b.bytes, b.dirty[backfillKey+id] = b.bytes-f.size, true
		delete(b.backfills, id)
	}
}

func (b *book) deleteExpiredBackfills() {
	for id, f := range b.backfills {
		if b.expired(f) {
			b.deleteBackfill(id)
		}
	}
}

// accept makes the tickets of a match pending, and has them wait for its backfill if it has one.
func (b *book) accept(m *exchangev1.Accept) *exchangev1.Result {
	ids, given, result := m.GetTicketIds(), m.GetBackfill(), &exchangev1.Result{}
	switch f := b.backfills[given.GetId()]; {
	case m.GetNode() != b.node:
		return refusal(codes.FailedPrecondition, "the tickets have changed hands between BattleMgrs; try again")
	case given == nil:
	case len(ids) > maxWaiting || f != nil && len(ids)+len(f.GetTicketIds()) > maxWaiting:
		return refusal(codes.ResourceExhausted, "at most %d tickets may wait for a backfill", maxWaiting)
	case m.GetCreate():
		result = b.createBackfill(given, ids)
	case f == nil || !b.expired(f) && f.GetBackfill().GetGeneration() != given.GetGeneration():
		b.hold(ids, 0)
		return &exchangev1.Result{Dropped: true}
	default:
		result = b.withBackfill(given.GetId(), true, func(f *backfill) []string {
			f.revise(given)
			f.TicketIds = append(f.TicketIds, ids...)
			return nil
		})
		result.Backfills = nil
	}
	if result.GetCode() == uint32(codes.OK) {
		b.hold(ids, b.now.Add(b.PendingReleaseTimeout).UnixMilli())
	}
	return result
}
