package usher

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// hall is an usher with a clock and a store.
type hall struct {
	*Usher
	t       *testing.T
	now     time.Time
	stored  map[string]*nodev1.Kept
	counter uint64
}

func newHall(t *testing.T, edits ...func(*seat.AppEntrance)) *hall {
	var settings seat.AppEntrance
	settings.Defaults()
	for _, edit := range edits {
		edit(&settings)
	}
	return &hall{Usher: New(settings, rand.New(rand.NewPCG(1, 2))), t: t, now: time.UnixMilli(1e12), stored: map[string]*nodev1.Kept{}}
}

func (h *hall) pass(d time.Duration) { h.now = h.now.Add(d) }

func (h *hall) store() {
	maps.Copy(h.stored, h.Changes())
	maps.DeleteFunc(h.stored, func(_ string, fact *nodev1.Kept) bool { return fact == nil })
}

// crash puts a successor in the usher's place.
func (h *hall) crash() {
	h.store()
	h.Usher = New(h.settings, h.random)
	h.Restore(slices.Collect(maps.Values(h.stored)), h.now)
}

func (h *hall) try(m *nodev1.Visit) (*nodev1.Standing, error) {
	h.counter++
	m.NewRoom, m.NewBattle = fmt.Sprint("room", h.counter), fmt.Sprint("battle", h.counter)
	return h.Visit(m, h.now)
}

// gets requires an answer: a host's name, "#2" for a place, "-" for nothing, or an error's name.
func (h *hall) gets(m *nodev1.Visit, want string) *nodev1.Way {
	h.t.Helper()
	s, err := h.try(m)
	got := s.GetWay().GetWorker() + s.GetWay().GetServer().GetName()
	switch {
	case err != nil:
		got = musterv1.CodeOf(err).Name()
	case s.GetPosition() > 0:
		got = fmt.Sprint("#", s.GetPosition())
	case got == "":
		got = "-"
	}
	if got != want {
		h.t.Fatalf("%s got %s, want %s", m.GetVisitor(), got, want)
	}
	return s.GetWay()
}

func queued(visitor string) *nodev1.Visit { return &nodev1.Visit{Visitor: visitor, Queue: true} }
func passer(visitor string) *nodev1.Visit { return &nodev1.Visit{Visitor: visitor} }

func (h *hall) server(name, state string, viewers, seats uint32, edits ...func(*nodev1.Server)) {
	h.t.Helper()
	m := &nodev1.Server{Name: name, Url: "http://" + name, State: state, Viewers: viewers, Seats: seats, ValidMs: time.Minute.Milliseconds()}
	for _, edit := range edits {
		edit(m)
	}
	if err := h.Server(m, h.now); err != nil {
		h.t.Fatal(err)
	}
}

func (h *hall) worker(id string, free, ready uint32, battles ...*nodev1.Occupied) {
	h.counter++
	h.Worker(&nodev1.WorkerSeats{NodeId: id, Version: h.counter, Free: free, Ready: ready, Slots: free + uint32(len(battles)), Battles: battles}, "main", h.now)
}

func occupied(way *nodev1.Way, viewers ...string) *nodev1.Occupied {
	return &nodev1.Occupied{BattleId: way.GetBattle(), Room: way.GetRoom(), Viewers: viewers}
}

func TestAFreedSeatIsKeptForTheOneWhoWaited(t *testing.T) {
	h := newHall(t)
	h.gets(queued("a"), "#1")
	h.server("s", "idle", 0, 1)
	h.gets(passer("b"), "-")
	h.gets(queued("b"), "#2")
	h.gets(&nodev1.Visit{Visitor: "lobby", Queue: true, Party: 1}, "#3")
	if called := h.Board(h.now).GetCalled(); !slices.Equal(called, []string{"a"}) {
		t.Fatalf("the board calls %v", called)
	}
	h.gets(queued("a"), "s")
	h.gets(queued("b"), "#1")
}

func TestOneWhoIsSlowToAskHoldsBackOnlyItsOwnSeat(t *testing.T) {
	h := newHall(t)
	h.gets(queued("a"), "#1")
	h.gets(queued("b"), "#2")
	h.server("s", "idle", 0, 3)
	h.gets(queued("b"), "s")
	h.gets(passer("c"), "s")
	h.gets(passer("d"), "-")
	h.gets(queued("a"), "s")
}

