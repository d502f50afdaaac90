package queue

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestACancelBetweenProposalAndAssignmentLeavesNoBattleAndTheOtherWaiting(t *testing.T) {
	for _, moment := range []string{"during the round", "during the roll call", "before the allocation", "during the allocation"} {
		t.Run(moment, func(t *testing.T) {
			w := newWorld(t, rules.Rules{}, 1, 1)
			a, b := w.join("a", 1), w.join("b", 1)
			w.pass(5 * time.Second)
			at := func(now string) {
				if now == moment {
					w.must(w.cancel(&nodev1.CancelTicket{TicketId: "a"}))
					a.held = false
				}
			}
			round := w.propose()
			at("during the round")
			w.take("", round, w.room)
			at("during the roll call")
			w.deliver()
			at("before the allocation")
			if m := w.next(); m != nil {
				w.begin(m)
				if at("during the allocation"); w.placed(m, w.create(m)) {
					t.Fatal("the battle was given out")
				}
			}
			w.deliver()
			w.wantWaiting(b)
		})
	}
}

func TestACancelIsAConflictOnceThePlacesAreOnTheirWay(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a, _ := w.join("a", 1), w.join("b", 1)
	w.round()
	m := w.starting()
	w.placed(m, w.create(m))
	w.wantCode(w.cancel(&nodev1.CancelTicket{TicketId: "a"}), musterv1.Code_CODE_CONFLICT)
	w.must(w.cancel(&nodev1.CancelTicket{TicketId: "b", Gone: true}))
	w.remind(a) // it crosses the news
	if w.wantWaiting(); len(w.recalls) > 0 {
		t.Fatal("a crossing reminder was taken for a lost assignment")
	}
}

func TestNobodyIsMatchedWithAHolderWhoseLobbyHasDied(t *testing.T) {
	for _, later := range []time.Duration{0, time.Second, 3 * time.Second, time.Minute} {
		w := newWorld(t, rules.Rules{}, 1, 1)
		w.join("a", 1).dead = true
		w.pass(later)
		b := w.join("b", 1)
		for range 10 {
			w.round()
			w.wantNoMatch()
			w.pass(500 * time.Millisecond)
		}
		w.wantWaiting(b)
	}
}

func TestTicketsThatQueueManyRoundsApartMatch(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a := w.join("a", 1)
	for range 500 {
		w.round()
		w.pass(time.Second)
	}
	b := w.join("b", 1)
	w.round()
	w.start()
	w.wantTogether(a, b)
}

func TestPartiesOfThreeAndTwoMakeNoMatchOfFour(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 4)
	three, two := w.join("a", 3), w.join("b", 2)
	w.pass(time.Minute)
	w.round()
	w.wantWaiting(three, two)
	one := w.join("c", 1)
	w.round()
	w.start()
	w.wantTogether(three, one)
	w.wantWaiting(two)
}

func TestAPartyThatFillsAMatchPlaysAtOnceAndALargerOneIsToldWhy(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 4)
	four := w.join("a", 4)
	w.round()
	w.start()
	w.wantTogether(four)
	_, err := w.submit(w.newTicket("b", 5), true)
	if w.wantCode(err, musterv1.Code_CODE_INVALID); !strings.Contains(err.Error(), "5") || !strings.Contains(err.Error(), "4") {
		t.Errorf("the refusal does not give the sizes: %v", err)
	}
}

func TestThoseWhoAcceptedKeepTheirPlace(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 2, 2)
	w.ReadyCheck = 10 * time.Second
	pair, b, c := w.join("a", 2), w.join("b", 1), w.join("c", 1)
	w.round()
	if b.check.GetWithinMs() != 10_000 || b.check.GetPlayers() != 4 {
		t.Fatalf("the ready check is %v", b.check)
	}
	w.must(w.reply(b, 0, true))
	w.must(w.reply(b, 0, true))
	w.wantCode(w.reply(b, 1, true), musterv1.Code_CODE_CONFLICT)
	w.must(w.reply(c, 0, false))
	w.wantCode(c.failure, musterv1.Code_CODE_LEFT)
	if w.wantWaiting(pair, b); !b.check.GetFailed() || !pair.check.GetFailed() {
		t.Fatal("the others were not told")
	}
	w.wantCode(w.reply(pair, 0, true), musterv1.Code_CODE_CONFLICT)

	d := w.join("d", 1)
	w.round()
	for _, h := range []*holder{pair, b, d} {
		w.must(w.reply(h, 0, true))
	}
	if w.pass(9 * time.Second); d.check.GetAccepted() != 3 {
		t.Fatalf("the ready check is %v", d.check)
	}
	w.wantNoMatch()
	w.pass(time.Second)
	w.wantCode(pair.failure, musterv1.Code_CODE_TIMED_OUT)
	w.wantWaiting(b, d)
}

