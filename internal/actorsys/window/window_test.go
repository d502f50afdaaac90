package window

import (
	"testing"

	"pgregory.net/rapid"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

type batch struct {
	*nodev1.Batch
	items []int
}

type end struct {
	Window[int]
	pushed, handled, answered int
	flying                    []batch
}

// verdictOf makes runs of both refusals, and of acceptances.
func verdictOf(item int) musterv1.Code {
	return []musterv1.Code{0, musterv1.Code_CODE_NOT_FOUND, musterv1.Code_CODE_MAILBOX_FULL}[item/2%3]
}

func (e *end) send(most int) {
	b := batch{Batch: new(nodev1.Batch)}
	b.items = append(b.items, e.Unsent()[:min(most, len(e.Unsent()))]...)
	e.Stamp(b.Batch, len(b.items))
	e.flying = append(e.flying, b)
}

func (e *end) receive(t rapid.TB, b batch) {
	answers, _ := e.Settle(b.Batch)
	for i, item := range answers.Items {
		if item != e.answered || answers.Verdict(i) != verdictOf(item) {
			t.Fatalf("item %d is answered %s, when %d is due", item, answers.Verdict(i), e.answered)
		}
		e.answered++
	}
	repeats, ok := e.Arrive(b.Batch)
	for i := int(repeats); ok && i < len(b.items); i++ {
		if b.items[i] != e.handled {
			t.Fatalf("item %d is handled, when %d is due", b.items[i], e.handled)
		}
		e.Answer(verdictOf(e.handled))
		e.handled++
	}
}

func TestEachItemIsHandledAndAnsweredOnceInOrderWhateverTheNetworkDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := [2]*end{{}, {}}
		for range 300 {
			side := rapid.IntRange(0, 1).Draw(t, "side")
			e, other := ends[side], ends[1-side]
			switch action := rapid.IntRange(0, 5).Draw(t, "action"); {
			case action < 2:
				e.Push(e.pushed)
				e.pushed++
			case action == 2 || len(e.flying) == 0:
				e.send(rapid.IntRange(0, 4).Draw(t, "most"))
			default: // any batch is lost, or arrives, or arrives and may come again
				i := rapid.IntRange(0, len(e.flying)-1).Draw(t, "batch")
				if action != 3 {
					other.receive(t, e.flying[i])
				}
				if action != 5 {
					e.flying = append(e.flying[:i], e.flying[i+1:]...)
				}
			}
		}
		for round := range 10 {
			e := ends[round%2]
			e.send(1000)
			ends[1-round%2].receive(t, e.flying[len(e.flying)-1])
		}
		for side, e := range ends {
			if e.answered != e.pushed || ends[1-side].handled != e.pushed || e.Len() != 0 || len(e.refusals) != 0 {
				t.Fatalf("of %d items %d are answered, and %d refusals are kept", e.pushed, e.answered, len(e.refusals))
			}
		}
	})
}

func TestASilentReceiverIsSentNothingTwiceAndOneGapCostsOneRewind(t *testing.T) {
	var sender, receiver end
	for i := range 4 {
		sender.Push(i)
		sender.send(1)
	}
	if sender.send(10); len(sender.flying[4].items) != 0 {
		t.Fatalf("a probe carries %v", sender.flying[4].items)
	}
	rewinds := 0
	for _, late := range sender.flying[1:] {
		receiver.receive(t, late)
		receiver.send(0)
		if _, rewound := sender.Settle(receiver.flying[len(receiver.flying)-1].Batch); rewound {
			rewinds++
		}
	}
	if rewinds != 1 || len(sender.Unsent()) != 4 {
		t.Fatalf("%d rewinds left %d items unsent", rewinds, len(sender.Unsent()))
	}
}
