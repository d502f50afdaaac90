// Package trial is one run from end to end: a site, a crowd, storm after storm with a wait
// for service after each, and the verdict.
package trial

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/tools/chaos/internal/check"
	"github.com/muster/muster/tools/chaos/internal/crowd"
	"github.com/muster/muster/tools/chaos/internal/faults"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/site"
	"github.com/muster/muster/tools/chaos/internal/survey"
)

// overtime is how much longer than its duration a run may take to have enough operations.
const overtime = 10 * time.Minute

// Options describe a run.
type Options struct {
	// Storms go on for Duration, and until there have been Operations, one of each kind, and each of Faults.
	Duration   time.Duration
	Operations int
	Seed       uint64
	Faults     faults.Kinds
	// Groups is the size of the crowd; see [crowd.Start].
	Groups int
	// Grace is how long after the session timeout service must be back.
	Grace time.Duration
	// Settle is how long leftovers have to go.
	Settle time.Duration
	// Soak spares one process of each role, and watches it grow.
	Soak  bool
	Flaws flaw.Set
	// Dir is an empty folder for the history and the logs.
	Dir string
}

// Report is the outcome of a run.
type Report struct {
	// Operations counts those of the bots that succeeded, and Failed the others.
	Operations int `json:"operations"`
	Faults     int `json:"faults"`
	Violations int `json:"violations"`
	Failed     int `json:"failed_operations"`

	Seed             uint64               `json:"seed"`
	OperationsByKind map[history.Kind]int `json:"operations_by_kind"`
	FaultsByKind     map[string]int       `json:"faults_by_kind"`
	SlowestRecovery  float64              `json:"slowest_recovery_s"`
	Trends           []check.Trend        `json:"trends,omitempty"`
	Found            []check.Violation    `json:"found,omitempty"`
	// History is the folder that was kept, if any.
	History string `json:"history,omitempty"`
}

type trial struct {
	Options
	t     testenv.T
	log   *history.Log
	site  *site.Site
	crowd *crowd.Crowd
}

// Run leaves it to t's cleanup to stop the stores and to save the history.
func Run(t testenv.T, o Options) Report {
	r := &trial{Options: o, t: t, log: history.New()}
	t.Cleanup(func() {
		if err := r.log.Events().Save(filepath.Join(o.Dir, "history.jsonl")); err != nil {
			t.Logf("the history was not saved: %v", err)
		}
	})
	r.site = site.Open(t, r.log, o.Dir, o.Flaws)
	r.crowd = crowd.Start(r.site, r.log, o.Seed, o.Groups, o.Flaws)
	if !r.awaitService(func(history.Event, error) {}) {
		t.Fatalf("the cluster did not serve before any fault")
	}
	endWatch := r.watch()
	r.storms()
	trends, found := endWatch()
	r.crowd.Stop()
	r.plant()
	found = append(found, r.settle()...)
	r.site.Stop()
	found = append(found, r.await(func() ([]check.Violation, error) { return check.Left(check.Remains{Engines: r.site.Engines()}), nil })...)
	if err := r.tamper(); err != nil {
		t.Fatalf("tamper with the databases: %v", err)
	}
	stored, err := survey.Stored(r.site)
	if err != nil {
		t.Fatalf("read the databases: %v", err)
	}
	report := summarize(r.log.Events())
	report.Found = append(check.History(r.log.Events(), stored, site.SessionTimeout+o.Grace), found...)
	report.Seed, report.Trends, report.Violations = o.Seed, trends, len(report.Found)
	return report
}

func (r *trial) storms() {
	planner := faults.NewPlanner(r.Seed, r.Faults, r.site.Slots, r.Soak)
	injector := faults.Injector{Site: r.site, Log: r.log, CutClients: r.crowd.Cut}
	stick := sync.OnceFunc(r.stick)
	for end := r.log.Now() + r.Duration; r.log.Now() < end || planner.Rounds == 0 || !r.busyEnough(end); {
		time.Sleep(time.Second) // for the bots to be in the middle of things
		storm := planner.Storm()
		var names []string
		for _, f := range storm {
			names = append(names, fmt.Sprintf("%s(%s)", f.Kind, f.Target()))
		}
		began := r.log.Now()
		injector.Storm(storm)
		ended := r.log.Now()
		stick()
		back := r.awaitService(func(e history.Event, err error) { _ = r.log.Add(e, err) })
		r.t.Logf("%6.1fs %s; over after %.1fs, and in service %.1fs later",
			began.Seconds(), strings.Join(names, " "), (ended - began).Seconds(), (r.log.Now() - ended).Seconds())
		if !back || len(r.log.Events().Of(history.Crash)) > 0 {
			return
		}
		r.site.AwaitReady()
	}
}