func TestAPlaceLapsesUnlessItIsAskedFor(t *testing.T) {
	h := newHall(t)
	h.gets(queued("a"), "#1")
	h.gets(queued("b"), "#2")
	h.pass(h.settings.Queue.PlaceTimeout - 1)
	h.gets(queued("b"), "#2")
	h.pass(1)
	h.gets(queued("b"), "#1")
	h.gets(&nodev1.Visit{Visitor: "a", Resume: true}, "not_found")
	h.gets(queued("a"), "#2")
	h.pass(time.Hour)
	h.Excuse(h.now)
	h.gets(queued("a"), "#2")
}

func TestPlacesAreCappedPerAddressAndInAll(t *testing.T) {
	h := newHall(t, func(s *seat.AppEntrance) { s.Queue.PerAddress, s.Queue.Limit = 2, 3 })
	from := func(visitor, address string) *nodev1.Visit {
		return &nodev1.Visit{Visitor: visitor, Address: address, Queue: true}
	}
	h.gets(from("a", "x"), "#1")
	h.gets(from("b", "x"), "#2")
	h.gets(from("c", "x"), "rate_limited")
	h.gets(from("d", "y"), "#3")
	h.gets(from("e", "z"), "full")
	h.Leave("a", h.now)
	h.gets(from("c", "x"), "#3")
}

func TestEachStrategyChoosesItsOwnWay(t *testing.T) {
	picks := func(strategy seat.Strategy, n int) (names string) {
		h := newHall(t, func(s *seat.AppEntrance) { s.Strategy = strategy })
		h.server("a", "active", 3, 500)
		h.server("b", "active", 1, 500)
		h.server("c", "idle", 0, 500)
		for i := range n {
			s, _ := h.try(passer(fmt.Sprint(i)))
			names += s.GetWay().GetServer().GetName()
		}
		return names
	}
	if got := picks(seat.RoundRobin, 7); got != "abcabca" {
		t.Errorf("roundRobin chose %s", got)
	}
	if got := picks(seat.LeastConnections, 7); got != "cbcbcab" {
		t.Errorf("leastConnections chose %s", got)
	}
	got := picks(seat.Random, 300)
	if min(strings.Count(got, "a"), strings.Count(got, "b"), strings.Count(got, "c")) < 70 || !strings.Contains(got, "aa") {
		t.Errorf("random chose %s", got)
	}
}

func TestWorkersAndServersShareTheQueueAndReadyOnesGoFirst(t *testing.T) {
	h := newHall(t)
	h.worker("cold", 1, 0)
	h.worker("warm", 1, 1)
	h.server("s", "idle", 0, 1)
	for _, want := range []string{"warm", "s", "cold", "#1"} {
		h.gets(queued("for "+want), want)
	}
}

func TestOnlyIdleAndActiveServersWithAFreeSeatAreOffered(t *testing.T) {
	for state, want := range map[string]string{"starting": "-", "idle": "s", "connecting": "-", "active": "s", "draining": "-", "unhealthy": "-"} {
		h := newHall(t)
		h.server("full", state, 2, 2)
		h.server("over", state, 3, 2)
		h.server("s", state, 1, 2)
		h.gets(passer(state), want)
		h.gets(passer("next"), "-")
	}
}

func TestTheCooldownEndsOnTimeOrWhenItsViewerHasComeAndGone(t *testing.T) {
	h := newHall(t)
	h.server("s", "idle", 0, 1)
	h.gets(passer("a"), "s")
	h.pass(h.settings.Servers.Cooldown - 1)
	h.server("s", "idle", 0, 1)
	h.gets(passer("b"), "-")
	h.pass(1)
	h.gets(passer("b"), "s")
	h.server("s", "active", 1, 1)
	h.gets(passer("c"), "-")
	h.server("s", "idle", 0, 1)
	h.gets(passer("c"), "s")
}

func TestAViewerWhoHasArrivedIsNotCountedTwice(t *testing.T) {
	h := newHall(t)
	h.server("s", "idle", 0, 2)
	h.gets(passer("a"), "s")
	h.server("s", "active", 1, 2)
	h.gets(passer("b"), "s")
	h.gets(passer("c"), "-")
}

