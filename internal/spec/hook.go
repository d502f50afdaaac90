package spec

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Hook binds a game's function to one event of a T. The zero value is unusable.
type Hook[T any] struct {
	event, site string
	bind        func(T)
}

// NewHook notes the line that called into the package which calls it.
func NewHook[T any](event string, usable bool, bind func(T)) Hook[T] {
	if !usable {
		return Hook[T]{}
	}
	var callers [8]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for api := path.Dir(frame.File); more && path.Dir(frame.File) == api && !strings.HasSuffix(frame.File, "_test.go"); {
		frame, more = frames.Next()
	}
	return Hook[T]{event, fmt.Sprintf("%s:%d", frame.File, frame.Line), bind}
}

// Binder binds the hooks of one T, and collects their faults.
type Binder[T any] struct {
	Target T
	Faults []error
	count  int
	sites  map[string]string // by event
}

// Bind refuses a second hook for an event.
func (b *Binder[T]) Bind(h Hook[T]) {
	if b.count++; b.sites == nil {
		b.sites = map[string]string{}
	}
	if first, twice := b.sites[h.event]; twice {
		b.Faults = append(b.Faults, errTwice(h.event, first, h.site))
	} else if h.bind == nil {
		b.Faults = append(b.Faults, fmt.Errorf("hook %d needs a function whose messages are pointers to generated types", b.count))
	} else {
		b.sites[h.event] = h.site
		h.bind(b.Target)
	}
}
