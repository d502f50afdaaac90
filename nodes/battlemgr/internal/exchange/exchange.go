// Package exchange is the one actor that has the tickets and backfills of the Open Match
// API, and the way to it from every BattleMgr.
//
// Ops take effect one at a time, and are answered only once Redis has what they changed.
// So a write is seen by the next read through any node, and outlives the actor's. Redis has
// the last word: after any trouble with it, the actor reads everything again.
package exchange

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/journal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	tickEvery    = 100 * time.Millisecond
	storeTimeout = 3 * time.Second
	loadTimeout  = time.Minute
	// After a failure, ops fail at once for this long.
	storePause = 250 * time.Millisecond
	// A batch, and its results, end once they are this large. One more still fits a message.
	batchBytes = 384 << 10
	// everyTicket is the notice after which all watchers look again. Others list ids.
	everyTicket = "*"
)

var (
	applyBatch = actor.NewMethod[*exchangev1.Batch, *exchangev1.Results](kinds.Exchange.Kind)
	tick       = actor.NewMethod[*nodev1.Tick, actor.None](kinds.Exchange.Kind)
)

func newJournal(n *node.Node) *journal.Journal { return journal.New(n.Directory, "openmatch:v1", 0) }

// activation is the I/O around a book.
type activation struct {
	node     *node.Node
	settings Settings
	stored   prometheus.Gauge
	journal  *journal.Journal

	book              *book // nil until it has been read
	trouble           error // why it has not
	retryAt, remindAt time.Time
}

// Serve lets n host the exchange, and returns n's way to it.
func Serve(n *node.Node, s Settings) (*Client, error) {
	stored := promauto.With(n.Metrics).NewGauge(prometheus.GaugeOpts{
		Name: "muster_openmatch_tickets", Help: "Tickets of the Open Match API, assigned ones too. One BattleMgr counts them all.",
	})
	of := func(c *actor.Context) *activation { return actorsys.Of(c).Local().(*activation) }
	err := n.Actors.Host(
		kinds.Exchange.OnStart(func(c *actor.Context, _ actor.None) error {
			actorsys.Of(c).SetLocal(&activation{node: n, settings: s, stored: stored, journal: newJournal(n)})
			return tick.After(c, "tick", 0, &nodev1.Tick{})
		}),
		tick.Handle(func(c *actor.Context, _ actor.None, _ *nodev1.Tick) (actor.None, error) {
			n.Report("keep Open Match's tickets", of(c).tick(c))
			return nil, tick.After(c, "tick", tickEvery, &nodev1.Tick{})
		}),
		applyBatch.Handle(func(c *actor.Context, _ actor.None, m *exchangev1.Batch) (*exchangev1.Results, error) {
			return of(c).batch(c, m)
		}),
		kinds.ExchangeTicketNews.Handle(func(c *actor.Context, _ actor.None, m *nodev1.TicketNews) (actor.None, error) {
			// If this fails, the ticket's next reminder brings the news again.
			n.Report("keep Open Match's tickets", of(c).do(c, false, func(b *book) { b.news(m) }))
			return nil, nil
		}),
	)
	if err != nil {
		return nil, err
	}
	n.Actors.KeepAwake(kinds.Exchange.Spec.Name, kinds.ExchangeID)
	return newClient(n), nil
}

// Close implements actorsys.Local.
func (a *activation) Close(error) { a.stored.Set(0) }

func (a *activation) tick(c *actor.Context) error {
	due := !time.Now().Before(a.remindAt)
	if due {
		a.remindAt = time.Now().Add(kinds.TicketReminder)
	}
	// A write with nothing in it finds out whether Redis has forgotten.
	return a.do(c, due, func(b *book) {
		if b.expire(); due {
			b.remind()
		}
		a.stored.Set(float64(len(b.tickets)))
	})
}

func (a *activation) batch(c *actor.Context, m *exchangev1.Batch) (*exchangev1.Results, error) {
	results := new(exchangev1.Results)
	return results, a.do(c, false, func(b *book) {
		results.Results = nil
		for i, size := 0, 0; i < len(m.GetOps()) && size < batchBytes && b.written < maxAssigned/4; i++ {
			result := b.apply(m.GetOps()[i])
			results.Results, size = append(results.Results, result), size+proto.Size(result)+4
		}
	})
}

// do runs step and saves what it changed. If Redis turns out to hold something else than
// the book, step runs once more, on that.
func (a *activation) do(c *actor.Context, write bool, step func(*book)) error {
	for again := true; ; again = false {
		if err := a.load(); err != nil {
			return err
		}
		b := a.book
		b.now = time.Now()
		step(b)
		err := a.save(b, write)
		if err == nil {
			a.tellQueues(c, b)
			return nil
		}
		if a.book = nil; !again || !errors.Is(err, journal.ErrLost) && !errors.Is(err, journal.ErrTaken) {
			return a.failed(err)
		}
		a.node.Log.Warn("Redis no longer holds Open Match's tickets as they were written; going on with what it has", "cause", err)
	}
}

func (a *activation) failed(err error) error {
	code := musterv1.Code_CODE_UNAVAILABLE
	if _, refused := errors.AsType[redis.Error](err); refused {
		code = musterv1.Code_CODE_INTERNAL
	}
	a.trouble, a.retryAt = musterv1.Errorf(code, "the tickets cannot be kept in Redis: %v", err), time.Now().Add(storePause)
	return a.trouble
}

func (a *activation) load() error {
	if a.book != nil {
		return nil
	} else if time.Now().Before(a.retryAt) {
		return a.trouble
	}
	ctx, cancel := context.WithTimeout(a.node.Context(), loadTimeout)
	defer cancel()
	records, err := a.journal.Take(ctx)
	if err == nil {
		err = a.journal.Write(ctx, journal.Change{Notice: everyTicket})
	}
	if err != nil {
		return a.failed(err)
	}
	a.book = newBook(a.settings)
	a.book.node = a.node.Entry.ID
	if unreadable := a.book.restore(records); len(unreadable) > 0 {
		a.node.Log.Warn("some of Open Match's records cannot be read", "records", len(unreadable), "first", unreadable[0])
	}
	return nil
}

func (a *activation) save(b *book, evenNothing bool) error {
	if len(b.dirty) == 0 && !evenNothing {
		return nil
	}
	records, err := b.changes()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(a.node.Context(), storeTimeout)
	defer cancel()
	change := journal.Change{Records: records, Notice: strings.Join(b.changed, " ")}
	b.dirty, b.written, b.changed = map[string]bool{}, 0, nil
	return a.journal.Write(ctx, change)
}

func (a *activation) tellQueues(c *actor.Context, b *book) {
	if len(b.submits)+len(b.cancels) == 0 {
		return
	}
	queue := func(t *ticket) string { return kinds.InZone(t.GetSeeker().GetMode(), t.GetZone()) }
	// A queue whose mail has backed up must not hold up the API. Reminders come again.
	ctx, cancel := context.WithTimeout(c, kinds.TicketReminder/2)
	defer cancel()
	for _, t := range b.submits {
		a.node.Report("queue a bridged ticket", kinds.QueueSubmit.Tell(ctx, queue(t), proto.CloneOf(t.GetSeeker())))
	}
	for _, t := range b.cancels {
		a.node.Report("cancel a bridged ticket", kinds.QueueCancel.Tell(ctx, queue(t), &nodev1.CancelTicket{TicketId: t.id(), Gone: true}))
	}
	b.submits, b.cancels = nil, nil
}
