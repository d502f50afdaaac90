package exchange

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

// desk is a book that is saved after each op, and read back whenever time passes.
type desk struct {
	*book
	t      *testing.T
	stored map[string][]byte
}

func newDesk(t *testing.T, tickets ...string) *desk {
	d := &desk{newBook(Settings{time.Minute, 10 * time.Minute, 100_000}), t, map[string][]byte{}}
	d.now = time.UnixMilli(1e12)
	for _, id := range tickets {
		d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_CreateTicket{CreateTicket: &exchangev1.StoredTicket{Ticket: &pb.Ticket{Id: id}}}})
	}
	return d
}

func (d *desk) do(want codes.Code, op *exchangev1.Op) *exchangev1.Result {
	d.t.Helper()
	result := d.apply(op)
	if result.GetCode() != uint32(want) {
		d.t.Fatalf("%v: got %v, want %v", op, result, want)
	}
	d.save()
	return result
}

func (d *desk) save() {
	changes, err := d.changes()
	if err != nil {
		d.t.Fatal(err)
	}
	for key, record := range changes {
		if d.stored[key] = record; record == nil {
			delete(d.stored, key)
		}
	}
	clear(d.dirty)
}

func (d *desk) pass(duration time.Duration) {
	next := newBook(d.Settings)
	if unreadable := next.restore(d.stored); len(unreadable) > 0 || next.bytes != d.bytes {
		d.t.Fatalf("cannot read %v; %d bytes were %d", unreadable, next.bytes, d.bytes)
	}
	d.book, next.now = next, d.now.Add(duration)
}

func (d *desk) find(subject exchangev1.Subject) (ids []string) {
	for q := (&exchangev1.Query{Subject: subject}); ; {
		result := d.query(q)
		ids = append(ids, result.GetIds()...)
		for _, f := range result.GetBackfills() {
			ids = append(ids, f.GetId())
		}
		if q.After = result.GetNext(); q.GetAfter() == 0 {
			return ids
		}
	}
}

func (d *desk) wantActive(want string) {
	d.t.Helper()
	if got := strings.Join(d.find(exchangev1.Subject_SUBJECT_TICKET_IDS), " "); got != want {
		d.t.Fatalf("the active tickets are %q, want %q", got, want)
	}
}

func (d *desk) get(want codes.Code, id string) *pb.Assignment {
	d.t.Helper()
	return d.do(want, &exchangev1.Op{Op: &exchangev1.Op_GetAssignment{GetAssignment: id}}).GetAssignment()
}

func (d *desk) give(connection string, ids ...string) (missing []string) {
	return d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_Assign{Assign: &pb.AssignmentGroup{TicketIds: ids, Assignment: &pb.Assignment{Connection: connection}}}}).GetIds()
}

func (d *desk) match(want codes.Code, f *pb.Backfill, ids ...string) (dropped bool) {
	d.t.Helper()
	return d.do(want, &exchangev1.Op{Op: &exchangev1.Op_Accept{Accept: &exchangev1.Accept{TicketIds: ids, Backfill: f}}}).GetDropped()
}

func (d *desk) open(id string) {
	d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_CreateBackfill{CreateBackfill: &pb.Backfill{Id: id, Generation: 1}}})
}

func (d *desk) ack(want codes.Code, id string) []string {
	d.t.Helper()
	return d.do(want, &exchangev1.Op{Op: &exchangev1.Op_Acknowledge{Acknowledge: &pb.AcknowledgeBackfillRequest{BackfillId: id, Assignment: &pb.Assignment{Connection: "game"}}}}).GetIds()
}

