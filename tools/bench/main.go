// Bench measures one part of Muster against its baseline in the same run, and prints
// the figures. It installs and starts what it needs. Run it on an idle machine:
//
//	go run ./tools/bench NAME [--json] [--only PART] [--profiles DIR]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/testenv"
)

// part measures some of a benchmark's figures, and puts them into r.
type part struct {
	bench, name string
	measure     func(r *run)
}

// Each file of this package adds its own, in an init function.
var (
	parts []part
	// children are the other processes of a measurement, by name; see run.child.
	children = map[string]func(args []string){}
)

// run is a testenv.T that collects figures.
type run struct {
	figures  map[string]any
	cleanups []func()
	profiles string // a folder, or empty
}

func (*run) Helper()                         {}
func (*run) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (r *run) Cleanup(f func())              { r.cleanups = append(r.cleanups, f) }

func (r *run) Fatalf(format string, args ...any) {
	r.Logf("bench: "+format, args...)
	r.clean()
	os.Exit(1)
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *run) clean() {
	for len(r.cleanups) > 0 {
		last := r.cleanups[len(r.cleanups)-1]
		r.cleanups = r.cleanups[:len(r.cleanups)-1]
		last()
	}
}

// child returns a command that runs children[name] in a process of its own.
func (r *run) child(name string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	r.check(err)
	cmd := exec.Command(self, append([]string{"child", name}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// needStores installs ZooKeeper, Redis and MariaDB if they are missing.
func (r *run) needStores() {
	deps := exec.Command("tools/deps.sh", "test")
	deps.Dir, deps.Stdout, deps.Stderr = testenv.Root(r), os.Stderr, os.Stderr
	r.check(deps.Run())
}

// percentile sorts samples, and returns the one that this share of them does not exceed.
func percentile[T float64 | time.Duration](samples []T, share float64) T {
	slices.Sort(samples)
	return samples[min(len(samples)-1, int(share*float64(len(samples))))]
}

func main() {
	if len(os.Args) > 2 && os.Args[1] == "child" {
		children[os.Args[2]](os.Args[3:])
		return
	}
	r := &run{figures: map[string]any{}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	asJSON := flags.Bool("json", false, "print one JSON object")
	only := flags.String("only", "", "measure only this part")
	flags.StringVar(&r.profiles, "profiles", "", "save the nodes' profiles of scale in this folder; that slows them")
	name := ""
	if len(os.Args) > 1 {
		name = os.Args[1]
		r.check(flags.Parse(os.Args[2:]))
	}
	var known []string
	for _, p := range parts {
		known = append(known, p.bench+" --only "+p.name)
		if p.bench == name && (*only == "" || *only == p.name) {
			r.Logf("measuring %s: %s", p.bench, p.name)
			p.measure(r)
			r.clean()
		}
	}
	if len(r.figures) == 0 {
		r.Fatalf("usage: bench NAME [--json] [--only PART]; there are:\n  %s", strings.Join(known, "\n  "))
	}
	if *asJSON {
		r.check(json.NewEncoder(os.Stdout).Encode(r.figures))
		return
	}
	for _, figure := range slices.Sorted(maps.Keys(r.figures)) {
		fmt.Printf("%-32s %v\n", figure, r.figures[figure])
	}
}
