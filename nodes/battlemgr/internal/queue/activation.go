package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	"github.com/muster/muster/nodes/battlemgr/internal/journal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tickEvery  = 100 * time.Millisecond
	sweepEvery = 500 * time.Millisecond
	// journalLife is how long a queue outlives the last BattleMgr.
	journalLife  = 5 * time.Minute
	renewEvery   = 2 * time.Second
	storeTimeout = time.Second
	// After a failure, Redis is left alone for this long, so that the mail is handled.
	storePause = time.Second
	// Places wait for this long at most for their battle to be written.
	holdPlaces = 5 * time.Second
	// An actor may have 64 jobs, of which one is a round and one a recall.
	maxAllocations = 60
	battleTimeout  = 3 * time.Second
	// A queue goes to its home once that has been another node for this long.
	moveAfter = 2 * time.Second
)

// activation is the I/O around a line. But for finished, its fields belong to the actor.
type activation struct {
	*host
	mode    *Mode
	need    allocate.Need
	line    *line
	journal *journal.Journal
	life    context.Context // ends with the activation
	end     context.CancelFunc

	loaded, lost        bool // whether the journal has been read, and must be written anew
	failing             bool // the last write did
	matching, recalling bool
	allocating          int
	counted             int // its tickets, as the host knows them

	storeAt, renewAt, sweepAt, roundAt time.Time
	strayedAt                          time.Time // since when its home is elsewhere

	mu       sync.Mutex // guards finished
	finished []func()   // what slow work has left for the actor to do
}

func newActivation(h *host, mode *Mode, need allocate.Need) *activation {
	a := &activation{host: h, mode: mode, need: need}
	a.journal = journal.New(h.Node.Directory, "queue:v1:"+kinds.InZone(need.Mode, need.Zone), journalLife)
	a.life, a.end = context.WithCancel(context.Background())
	h.metrics.begin(need.Mode)
	a.reset()
	a.load()
	return a
}

func (a *activation) reset() {
	a.line, a.loaded, a.lost = newLine(a.mode.Settings, a.WorkerWait, a.mode.Rules.Engine(), meter{a.metrics, a.need.Mode}, time.Now()), false, false
}

// Close implements actorsys.Local.
func (a *activation) Close(error) {
	a.end()
	if len(a.line.dirty) > 0 {
		a.save()
	}
	a.count(-a.counted)
	a.metrics.waiting.DeleteLabelValues(a.need.Mode)
}

// load reads the journal. Until it has, the queue takes tickets and makes no match.
func (a *activation) load() {
	if a.loaded || a.line.now.Before(a.storeAt) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*storeTimeout)
	defer cancel()
	records, err := a.journal.Take(ctx)
	if err != nil {
		a.storeFailed(err)
		return
	}
	a.line.advance(time.Now())
	if err := a.line.restore(records); err != nil {
		a.Node.Log.Warn("some of a queue's records cannot be read", "mode", a.need.Mode, "error", err)
	}
	a.loaded = true
}

// save writes what has changed, and reports whether Redis now has it all.
func (a *activation) save() bool {
	if !a.loaded || a.line.now.Before(a.storeAt) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	records, err := a.line.changes()
	if err == nil {
		err = a.journal.Write(ctx, journal.Change{Records: records, Replace: a.lost})
	}
	switch {
	case err == nil:
		a.line.dirty, a.lost, a.failing, a.renewAt = map[string]bool{}, false, false, a.line.now.Add(renewEvery)
	case errors.Is(err, journal.ErrLost):
		a.lost = true
		a.line.soil()
		return a.save()
	case errors.Is(err, journal.ErrTaken):
		a.reset() // with the news that it had yet to send
	default:
		a.storeFailed(err)
		if a.failing = true; len(a.line.dirty) > 4*len(a.line.tickets)+1000 { // most are of what has come and gone
			a.line.dirty, a.lost = map[string]bool{}, true
			a.line.soil()
		}
	}
	return err == nil
}

