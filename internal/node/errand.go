package node

import (
	"sync"
	"time"
)

// errand is slow work that callers ask for again and again until it has succeeded.
type errand struct {
	work func() error

	mu      sync.Mutex
	attempt *attempt // nil before the first, and once a caller has learned of its failure
}

type attempt struct {
	done chan struct{}
	err  error // set before done is closed
}

// await begins the work unless it runs or has succeeded, and waits a while for it.
func (e *errand) await(patience time.Duration) (finished bool, err error) {
	e.mu.Lock()
	a := e.attempt
	if a == nil {
		a = &attempt{done: make(chan struct{})}
		e.attempt = a
		go func() {
			defer close(a.done)
			a.err = e.work()
		}()
	}
	e.mu.Unlock()

	select {
	case <-time.After(patience):
		return false, nil
	case <-a.done:
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if a.err != nil && e.attempt == a {
		e.attempt = nil
	}
	return a.err == nil, a.err
}
