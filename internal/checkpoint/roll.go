package checkpoint

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/directory"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// A roll is touched this often, which shows whether Redis has lost it.
	rollTouch = time.Second
	// It is written whole this often, in case Redis has gone back in time.
	rollRewrite = 10 * time.Second
	rollTimeout = 2 * time.Second
)

func workers(d *directory.Directory) directory.Notes { return d.Notes("rolls", Life) }

func rollOf(d *directory.Directory, worker string) directory.Notes {
	return d.Notes("roll:"+worker, Life)
}

// Roll is one worker's list of its battles, which it keeps copied to Redis. It is safe
// for concurrent use.
type Roll struct {
	directory *directory.Directory
	worker    string
	wake      chan struct{}

	flushing  sync.Mutex // held during a Flush; guards the next two
	rewritten time.Time  // zero if the copy is in doubt
	posted    bool       // the worker may be among those with a roll

	mu      sync.Mutex // guards the rest
	battles map[string]*nodev1.Listing
	changed map[string]bool
}

// NewRoll returns the empty roll of the worker with this id.
func NewRoll(d *directory.Directory, worker string) *Roll {
	return &Roll{directory: d, worker: worker, wake: make(chan struct{}, 1), battles: map[string]*nodev1.Listing{}, changed: map[string]bool{}}
}

// Put lists a battle, or with nil strikes it off. It keeps l and never blocks.
func (r *Roll) Put(battle string, l *nodev1.Listing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.battles[battle], r.changed[battle] = l, true; l == nil {
		delete(r.battles, battle)
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Battles returns the listings, to be read only, by battle id.
func (r *Roll) Battles() map[string]*nodev1.Listing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.battles)
}

// Keep copies each change to Redis until ctx ends.
func (r *Roll) Keep(ctx context.Context) {
	ticker := time.NewTicker(rollTouch)
	defer ticker.Stop()
	for wake := r.wake; ; {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-ticker.C:
		}
		if wake = r.wake; r.Flush(ctx) != nil { // the node logs an outage of Redis
			wake = nil
		}
	}
}

// Flush returns once Redis has all that was Put before.
func (r *Roll) Flush(ctx context.Context) error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, rollTimeout)
	defer cancel()
	whole := time.Since(r.rewritten) > rollRewrite
	notes, empty := r.takeChanges(whole)
	if empty && !r.posted {
		return nil
	}
	lost, err := rollOf(r.directory, r.worker).Write(ctx, notes, whole)
	if lost {
		notes, empty = r.takeChanges(true)
		_, err = rollOf(r.directory, r.worker).Write(ctx, notes, true)
	}
	if r.posted = true; err == nil {
		err = post(ctx, r.directory, r.worker, !empty)
	}
	if err != nil {
		r.rewritten = time.Time{}
		return err
	}
	if r.posted = !empty; whole {
		r.rewritten = time.Now()
	}
	return nil
}

func (r *Roll) takeChanges(all bool) (notes map[string][]byte, empty bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if all {
		for id := range r.battles {
			r.changed[id] = true
		}
	}
	notes = make(map[string][]byte, len(r.changed))
	for id := range r.changed {
		if notes[id] = nil; r.battles[id] != nil {
			notes[id], _ = proto.Marshal(r.battles[id]) // its texts have been through protobuf before
		}
	}
	clear(r.changed)
	return notes, len(r.battles) == 0
}

func post(ctx context.Context, d *directory.Directory, worker string, hasBattles bool) error {
	var note []byte
	if hasBattles {
		note = []byte{1}
	}
	_, err := workers(d).Write(ctx, map[string][]byte{worker: note}, false)
	return err
}

// Workers returns the ids of the workers, living or dead, whose rolls list battles.
func Workers(ctx context.Context, d *directory.Directory) ([]string, error) {
	notes, err := workers(d).Read(ctx)
	return slices.Sorted(maps.Keys(notes)), err
}

// Orphans reads the roll of a dead worker, by battle id. A listing that is damaged is
// empty. If there are none, the worker is forgotten.
func Orphans(ctx context.Context, d *directory.Directory, worker string) (map[string]*nodev1.Listing, error) {
	notes, err := rollOf(d, worker).Read(ctx)
	if err == nil && len(notes) == 0 {
		err = post(ctx, d, worker, false)
	}
	battles := map[string]*nodev1.Listing{}
	for id, note := range notes {
		if battles[id] = new(nodev1.Listing); proto.Unmarshal([]byte(note), battles[id]) != nil {
			battles[id].Reset()
		}
	}
	return battles, err
}

// Strike takes a battle off a dead worker's roll.
func Strike(ctx context.Context, d *directory.Directory, worker, battle string) error {
	_, err := rollOf(d, worker).Write(ctx, map[string][]byte{battle: nil}, false)
	return err
}
