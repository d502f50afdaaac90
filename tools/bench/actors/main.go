// Actors measures located actors against bare protoactor in the same process, for
// `go run ./tools/bench actor`, and prints the figures as JSON.
//
// It is a module of its own because the baseline needs protoactor's remote layer, whose
// dependency gofun has to be replaced, and `go install` refuses a module with a replacement.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
)

// run is a testenv.T that collects figures.
type run struct {
	figures  map[string]float64
	cleanups []func()
}

func (*run) Helper()                         {}
func (*run) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (r *run) Cleanup(f func())              { r.cleanups = append(r.cleanups, f) }

func (r *run) Fatalf(format string, args ...any) {
	r.Logf(format, args...)
	r.exit(1)
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *run) exit(code int) {
	for len(r.cleanups) > 0 {
		last := r.cleanups[len(r.cleanups)-1]
		r.cleanups = r.cleanups[:len(r.cleanups)-1]
		last()
	}
	os.Exit(code)
}

func main() {
	r := &run{figures: map[string]float64{}}
	switch flag.Parse(); flag.Arg(0) {
	case "messages":
		measureMessages(r)
	case "idle":
		measureIdleActors(r)
	case "host":
		hostActors(r, flag.Args()[1:])
	default:
		r.Fatalf("usage: actors messages|idle")
	}
	r.check(json.NewEncoder(os.Stdout).Encode(r.figures))
	r.exit(0)
}