func TestFilters(t *testing.T) {
	nan, inf, made := math.NaN(), math.Inf(1), time.Unix(1000, 5)
	fields := &pb.SearchFields{
		DoubleArgs: map[string]float64{"five": 5, "zero": 0, "nan": nan, "inf": inf}, StringArgs: map[string]string{"map": "Dunes", "empty": ""}, Tags: []string{"Ranked"},
	}
	between := func(arg string, low, high float64, exclude pb.DoubleRangeFilter_Exclude) *pb.Pool {
		return &pb.Pool{DoubleRangeFilters: []*pb.DoubleRangeFilter{{DoubleArg: arg, Min: low, Max: high, Exclude: exclude}}}
	}
	equals := func(arg, value string) *pb.Pool {
		return &pb.Pool{StringEqualsFilters: []*pb.StringEqualsFilter{{StringArg: arg, Value: value}}}
	}
	tagged := func(tag string) *pb.Pool { return &pb.Pool{TagPresentFilters: []*pb.TagPresentFilter{{Tag: tag}}} }
	both := func(a, b *pb.Pool) *pb.Pool { proto.Merge(a, b); return a }
	const none, noMin, noMax, neither = pb.DoubleRangeFilter_NONE, pb.DoubleRangeFilter_MIN, pb.DoubleRangeFilter_MAX, pb.DoubleRangeFilter_BOTH
	for name, c := range map[string]struct{ pass, fail []*pb.Pool }{
		"no condition selects all":              {pass: []*pb.Pool{{}}},
		"all conditions must hold":              {[]*pb.Pool{both(tagged("Ranked"), equals("map", "Dunes"))}, []*pb.Pool{both(tagged("Ranked"), tagged("x")), both(tagged("Ranked"), equals("map", "x"))}},
		"NONE takes both bounds":                {[]*pb.Pool{between("five", 5, 5, none)}, []*pb.Pool{between("five", 6, 7, none), between("five", 3, 4, none)}},
		"MIN leaves out the lower":              {[]*pb.Pool{between("five", 4, 5, noMin)}, []*pb.Pool{between("five", 5, 6, noMin)}},
		"MAX leaves out the upper":              {[]*pb.Pool{between("five", 5, 6, noMax)}, []*pb.Pool{between("five", 4, 5, noMax)}},
		"BOTH leaves out both":                  {[]*pb.Pool{between("five", 4, 6, neither)}, []*pb.Pool{between("five", 4, 5, neither), between("five", 5, 6, neither)}},
		"an omitted bound is zero":              {[]*pb.Pool{between("zero", 0, 0, none)}, []*pb.Pool{between("five", 1, 0, none)}},
		"infinities compare":                    {[]*pb.Pool{between("five", -inf, inf, none), between("inf", 0, inf, none)}, []*pb.Pool{between("inf", 0, inf, noMax)}},
		"min over max selects none":             {fail: []*pb.Pool{between("five", 6, 4, none)}},
		"NaN never passes":                      {fail: []*pb.Pool{between("nan", -inf, inf, none), between("five", nan, inf, noMin), between("five", 0, nan, neither)}},
		"an unknown exclude needs only the key": {[]*pb.Pool{between("five", 8, 9, 4), between("nan", 8, 9, -1)}, []*pb.Pool{between("absent", -inf, inf, 4)}},
		"a missing key fails":                   {[]*pb.Pool{equals("empty", "")}, []*pb.Pool{equals("absent", ""), between("absent", -inf, inf, none)}},
		"case counts":                           {fail: []*pb.Pool{equals("map", "dunes"), equals("Map", "Dunes"), tagged("ranked")}},
		"times are strict": {
			[]*pb.Pool{{CreatedBefore: timestamppb.New(made.Add(1)), CreatedAfter: timestamppb.New(made.Add(-1))}},
			[]*pb.Pool{{CreatedBefore: timestamppb.New(made)}, {CreatedAfter: timestamppb.New(made)}, {CreatedBefore: &timestamppb.Timestamp{}}},
		},
		"the year 1 is no bound": {pass: []*pb.Pool{{CreatedBefore: timestamppb.New(time.Time{}), CreatedAfter: timestamppb.New(time.Time{})}}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.create(&exchangev1.StoredTicket{Ticket: &pb.Ticket{Id: "t", SearchFields: fields, CreateTime: timestamppb.New(made)}})
			d.createBackfill(&pb.Backfill{Id: "b", SearchFields: fields, CreateTime: timestamppb.New(made)}, nil)
			for i, pool := range slices.Concat(c.pass, c.fail) {
				tickets := d.query(&exchangev1.Query{Pool: pool, Subject: exchangev1.Subject_SUBJECT_TICKETS}).GetTickets()
				backfills := d.query(&exchangev1.Query{Pool: pool, Subject: exchangev1.Subject_SUBJECT_BACKFILLS}).GetBackfills()
				if want := i < len(c.pass); (len(tickets) == 1) != want || (len(backfills) == 1) != want {
					t.Errorf("%v finds %d tickets and %d backfills", pool, len(tickets), len(backfills))
				}
			}
		})
	}
	if !inPool(&pb.Pool{}, nil, nil) || inPool(equals("map", ""), nil, nil) {
		t.Error("absent search fields are not taken as empty")
	}
}

