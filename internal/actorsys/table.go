package actorsys

import (
	"hash/maphash"
	"strings"
	"sync"
)

// key names an actor.
type key struct{ kind, id string }

// String is the actor's key in the directory and its name in messages for people.
func (k key) String() string { return k.kind + "/" + k.id }

func parseKey(text string) key {
	kind, id, _ := strings.Cut(text, "/")
	return key{kind, id}
}

var tableSeed = maphash.MakeSeed()

// table is a map by actor that many goroutines use at once. The zero value is empty.
type table[V comparable] struct {
	shards [32]tableShard[V]
}

type tableShard[V comparable] struct {
	mu      sync.Mutex // guards entries
	entries map[key]V
	_       [48]byte // keeps two locks off one cache line
}

func (t *table[V]) lock(k key) *tableShard[V] {
	shard := &t.shards[maphash.String(tableSeed, k.id)%uint64(len(t.shards))]
	shard.mu.Lock()
	return shard
}

// get returns the zero V for an absent key.
func (t *table[V]) get(k key) V {
	shard := t.lock(k)
	v := shard.entries[k]
	shard.mu.Unlock()
	return v
}

// add stores v unless k is taken, and returns what k then holds.
func (t *table[V]) add(k key, v V) V {
	shard := t.lock(k)
	defer shard.mu.Unlock()
	if present, ok := shard.entries[k]; ok {
		return present
	}
	if shard.entries == nil {
		shard.entries = map[key]V{}
	}
	shard.entries[k] = v
	return v
}

func (t *table[V]) remove(k key) {
	shard := t.lock(k)
	defer shard.mu.Unlock()
	delete(shard.entries, k)
}

func (t *table[V]) all() []V {
	var values []V
	for i := range t.shards {
		shard := &t.shards[i]
		shard.mu.Lock()
		for _, v := range shard.entries {
			values = append(values, v)
		}
		shard.mu.Unlock()
	}
	return values
}
