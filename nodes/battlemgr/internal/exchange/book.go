package exchange

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	"github.com/muster/muster/proto/openmatch"
)

const (
	// maxBytes bounds all tickets and backfills together.
	maxBytes = 512 << 20
	// maxAssigned bounds the tickets of one op with their new assignments, which Redis takes at once.
	maxAssigned = 16 << 20
)

// Settings are the part of the `openmatch` key that says how long things last.
type Settings struct {
	// PendingReleaseTimeout is how long a proposed ticket is pending before it is active again. A backfill lasts 80% of it.
	PendingReleaseTimeout time.Duration `yaml:"pending_release_timeout"`
	// AssignedDeleteTimeout is the time from a ticket's latest assignment to its deletion.
	AssignedDeleteTimeout time.Duration `yaml:"assigned_delete_timeout"`
	// MaxTickets is the most tickets, counting assigned ones and backfills; at least 1. The defaults allow 830 new tickets a
	// second, unless clients delete theirs.
	MaxTickets int `yaml:"max_tickets"`
}

// book is the tickets and backfills with their rules. It does no I/O and reads no clock:
// its caller sets now, and carries out what gathers in the last five fields.
//
// A Ticket or Backfill message is never changed once it is here, so results share them.
type book struct {
	Settings
	node string // that has it
	now  time.Time

	tickets   map[string]*ticket
	backfills map[string]*backfill
	// open has the tickets that queries may see, by serial, among some that have left.
	open []*ticket
	left int
	// expiring has the assignments in order, among some that later ones have replaced.
	expiring []expiry
	bridged  map[string]*ticket // those that wait in a mode's queue
	reasons  map[string]reason  // why bridged tickets have gone
	serial   uint64
	bytes    int

	dirty            map[string]bool // the keys of records to write
	written          int             // about how many bytes assignments have added to them
	changed          []string        // tickets whose watchers must look again
	submits, cancels []*ticket       // for the modes' queues
}

type ticket struct {
	*exchangev1.StoredTicket
	size    int
	open    bool
	pending int64 // until this Unix millisecond
}

func (t *ticket) id() string { return t.GetTicket().GetId() }

type expiry struct {
	id string
	at int64
}

func newBook(s Settings) *book {
	return &book{
		Settings: s, tickets: map[string]*ticket{}, backfills: map[string]*backfill{},
		bridged: map[string]*ticket{}, reasons: map[string]reason{}, dirty: map[string]bool{},
	}
}

func refusal(code codes.Code, format string, args ...any) *exchangev1.Result {
	return &exchangev1.Result{Code: uint32(code), Message: fmt.Sprintf(format, args...)}
}

func (b *book) apply(op *exchangev1.Op) *exchangev1.Result {
	switch op := op.GetOp().(type) {
	case *exchangev1.Op_CreateTicket:
		return b.create(op.CreateTicket)
	case *exchangev1.Op_GetTicket:
		if t := b.find(op.GetTicket); t != nil {
			return &exchangev1.Result{Tickets: []*openmatch.Ticket{t.GetTicket()}}
		}
		return b.missing(op.GetTicket)
	case *exchangev1.Op_GetAssignment:
		if t := b.find(op.GetAssignment); t != nil {
			return &exchangev1.Result{Assignment: t.GetTicket().GetAssignment()}
		}
		return b.missing(op.GetAssignment)
	case *exchangev1.Op_DeleteTicket:
		if t := b.tickets[op.DeleteTicket]; t != nil {
			b.delete(t)
		}
	case *exchangev1.Op_Assign:
		if full := b.roomFor(op.Assign.GetTicketIds(), op.Assign.GetAssignment()); full != nil {
			return full
		}
		_, missing := b.assignAll(op.Assign.GetTicketIds(), op.Assign.GetAssignment())
		return &exchangev1.Result{Ids: missing}
	case *exchangev1.Op_Release:
		b.hold(op.Release.GetTicketIds(), 0)
	case *exchangev1.Op_ReleaseAll:
		for _, t := range b.open {
			b.setPending(t, 0)
		}
	case *exchangev1.Op_Query:
		return b.query(op.Query)
	case *exchangev1.Op_Accept:
		return b.accept(op.Accept)
	case *exchangev1.Op_EndCycle:
		b.deleteExpiredBackfills()
	case *exchangev1.Op_CreateBackfill:
		return b.createBackfill(op.CreateBackfill, nil)
	case *exchangev1.Op_GetBackfill:
		return b.withBackfill(op.GetBackfill, false, func(*backfill) []string { return nil })
	case *exchangev1.Op_UpdateBackfill:
		return b.updateBackfill(op.UpdateBackfill)
	case *exchangev1.Op_Acknowledge:
		return b.acknowledge(op.Acknowledge)
	case *exchangev1.Op_DeleteBackfill:
		b.deleteBackfill(op.DeleteBackfill)
	default:
		return refusal(codes.Unimplemented, "the BattleMgr that has the tickets is of an older build")
	}
	return &exchangev1.Result{}
}

