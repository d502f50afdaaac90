package queue

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/nodes/battlemgr/internal/journal"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// load reads the journal. Until it has, the queue takes tickets and makes no match.
func (a *activation) load() {
	if a.loaded || a.line.now.Before(a.storeAt) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*storeTimeout)
	defer cancel()
	records, err := a.journal.Take(ctx)
	if err != nil {
		a.storeFailed(err)
		return
	}
	a.line.advance(time.Now())
	if err := a.line.restore(records); err != nil {
		a.Node.Log.Warn("some of a queue's records cannot be read", "mode", a.need.Mode, "error", err)
	}
	a.loaded = true
}

// save writes what has changed, and reports whether Redis now has it all.
func (a *activation) save() bool {
	if !a.loaded || a.line.now.Before(a.storeAt) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	records, err := a.line.changes()
	if err == nil {
		err = a.journal.Write(ctx, journal.Change{Records: records, Replace: a.lost})
	}
	switch {
	case err == nil:
		a.line.dirty, a.lost, a.failing, a.renewAt = map[string]bool{}, false, false, a.line.now.Add(renewEvery)
	case errors.Is(err, journal.ErrLost):
		a.lost = true
		a.line.soil()
		return a.save()
	case errors.Is(err, journal.ErrTaken):
		a.reset() // with the news that it had yet to send
	default:
		a.storeFailed(err)
		if a.failing = true; len(a.line.dirty) > 4*len(a.line.tickets)+1000 { // most are of what has come and gone
			a.line.dirty, a.lost = map[string]bool{}, true
			a.line.soil()
		}
	}
	return err == nil
}

func (a *activation) storeFailed(err error) {
	a.storeAt = time.Now().Add(storePause)
	a.Node.Report("keep a queue in Redis", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "%v", err))
}