func TestABattleThatFailsToStartAfterAllAcceptedCostsBoundedRetriesAndNoPlace(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.ReadyCheck = 10 * time.Second
	a, b := w.join("a", 1), w.join("b", 1)
	broken := musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the mode panics")
	for range maxFailures {
		w.wantWaiting(a, b)
		w.round()
		w.must(w.reply(a, 0, true))
		w.must(w.reply(b, 0, true))
		for range maxAttempts { // on one acceptance
			w.unplaced(w.starting(), broken)
			w.wantNoMatch()
			w.pass(time.Second)
		}
		w.wantNoMatch()
	}
	w.wantCode(a.failure, musterv1.Code_CODE_UNAVAILABLE)
	w.wantWaiting()

	again := w.newTicket("again", 0)
	again.Players = a.ticket.GetPlayers()
	w.wantWaiting(w.hold(again))
}

func TestWithoutRoomTicketsWaitUnharmedUntilTheWorkerWaitIsOver(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	full := musterv1.Errorf(musterv1.Code_CODE_FULL, "full")
	a, b := w.join("a", 1), w.join("b", 1)
	w.pass(time.Minute) // which is not for want of a worker
	w.round()
	for range maxAttempts {
		w.unplaced(w.starting(), full)
		w.pass(500 * time.Millisecond)
	}
	w.refusal = full
	for range 13 {
		w.round()
		w.wantWaiting(a, b)
		w.pass(time.Second)
	}
	if why := w.why(w.tickets["a"], nil, false); why.GetRule() != "no_worker" {
		t.Errorf("why: %v", why)
	}
	w.refusal = nil
	w.round()
	w.start()
	w.wantTogether(a, b)

	c, _ := w.join("c", 1), w.join("d", 1)
	for w.refusal = full; c.held; w.pass(time.Second) {
		w.round()
	}
	if w.wantCode(c.failure, musterv1.Code_CODE_FULL); w.now.UnixMilli()-c.ticket.GetSinceUnixMs() != (workerWait + time.Second).Milliseconds() {
		t.Errorf("it ended after %d ms", w.now.UnixMilli()-c.ticket.GetSinceUnixMs())
	}
}

func TestTheLastFreePlaceOnAWorkerGoesToTheLongestWaiting(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 2)
	var holders []*holder
	for i := range 4 {
		wire := w.newTicket(fmt.Sprint("t", i), 2)
		for _, s := range wire.GetPlayers() {
			s.Rating = &musterv1.Rating{Mean: float64(2000 - i)}
		}
		holders = append(holders, w.hold(wire))
		w.pass(time.Second)
	}
	for range 3 { // the later rounds find that place spoken for
		w.take("", w.propose(), func(string) (int, *musterv1.Error) { return 1, nil })
		w.deliver()
	}
	w.start()
	w.wantWaiting(holders[1:]...)
}

func TestWithNoWorkerWaitOnlyTheTimeoutEndsATicketThatLacksAWorker(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.workerWait, w.refusal = 0, musterv1.Errorf(musterv1.Code_CODE_FULL, "full")
	a, b := w.join("a", 1), w.join("b", 1)
	for range 599 {
		w.pass(time.Second)
		w.round()
	}
	w.wantWaiting(a, b)
}

func TestOneWhoseLobbyDiesAfterAcceptingGetsNoBattle(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.ReadyCheck = 10 * time.Second
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	w.must(w.reply(a, 0, true))
	a.dead = true
	w.must(w.reply(b, 0, true))
	w.wantNoMatch()
	if w.pass(5 * time.Second); !b.check.GetFailed() {
		t.Errorf("the other has heard %v", b.check)
	}
	w.wantWaiting(b)
}