// find returns nil for a ticket that has expired, whether or not it has been deleted yet.
func (b *book) find(id string) *ticket {
	t := b.tickets[id]
	if t == nil || t.GetExpiresUnixMs() != 0 && t.GetExpiresUnixMs() <= b.now.UnixMilli() {
		return nil
	}
	return t
}

func (b *book) missing(id string) *exchangev1.Result {
	if r, known := b.reasons[id]; known {
		return refusal(codes.NotFound, "ticket %s has ended without a battle: %s", id, r.text)
	}
	return refusal(codes.NotFound, "there is no ticket %q", id)
}

// full returns nil if there is room for one more ticket or backfill.
func (b *book) full() *exchangev1.Result {
	if len(b.tickets)+len(b.backfills) >= b.MaxTickets {
		return refusal(codes.ResourceExhausted, "there are %d tickets and backfills, which is openmatch.max_tickets; delete some, or raise it", b.MaxTickets)
	} else if b.bytes >= maxBytes {
		return refusal(codes.ResourceExhausted, "tickets and backfills take %d MiB, which is the limit; delete some", maxBytes>>20)
	}
	return nil
}

func (b *book) create(given *exchangev1.StoredTicket) *exchangev1.Result {
	if full := b.full(); full != nil {
		return full
	}
	b.serial++
	t := b.insert(&exchangev1.StoredTicket{Ticket: given.GetTicket(), Seeker: given.GetSeeker(), Zone: given.GetZone(), Serial: b.serial})
	if b.dirty[ticketKey+t.id()] = true; t.GetSeeker() != nil {
		b.submits = append(b.submits, t)
	}
	return &exchangev1.Result{}
}

// insert takes tickets in the order of their serials.
func (b *book) insert(stored *exchangev1.StoredTicket) *ticket {
	t := &ticket{StoredTicket: stored}
	b.tickets[t.id()] = t
	b.resize(&t.size, t.GetTicket())
	switch {
	case t.GetExpiresUnixMs() != 0:
		b.expiring = append(b.expiring, expiry{t.id(), t.GetExpiresUnixMs()})
	case t.GetSeeker() != nil:
		b.bridged[t.id()] = t
	default:
		t.open, b.open = true, append(b.open, t)
	}
	return t
}

func (b *book) resize(size *int, m proto.Message) {
	next := proto.Size(m)
	b.bytes, *size = b.bytes+next-*size, next
}

// withdraw takes a ticket out of queries and queues for good, and has its watchers look.
func (b *book) withdraw(t *ticket) {
	b.dirty[ticketKey+t.id()], b.changed = true, append(b.changed, t.id())
	delete(b.bridged, t.id())
	if b.setPending(t, 0); !t.open {
		return
	}
	if t.open, b.left = false, b.left+1; 2*b.left > len(b.open) {
		b.open, b.left = slices.DeleteFunc(b.open, func(t *ticket) bool { return !t.open }), 0
	}
}

func (b *book) delete(t *ticket) {
	if b.bridged[t.id()] != nil {
		b.cancels = append(b.cancels, t)
	}
	b.withdraw(t)
	b.bytes -= t.size
	delete(b.tickets, t.id())
}

// roomFor returns nil if these tickets can each be given a copy of the assignment.
func (b *book) roomFor(ids []string, a *openmatch.Assignment) *exchangev1.Result {
	size, growth, written := proto.Size(a), 0, 0
	for _, id := range ids {
		if t := b.tickets[id]; t != nil {
			growth, written = growth+size-proto.Size(t.GetTicket().GetAssignment()), written+size+t.size
		}
	}
	if written > maxAssigned {
		return refusal(codes.ResourceExhausted, "the tickets that are assigned at once may take %d MiB with their assignments", maxAssigned>>20)
	} else if growth > 0 && b.bytes+growth > maxBytes+maxBytes/4 { // so that a book that takes no more tickets can be emptied
		return refusal(codes.ResourceExhausted, "tickets and their assignments take %d MiB, which is the limit; delete some", b.bytes>>20)
	}
	return nil
}

