package roster

import (
	"sync"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Above what a world chat says while its history is read.
const maxHeld = 1000

// listener is one player on a roster.
type listener struct {
	mu sync.Mutex // guards the rest
	Entry
	gone bool

	announcement string // the id of the last
	line         uint64 // the number of the world's last
	// ahead says that it has had that line from elsewhere, so this Lobby may yet bring it.
	// Otherwise a lower number is from a chat that has begun again on a slower clock.
	ahead   bool
	holding bool
	held    []*musterv1.ChatLine
}

// do runs f, unless l is nil or has gone.
func (l *listener) do(f func(*listener)) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gone {
		return false
	}
	f(l)
	return true
}

func (l *listener) announce(a announcement) {
	if a.id != l.announcement {
		l.announcement = a.id
		l.Link.Send(a.frame)
	}
}

// hear makes the frame if it is nil.
func (l *listener) hear(line *musterv1.ChatLine, frame *musterv1.Frame) {
	if l.Hidden[line.GetFrom().GetPlayerId()] {
		return
	}
	if frame == nil {
		frame, _ = event(line) // it has been encoded before, on its way here
	}
	l.Link.Send(frame)
}

func (l *listener) hearWorld(line *musterv1.ChatLine, frame *musterv1.Frame) {
	switch {
	case !l.InWorld:
	case l.holding:
		l.held = append(l.held[max(0, len(l.held)+1-maxHeld):], line)
	case !l.ahead || line.GetNumber() > l.line:
		l.line, l.ahead = line.GetNumber(), false
		l.hear(line, frame)
	}
}

func (l *listener) release(history []*musterv1.ChatLine, send bool) {
	held := l.held
	l.holding, l.held = false, nil
	// The history is of the last lines, so those that were held may begin before it.
	for len(held) > 0 && len(history) > 0 && held[0].GetNumber() < history[0].GetNumber() {
		l.catchUp(held[0], send)
		held = held[1:]
	}
	for _, line := range history {
		l.catchUp(line, send)
	}
	for _, line := range held {
		l.catchUp(line, true)
	}
	l.ahead = true
}

func (l *listener) catchUp(line *musterv1.ChatLine, send bool) {
	if line.GetNumber() > l.line && l.InWorld {
		if l.line = line.GetNumber(); send {
			l.hear(line, nil)
		}
	}
}
