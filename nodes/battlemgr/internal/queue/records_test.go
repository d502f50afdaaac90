package queue

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestASuccessorKeepsWaitingTimesAndAnswersButMatchesOnlyThoseItHearsFrom(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.ReadyCheck = 10 * time.Second
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	w.must(w.reply(a, 0, true))
	c, d := w.join("c", 1), w.join("d", 1)
	w.save()
	w.stored["t:broken"] = []byte{0xff}
	d.dead = true
	w.line = newLine(w.Settings, workerWait, w.engine, nobody{}, w.now.Add(10*time.Second))
	if w.restore(w.stored) == nil {
		t.Error("the broken record was not reported")
	}
	if report := w.report(0, 10); report.GetWaiting() != 4 || report.GetLongestWaitMs() != 10_000 || len(w.pools()) > 0 {
		t.Fatalf("before any reminder: %v", report)
	}
	w.pass(5 * time.Second)
	w.round()
	w.must(w.reply(b, 0, true))
	w.start()
	w.wantTogether(a, b)
	w.wantWaiting(c)
	w.pass(time.Minute)
	if w.save(); len(w.stored) != 1 {
		t.Errorf("Redis holds %v", slices.Collect(maps.Keys(w.stored)))
	}
}

func TestAHolderThatMissedItsPlacesWaitsAgainIfTheBattleHasGone(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	m := w.starting()
	w.placed(m, w.create(m))
	w.save()
	w.crash()
	w.pass(time.Second)
	for _, wire := range w.recalls {
		w.recalled(wire, nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "nobody came"))
	}
	w.pass(time.Second)
	w.wantWaiting(a, b)
}

func TestATicketWhoseBattleGivesNoPlacesEndsInTime(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1)
	a := w.join("a", 1)
	w.round()
	m := w.starting()
	w.placed(m, w.create(m))
	w.save()
	w.crash()
	for range recallLife/time.Second + 1 {
		if w.pass(time.Second); !a.held || len(w.recalls) != 1 {
			t.Fatalf("it has ended with %v, or is recalled %d times", a.failure, len(w.recalls))
		}
		w.recalled(w.recalls[0], nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "it is being restored"))
		w.recalls = nil
	}
	if w.pass(time.Second); a.failure.GetCode() != musterv1.Code_CODE_FINISHED || len(w.tickets) > 0 {
		t.Fatalf("it has ended with %v, and %d tickets wait", a.failure, len(w.tickets))
	}
}

// The steps are those of an activation, and the queue may die between any two.
func TestThroughAnyDeathsEachTicketEndsInOneBattleWithItsWholeRoster(t *testing.T) {
	for seed := range uint64(50) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := newWorld(t, rules.Rules{}, 2, 2), rand.New(rand.NewPCG(seed, 0))
			for i := range 12 {
				w.join(fmt.Sprint("t", i, "-"), 1+i/8)
			}
			var allocating []*match
			for step := 0; slices.ContainsFunc(slices.Collect(maps.Values(w.holders)), func(h *holder) bool { return h.held }); step++ {
				switch choice := random.IntN(12); {
				case step > 100_000:
					t.Fatal("some tickets never end")
				case choice == 0 && step < 300:
					w.crash()
					allocating = nil
				case choice == 1:
					w.take("", w.propose(), w.room)
				case choice == 2 && w.next() != nil:
					w.save()
					allocating = append(allocating, w.starting())
				case choice == 3 && len(allocating) > 0:
					w.placed(allocating[0], w.create(allocating[0]))
					allocating = allocating[1:]
					w.save()
				case choice == 4 && len(w.letters) == 0:
					w.pass(500 * time.Millisecond)
				case choice == 5 && len(w.recalls) > 0:
					wire := w.recalls[0]
					w.recalls = w.recalls[1:]
					if e := w.ended[wire.GetId()]; e != nil {
						w.recalled(wire, []*musterv1.Assigned{{BattleId: e.battle}}, nil)
					}
				case len(w.letters) > 0:
					w.deliverOne()
				}
			}
			players := map[string]int{}
			for _, h := range w.holders {
				players[h.battle] += len(h.ticket.GetPlayers())
			}
			for battle, count := range players {
				if battle == "" || count != 4 {
					t.Fatalf("the players by battle: %v", players)
				}
			}
		})
	}
}