// assignAll passes over bridged tickets, which only their queue assigns.
func (b *book) assignAll(ids []string, a *openmatch.Assignment) (assigned, missing []string) {
	for _, id := range ids {
		if t := b.find(id); t == nil || t.GetSeeker() != nil {
			missing = append(missing, id)
		} else {
			b.assign(t, a)
			assigned = append(assigned, id)
		}
	}
	return assigned, missing
}

func (b *book) assign(t *ticket, a *openmatch.Assignment) {
	was := t.GetTicket()
	t.Ticket = &openmatch.Ticket{
		Id: was.GetId(), Assignment: a, SearchFields: was.GetSearchFields(), Extensions: was.GetExtensions(),
		PersistentField: was.GetPersistentField(), CreateTime: was.GetCreateTime(),
	}
	t.ExpiresUnixMs = b.now.Add(b.AssignedDeleteTimeout).UnixMilli()
	b.expiring = append(b.expiring, expiry{t.id(), t.GetExpiresUnixMs()})
	b.resize(&t.size, t.GetTicket())
	b.written += t.size
	b.withdraw(t)
}

// hold makes tickets pending until then, or with zero active.
func (b *book) hold(ids []string, until int64) {
	for _, id := range ids {
		if t := b.tickets[id]; t != nil {
			b.setPending(t, until)
		}
	}
}

func (b *book) setPending(t *ticket, until int64) {
	if t.open && t.pending != until {
		t.pending, b.dirty[pendingKey+t.id()] = until, true
	}
}

// expire deletes a limited number of the assigned tickets whose time is up.
func (b *book) expire() {
	const most = 10_000
	for i := 0; i < most && len(b.expiring) > 0 && b.expiring[0].at <= b.now.UnixMilli(); i++ {
		if t := b.tickets[b.expiring[0].id]; t != nil && b.find(t.id()) == nil {
			b.delete(t)
		}
		b.expiring = b.expiring[1:]
	}
	// Tickets that are deleted or assigned again leave entries behind.
	if len(b.expiring) > 2*len(b.tickets)+most {
		b.expiring = slices.Compact(slices.DeleteFunc(b.expiring, func(e expiry) bool { return b.tickets[e.id] == nil || b.tickets[e.id].GetExpiresUnixMs() != e.at }))
	}
}

// A record's key is one of these and an id.
const (
	ticketKey   = "t:" // a StoredTicket
	pendingKey  = "p:" // until when a ticket is pending, as a varint
	backfillKey = "b:" // a StoredBackfill
)

// changes returns the dirty records, with nil for those that have gone.
func (b *book) changes() (records map[string][]byte, err error) {
	records = make(map[string][]byte, len(b.dirty))
	for key := range b.dirty {
		records[key] = nil
		if kind, id := key[:len(ticketKey)], key[len(ticketKey):]; kind == ticketKey && b.tickets[id] != nil {
			records[key], err = proto.Marshal(b.tickets[id].StoredTicket)
		} else if kind == pendingKey && b.tickets[id] != nil && b.tickets[id].pending != 0 {
			records[key] = binary.AppendVarint(nil, b.tickets[id].pending)
		} else if kind == backfillKey && b.backfills[id] != nil {
			records[key], err = proto.Marshal(b.backfills[id].StoredBackfill)
		}
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", key, err)
		}
	}
	return records, nil
}

// restore fills an empty book. It returns the keys of the records that it cannot read, and leaves them be.
func (b *book) restore(records map[string][]byte) (unreadable []string) {
	var tickets []*exchangev1.StoredTicket
	for key, record := range records {
		t, f := new(exchangev1.StoredTicket), new(exchangev1.StoredBackfill)
		switch {
		case strings.HasPrefix(key, pendingKey):
		case proto.Unmarshal(record, t) == nil && key == ticketKey+t.GetTicket().GetId():
			tickets, b.serial = append(tickets, t), max(b.serial, t.GetSerial())
		case proto.Unmarshal(record, f) == nil && key == backfillKey+f.GetBackfill().GetId():
			b.insertBackfill(f)
			b.serial = max(b.serial, f.GetSerial())
		default:
			unreadable = append(unreadable, key)
		}
	}
	slices.SortFunc(tickets, func(x, y *exchangev1.StoredTicket) int { return cmp.Compare(x.GetSerial(), y.GetSerial()) })
	for _, t := range tickets {
		b.insert(t).pending, _ = binary.Varint(records[pendingKey+t.GetTicket().GetId()])
	}
	slices.SortFunc(b.expiring, func(x, y expiry) int { return cmp.Compare(x.at, y.at) })
	return unreadable
}
