package lobby

import "sync"

// turnstile lets through one request or move of a player at a time, first come first served.
// So a request that moves with its link has not been handled, and one that has been handled
// has been answered.
type turnstile struct {
	mu   sync.Mutex               // guards last
	last map[string]chan struct{} // by player: closed when the last in line has left
}

func (t *turnstile) enter(player string) (leave func()) {
	own := make(chan struct{})
	t.mu.Lock()
	if t.last == nil {
		t.last = map[string]chan struct{}{}
	}
	ahead := t.last[player]
	t.last[player] = own
	t.mu.Unlock()
	if ahead != nil {
		<-ahead
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if close(own); t.last[player] == own {
			delete(t.last, player)
		}
	}
}
