package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A matched ticket is remembered for longer than its allocation and a reminder take.
const rememberMatched = 15 * time.Second

// line is a queue's state with its rules. It does no I/O and reads no clock.
type line struct{ *nodev1.Queue }

func (l line) indexOf(ticket string) int {
	return slices.IndexFunc(l.Waiting, func(w *nodev1.Waiting) bool { return w.GetTicket().GetId() == ticket })
}

// submit adds or renews a ticket. A player holds one: a newer one replaces the older.
func (l line) submit(t *nodev1.Ticket, now time.Time, limit int) error {
	if _, matched := l.Matched[t.GetId()]; matched {
		return nil
	}
	w := &nodev1.Waiting{Ticket: t, UntilUnixMs: now.Add(kinds.TicketLife).UnixMilli()}
	if i := l.indexOfPlayer(t); i >= 0 && l.Waiting[i].GetTicket().GetId() == t.GetId() {
		l.Waiting[i] = w
		return nil
	} else if i < 0 && len(l.Waiting) >= limit {
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "the queue for %s is full; try again later", t.GetMode())
	}
	l.insert(w)
	return nil
}

func (l line) indexOfPlayer(t *nodev1.Ticket) int {
	return slices.IndexFunc(l.Waiting, func(w *nodev1.Waiting) bool {
		return w.GetTicket().GetPlayers()[0].GetMember().GetPlayerId() == t.GetPlayers()[0].GetMember().GetPlayerId()
	})
}

// insert keeps the longest waiting first, and of a player's tickets only the newest.
func (l line) insert(w *nodev1.Waiting) {
	since := w.GetTicket().GetSinceUnixMs()
	if i := l.indexOfPlayer(w.GetTicket()); i >= 0 {
		if l.Waiting[i].GetTicket().GetSinceUnixMs() > since {
			return
		}
		l.Waiting = slices.Delete(l.Waiting, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(l.Waiting, since+1, func(other *nodev1.Waiting, after int64) int {
		return cmp.Compare(other.GetTicket().GetSinceUnixMs(), after)
	})
	l.Waiting = slices.Insert(l.Waiting, i, w)
}

// cancel removes a ticket, unless it has been matched and its player is still there.
func (l line) cancel(m *nodev1.CancelTicket) error {
	if i := l.indexOf(m.GetTicketId()); i >= 0 {
		l.Waiting = slices.Delete(l.Waiting, i, i+1)
	} else if _, matched := l.Matched[m.GetTicketId()]; matched && !m.GetGone() {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "a match has been found; its battle follows")
	}
	delete(l.Matched, m.GetTicketId())
	return nil
}

// expire drops the tickets that were not renewed.
func (l line) expire(now time.Time) {
	ms := now.UnixMilli()
	l.Waiting = slices.DeleteFunc(l.Waiting, func(w *nodev1.Waiting) bool { return w.GetUntilUnixMs() <= ms })
	maps.DeleteFunc(l.Matched, func(_ string, until int64) bool { return until <= ms })
}

// take removes the first n tickets for a match, or returns nil if there are fewer.
func (l line) take(n int, now time.Time) []*nodev1.Waiting {
	if len(l.Waiting) < n {
		return nil
	}
	taken := slices.Clone(l.Waiting[:n])
	l.Waiting = slices.Delete(l.Waiting, 0, n)
	l.settle(taken, now)
	return taken
}

// settle makes the queue deaf to reminders of these tickets.
func (l line) settle(tickets []*nodev1.Waiting, now time.Time) {
	if l.Matched == nil {
		l.Matched = map[string]int64{}
	}
	for _, w := range tickets {
		l.Matched[w.GetTicket().GetId()] = now.Add(rememberMatched).UnixMilli()
	}
}

// giveBack returns taken tickets to their places, except those cancelled since.
func (l line) giveBack(tickets []*nodev1.Waiting, now time.Time) {
	for _, w := range tickets {
		if _, wanted := l.Matched[w.GetTicket().GetId()]; wanted {
			delete(l.Matched, w.GetTicket().GetId())
			l.insert(&nodev1.Waiting{Ticket: w.GetTicket(), UntilUnixMs: now.Add(kinds.TicketLife).UnixMilli()})
		}
	}
}

// noRoom notes that no worker took a match, and removes the tickets that have
// waited for one for too long.
func (l line) noRoom(now time.Time, patience time.Duration) (overdue []*nodev1.Waiting) {
	if l.FullSinceUnixMs == 0 {
		l.FullSinceUnixMs = now.UnixMilli()
	}
	cutoff := now.Add(-patience).UnixMilli()
	l.Waiting = slices.DeleteFunc(l.Waiting, func(w *nodev1.Waiting) bool {
		late := max(w.GetTicket().GetSinceUnixMs(), l.FullSinceUnixMs) <= cutoff
		if late {
			overdue = append(overdue, w)
		}
		return late
	})
	l.settle(overdue, now)
	return overdue
}
