package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Errors of a Registry and its sessions. Any other error is one that waiting will not cure.
var (
	// ErrUnavailable means that the registry did not answer. A write's outcome is unknown.
	ErrUnavailable = errors.New("the registry is unreachable")
	// ErrExpired means that the session has ended, and its entries with it.
	ErrExpired = errors.New("the registry session has expired")
	// ErrNoEntry means that no entry has the name.
	ErrNoEntry = errors.New("no such entry in the registry")
	// ErrNameTaken means that another session holds the name.
	ErrNameTaken = errors.New("another node is registered under this ID")
)

// Registry stores named entries that last as long as the session that made them.
// It moves bytes; Member holds the logic.
type Registry interface {
	// Open waits for a new session. ctx bounds only the waiting.
	Open(ctx context.Context, c Client) (Session, error)
}

// Client describes who opens a session.
type Client struct {
	// ID is the node's ID, or empty for a reader that is no node.
	ID string
	// Notify receives the session's events, and none after Close. It must not
	// block or call the registry. If it is nil, nothing is watched.
	Notify func(Event)
	// WatchEntries asks for EntryChanged events.
	WatchEntries bool
}

// Event is news from a session.
type Event struct {
	Kind EventKind
	// Name is set for EntryChanged.
	Name string
}

// EventKind says what an Event is about.
type EventKind int

// The kinds of event. Changes that follow one another may yield a single event.
const (
	NamesChanged    EventKind = iota + 1 // since the last Names
	EntryChanged                         // since the last Read of that name
	Disconnected                         // the session may yet come back
	Reconnected                          // changes may have been missed
	Expired                              // a session that is cut off never learns this
	DocumentChanged                      // one that Published has read
)

// Session is one client's stay in a Registry. While it is disconnected its calls
// wait. They all end with their context, and are safe from any goroutine.
type Session interface {
	// Timeout is how long the registry keeps a silent session: what it granted,
	// which may not be what was asked for.
	Timeout() time.Duration

	// Create adds an entry. Repeating it in the same session rewrites the entry.
	Create(ctx context.Context, name string, data []byte) error
	// Update rewrites an entry.
	Update(ctx context.Context, name string, data []byte) error
	// Check confirms an entry with the same authority as a write, and changes nothing.
	Check(ctx context.Context, name string) error
	// Delete removes an entry.
	Delete(ctx context.Context, name string) error

	// Sync makes later reads see every write that ended before it began.
	Sync(ctx context.Context) error
	// Names lists the entries, in any order.
	Names(ctx context.Context) ([]string, error)
	// Read returns an entry's data, which the caller must not change.
	Read(ctx context.Context, name string) ([]byte, error)

	// Generation reads a number that outlives sessions and starts at 0.
	Generation(ctx context.Context) (uint64, error)
	// SwapGeneration stores next if the number is still old.
	SwapGeneration(ctx context.Context, old, next uint64) (swapped bool, err error)

	// Publish stores a document that outlives sessions.
	Publish(ctx context.Context, name string, data []byte) error
	// Published returns a document, which the caller must not change, or nothing.
	Published(ctx context.Context, name string) ([]byte, error)

	// Close ends the session. If the registry cannot be told before ctx ends, the
	// entries stay until the session times out.
	Close(ctx context.Context)
}

// List returns the current entries, sorted by role and then ID. It registers
// nothing, and waits for an unreachable registry until ctx ends.
func List(ctx context.Context, registry Registry) ([]Entry, error) {
	s, err := registry.Open(ctx, Client{})
	if err != nil {
		return nil, err
	}
	defer s.Close(ctx)
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	records, err := readRecords(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	return sortedEntries(records), nil
}

const parallelReads = 16

// readRecords returns the listed records by name. It reads only those that are not in known.
func readRecords(ctx context.Context, s Session, known map[string]record) (map[string]record, error) {
	names, err := s.Names(ctx)
	if err != nil {
		return nil, err
	}
	records := make(map[string]record, len(names))
	var unread []string
	for _, name := range names {
		if r, ok := known[name]; ok {
			records[name] = r
		} else if _, ok := parseName(name); ok {
			unread = append(unread, name)
		}
	}

	var mu sync.Mutex // guards records
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for _, name := range unread {
		reads.Go(func() error {
			data, err := s.Read(ctx, name)
			if errors.Is(err, ErrNoEntry) {
				return nil
			} else if err != nil {
				return err
			}
			r := decodeRecord(name, data)
			mu.Lock()
			defer mu.Unlock()
			records[name] = r
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return records, nil
}