func TestAMatchThatCannotAskForItsBattleIsOff(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	w.pass(dueLife)
	w.wantNoMatch()
	w.wantWaiting(a, b)
}

func TestARetriedBackfillLeavesOutOneWhoCancelled(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 3)
	w.vacancy(&nodev1.Vacancy{BattleId: "running", Holders: []*musterv1.Participant{{PlayerId: "x"}}})
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	w.unplaced(w.starting(), musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "silence"))
	w.must(w.cancel(&nodev1.CancelTicket{TicketId: "a"}))
	a.held = false
	w.save()
	w.crash()
	w.pass(time.Second)
	if m := w.next(); m == nil || m.GetBattleId() != "running" || len(m.GetRoster()) != 1 {
		t.Fatalf("the match is %v", m)
	}
	w.start()
	w.wantTogether(b)
}

func TestATicketTimesOutAndAHolderThatMissedItIsToldAgain(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.Timeout = time.Minute
	a := w.join("a", 1)
	w.pass(time.Minute - time.Second)
	w.advance(w.now.Add(time.Second))
	w.sweep()
	w.letters = nil
	w.pass(3 * time.Second)
	w.wantCode(a.failure, musterv1.Code_CODE_TIMED_OUT)
	if w.pass(time.Minute); len(w.ended)+len(w.tickets)+len(w.byPlayer) > 0 {
		t.Error("something of it is kept")
	}
}

func TestAPauseOfTheQueueCostsNoTicketAndNoReadyCheck(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	w.ReadyCheck = 5 * time.Second
	a, b := w.join("a", 1), w.join("b", 1)
	w.round()
	w.advance(w.now.Add(time.Minute))
	w.tick()
	w.sweep()
	w.must(w.reply(a, 0, true))
	w.must(w.reply(b, 0, true))
	w.start()
	w.wantTogether(a, b)
}

func TestTheEstimateIsTheMedianWaitOfSuchTickets(t *testing.T) {
	w := newWorld(t, rules.Rules{Equal: []rules.Attribute{{Name: "map"}}}, 2)
	lonely := w.newTicket("lonely", 1)
	lonely.Fields = &musterv1.SearchFields{Strings: map[string]string{"map": "void"}}
	early := w.hold(lonely)
	if early.queued.GetEstimateMs() != 0 {
		t.Errorf("with nothing to go by: %v", early.queued)
	}
	for i, wait := range []time.Duration{4 * time.Second, 20 * time.Second, 6 * time.Second} {
		w.join(fmt.Sprint("a", i), 1)
		w.join(fmt.Sprint("b", i), 1)
		w.pass(wait)
		w.round()
		w.start()
	}
	w.join("pair", 2)
	w.pass(time.Second)
	w.round()
	w.start()
	if solo, pair := w.join("c", 1).queued, w.join("d", 2).queued; solo.GetEstimateMs() != 6000 || pair.GetEstimateMs() != 1000 || early.queued.GetEstimateMs() != 6000 {
		t.Errorf("one player: %v; two: %v; the one who has waited all along: %v", solo, pair, early.queued)
	}
}

func TestBadTicketsAndOneTooManyAreRefused(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a := w.join("a", 1)
	for _, fields := range []*musterv1.SearchFields{
		{Numbers: map[string]float64{"x": math.NaN()}}, {Tags: []string{strings.Repeat("x", rules.MaxText+1)}},
	} {
		bad := w.newTicket("bad", 1)
		bad.Fields = fields
		_, err := w.submit(bad, true)
		w.wantCode(err, musterv1.Code_CODE_INVALID)
	}
	_, err := w.submit(w.newTicket("empty", 0), true)
	w.wantCode(err, musterv1.Code_CODE_INVALID)
	_, err = w.submit(w.newTicket("b", 1), false)
	w.wantCode(err, musterv1.Code_CODE_FULL)
	_, err = w.submit(a.ticket, false)
	w.must(err)
	w.wantWaiting(a)
}

