// Package set is Muster's own stand-in for the package of the same path, which protoactor's
// remote layer imports for its block list. The version that protoactor names is not on every
// module proxy. This has only what that layer calls.
package set

import "maps"

// Set is a set that can be read.
type Set[T comparable] interface {
	Contains(item T) bool
	Size() int
}

// ImmutableSet never changes, so any number of goroutines may read it.
type ImmutableSet[T comparable] struct{ items map[T]struct{} }

// NewImmutable returns an empty set.
func NewImmutable[T comparable]() *ImmutableSet[T] { return &ImmutableSet[T]{} }

// AddRange returns a set that also holds items.
func (s *ImmutableSet[T]) AddRange(items ...T) *ImmutableSet[T] {
	all := make(map[T]struct{}, len(s.items)+len(items))
	maps.Copy(all, s.items)
	for _, item := range items {
		all[item] = struct{}{}
	}
	return &ImmutableSet[T]{all}
}

// Contains reports whether item is in the set.
func (s *ImmutableSet[T]) Contains(item T) bool {
	_, ok := s.items[item]
	return ok
}

// Size is the number of items.
func (s *ImmutableSet[T]) Size() int { return len(s.items) }