func TestAnActiveTicketNeverExpiresAndAPendingOneReturnsAfterItsTimeout(t *testing.T) {
	d := newDesk(t, "a", "b")
	d.pass(1000 * time.Hour)
	d.expire()
	d.match(codes.OK, nil, "a", "unknown")
	d.pass(time.Minute - time.Millisecond)
	d.wantActive("b")
	d.get(codes.OK, "a")
	d.pass(time.Millisecond)
	d.wantActive("a b")
}

func TestAnAssignedTicketGoesAfterItsLatestAssignment(t *testing.T) {
	d := newDesk(t, "a", "b")
	if missing := d.give("first", "a", "unknown", "b"); !slices.Equal(missing, []string{"unknown"}) {
		t.Errorf("missing: %v", missing)
	}
	d.wantActive("")
	d.now = d.now.Add(5 * time.Minute)
	d.give("second", "b")
	d.now, d.changed = d.now.Add(5*time.Minute), nil
	d.get(codes.NotFound, "a")
	if d.expire(); d.get(codes.OK, "b").GetConnection() != "second" || !slices.Equal(d.changed, []string{"a"}) {
		t.Errorf("the watchers of %v are told", d.changed)
	}
	d.pass(5 * time.Minute)
	d.expire()
	if d.save(); len(d.stored)+len(d.tickets)+len(d.expiring)+d.bytes > 0 {
		t.Errorf("something is left: %v", d.stored)
	}
}

func TestReleasesReactivateOnlyPendingTickets(t *testing.T) {
	d := newDesk(t, "a", "b", "c", "d")
	d.match(codes.OK, nil, "a", "b", "c")
	d.give("game", "c")
	d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_Release{Release: &pb.ReleaseTicketsRequest{TicketIds: []string{"a", "c", "unknown"}}}})
	d.pass(0)
	d.wantActive("a d")
	d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_ReleaseAll{}})
	d.pass(0)
	d.wantActive("a b d")
}

func TestOnlyAnAcknowledgementRestartsABackfillsClock(t *testing.T) {
	d := newDesk(t, "a")
	d.open("kept")
	d.open("lapsed")
	d.pass(47 * time.Second)
	d.ack(codes.OK, "kept")
	update := &exchangev1.Op{Op: &exchangev1.Op_UpdateBackfill{UpdateBackfill: &pb.Backfill{Id: "lapsed"}}}
	d.do(codes.OK, update)
	d.match(codes.OK, &pb.Backfill{Id: "lapsed", Generation: 2}, "a")
	d.pass(time.Second)
	if got := d.find(exchangev1.Subject_SUBJECT_BACKFILLS); !slices.Equal(got, []string{"kept"}) {
		t.Fatalf("queries find %v", got)
	}
	get := &exchangev1.Op{Op: &exchangev1.Op_GetBackfill{GetBackfill: "lapsed"}}
	d.ack(codes.Unavailable, "lapsed")
	d.do(codes.Unavailable, update)
	d.match(codes.Unavailable, &pb.Backfill{Id: "lapsed", Generation: 3})
	d.do(codes.OK, get)
	d.wantActive("")
	d.do(codes.OK, &exchangev1.Op{Op: &exchangev1.Op_EndCycle{}})
	d.do(codes.NotFound, get)
	d.wantActive("a")
	d.pass(46 * time.Second)
	d.ack(codes.OK, "kept")
}

func TestAQueryPagesThroughEachTicketOnceWhileOthersLeave(t *testing.T) {
	d := newDesk(t)
	const tickets = 2*pageLooks - 1
	for i := range tickets {
		d.create(&exchangev1.StoredTicket{Ticket: &pb.Ticket{Id: fmt.Sprintf("%020d", i)}})
	}
	seen, pages := map[string]bool{}, 0
	for q := (&exchangev1.Query{Subject: exchangev1.Subject_SUBJECT_TICKET_IDS}); pages == 0 || q.GetAfter() != 0; pages++ {
		result := d.query(q)
		for _, id := range result.GetIds() {
			seen[id] = true
			d.delete(d.tickets[id])
		}
		q.After = result.GetNext()
	}
	if len(seen) != tickets || pages < 5 || len(d.book.open) > 1 {
		t.Errorf("%d tickets on %d pages, and %d are left", len(seen), pages, len(d.book.open))
	}
}

