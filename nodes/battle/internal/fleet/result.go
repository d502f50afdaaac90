package fleet

import (
	"encoding/json"
	"io"
	"net/http"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const maxReport = 64 << 10 // bytes

// room returns the reservation that the instance serves, or nil.
func (in *instance) room() *room {
	if !in.wanted() {
		return nil
	}
	return in.app.slots[in.slot].room
}

// serveLaunch tells an instance what it is playing. Unlike a UIInteraction, this does
// not pass through a viewer's hands.
func (in *instance) serveLaunch(w http.ResponseWriter, _ *http.Request) {
	var body []byte
	in.app.fleet.do(func(time.Time) {
		if r := in.room(); r != nil {
			body, _ = json.Marshal(map[string]any{"battle": r.Battle, "values": r.Values}) // strings always encode
		}
	})
	if body == nil {
		http.Error(w, "this instance has no battle yet", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

// serveResult ends the instance's battle. The first result counts.
func (in *instance) serveResult(w http.ResponseWriter, request *http.Request) {
	report, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxReport))
	if err != nil || !json.Valid(report) {
		http.Error(w, "a result is JSON of at most 64 KiB", http.StatusBadRequest)
		return
	}
	var ended *room
	in.app.fleet.do(func(time.Time) {
		if r := in.room(); r != nil && r.report == nil {
			r.report, ended = report, r
		}
	})
	if ended == nil {
		http.Error(w, "this instance has no battle, or has sent its result", http.StatusConflict)
		return
	}
	// The answer goes first, since the end of the battle may be the end of the process.
	w.Header().Set("Content-Length", "0")
	_ = http.NewResponseController(w).Flush()
	in.app.fleet.do(func(now time.Time) {
		if in.room() == ended {
			in.app.pool.Finish(in.slot, musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle is over"), now)
		}
	})
}
