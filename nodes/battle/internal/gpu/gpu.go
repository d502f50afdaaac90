// Package gpu turns what nvidia-smi says of the machine's cards into metrics.
//
// The program runs only when the node is scraped, and never twice at once. A broken
// driver can hang it for minutes, past any signal; scrapes then go on without its figures.
package gpu

import (
	"context"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// reuseFor is how long an answer serves further scrapes.
	reuseFor = 5 * time.Second
	// patience is how long scrapes wait for a run, counted from its start.
	patience = 3 * time.Second
	// runLimit is when a run is killed.
	runLimit = 30 * time.Second
	// maxAge is how old an answer may be that stands in for a slow run's.
	maxAge = time.Minute
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"gpu", "uuid"}, nil)
}

var (
	queryOK = prometheus.NewDesc("muster_gpu_query_ok", "1 if nvidia-smi answered without an error.", nil, nil)
	faulty  = describe("muster_gpu_faulty", "1 if the driver says that the card is lost or needs a reset.")
	figures = map[string]struct {
		*prometheus.Desc
		times, over float64
	}{
		fieldBusy:     {describe("muster_gpu_utilization_ratio", "The share of time in which the card was busy."), 1, 100},
		fieldEncoder:  {describe("muster_gpu_encoder_utilization_ratio", "The share of time in which its video encoder was busy."), 1, 100},
		fieldSessions: {describe("muster_gpu_encoder_sessions", "Its open encoder sessions."), 1, 1},
		fieldUsed:     {describe("muster_gpu_memory_used_bytes", "Its memory that is in use."), 1 << 20, 1},
		fieldTotal:    {describe("muster_gpu_memory_size_bytes", "All of its memory."), 1 << 20, 1},
	}
)

// Register adds the metrics if nvidia-smi is on the PATH. ctx ends any run.
func Register(ctx context.Context, r prometheus.Registerer, log *slog.Logger) {
	if program, err := exec.LookPath("nvidia-smi"); err == nil {
		r.MustRegister(&collector{ctx: ctx, query: newSMI(program).query, log: log})
	}
}

type collector struct {
	ctx   context.Context
	query func(context.Context) ([]device, error)
	log   *slog.Logger

	mu      sync.Mutex      // guards the rest
	running context.Context // nil between runs; it ends when scrapes need wait no longer
	last    answer
}

type answer struct {
	at      time.Time
	devices []device
	failed  bool
}

// Describe implements prometheus.Collector.
func (*collector) Describe(out chan<- *prometheus.Desc) {
	out <- queryOK
	out <- faulty
	for _, f := range figures {
		out <- f.Desc
	}
}

// Collect implements prometheus.Collector.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	a := c.read()
	out <- flag(queryOK, !a.failed)
	for _, d := range a.devices {
		out <- flag(faulty, d.faulty, d.index, d.uuid)
		for field, value := range d.values {
			f := figures[field]
			out <- prometheus.MustNewConstMetric(f.Desc, prometheus.GaugeValue, value*f.times/f.over, d.index, d.uuid)
		}
	}
}

func flag(d *prometheus.Desc, set bool, labels ...string) prometheus.Metric {
	value := 0.0
	if set {
		value = 1
	}
	return prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
}

func (c *collector) read() answer {
	c.mu.Lock()
	if c.running == nil && time.Since(c.last.at) >= reuseFor {
		var done context.CancelFunc
		c.running, done = context.WithTimeout(c.ctx, patience)
		go c.run(done)
	}
	running := c.running
	c.mu.Unlock()
	if running != nil {
		<-running.Done()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.last.at) > maxAge {
		return answer{failed: true}
	}
	return c.last
}

func (c *collector) run(done func()) {
	defer done()
	ctx, cancel := context.WithTimeout(c.ctx, runLimit)
	defer cancel()
	devices, err := c.query(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && !c.last.failed && c.ctx.Err() == nil {
		c.log.Warn("nvidia-smi has failed; run it by hand to see why", "error", err)
	}
	c.running, c.last = nil, answer{time.Now(), devices, err != nil}
}
