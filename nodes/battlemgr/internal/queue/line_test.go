package queue

import (
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var start = time.Unix(1000, 0)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

// ticket belongs to the player named by its id's first letter.
func ticket(id string, since int) *nodev1.Ticket {
	return &nodev1.Ticket{Id: id, Players: []*nodev1.Seeker{{Member: &musterv1.Member{PlayerId: id[:1]}}}, SinceUnixMs: second(since).UnixMilli()}
}

func lineOf(t *testing.T, tickets ...*nodev1.Ticket) line {
	l := line{new(nodev1.Queue)}
	for _, ticket := range tickets {
		submit(t, l, ticket, start)
	}
	return l
}

func submit(t *testing.T, l line, ticket *nodev1.Ticket, now time.Time) {
	t.Helper()
	if err := l.submit(ticket, now, 3); err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, waiting []*nodev1.Waiting, ids ...string) {
	t.Helper()
	var got []string
	for _, w := range waiting {
		got = append(got, w.GetTicket().GetId())
	}
	if !slices.Equal(got, ids) {
		t.Fatalf("got %v, want %v", got, ids)
	}
}

func TestAQueueRefillsInTheOrderOfWaitingAndHoldsOneTicketForEachPlayer(t *testing.T) {
	l := lineOf(t, ticket("c1", 3), ticket("a1", 1), ticket("b1", 2), ticket("a1", 1))
	want(t, l.Waiting, "a1", "b1", "c1")
	submit(t, l, ticket("a2", 4), start)
	submit(t, l, ticket("a1", 1), start) // a late reminder from the session before
	want(t, l.Waiting, "b1", "c1", "a2")
	if err := l.submit(ticket("d1", 5), start, 3); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
		t.Fatalf("past the limit: %v", err)
	}
}

func TestATicketLapsesWithoutReminders(t *testing.T) {
	l := lineOf(t, ticket("a1", 0), ticket("b1", 0))
	submit(t, l, ticket("b1", 0), second(1))
	l.expire(start.Add(kinds.TicketLife))
	want(t, l.Waiting, "b1")
}

func TestAMatchedTicketIsNotMatchedAgainOrCancelled(t *testing.T) {
	l := lineOf(t, ticket("a1", 0), ticket("b1", 1), ticket("c1", 2))
	want(t, l.take(2, start), "a1", "b1")
	submit(t, l, ticket("a1", 0), start)
	want(t, l.take(2, start))
	if err := l.cancel(&nodev1.CancelTicket{TicketId: "a1"}); musterv1.CodeOf(err) != musterv1.Code_CODE_CONFLICT {
		t.Fatalf("cancelling it: %v", err)
	}
}

func TestWithoutAWorkerTicketsKeepTheirPlaceUntilTheyAreOverdue(t *testing.T) {
	l := lineOf(t, ticket("a1", -60), ticket("b1", -30), ticket("c1", 5))
	taken := l.take(2, start)
	if err := l.cancel(&nodev1.CancelTicket{TicketId: "b1", Gone: true}); err != nil {
		t.Fatal(err)
	}
	l.giveBack(taken, start)
	want(t, l.noRoom(start, 10*time.Second)) // waiting for an opponent does not count
	want(t, l.Waiting, "a1", "c1")
	want(t, l.noRoom(second(10), 10*time.Second), "a1")
	submit(t, l, ticket("a1", -60), second(10))
	want(t, l.Waiting, "c1")
}
