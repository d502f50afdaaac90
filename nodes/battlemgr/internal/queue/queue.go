// Package queue is the actor that takes the tickets of one mode in one zone to their battles.
//
// Rounds run off the mailbox. Each match then goes through a roll call of its holders, the
// ready check if the mode has one, and allocation. Until its places are sent, it is off
// as soon as one of its tickets ends, and the others wait again.
//
// Tickets and matches are kept in Redis, and holders repeat their tickets besides. A match
// is written before its battle is created, and its battle before any pass is sent. So a
// successor either creates the battle anew, when nobody can have a way into the first, or
// leads those who missed the news into the one that the others have.
package queue

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/allocate"
	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Mode is what a node knows of one mode's queues.
type Mode struct {
	Settings Settings
	Rules    *rulebook.Book
	// Pipeline needs no Timeout and no Fault.
	Pipeline pipeline.Options

	matcher *pipeline.Matcher
}

// Options are what a BattleMgr gives its queues.
type Options struct {
	Node  *node.Node
	Modes map[string]*Mode
	// NewBattle creates one on a worker that suits the request.
	NewBattle func(context.Context, *nodev1.Allocate) (*nodev1.Allocated, error)
	// WorkerWait is how long a ticket may lack nothing but a worker. Zero is no limit.
	WorkerWait time.Duration
}

type host struct {
	Options
	metrics *metrics

	mu      sync.Mutex // guards tickets, and orders the reports
	tickets int        // in all of this node's queues
}

// Serve hosts the queues of the node's zone. Their tickets are its ability.
func Serve(o Options) error {
	n := o.Node
	h := &host{Options: o, metrics: newMetrics(n.Metrics)}
	err := n.Actors.Host(
		kinds.Queue.OnStart(func(c *actor.Context, _ actor.None) error {
			_, err := h.activation(c)
			return err
		}),
		handle(h, kinds.QueueSubmit, func(a *activation, _ *actor.Context, t *nodev1.Ticket) (*musterv1.Queued, error) {
			return a.line.submit(t, h.count(0) < n.Entry.Capacity)
		}),
		handle(h, kinds.QueueCancel, func(a *activation, _ *actor.Context, m *nodev1.CancelTicket) (actor.None, error) {
			return nil, a.line.cancel(m)
		}),
		handle(h, kinds.QueueAnswer, func(a *activation, _ *actor.Context, m *nodev1.Answer) (actor.None, error) {
			return nil, a.line.answer(m)
		}),
		handle(h, kinds.QueueVacancy, func(a *activation, _ *actor.Context, m *nodev1.Vacancy) (actor.None, error) {
			a.line.vacancy(m)
			return nil, nil
		}),
		handle(h, kinds.QueueTick, (*activation).tick), handle(h, kinds.QueueWorked, (*activation).worked), handle(h, kinds.QueueInspect, (*activation).inspect),
		handle(h, kinds.QueueWaiting, (*activation).demand),
	)
	if err != nil {
		return err
	}
	for name, mode := range o.Modes {
		logged := &rate.Sometimes{First: 5, Interval: 10 * time.Second}
		mode.Pipeline.Timeout = mode.Settings.FunctionTimeout
		mode.Pipeline.Fault = func(function, fault string, err error) {
			h.metrics.faults.WithLabelValues(name, function, fault).Inc()
			logged.Do(func() {
				n.Log.Warn("a match function has lost proposals; the metric counts those not logged", "mode", name, "function", function, "error", err)
			})
		}
		mode.matcher = pipeline.New(mode.Pipeline)
		n.Actors.KeepAwake(kinds.Queue.Spec.Name, kinds.InZone(name, n.Entry.Zone))
	}
	kinds.Regions.Serve(n.Actors, func(context.Context, *musterv1.ListRegions) (*musterv1.Regions, error) {
		return allocate.Need{Zone: n.Entry.Zone}.Doors(n.Member.Nodes()), nil
	})
	return nil
}

func handle[M, R proto.Message](h *host, method actor.Method[M, R, actor.None], do func(*activation, *actor.Context, M) (R, error)) actor.Part {
	return method.Handle(func(c *actor.Context, _ actor.None, m M) (reply R, err error) {
		a, err := h.activation(c)
		if err != nil {
			return reply, err
		}
		a.line.advance(time.Now())
		defer a.settle(c)
		return do(a, c, m)
	})
}

// activation returns what the actor holds. After a move, its first message makes that.
func (h *host) activation(c *actor.Context) (*activation, error) {
	if a, ok := actorsys.Of(c).Local().(*activation); ok {
		return a, nil
	}
	name, zone, _ := strings.Cut(c.ID(), "@")
	mode := h.Modes[name]
	if mode == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no queue for mode %.64q", name)
	}
	a := newActivation(h, mode, allocate.Need{Mode: name, Zone: zone})
	actorsys.Of(c).SetLocal(a)
	return a, tickLater(c)
}

// count changes the number of the node's tickets, and returns it.
func (h *host) count(change int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tickets += change; change != 0 {
		h.Node.Member.SetAbility(h.tickets)
	}
	return h.tickets
}

// home returns the id of the BattleMgr that should have a queue, or "". The zone's modes
// are dealt in turn to its serving BattleMgrs, so all who see the same nodes agree.
func home(nodes []cluster.Entry, mode, zone string) string {
	var hosts, modes []string
	for _, e := range nodes {
		if e.Role == cluster.BattleMgr && e.State == cluster.Serving && e.Zone == zone {
			if modes = append(modes, e.Modes...); slices.Contains(e.Modes, mode) {
				hosts = append(hosts, e.ID)
			}
		}
	}
	if len(hosts) == 0 {
		return ""
	}
	slices.Sort(modes)
	return hosts[slices.Index(slices.Compact(modes), mode)%len(hosts)]
}