func TestTicketsAndBackfillsMeetTheirLimits(t *testing.T) {
	d := newDesk(t, "a")
	d.open("b")
	d.match(codes.ResourceExhausted, &pb.Backfill{Id: "b", Generation: 1}, make([]string, maxWaiting+1)...)
	another := &exchangev1.Op{Op: &exchangev1.Op_CreateTicket{CreateTicket: &exchangev1.StoredTicket{Ticket: &pb.Ticket{Id: "c"}}}}
	d.bytes += maxBytes
	d.do(codes.ResourceExhausted, another)
	d.bytes, d.MaxTickets = d.bytes-maxBytes, 2
	d.do(codes.ResourceExhausted, another)
	d.deleteBackfill("b")
	d.do(codes.OK, another)
}

func TestAssignmentsMeetTheLimitsOnBytes(t *testing.T) {
	d := newDesk(t, "a")
	large := &pb.Assignment{Connection: strings.Repeat("x", 64<<10)}
	assign := func(ids ...string) *exchangev1.Op {
		return &exchangev1.Op{Op: &exchangev1.Op_Assign{Assign: &pb.AssignmentGroup{TicketIds: ids, Assignment: large}}}
	}
	many := slices.Repeat([]string{"a"}, 300)
	d.do(codes.ResourceExhausted, assign(many...))
	d.open("b")
	d.match(codes.OK, &pb.Backfill{Id: "b", Generation: 1}, many...)
	d.do(codes.ResourceExhausted, &exchangev1.Op{Op: &exchangev1.Op_Acknowledge{Acknowledge: &pb.AcknowledgeBackfillRequest{BackfillId: "b", Assignment: large}}})
	d.bytes += maxBytes + maxBytes/4
	d.do(codes.ResourceExhausted, assign("a"))
	d.bytes -= maxBytes / 4
	if d.do(codes.OK, assign("a")); len(d.stored) != 2 {
		t.Errorf("%d records are left of a ticket and a backfill", len(d.stored))
	}
}

func TestACycleOfAnotherNodeAcceptsNothing(t *testing.T) {
	d := newDesk(t, "a")
	d.node = "successor"
	d.match(codes.FailedPrecondition, nil, "a")
	d.wantActive("a")
}

func TestABridgedTicketIsItsQueuesAlone(t *testing.T) {
	d := newDesk(t)
	for _, id := range []string{"a", "b", "c"} {
		d.create(&exchangev1.StoredTicket{Ticket: &pb.Ticket{Id: id}, Seeker: &nodev1.Ticket{Id: id}})
	}
	d.match(codes.OK, nil, "a")
	d.pass(time.Hour)
	if d.remind(); len(d.submits) != 3 || len(d.give("elsewhere", "a")) != 1 {
		t.Fatalf("%d are repeated, or a director could assign one", len(d.submits))
	}
	d.wantActive("")
	places := func(addr string) *nodev1.TicketNews {
		return &nodev1.TicketNews{TicketId: "a", News: &nodev1.TicketNews_Places{Places: &nodev1.Places{Places: []*musterv1.Assigned{{Battle: &musterv1.Hop{PublicAddr: addr}}}}}}
	}
	d.news(places("first:1"))
	d.news(places("second:1"))
	d.news(&nodev1.TicketNews{TicketId: "b", News: &nodev1.TicketNews_Failure{Failure: musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "too long")}})
	d.delete(d.tickets["c"])
	if got := d.get(codes.OK, "a").GetConnection(); got != "first:1" || !strings.Contains(d.missing("b").GetMessage(), "too long") || len(d.cancels) != 1 || len(d.bridged) > 0 {
		t.Errorf("a is at %s; b: %v; %d are cancelled", got, d.missing("b"), len(d.cancels))
	}
}

func TestANodeTakesSoManyWatchersAndCalls(t *testing.T) {
	c := &Client{watchers: map[string][]chan struct{}{}, watches: maxWatchers - 1, calls: make([]*call, maxCalls)}
	_, stop, err := c.Watch("a")
	if _, _, over := c.Watch("b"); err != nil || status.Code(over) != codes.ResourceExhausted {
		t.Fatalf("the last watcher got %v, and the next %v", err, over)
	}
	stop()
	if _, _, err := c.Watch("b"); err != nil {
		t.Errorf("a free place was not given again: %v", err)
	}
	if _, err := c.DoAll(t.Context(), []*exchangev1.Op{{}}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("one call too many got %v", err)
	}
}
