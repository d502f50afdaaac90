package trace

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/directory"
)

const (
	// maxWaiting is how many events wait for Redis. Later ones are dropped.
	maxWaiting = 8192
	maxBatch   = 1024
	// writePause gathers a busy node's events, and is about as much as a crash loses.
	writePause   = 50 * time.Millisecond
	writeTimeout = 2 * time.Second
	retryPause   = time.Second
	// closeTimeout is how long a stopping node waits for Redis, and for the collector.
	closeTimeout = time.Second
	// A node records this many warnings and errors a second, so that a flood pushes out no steps.
	warningRate, warningBurst = 10, 100
)

// Options describe the node whose events are recorded.
type Options struct {
	Settings  Settings
	Cluster   string
	Entry     cluster.Entry
	Directory *directory.Directory
	Log       *slog.Logger
	Metrics   prometheus.Registerer
}

// Recorder takes the events of one node. It is safe for concurrent use.
type Recorder struct {
	node     string
	store    *store    // nil if nothing is kept
	spans    *exporter // nil without a collector
	seq      atomic.Uint64
	warnings *rate.Limiter
	dropped  *prometheus.CounterVec

	waiting chan *Event
	stop    context.CancelFunc
	writing sync.WaitGroup
}

// Start returns a recorder that must be closed. It waits for neither Redis nor the collector.
func Start(o Options) (r *Recorder, err error) {
	r = &Recorder{node: o.Entry.ID, warnings: rate.NewLimiter(warningRate, warningBurst)}
	r.dropped = promauto.With(o.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_trace_dropped_total", Help: "Events that `muster trace` will lack, and spans that the collector did not take.",
	}, []string{"reason"})
	if r.spans, err = newExporter(o, r.dropped.WithLabelValues("collector")); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	if r.stop = stop; o.Settings.Keep > 0 {
		r.store, r.waiting = newStore(o.Directory, o.Settings), make(chan *Event, maxWaiting)
		r.writing.Go(func() { r.write(ctx) })
	}
	return r, nil
}

func (r *Recorder) record(d draft) {
	if d.Step == "" && !r.warnings.Allow() {
		r.dropped.WithLabelValues("too_many_warnings").Inc()
		return
	}
	d.Node, d.Seq = r.node, r.seq.Add(1)
	if r.spans != nil {
		r.spans.send(&d)
	}
	if r.store == nil {
		return
	}
	select {
	case r.waiting <- &d.Event:
	default:
		r.dropped.WithLabelValues("backlog").Inc()
	}
}

// write repeats a batch until Redis has it. Readers ignore what that stores twice.
func (r *Recorder) write(ctx context.Context) {
	var batch []*Event
	for ctx.Err() == nil {
		if len(batch) == 0 {
			select {
			case e := <-r.waiting:
				batch = append(batch, e)
			case <-ctx.Done():
				continue
			}
		}
		batch = r.fill(batch)
		attempt, cancel := context.WithTimeout(ctx, writeTimeout)
		pause := retryPause
		if r.store.add(attempt, batch) == nil {
			batch, pause = nil, writePause
		}
		if cancel(); batch != nil || len(r.waiting) < maxBatch {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	}
	last, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for batch = r.fill(batch); len(batch) > 0 && r.store.add(last, batch) == nil; {
		batch = r.fill(nil)
	}
}

func (r *Recorder) fill(batch []*Event) []*Event {
	for len(batch) < maxBatch && len(r.waiting) > 0 {
		batch = append(batch, <-r.waiting)
	}
	return batch
}

// Close passes on what is waiting, as far as that is quick.
func (r *Recorder) Close() {
	r.stop()
	if r.spans != nil {
		r.spans.close()
	}
	r.writing.Wait()
}
