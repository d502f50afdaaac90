// Package spec holds the untyped definitions behind the generic API: what a
// game hands to Main, in the form that the runtime works with.
package spec

import (
	"errors"
	"fmt"
	"runtime"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Part is one or more things that a game brings: modes, handlers, bots, a page.
type Part struct{ items []item }

type item struct {
	name  string
	value any
	site  string
}

// Provide makes a part of value. The name, such as `mode "duel"`, must be unique
// in a game. Call it directly from the function that the game calls, so that a
// clash is reported at the game's line. A value that is an error fails Assemble.
func Provide(name string, value any) Part {
	_, file, line, _ := runtime.Caller(2)
	return Part{items: []item{{name, value, fmt.Sprintf("%s:%d", file, line)}}}
}

// Group joins parts into one.
func Group(parts ...Part) Part {
	var all Part
	for _, p := range parts {
		all.items = append(all.items, p.items...)
	}
	return all
}

// Game is a checked set of parts.
type Game struct{ values []any }

// Assemble checks parts and reports every fault at once.
func Assemble(parts ...Part) (*Game, error) {
	var (
		game  Game
		errs  []error
		sites = map[string]string{}
	)
	for _, it := range Group(parts...).items {
		if first, twice := sites[it.name]; twice {
			errs = append(errs, errTwice(it.name, first, it.site))
		} else if err, bad := it.value.(error); bad {
			errs = append(errs, fmt.Errorf("%s at %s: %w", it.name, it.site, err))
		}
		sites[it.name] = it.site
		game.values = append(game.values, it.value)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return &game, nil
}

func errTwice(name, first, second string) error {
	return fmt.Errorf("%s is given twice: at %s and at %s", name, first, second)
}

// All returns the game's values of type T, in the order given.
func All[T any](g *Game) []T {
	var found []T
	for _, v := range g.values {
		if t, ok := v.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

// TypeOf returns nil if M is an interface.
func TypeOf[M proto.Message]() protoreflect.MessageType {
	var m M
	if any(m) == nil {
		return nil
	}
	return m.ProtoReflect().Type()
}
