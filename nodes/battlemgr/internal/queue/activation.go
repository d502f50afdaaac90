package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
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
