// Package shelf holds the versions of the game's data that the nodes of one process have,
// and serves the clients' part of them. There is one, unless `muster dev` adds more.
package shelf

import (
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/muster/muster/internal/bundle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Edition is one version, which the game's checks have passed. A nil one stands for no data.
type Edition struct {
	data     *bundle.Data
	download []byte
	digest   string // of download
	zipped   func() []byte
}

// Data is what game code reads.
func (e *Edition) Data() *bundle.Data {
	if e == nil {
		return nil
	}
	return e.data
}

// Version is that of the whole bundle.
func (e *Edition) Version() string { return e.Data().Version() }

// Digest is that of the clients' part.
func (e *Edition) Digest() string {
	if e == nil {
		return ""
	}
	return e.digest
}

// Offer tells a client how to get its part from the door that has this WebSocket.
func (e *Edition) Offer(webSocketURL string) *musterv1.Content {
	if e == nil {
		return nil
	}
	return &musterv1.Content{Digest: e.digest, Size: uint32(len(e.download)), Url: URL(webSocketURL, e.digest)}
}

// Shelf is safe for concurrent use. A nil one is empty.
type Shelf struct {
	checks  []bundle.Check
	current atomic.Pointer[Edition]

	mu sync.Mutex // guards the rest
	// previous is kept for clients that were offered it just before.
	previous *Edition
	// held has each version for as long as a battle does.
	held map[string]weak.Pointer[Edition]
}

// New returns an empty shelf that takes what passes the checks.
func New(checks []bundle.Check) *Shelf {
	return &Shelf{checks: checks, held: map[string]weak.Pointer[Edition]{}}
}

// Put makes a bundle the current one. After an error nothing has changed.
func (s *Shelf) Put(packed []byte) error {
	data, err := bundle.Open(packed)
	if err != nil {
		return err
	}
	e := s.Version(data.Version()) // so that one version is never two editions
	if e == nil {
		if e, err = s.prepare(data); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.held, func(_ string, old weak.Pointer[Edition]) bool { return old.Value() == nil })
	s.held[e.Version()] = weak.Make(e)
	if old := s.current.Swap(e); old != e {
		s.previous = old
	}
	return nil
}

func (s *Shelf) prepare(data *bundle.Data) (*Edition, error) {
	download, err := bundle.ForClients(data)
	for _, check := range s.checks {
		err = errors.Join(err, check(data))
	}
	if err != nil {
		return nil, err
	}
	return &Edition{data, download, bundle.Digest(download), sync.OnceValue(func() []byte {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write(download) // a buffer takes all
		_ = w.Close()
		return zipped.Bytes()
	})}, nil
}

// Current is the version for a battle that begins now.
func (s *Shelf) Current() *Edition {
	if s == nil {
		return nil
	}
	return s.current.Load()
}

// Version returns nil for one that the shelf lacks.
func (s *Shelf) Version(version string) *Edition {
	return s.find(func(e *Edition) bool { return e.Version() == version })
}

func (s *Shelf) find(wanted func(*Edition) bool) *Edition {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.held {
		if e := held.Value(); e != nil && wanted(e) {
			return e
		}
	}
	return nil
}
