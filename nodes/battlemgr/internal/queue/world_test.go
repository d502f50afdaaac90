package queue

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const workerWait = 15 * time.Second

// world is a line with holders that behave as a Lobby's do, and a Redis.
type world struct {
	*testing.T
	*line
	holders map[string]*holder
	stored  map[string][]byte
	// refusal is what the workers' reports say; nil while they have room.
	refusal *musterv1.Error
	battles int
}

type holder struct {
	ticket  *nodev1.Ticket
	held    bool
	dead    bool
	check   *musterv1.ReadyCheck
	queued  *musterv1.Queued
	battle  string
	places  int
	failure *musterv1.Error
}

type nobody struct{}

func (nobody) ticketEnded(string, time.Duration) {}
func (nobody) matchEnded(string)                 {}

func compile(t *testing.T, r rules.Rules, teams ...int) *rules.Engine {
	t.Helper()
	engine, err := rules.Compile(r, teams)
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func newWorld(t *testing.T, r rules.Rules, teams ...int) *world {
	var s Settings
	s.Defaults()
	l := newLine(s, workerWait, compile(t, r, teams...), nobody{}, time.UnixMilli(1e12))
	return &world{T: t, line: l, holders: map[string]*holder{}, stored: map[string][]byte{}}
}

// newTicket names the players of ticket "a" a0, a1 and so on.
func (w *world) newTicket(id string, players int) *nodev1.Ticket {
	t := &nodev1.Ticket{Id: id, Mode: "m", SinceUnixMs: w.now.UnixMilli()}
	for i := range players {
		t.Players = append(t.Players, &nodev1.Seeker{Member: &musterv1.Member{PlayerId: fmt.Sprint(id, i)}})
	}
	return t
}

func (w *world) hold(t *nodev1.Ticket) *holder {
	w.Helper()
	queued, err := w.submit(proto.CloneOf(t), true)
	if err != nil {
		w.Fatalf("ticket %s: %v", t.GetId(), err)
	}
	w.holders[t.GetId()] = &holder{ticket: t, held: true, queued: queued}
	return w.holders[t.GetId()]
}

func (w *world) join(id string, players int) *holder {
	w.Helper()
	return w.hold(w.newTicket(id, players))
}

func (w *world) remind(h *holder) {
	if h.held && !h.dead {
		_, _ = w.submit(proto.CloneOf(h.ticket), true)
	}
}

// deliver hands over the news, and whatever comes of that.
func (w *world) deliver() {
	for len(w.letters) > 0 {
		w.deliverOne()
	}
}

func (w *world) deliverOne() {
	news := w.letters[0].news
	w.letters = w.letters[1:]
	switch h := w.holders[news.GetTicketId()]; {
	case h == nil || !h.held || h.dead:
	case news.GetRollCall() != nil:
		w.remind(h)
	case news.GetReadyCheck() != nil:
		h.check = news.GetReadyCheck()
	case news.GetQueued() != nil:
		h.queued = news.GetQueued()
	case news.GetFailure() != nil:
		h.held, h.failure = false, news.GetFailure()
	default:
		h.held, h.battle, h.places = false, news.GetPlaces().GetPlaces()[0].GetBattleId(), len(news.GetPlaces().GetPlaces())
	}
}

func (w *world) propose() (round []rules.Match) {
	for content, tickets := range w.pools() {
		pool := rules.Pool{Tickets: tickets, Now: w.now}
		if filled := w.engine.Backfill(pool, battlesFor(w.openings(), content)); len(filled) > 0 {
			round = append(round, filled...)
		} else {
			round = append(round, w.engine.Round(pool)...)
		}
	}
	return round
}

func (w *world) room(string) (int, *musterv1.Error) { return 100, w.refusal }

func (w *world) round() {
	w.take("", w.propose(), w.room)
	w.deliver()
}

// pass lets time go by, with reminders and without rounds.
func (w *world) pass(d time.Duration) {
	for ; d > 0; d -= 500 * time.Millisecond {
		w.advance(w.now.Add(500 * time.Millisecond))
		for _, id := range slices.Sorted(maps.Keys(w.holders)) {
			w.remind(w.holders[id])
		}
		w.tick()
		w.sweep()
		w.deliver()
	}
}

// starting takes the match that is due, of which there must be one.
func (w *world) starting() *match {
	w.Helper()
	m := w.next()
	if m == nil {
		w.Fatal("no match is due")
	}
	w.begin(m)
	return m
}

func (w *world) create(m *match) (places []*musterv1.Assigned) {
	w.battles++
	for _, p := range m.GetRoster() {
		places = append(places, &musterv1.Assigned{BattleId: fmt.Sprint("battle", w.battles), PlayerId: p.GetPlayerId()})
	}
	return places
}

func (w *world) start() {
	w.Helper()
	m := w.starting()
	w.placed(m, w.create(m))
	w.deliver()
}

func (w *world) reply(h *holder, player int, accept bool) error {
	defer w.deliver()
	id := h.ticket.GetId()
	return w.answer(&nodev1.Answer{TicketId: id, PlayerId: fmt.Sprint(id, player), MatchId: h.check.GetMatchId(), Accept: accept})
}

func (w *world) save() {
	changes, err := w.changes()
	w.must(err)
	for key, record := range changes {
		if w.stored[key] = record; record == nil {
			delete(w.stored, key)
		}
	}
	clear(w.dirty)
}

// crash loses all that was not saved or delivered, and has a successor take over.
func (w *world) crash() {
	w.line = newLine(w.Settings, workerWait, w.engine, nobody{}, w.now.Add(10*time.Second))
	w.must(w.restore(w.stored))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantCode(err error, want musterv1.Code) {
	w.Helper()
	if musterv1.CodeOf(err) != want {
		w.Fatalf("got %v, want %v", err, want)
	}
}

func (w *world) wantNoMatch() {
	w.Helper()
	if m := w.next(); m != nil {
		w.Fatalf("a match is due: %v", m.Match)
	}
}

// wantWaiting requires that these tickets wait with their first time, and no others.
func (w *world) wantWaiting(holders ...*holder) {
	w.Helper()
	for _, h := range holders {
		t := w.tickets[h.ticket.GetId()]
		if !h.held || t == nil || t.match != nil || t.rules.Since.UnixMilli() != h.ticket.GetSinceUnixMs() {
			w.Fatalf("ticket %s does not wait as it did: %+v, %+v", h.ticket.GetId(), h, t)
		}
	}
	if len(w.tickets) != len(holders) {
		w.Fatalf("%d tickets are in the line, want %d", len(w.tickets), len(holders))
	}
}

func (w *world) wantTogether(holders ...*holder) {
	w.Helper()
	for _, h := range holders {
		if h.battle == "" || h.battle != holders[0].battle || h.places != len(h.ticket.GetPlayers()) {
			w.Fatalf("ticket %s has %d places in %q, and the first is in %q", h.ticket.GetId(), h.places, h.battle, holders[0].battle)
		}
	}
}