func TestASilentServerIsUnhealthyByOurClockUntilItReportsAgain(t *testing.T) {
	h := newHall(t)
	future := func(m *nodev1.Server) { m.TimestampUnixMs = h.now.Add(time.Hour).UnixMilli() }
	h.server("s", "idle", 0, 1, future)
	h.pass(time.Minute)
	h.gets(passer("a"), "-")
	if state := h.Hosts(h.now).GetHosts()[0].GetState(); state != "unhealthy" {
		t.Fatalf("it is %s", state)
	}
	h.server("s", "idle", 0, 1)
	h.gets(passer("a"), "s")
	h.pass(forgetAfter)
	if h.Advance(h.now); len(h.hosts)+len(h.byKey)+len(h.held) > 0 {
		t.Fatalf("it is still remembered: %v", h.byKey)
	}
}

func TestAnOldConnectionCannotSpeakForTheNewOne(t *testing.T) {
	h := newHall(t)
	link := func(id int64, gone bool) func(*nodev1.Server) {
		return func(m *nodev1.Server) { m.Link, m.Gone = id, gone }
	}
	h.server("s", "active", 1, 1, link(1, false))
	h.server("s", "idle", 0, 1, link(2, false))
	h.server("s", "active", 1, 1, link(1, false))
	h.server("s", "", 0, 0, link(1, true))
	h.gets(passer("a"), "s")
	h.server("s", "", 0, 0, link(2, true))
	h.gets(passer("a"), "-")
	h.server("s", "idle", 0, 1, link(3, false))
	h.gets(passer("b"), "-") // a's cooldown outlives the connection
}

func TestAServerThatMovesIsListedOnce(t *testing.T) {
	h := newHall(t)
	h.server("s", "idle", 0, 1)
	h.server("s", "idle", 0, 1, func(m *nodev1.Server) { m.Url = "http://elsewhere" })
	if hosts := h.Hosts(h.now).GetHosts(); len(hosts) != 1 || hosts[0].GetUrl() != "http://elsewhere" {
		t.Fatalf("the hosts are %v", hosts)
	}
}

func TestAReturningVisitorGoesBackOnlyWhileItsSeatIsItsOwn(t *testing.T) {
	h := newHall(t)
	h.server("s", "idle", 0, 2)
	room := h.gets(passer("a"), "s").GetRoom()
	h.gets(&nodev1.Visit{Visitor: "guest", Room: room}, "s")
	h.gets(&nodev1.Visit{Visitor: "third", Room: room}, "full")
	h.gets(&nodev1.Visit{Visitor: "third", Room: "other"}, "not_found")
	h.server("s", "active", 2, 2)
	h.gets(passer("a"), "s")
	h.server("s", "active", 1, 2)
	h.gets(passer("c"), "s")
	h.server("s", "active", 2, 2)
	h.gets(passer("a"), "-") // it may be the one who left
}

func TestAWorkersRefusalGivesThePlaceBack(t *testing.T) {
	h := newHall(t)
	h.gets(queued("a"), "#1")
	h.gets(queued("b"), "#2")
	h.worker("w", 1, 1)
	way := h.gets(queued("a"), "w")
	h.gets(queued("a"), "#1") // a second tab takes no second instance
	h.Settle(&nodev1.Settle{Visitor: "a", Way: way}, h.now)
	h.gets(queued("b"), "#2")
	h.gets(queued("a"), "#1")
	h.worker("w", 1, 1)
	h.gets(queued("a"), "w")

	h.pass(claimTimeout) // its entrance has died
	h.worker("w", 1, 1)
	h.gets(queued("b"), "#2")
	h.gets(queued("a"), "w")
}

