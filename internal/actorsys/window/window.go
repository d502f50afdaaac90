// Package window numbers the messages between two node incarnations, so that each
// is answered exactly once and in order over a transport that may drop or repeat
// batches. It does no I/O and is not safe for concurrent use.
//
// The transport is a stream that loses data only when it is cut. So a silent
// receiver is probed with an empty batch, and data is resent only once the receiver
// has reported a gap: a slow or frozen peer is never sent anything twice.
package window

import (
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Window is one end of a pair. T is what the sender keeps until it is answered.
type Window[T any] struct {
	items   []T    // unanswered; items[0] has the number settled+1
	settled uint64 // the highest ack seen
	sent    int    // how many of items have left in this round
	rewinds uint64

	received uint64
	refusals []*nodev1.Refusal // not known to have reached the other end
	gap      uint64            // the round in which a gap was seen
}

// Push queues an item behind the others.
func (w *Window[T]) Push(item T) { w.items = append(w.items, item) }

// Len is how many items are unanswered.
func (w *Window[T]) Len() int { return len(w.items) }

// Unsent is the items that the next batch should start with. The caller only reads it.
func (w *Window[T]) Unsent() []T { return w.items[w.sent:] }

// Stamp fills in the numbers of a batch that carries the first n unsent items.
func (w *Window[T]) Stamp(b *nodev1.Batch, n int) {
	b.First = w.settled + uint64(w.sent) + 1
	w.sent += n
	b.Round = w.rewinds + 1
	b.Ack, b.Settled, b.GapInRound = w.received, w.settled, w.gap
	for _, r := range w.refusals {
		b.Refusals = append(b.Refusals, &nodev1.Refusal{First: r.First, Last: r.Last, Code: r.Code})
	}
	w.gap = 0
}

// Answers are items that the other end has dealt with, in order.
type Answers[T any] struct {
	Items    []T
	first    uint64
	refusals []*nodev1.Refusal
}

// Verdict returns why Items[i] was refused, or CODE_UNSPECIFIED if it was
// accepted. Call it with i rising.
func (a *Answers[T]) Verdict(i int) musterv1.Code {
	seq := a.first + uint64(i)
	for len(a.refusals) > 0 && a.refusals[0].GetLast() < seq {
		a.refusals = a.refusals[1:]
	}
	if len(a.refusals) > 0 && a.refusals[0].GetFirst() <= seq {
		return a.refusals[0].GetCode()
	}
	return musterv1.Code_CODE_UNSPECIFIED
}

// Settle takes what b says about our own items. The answered ones now belong to
// the caller. If rewound, all the others are unsent again.
func (w *Window[T]) Settle(b *nodev1.Batch) (answers Answers[T], rewound bool) {
	if ack := b.GetAck(); ack > w.settled && ack-w.settled <= uint64(len(w.items)) {
		n := int(ack - w.settled)
		answers = Answers[T]{Items: w.items[:n:n], first: w.settled + 1, refusals: b.GetRefusals()}
		w.items, w.settled, w.sent = w.items[n:], ack, max(0, w.sent-n)
	}
	// Every batch behind a gap reports it, but one rewind mends it.
	if b.GetGapInRound() == w.rewinds+1 {
		w.rewinds++
		w.sent, rewound = 0, true
	}
	for len(w.refusals) > 0 && w.refusals[0].GetLast() <= b.GetSettled() {
		w.refusals = w.refusals[1:]
	}
	return answers, rewound
}

// Arrive says how many of b's items were seen before. If it is not ok, items
// ahead of b are missing: ignore all of b's, and send a batch soon to say so.
func (w *Window[T]) Arrive(b *nodev1.Batch) (repeats uint64, ok bool) {
	if b.GetFirst() > w.received+1 {
		w.gap = max(w.gap, b.GetRound())
		return 0, false
	}
	return w.received + 1 - b.GetFirst(), true
}

// Answer gives the next incoming item its verdict; CODE_UNSPECIFIED accepts it.
func (w *Window[T]) Answer(verdict musterv1.Code) {
	w.received++
	if verdict == musterv1.Code_CODE_UNSPECIFIED {
		return
	}
	if k := len(w.refusals) - 1; k >= 0 && w.refusals[k].Last+1 == w.received && w.refusals[k].Code == verdict {
		w.refusals[k].Last = w.received
		return
	}
	w.refusals = append(w.refusals, &nodev1.Refusal{First: w.received, Last: w.received, Code: verdict})
}

// Abandon returns the unanswered items of a window that is no longer used.
func (w *Window[T]) Abandon() []T {
	items := w.items
	w.items, w.sent = nil, 0
	return items
}