func (a *activation) storeFailed(err error) {
	a.storeAt = time.Now().Add(storePause)
	a.Node.Report("keep a queue in Redis", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%v", err))
}

// settle follows each message: it starts the work that is due, and sends the news.
func (a *activation) settle(c *actor.Context) {
	for !a.leaving() && a.allocating < maxAllocations {
		m := a.line.next()
		if m == nil || a.line.dirty[matchKey+m.GetId()] && !a.save() || !a.allocate(c, m) {
			break
		}
	}
	a.recall(c)
	var held []letter
	for _, l := range a.line.letters {
		if l.news.GetPlaces() != nil && a.line.dirty[placedKey+l.to.GetId()] && a.line.now.Sub(l.at) < holdPlaces {
			held = append(held, l)
		} else {
			a.Node.Report("tell a ticket's holder", kinds.TellHolder(c, l.to, l.news))
		}
	}
	a.line.letters = held
	if count := len(a.line.tickets); count != a.counted {
		a.count(count - a.counted)
		a.counted = count
		a.metrics.waiting.WithLabelValues(a.need.Mode).Set(float64(count))
	}
}

// spawn runs work off the mailbox, and then what it returns on the mailbox. It reports
// whether the actor had room for another job.
func (a *activation) spawn(c *actor.Context, work func(context.Context) (then func())) bool {
	return kinds.QueueWorked.Go(c, func(ctx context.Context) *nodev1.Worked {
		then := work(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.finished = append(a.finished, then)
		return &nodev1.Worked{}
	}) == nil
}

func (a *activation) worked(*actor.Context, *nodev1.Worked) (actor.None, error) {
	a.collect()
	return nil, nil
}

func (a *activation) collect() {
	a.mu.Lock()
	finished := a.finished
	a.finished = nil
	a.mu.Unlock()
	for _, then := range finished {
		then()
	}
	if len(finished) > 0 && len(a.line.dirty) > 0 {
		a.save()
	}
}

func tickLater(c *actor.Context) error {
	return kinds.QueueTick.After(c, "tick", tickEvery, &nodev1.Tick{})
}

func (a *activation) tick(c *actor.Context, _ *nodev1.Tick) (actor.None, error) {
	err := tickLater(c)
	a.collect() // in case a Worked was lost
	a.load()
	l := a.line
	if engine := a.mode.Rules.Engine(); engine != l.engine {
		l.setRules(engine)
	}
	l.tick()
	if !l.now.Before(a.sweepAt) {
		a.sweepAt = l.now.Add(sweepEvery)
		l.sweep()
	}
	if a.loaded && !a.failing && !a.matching && !a.leaving() && !l.now.Before(a.roundAt) {
		a.round(c)
	}
	if len(l.dirty) > 0 || !l.now.Before(a.renewAt) {
		a.save()
	}
	return nil, errors.Join(err, a.goHome(c))
}

func (a *activation) leaving() bool {
	return !a.strayedAt.IsZero() && a.line.now.Sub(a.strayedAt) >= moveAfter
}

// goHome moves the queue once its slow work has ended. If that fails, it works on for a while.
func (a *activation) goHome(c *actor.Context) error {
	switch to := home(a.Node.Member.Nodes(), a.need.Mode, a.need.Zone); {
	case to == "" || to == a.Node.Entry.ID:
		a.strayedAt = time.Time{}
	case a.strayedAt.IsZero():
		a.strayedAt = a.line.now
	case a.leaving() && !a.matching && a.allocating == 0:
		a.strayedAt = a.line.now.Add(5 * moveAfter)
		return kinds.Queue.Move(c, c.ID(), to)
	}
	return nil
}

func (a *activation) needFor(content, region string) allocate.Need {
	return allocate.Need{Mode: a.need.Mode, Zone: a.need.Zone, Content: content, Region: region}
}

func (a *activation) round(c *actor.Context) {
	l := a.line
	pools, began := l.pools(), l.now
	if len(pools) == 0 {
		return
	}
	engine, openings := l.engine, l.openings()
	a.matching = a.spawn(c, func(ctx context.Context) func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(a.life, cancel)()
		made := map[string][]rules.Match{}
		for content, tickets := range pools {
			pool := rules.Pool{Tickets: tickets, Regions: a.needFor(content, "").Regions(a.Node.Member.Nodes()), Now: began}
			made[content] = a.mode.matcher.Round(ctx, engine, pool, battlesFor(openings, content))
		}
		took := time.Since(began)
		a.metrics.rounds.WithLabelValues(a.need.Mode).Observe(took.Seconds())
		return func() {
			// Half a tick early, or the interval would grow by a whole one.
			a.matching, a.roundAt = false, began.Add(max(l.Interval-tickEvery/2, min(2*took, took+time.Second)))
			if a.line != l || l.engine != engine {
				return
			}
			for content, matches := range made {
				l.take(content, matches, func(region string) (int, *musterv1.Error) {
					return a.needFor(content, region).Room(a.Node.Member.Nodes())
				})
			}
			a.noteStalls(l.now)
		}
	})
}

// allocate asks for a match's battle, and reports whether it could.
func (a *activation) allocate(c *actor.Context, m *match) bool {
	l, request, id, running := a.line, m.request(), m.GetId(), m.GetBattleId()
	request.Mode, request.Zone = a.need.Mode, a.need.Zone
	started := a.spawn(c, func(ctx context.Context) func() {
		var (
			battle *nodev1.Allocated
			err    error
		)
		if running == "" {
			battle, err = a.NewBattle(ctx, request)
		} else {
			ctx, cancel := context.WithTimeout(ctx, battleTimeout)
			defer cancel()
			battle, err = kinds.BattleFill.Ask(ctx, running, &nodev1.Fill{MatchId: id, Roster: request.GetRoster(), Origins: request.GetOrigins()})
		}
		abandon := func() {
			if err == nil && running == "" {
				a.Node.Report("end a battle whose match is off", kinds.BattleEnd.Tell(a.Node.Context(), battle.GetPlaces()[0].GetBattleId(), &nodev1.End{}))
			}
		}
		if a.life.Err() != nil {
			abandon()
		}
		return func() {
			if a.allocating--; err != nil {
				l.unplaced(m, musterv1.Public(err))
			} else if a.line != l || !l.placed(m, battle.GetPlaces()) {
				abandon()
			}
		}
	})
	if started {
		a.allocating++
		l.begin(m)
		a.noteMatch(m)
	}
	return started
}

// recall gets new places for the holders that have missed theirs.
func (a *activation) recall(c *actor.Context) {
	l := a.line
	if a.recalling || len(l.recalls) == 0 {
		return
	}
	tickets, battles := l.recalls, make([]string, len(l.recalls))
	for i, t := range tickets {
		if e := l.ended[t.GetId()]; e != nil {
			battles[i] = e.battle
		}
	}
	a.recalling = a.spawn(c, func(ctx context.Context) func() {
		ctx, cancel := context.WithTimeout(ctx, battleTimeout)
		defer cancel()
		places, errs := make([][]*musterv1.Assigned, len(tickets)), make([]error, len(tickets))
		var asking errgroup.Group
		asking.SetLimit(64)
		for i, t := range tickets {
			asking.Go(func() error {
				places[i], errs[i] = a.rejoin(ctx, battles[i], t)
				return nil
			})
		}
		_ = asking.Wait() // each has its own error
		return func() {
			a.recalling = false
			for i, t := range tickets {
				l.recalled(t, places[i], errs[i])
			}
		}
	})
	if a.recalling {
		l.recalls = nil
	}
}

func (h *host) rejoin(ctx context.Context, battle string, t *nodev1.Ticket) (places []*musterv1.Assigned, _ error) {
	for _, s := range t.GetPlayers() {
		place, err := kinds.BattleRejoin.Ask(ctx, battle, &nodev1.Rejoin{PlayerId: s.GetMember().GetPlayerId()})
		switch {
		case errors.Is(err, actorsys.ErrOrphaned):
			return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the battle is being restored")
		case musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND:
			return nil, h.fate(ctx, battle)
		case err != nil:
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// fate is for a battle that gives no places. It returns CODE_NOT_FOUND only if that has
// gone without a result. A battle leaves the directory after its result is written.
func (h *host) fate(ctx context.Context, battle string) error {
	listed, err := h.Node.Actors.Located(ctx, kinds.Battle.Spec.Name, []string{battle})
	if err == nil && len(listed) == 0 && h.Node.Shards != nil {
		_, err = results.New(h.Node.Shards).Get(ctx, battle)
	}
	if err != nil {
		return err
	}
	return errMissed
}

func (a *activation) inspect(_ *actor.Context, m *nodev1.InspectQueue) (*nodev1.QueueReport, error) {
	report := a.line.report(int(m.GetOffset()), int(m.GetLimit()))
	report.Mode, report.Zone, report.Node = a.need.Mode, a.need.Zone, a.Node.Entry.ID
	if m.GetTicket() == "" {
		return report, nil
	}
	t, err := a.line.find(m.GetTicket())
	if err != nil {
		return nil, err
	}
	report.Tickets = []*nodev1.TicketReport{a.line.describe(t)}
	report.Tickets[0].Why = a.line.why(t, a.needFor(t.wire.GetContent(), "").Regions(a.Node.Member.Nodes()), len(a.mode.Pipeline.Functions) > 0)
	return report, nil
}