func TestASuccessorKeepsTheOrderTheSeatsAndTheDrains(t *testing.T) {
	h := newHall(t)
	h.worker("w", 1, 1)
	way := h.gets(queued("host"), "w")
	h.Settle(&nodev1.Settle{Visitor: "host", Way: way, Seated: true}, h.now)
	h.server("s", "idle", 0, 1)
	h.gets(queued("outside"), "s")
	h.server("drained", "idle", 0, 1)
	if err := h.Drain("drained", true); err != nil {
		t.Fatal(err)
	}
	for i, visitor := range []string{"z", "y", "x"} {
		h.gets(queued(visitor), fmt.Sprint("#", i+1))
	}

	h.crash()
	h.Await([]string{"w"}, time.Second, h.now)
	h.server("s", "idle", 0, 1)
	h.server("drained", "idle", 0, 1)
	h.server("new", "idle", 0, 1)
	h.gets(&nodev1.Visit{Visitor: "guest", Room: way.GetRoom()}, "unavailable")
	h.gets(queued("host"), "unavailable") // neither queued again nor told that its seat is gone
	h.gets(&nodev1.Visit{Visitor: "host", Resume: true}, "unavailable")
	h.gets(queued("z"), "unavailable")
	h.worker("w", 0, 0, occupied(way, "host"))
	h.gets(queued("host"), "w")
	h.gets(&nodev1.Visit{Visitor: "guest", Room: way.GetRoom()}, "w")
	h.gets(queued("outside"), "s")
	h.gets(queued("x"), "#3")
	h.gets(queued("y"), "#2")
	h.gets(queued("z"), "new")
	if err := h.Drain("drained", false); err != nil {
		t.Fatal(err)
	}
	h.gets(queued("y"), "drained")
}

func TestADeadWorkersRoomsGoWithIt(t *testing.T) {
	h := newHall(t)
	way := &nodev1.Way{Battle: "b", Room: "r"}
	h.worker("w", 1, 1, occupied(way, "host"))
	h.KeepWorkers(func(string) bool { return false })
	h.gets(&nodev1.Visit{Visitor: "guest", Room: "r"}, "not_found")
	h.gets(queued("host"), "#1")
}

func TestADeadWorkersViewersGoToTheHeadOfTheQueueOnceAndForAWhile(t *testing.T) {
	h := newHall(t)
	h.worker("w", 0, 0, occupied(&nodev1.Way{Battle: "b", Room: "r"}, "back", "resumes", "late"))
	h.gets(queued("waiting"), "#1")
	h.KeepWorkers(func(string) bool { return false })
	h.gets(queued("back"), "#1")
	h.gets(&nodev1.Visit{Visitor: "resumes", Resume: true}, "#2")
	h.gets(queued("waiting"), "#3")
	h.Leave("back", h.now)
	h.gets(queued("back"), "#3")
	h.pass(owedFor)
	h.gets(queued("waiting"), "#1")
	h.gets(queued("late"), "#2")
}

func TestAViewerWhomTheDeadWorkerNeverReportedGoesFirstToo(t *testing.T) {
	for _, silence := range []time.Duration{0, claimTimeout} {
		h := newHall(t)
		h.worker("w", 1, 1)
		h.Settle(&nodev1.Settle{Visitor: "viewer", Way: h.gets(queued("viewer"), "w"), Seated: true}, h.now)
		h.pass(silence)
		h.gets(queued("waiting"), "#1")
		h.KeepWorkers(func(string) bool { return false })
		h.gets(&nodev1.Visit{Visitor: "viewer", Resume: true}, "#1")
	}
}

func TestAViewerWhoFindsTheWorkerDeadBeforeTheUsherDoesGoesFirst(t *testing.T) {
	for _, reported := range []bool{false, true} {
		h := newHall(t)
		h.worker("w", 1, 1)
		way := h.gets(queued("viewer"), "w")
		h.Settle(&nodev1.Settle{Visitor: "viewer", Way: way, Seated: true}, h.now)
		if reported {
			h.worker("w", 0, 0, occupied(way, "viewer"))
		}
		h.gets(queued("waiting"), "#1")
		back := &nodev1.Visit{Visitor: "viewer", Resume: true}
		h.Settle(&nodev1.Settle{Visitor: "viewer", Way: h.gets(back, "w"), WorkerGone: true}, h.now)
		h.gets(back, "#1")
	}
}

func TestAViewerGoesFirstWhoseWorkersLastReportCameJustBeforeTheSeat(t *testing.T) {
	h := newHall(t)
	h.worker("w", 1, 0)
	way := h.gets(queued("viewer"), "w")
	h.worker("w", 1, 1)
	h.Settle(&nodev1.Settle{Visitor: "viewer", Way: way, Seated: true}, h.now)
	h.pass(claimTimeout)
	h.gets(queued("waiting"), "#1")
	h.gets(&nodev1.Visit{Visitor: "viewer", Resume: true}, "#1")
}