func TestAPlayersNewerTicketReplacesItsOlder(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 2, 2)
	party := w.join("a", 2)
	w.pass(time.Second)
	solo := w.newTicket("solo", 0)
	solo.Players = party.ticket.GetPlayers()[1:]
	newer := w.hold(solo)
	w.pass(time.Minute)
	w.wantCode(party.failure, musterv1.Code_CODE_REPLACED)
	_, err := w.submit(party.ticket, true)
	w.wantCode(err, musterv1.Code_CODE_REPLACED)
	w.wantWaiting(newer)
}

func TestABlockMadeWhileWaitingHolds(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	a, b := w.join("a", 1), w.join("b", 1)
	round := w.propose()
	a.ticket.Players[0].Blocked = []string{"b0"}
	w.pass(time.Second)
	w.take("", round, w.room)
	w.round()
	w.wantWaiting(a, b)
	if why := w.why(w.tickets["b"], nil, false); why.GetRule() != "blocks" {
		t.Errorf("why: %v", why)
	}
}

func TestContentVersionsNeverMeet(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	var holders []*holder
	for i, content := range []string{"v1", "v2", "v1"} {
		wire := w.newTicket(fmt.Sprint("t", i), 1)
		wire.Content = content
		holders = append(holders, w.hold(wire))
	}
	w.round()
	if m := w.next(); m.content != "v1" {
		t.Errorf("the match needs %q", m.content)
	}
	w.start()
	w.wantWaiting(holders[1])
}

func TestNewRulesEndOnlyTheTicketsThatTheyCouldNeverMatch(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 3, 3)
	three, two := w.join("a", 3), w.join("b", 2)
	w.setRules(compile(t, rules.Rules{Teams: []rules.Team{{Count: 2, Max: 2}}}, 3, 3))
	w.deliver()
	w.wantCode(three.failure, musterv1.Code_CODE_INVALID)
	w.wantWaiting(two)
}

func TestAFreePlaceIsFilledOnceAndNotByOneWhoLeftIt(t *testing.T) {
	w := newWorld(t, rules.Rules{}, 1, 1)
	open := func(version uint64) {
		w.vacancy(&nodev1.Vacancy{BattleId: "running", Version: version, Holders: []*musterv1.Participant{{PlayerId: "x"}}, Former: []string{"a0"}})
	}
	w.vacancy(&nodev1.Vacancy{BattleId: "running", Version: 2, Closed: true})
	if open(1); len(w.openings()) > 0 {
		t.Fatal("an overtaken vacancy counts")
	}
	open(3)
	quitter := w.join("a", 1)
	w.round()
	w.wantNoMatch()

	b := w.join("b", 1)
	w.round()
	w.unplaced(w.starting(), musterv1.Errorf(musterv1.Code_CODE_FULL, "gone"))
	if w.wantWaiting(quitter, b); len(w.openings()) > 0 {
		t.Fatal("a battle that refused is offered again")
	}
	open(4)
	w.round()
	if m := w.next(); m.GetBattleId() != "running" || m.GetRoster()[0].GetTeam() != 1 || len(w.openings()) > 0 {
		t.Fatalf("the match is %v", m.Match)
	}
	w.start()
	w.wantWaiting(quitter)
	if w.pass(5 * time.Second); len(w.vacancies) > 0 {
		t.Error("a silent battle is kept")
	}
}

func TestQueuesAreDealtEvenlyToTheServingManagersOfTheirZone(t *testing.T) {
	manager := func(id, zone string, state cluster.State, modes ...string) cluster.Entry {
		return cluster.Entry{ID: id, Role: cluster.BattleMgr, Zone: zone, State: state, Modes: modes}
	}
	nodes := []cluster.Entry{
		manager("1", "eu", cluster.Serving, "a", "b", "c", "d"), manager("2", "eu", cluster.Draining, "a", "b", "c", "d"),
		manager("3", "eu", cluster.Serving, "e", "d", "c", "b", "a"), manager("4", "us", cluster.Serving, "a"),
	}
	var got []string
	for _, mode := range []string{"a", "b", "c", "d", "e", "f"} {
		got = append(got, home(nodes, mode, "eu"))
	}
	if text := strings.Join(got, ","); text != "1,3,1,3,3," {
		t.Errorf("the homes are %s", text)
	}
}
