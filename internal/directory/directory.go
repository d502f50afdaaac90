// Package directory keeps in Redis which node holds which actor.
//
// Every change is a compare-and-set that issues a higher epoch. Redis may forget or
// go back in time; the directory then has no generation, and refuses to answer
// until a node has begun a new one and every listed node has registered its actors
// under it (see generation.go). After an error, a change may or may not have happened.
package directory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// ErrNotReady means that the directory is being rebuilt, or that the caller has not
// caught up with its generation. Nothing was changed.
var ErrNotReady = errors.New("the actor directory is being rebuilt")

// An epoch is a generation above a counter of this many bits.
const counterBits = 40

// Location is where an actor lives. The zero value means nowhere.
type Location struct {
	// Node is the name of a node incarnation.
	Node  string
	Epoch uint64
}

// Directory is safe for concurrent use.
type Directory struct {
	settings  Settings
	cluster   string
	client    any // see Client
	wires     *wires
	sentinels *sentinels // nil without Sentinel
	keys      []string   // the status hash, the hash of actors, the set of registered nodes
	runID     atomic.Pointer[string]
}

// Lua would round a 64-bit number, so the two halves travel as text.
func (l Location) encode() string {
	if l.Node == "" {
		return ""
	}
	return fmt.Sprintf("%d %d %s", l.Epoch>>counterBits, l.Epoch&(1<<counterBits-1), l.Node)
}

func decode(text string) (Location, error) {
	if text == "" {
		return Location{}, nil
	}
	if parts := strings.SplitN(text, " ", 3); len(parts) == 3 {
		generation, err1 := strconv.ParseUint(parts[0], 10, 63-counterBits)
		counter, err2 := strconv.ParseUint(parts[1], 10, counterBits)
		if err1 == nil && err2 == nil {
			return Location{Node: parts[2], Epoch: generation<<counterBits | counter}, nil
		}
	}
	return Location{}, fmt.Errorf("unreadable directory entry %q", text)
}

// Lookup returns the location of the actor with this key.
func (d *Directory) Lookup(ctx context.Context, key string) (Location, error) {
	// A transaction, not a script: the embedded server runs scripts slowly.
	var open, entry *redis.StringCmd
	_, err := Client(d).TxPipelined(ctx, func(p redis.Pipeliner) error {
		open, entry = p.HGet(ctx, d.keys[0], "open"), p.HGet(ctx, d.keys[1], key)
		return nil
	})
	if err != nil && !errors.Is(err, redis.Nil) {
		return Location{}, fmt.Errorf("look up %s: %w", key, err)
	}
	if open.Val() == "" {
		return Location{}, ErrNotReady
	}
	return decode(entry.Val())
}

// Lists says of each key whether it has an entry, in one round trip.
func (d *Directory) Lists(ctx context.Context, keys []string) ([]bool, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var (
		open  *redis.StringCmd
		found *redis.SliceCmd
	)
	_, err := Client(d).TxPipelined(ctx, func(p redis.Pipeliner) error {
		open, found = p.HGet(ctx, d.keys[0], "open"), p.HMGet(ctx, d.keys[1], keys...)
		return nil
	})
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("look up %d actors: %w", len(keys), err)
	}
	if open.Val() == "" {
		return nil, ErrNotReady
	}
	entries := found.Val()
	listed := make([]bool, len(entries))
	for i, entry := range entries {
		listed[i] = entry != nil
	}
	return listed, nil
}

var claim = redis.NewScript(`
local status = redis.call('HMGET', KEYS[1], 'generation', 'open')
if status[1] ~= ARGV[1] or not status[2] then return '!' end
local now = redis.call('HGET', KEYS[2], ARGV[2]) or ''
if now ~= ARGV[3] then return '-' .. now end
redis.call('HINCRBY', KEYS[1], 'counter', 1)
now = ARGV[1] .. ' ' .. redis.call('HGET', KEYS[1], 'counter') .. ' ' .. ARGV[4]
redis.call('HSET', KEYS[2], ARGV[2], now)
return '+' .. now`)

// Claim gives the actor to node at a new epoch, if it is still at expect. Either
// way it returns the location that now holds.
func (d *Directory) Claim(ctx context.Context, generation uint64, key string, expect Location, node string) (now Location, won bool, err error) {
	answer, err := claim.Run(ctx, Client(d), d.keys, generation, key, expect.encode(), node).Text()
	if err != nil {
		return Location{}, false, fmt.Errorf("claim %s: %w", key, err)
	}
	if answer == "!" {
		return Location{}, false, ErrNotReady
	}
	now, err = decode(answer[1:])
	return now, err == nil && answer[0] == '+', err
}

var release = redis.NewScript(`
if redis.call('HGET', KEYS[2], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[2], ARGV[1]) end
return 0`)

// Release removes the actor's entry if it is still at held.
func (d *Directory) Release(ctx context.Context, key string, held Location) error {
	if err := release.Run(ctx, Client(d), d.keys, key, held.encode()).Err(); err != nil {
		return fmt.Errorf("release %s: %w", key, err)
	}
	return nil
}

// Sweep removes the entries of the nodes for which drop is true, if their keys have this
// prefix, which holds no wildcard.
func (d *Directory) Sweep(ctx context.Context, prefix string, drop func(node string) bool) error {
	for cursor := uint64(0); ; {
		page, next, err := Client(d).HScan(ctx, d.keys[1], cursor, prefix+"*", 1000).Result()
		if err != nil {
			return fmt.Errorf("sweep the directory: %w", err)
		}
		for entry := range slices.Chunk(page, 2) {
			if at, err := decode(entry[1]); err == nil && drop(at.Node) {
				if err := d.Release(ctx, entry[0], at); err != nil {
					return err
				}
			}
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}