func TestTheEstimateFollowsTheSessionsThatEnded(t *testing.T) {
	h := newHall(t)
	if _, known := Wait(h.Board(h.now), 1); known {
		t.Fatal("there is an estimate without a host")
	}
	h.server("other", "active", 1, 1)
	h.server("s", "active", 1, 1)
	if wait, _ := Wait(h.Board(h.now), 4); wait != 2*h.settings.Queue.TypicalSession {
		t.Fatalf("the fourth for two seats waits %s", wait)
	}
	for i := range 100 {
		h.server("s", "idle", 0, 1)
		h.gets(passer(fmt.Sprint(i)), "s")
		h.server("s", "active", 1, 1)
		h.pass(30 * time.Second)
		h.server("other", "active", 1, 1)
	}
	if wait, _ := Wait(h.Board(h.now), 4); wait < time.Minute || wait > 62*time.Second {
		t.Fatalf("with sessions of 30 s, the fourth for two seats waits %s", wait)
	}
}

func TestWhateverHappensNobodyIsPassedAndTheStoreIsComplete(t *testing.T) {
	for seed := range uint64(100) {
		h, r := newHall(t), rand.New(rand.NewPCG(seed, 0))
		var ways []*nodev1.Settle
		for step := range 300 {
			visitor := fmt.Sprint("v", r.IntN(20))
			switch r.IntN(12) {
			case 0:
				h.pass(time.Duration(r.IntN(4000)) * time.Millisecond)
			case 1, 2:
				h.server(fmt.Sprint("s", r.IntN(3)), "active", r.Uint32N(3), 2, func(m *nodev1.Server) { m.Gone = r.IntN(8) == 0 })
			case 3:
				h.worker(fmt.Sprint("w", r.IntN(2)), r.Uint32N(2), 0)
			case 4:
				h.Leave(visitor, h.now)
			case 5:
				if len(ways) > 0 {
					h.Settle(ways[r.IntN(len(ways))], h.now)
				}
			case 6:
				if r.IntN(10) == 0 {
					h.crash()
				}
			default:
				h.Advance(h.now)
				ahead, free, returning := h.line.ahead(h.line.byVisitor[visitor]), h.free(), h.wayBack(visitor) != nil
				m := &nodev1.Visit{Visitor: visitor, Queue: r.IntN(4) > 0}
				if _, owed := h.owed[visitor]; owed && m.GetQueue() {
					ahead = 0 // its worker fell silent under it
				}
				s, _ := h.try(m)
				if way := s.GetWay(); way != nil && !returning && ahead >= free {
					t.Fatalf("seed %d, step %d: %s was seated behind %d with %d free", seed, step, visitor, ahead, free)
				} else if way.GetCreate() {
					ways = append(ways, &nodev1.Settle{Visitor: visitor, Way: way, Seated: r.IntN(2) == 0})
				}
			}
			h.store()
			same := func(a, b *nodev1.Kept) bool { return proto.Equal(a, b) }
			if all := h.Everything(); !maps.EqualFunc(all, h.stored, same) {
				t.Fatalf("seed %d, step %d: stored %v, but holds %v", seed, step, h.stored, all)
			}
		}
		h.pass(time.Hour)
		h.Advance(h.now)
		h.pass(time.Hour)
		h.Advance(h.now)
		if h.store(); len(h.stored)+len(h.hosts)+len(h.held)+len(h.rooms)+len(h.claims)+len(h.line.perAddress) > 0 {
			t.Fatalf("seed %d: something outlives everyone: %+v", seed, h.Usher)
		}
	}
}

func TestTheTableOfHostsEndsAtItsLimit(t *testing.T) {
	h := newHall(t)
	report := func(i int) error {
		return h.Server(&nodev1.Server{Name: fmt.Sprint(i), Url: fmt.Sprint("http://host-", i), State: "idle", Seats: 1}, h.now)
	}
	for i := range MaxHosts {
		if err := report(i); err != nil {
			t.Fatal(err)
		}
	}
	if known, over := report(0), report(MaxHosts); known != nil || musterv1.CodeOf(over) != musterv1.Code_CODE_FULL {
		t.Errorf("a listed server got %v, and one too many %v", known, over)
	}
}
