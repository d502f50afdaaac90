package node

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// The profiles do not come from net/http/pprof. Importing that would put them on
// http.DefaultServeMux, which a game may serve to anyone, and it shows the command
// line, which may hold the cluster's secret.

const (
	profileRoute      = "GET /debug/pprof/{name...}"
	maxProfileSeconds = 300
)

// recording is held while a profile runs for a time. The runtime's switches are the process's.
var recording sync.Mutex

// A recorder starts a profile that runs for a time. Once stop returns, w has all of it.
type recorder func(w io.Writer, debug int) (stop func(), err error)

var recorders = map[string]recorder{
	"profile": func(w io.Writer, _ int) (func(), error) { return pprof.StopCPUProfile, pprof.StartCPUProfile(w) },
	"trace":   func(w io.Writer, _ int) (func(), error) { return trace.Stop, trace.Start(w) },
	"block":   sampled("block", int(10*time.Microsecond), runtime.SetBlockProfileRate),
	"mutex":   sampled("mutex", 10, func(rate int) { runtime.SetMutexProfileFraction(rate) }),
}

// sampled is a profile that costs too much to be left on.
func sampled(name string, rate int, set func(rate int)) recorder {
	return func(w io.Writer, debug int) (func(), error) {
		set(rate)
		return func() {
			set(0)
			_ = pprof.Lookup(name).WriteTo(w, debug) // it fails only if the caller has gone
		}, nil
	}
}

func serveProfile(w http.ResponseWriter, r *http.Request) {
	name, query := r.PathValue("name"), r.URL.Query()
	debug, badDebug := strconv.Atoi(cmp.Or(query.Get("debug"), "0"))
	seconds, badSeconds := strconv.Atoi(cmp.Or(query.Get("seconds"), "30"))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Type", "application/octet-stream")
	if debug > 0 || name == "" {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	switch start, snapshot := recorders[name], pprof.Lookup(name); {
	case name == "":
		w.Write(profileIndex())
	case start == nil && snapshot == nil:
		WriteError(w, http.StatusNotFound, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no profile %.64q; /debug/pprof/ lists them", name))
	case badDebug != nil || badSeconds != nil || debug < 0 || debug > 2 || seconds < 1 || seconds > maxProfileSeconds:
		WriteError(w, http.StatusBadRequest, musterv1.Errorf(musterv1.Code_CODE_INVALID, "seconds is 1 to %d, and debug is 0 to 2", maxProfileSeconds))
	case start != nil:
		record(w, r, start, time.Duration(seconds)*time.Second, debug)
	case query.Has("seconds"):
		WriteError(w, http.StatusBadRequest, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is a snapshot and takes no seconds; compare two with pprof's -base", name))
	default:
		_ = snapshot.WriteTo(w, debug) // it fails only if the caller has gone
	}
}

func record(w http.ResponseWriter, r *http.Request, start recorder, d time.Duration, debug int) {
	busy := musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "this process is recording another profile; try again when that has ended")
	if !recording.TryLock() {
		WriteError(w, http.StatusConflict, busy)
		return
	}
	defer recording.Unlock()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d + time.Minute)) // the port's own is shorter
	stop, err := start(w, debug)
	if err != nil {
		WriteError(w, http.StatusConflict, busy)
		return
	}
	defer stop()
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
}

func profileIndex() []byte {
	index := bytes.NewBufferString("profile?seconds=30\ntrace?seconds=30\n")
	for _, p := range pprof.Profiles() {
		if recorders[p.Name()] != nil {
			fmt.Fprintf(index, "%s?seconds=30\n", p.Name())
		} else {
			fmt.Fprintln(index, p.Name())
		}
	}
	return index.Bytes()
}
