// Chaos tries to break Muster's promises: bots play on a cluster of real processes while
// faults strike it, and what they saw is checked against what the stores hold. It installs
// and starts what it needs, all on loopback. docs/chaos.md describes it.
//
//	go run ./tools/chaos --duration 3m --seed 1 [--json]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/tools/chaos/internal/faults"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/trial"
)

// Exit codes besides 0.
const violated, unfinished = 1, 2

func main() {
	actAsChild()
	o := trial.Options{Faults: faults.All}
	flag.DurationVar(&o.Duration, "duration", time.Minute, "how long faults go on; they also go on until each kind has come once")
	flag.IntVar(&o.Operations, "operations", 0, "go on until this many operations have succeeded, however slow the machine")
	flag.Uint64Var(&o.Seed, "seed", 1, "decides the faults, their targets and their lengths")
	flag.Var(&o.Faults, "faults", "the `kinds` of fault, with commas")
	flag.IntVar(&o.Groups, "groups", 2, "the size of the crowd, in groups of eight players and a viewer")
	flag.DurationVar(&o.Grace, "grace", 5*time.Second, "how long after the session timeout service must be back")
	flag.DurationVar(&o.Settle, "settle", rig.Patience, "how long leftovers have to go")
	flag.BoolVar(&o.Soak, "soak", false, "never end the first process of each role, and check that its heap and goroutines stay flat")
	flag.Var(&o.Flaws, "break", "break these `parts` of the harness, to see checks fail: "+flaw.All.String())
	asJSON := flag.Bool("json", false, "print one JSON object")
	keep := flag.Bool("keep", false, "keep the history of a run that passes too")
	flag.Parse()

	r := new(run)
	switch {
	case flag.NArg() > 0:
		r.Fatalf("%q is no flag; see --help", flag.Arg(0))
	case o.Duration < 0 || o.Grace < 0 || o.Settle < 0 || o.Groups < 1 || o.Groups > 100:
		r.Fatalf("no time may be negative, and --groups is 1 to 100")
	case runtime.GOOS != "linux":
		r.Fatalf("this needs Linux")
	}
	r.prepare(o.Seed)
	o.Dir = r.dir
	report := trial.Run(r, o)
	r.clean()
	if report.Violations > 0 || *keep {
		report.History = r.dir
	} else {
		r.check(os.RemoveAll(r.dir))
	}
	if *asJSON {
		r.check(json.NewEncoder(os.Stdout).Encode(report))
	} else {
		describe(report)
	}
	if report.Violations > 0 {
		os.Exit(violated)
	}
}

// actAsChild does not return in the processes that a run starts.
func actAsChild() {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "node":
		var flaws flaw.Set
		new(run).check(flaws.Set(os.Getenv(flaw.Variable)))
		os.Args = slices.Delete(os.Args, 1, 2)
		muster.Main(game.New(flaws))
	case len(os.Args) == 4 && os.Args[1] == "engine":
		game.Engine(os.Args[2], os.Args[3])
		os.Exit(0)
	}
}

func describe(r trial.Report) {
	for _, t := range r.Trends {
		fmt.Printf("%-11s heap %5.1f to %5.1f MB, goroutines %3.0f to %3.0f, flat: %t\n", t.Node, t.Heap[0]/1e6, t.Heap[1]/1e6, t.Goroutines[0], t.Goroutines[1], t.Flat)
	}
	for _, v := range r.Found {
		fmt.Printf("%s: %s\n", v.Check, v.Detail)
	}
	fmt.Printf("%d operations (%d more failed), %d faults, %d violations; the slowest recovery took %.1f s\n", r.Operations, r.Failed, r.Faults, r.Violations, r.SlowestRecovery)
	if r.History != "" {
		fmt.Println("The history and the logs are in", r.History)
	}
}

// run is a testenv.T for any goroutine.
type run struct {
	dir    string
	ending sync.Mutex // held from the first Fatalf on

	mu       sync.Mutex // guards cleanups
	cleanups []func()
}

// prepare installs the stores, makes the run's folder, and has a signal clean up.
func (r *run) prepare(seed uint64) {
	root := testenv.Root(r)
	deps := exec.Command("tools/deps.sh", "test")
	deps.Dir, deps.Stdout, deps.Stderr = root, os.Stderr, os.Stderr
	r.check(deps.Run())
	runs := filepath.Join(root, ".cache", "chaos")
	r.check(os.MkdirAll(runs, 0o750))
	dir, err := os.MkdirTemp(runs, fmt.Sprint("seed", seed, "-"))
	r.check(err)
	r.dir = dir
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() { r.Fatalf("%v", <-signals) }()
}

func (*run) Helper()                         {}
func (*run) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (r *run) Cleanup(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, f)
}

func (r *run) Fatalf(format string, args ...any) {
	r.ending.Lock()
	r.Logf("chaos: "+format, args...)
	if r.clean(); r.dir != "" {
		r.Logf("The history and the logs are in %s", r.dir)
	}
	os.Exit(unfinished)
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *run) clean() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups = nil
}