// busyEnough holds once the checks have enough to judge. A run that cannot get there fails.
func (r *trial) busyEnough(end time.Duration) bool {
	done := summarize(r.log.Events())
	if done.Operations >= r.Operations && len(done.OperationsByKind) == len(history.Operations) {
		return true
	}
	if r.log.Now() > end+overtime {
		r.t.Fatalf("%v past its duration, only these have succeeded: %v", overtime, done.OperationsByKind)
	}
	return false
}

// awaitService reports how each probe did, and whether all succeeded in the end.
func (r *trial) awaitService(report func(history.Event, error)) bool {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	start, load := r.log.Now(), cpuPressure()
	var probes sync.WaitGroup
	for name, probe := range r.crowd.Probes() {
		probes.Go(func() {
			err := probe(ctx)
			report(history.Event{Kind: history.Recovery, Start: start, Object: name, Value: load()}, err)
		})
	}
	probes.Wait()
	return ctx.Err() == nil
}

// cpuPressure returns a description of the machine's load since this call, by which a
// slow machine can be told from a slow cluster.
func cpuPressure() func() string {
	waited := func() time.Duration {
		text, _ := os.ReadFile("/proc/pressure/cpu")
		_, rest, _ := strings.Cut(string(text), "total=")
		var micros int64
		_, _ = fmt.Sscanf(rest, "%d", &micros) // it stays 0 on a kernel without the file
		return time.Duration(micros) * time.Microsecond
	}
	start, before := time.Now(), waited()
	return func() string {
		if before == 0 {
			return "the machine's load is unknown"
		}
		return fmt.Sprintf("processes waited for a core %.0f%% of that time", 100*(waited()-before).Seconds()/time.Since(start).Seconds())
	}
}

// settle waits until the results are delivered and nothing is left over.
func (r *trial) settle() []check.Violation {
	return r.await(func() ([]check.Violation, error) {
		remains, err := survey.Remains(r.site)
		if err != nil {
			return nil, err
		}
		stored, err := survey.Stored(r.site)
		left := check.Left(remains)
		if len(stored.Pending) > 0 {
			left = append(left, check.Violation{Check: check.Leftovers, Detail: fmt.Sprintf("the results of %v are pending", stored.Pending)})
		}
		return left, err
	})
}

// await looks until it finds nothing, or the time is up.
func (r *trial) await(look func() ([]check.Violation, error)) []check.Violation {
	for start := time.Now(); ; time.Sleep(time.Second) {
		switch found, err := look(); {
		case err == nil && (len(found) == 0 || time.Since(start) >= r.Settle):
			return found
		case err != nil && time.Since(start) >= max(r.Settle, rig.Patience):
			return []check.Violation{{Check: check.Leftovers, Detail: "the cluster cannot be inspected: " + err.Error()}}
		}
	}
}

// watch samples the spared nodes of a soak until end is called.
func (r *trial) watch() (end func() ([]check.Trend, []check.Violation)) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		watching sync.WaitGroup
		mu       sync.Mutex // guards samples
		samples  = map[string][]check.Sample{}
	)
	for _, n := range r.site.Running() {
		if !r.Soak || !strings.HasSuffix(n.Slot, "1") {
			continue
		}
		watching.Go(func() {
			var own []check.Sample
			for ; ctx.Err() == nil; time.Sleep(min(max(r.Duration/200, 500*time.Millisecond), 2*time.Second)) {
				if sample, err := survey.Sample(n); err == nil { // it may be frozen
					own = append(own, sample)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			samples[n.Slot] = own
		})
	}
	return func() ([]check.Trend, []check.Violation) {
		cancel()
		watching.Wait()
		return check.Trends(samples)
	}
}

func summarize(events history.Events) Report {
	r := Report{OperationsByKind: map[history.Kind]int{}, FaultsByKind: map[string]int{}}
	for _, e := range events {
		switch {
		case e.Kind == history.Received, e.Kind == history.Crash:
		case e.Kind == history.Recovery:
			r.SlowestRecovery = max(r.SlowestRecovery, (e.End - e.Start).Round(10*time.Millisecond).Seconds())
		case e.Kind == history.Fault && e.Err == "":
			r.Faults++
			r.FaultsByKind[e.ID]++
		case e.Err == "":
			r.Operations++
			r.OperationsByKind[e.Kind]++
		default:
			r.Failed++
		}
	}
	return r
}
