package exchange

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	"github.com/muster/muster/proto/openmatch"
)

const (
	// A page ends once it is this large, or has looked at this many tickets.
	pageBytes = 256 << 10
	pageLooks = 50_000
)

// inPool reports whether a ticket or a backfill passes all of a pool's conditions.
func inPool(p *openmatch.Pool, fields *openmatch.SearchFields, created *timestamppb.Timestamp) bool {
	for _, f := range p.GetDoubleRangeFilters() {
		if x, has := fields.GetDoubleArgs()[f.GetDoubleArg()]; !has || !inRange(f, x) {
			return false
		}
	}
	for _, f := range p.GetStringEqualsFilters() {
		if text, has := fields.GetStringArgs()[f.GetStringArg()]; !has || text != f.GetValue() {
			return false
		}
	}
	for _, f := range p.GetTagPresentFilters() {
		if !slices.Contains(fields.GetTags(), f.GetTag()) {
			return false
		}
	}
	bounds := func(t *timestamppb.Timestamp) bool { return t != nil && !t.AsTime().IsZero() }
	before, after := p.GetCreatedBefore(), p.GetCreatedAfter()
	return (!bounds(before) || created.AsTime().Before(before.AsTime())) && (!bounds(after) || created.AsTime().After(after.AsTime()))
}

// inRange is false for NaN on either side. An unknown Exclude compares nothing, as in Open Match.
func inRange(f *openmatch.DoubleRangeFilter, x float64) bool {
	switch low, high := f.GetMin(), f.GetMax(); f.GetExclude() {
	case openmatch.DoubleRangeFilter_NONE:
		return low <= x && x <= high
	case openmatch.DoubleRangeFilter_MIN:
		return low < x && x <= high
	case openmatch.DoubleRangeFilter_MAX:
		return low <= x && x < high
	case openmatch.DoubleRangeFilter_BOTH:
		return low < x && x < high
	}
	return true
}

// page gathers the answer to one Query.
type page struct {
	query        *exchangev1.Query
	result       *exchangev1.Result
	bytes, looks int
}

func newPage(q *exchangev1.Query) *page { return &page{query: q, result: &exchangev1.Result{}} }

// ends reports whether the page ends with the item of this serial.
func (p *page) ends(serial uint64) bool {
	if p.looks++; p.looks >= pageLooks || p.bytes >= pageBytes {
		p.result.Next = serial
	}
	return p.result.GetNext() != 0
}

func (p *page) offer(t *openmatch.Ticket, size int) {
	switch {
	case !inPool(p.query.GetPool(), t.GetSearchFields(), t.GetCreateTime()):
	case p.query.GetSubject() == exchangev1.Subject_SUBJECT_TICKET_IDS:
		p.result.Ids, p.bytes = append(p.result.Ids, t.GetId()), p.bytes+len(t.GetId())
	default:
		p.result.Tickets, p.bytes = append(p.result.Tickets, t), p.bytes+size
	}
}

// Page answers a query from a list that does not change.
func Page(q *exchangev1.Query, tickets []*openmatch.Ticket) *exchangev1.Result {
	p := newPage(q)
	for i := q.GetAfter(); i < uint64(len(tickets)) && q.GetSubject() != exchangev1.Subject_SUBJECT_BACKFILLS; i++ {
		if p.offer(tickets[i], proto.Size(tickets[i])); p.ends(i + 1) {
			break
		}
	}
	return p.result
}

func (b *book) query(q *exchangev1.Query) *exchangev1.Result {
	if q.GetSubject() == exchangev1.Subject_SUBJECT_BACKFILLS {
		return b.queryBackfills(q)
	}
	p, now := newPage(q), b.now.UnixMilli()
	first, _ := slices.BinarySearchFunc(b.open, q.GetAfter()+1, func(t *ticket, serial uint64) int { return cmp.Compare(t.GetSerial(), serial) })
	for _, t := range b.open[first:] {
		if t.open && t.pending <= now {
			p.offer(t.GetTicket(), t.size)
		}
		if p.ends(t.GetSerial()) {
			break
		}
	}
	return p.result
}

func (b *book) queryBackfills(q *exchangev1.Query) *exchangev1.Result {
	var found []*backfill
	for _, f := range b.backfills {
		if f.GetSerial() > q.GetAfter() && !b.expired(f) && inPool(q.GetPool(), f.GetBackfill().GetSearchFields(), f.GetBackfill().GetCreateTime()) {
			found = append(found, f)
		}
	}
	slices.SortFunc(found, func(x, y *backfill) int { return cmp.Compare(x.GetSerial(), y.GetSerial()) })
	p := newPage(q)
	for _, f := range found {
		if p.result.Backfills, p.bytes = append(p.result.Backfills, f.GetBackfill()), p.bytes+f.size; p.ends(f.GetSerial()) {
			break
		}
	}
	return p.result
}
