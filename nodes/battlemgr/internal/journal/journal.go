// Package journal keeps the records of one actor in a Redis hash, for its successor.
//
// The last to take a journal is the only one whose writes count, so an actor that has
// been replaced cannot undo what its successor wrote.
package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/internal/directory"
)

// A Write that fails with one of these has changed nothing. After any other error its
// outcome is unknown, and it is safe to write the same records, or newer ones, again.
var (
	ErrTaken = errors.New("another has taken the journal")
	ErrLost  = errors.New("earlier writes have gone from Redis")
)

// No record's key starts with '#'.
const (
	ownerField = "#owner"
	countField = "#writes"
)

// Journal belongs to one goroutine.
type Journal struct {
	redis *directory.Directory
	key   string
	life  time.Duration

	owner       string
	sent, acked int
}

// New returns the journal of this name, which lasts for life after each write, or with
// zero for good. The name includes the version of its records' format.
func New(d *directory.Directory, name string, life time.Duration) *Journal {
	return &Journal{redis: d, key: d.Prefix() + name, life: life}
}

// Take makes the caller the journal's writer, and returns its records.
func (j *Journal) Take(ctx context.Context) (map[string][]byte, error) {
	j.owner, j.sent, j.acked = rand.Text(), 0, 0
	_, err := directory.Client(j.redis).TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.HSet(ctx, j.key, ownerField, j.owner, countField, 0)
		if j.life > 0 {
			p.PExpire(ctx, j.key, j.life)
		}
		return nil
	})
	records := map[string][]byte{}
	for cursor := uint64(0); err == nil; {
		var pairs []string
		pairs, cursor, err = directory.Client(j.redis).HScan(ctx, j.key, cursor, "", 1000).Result()
		for i := 0; i+1 < len(pairs); i += 2 {
			records[pairs[i]] = []byte(pairs[i+1])
		}
		if cursor == 0 {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", j.key, err)
	}
	delete(records, ownerField)
	delete(records, countField)
	return records, nil
}

// Change is written whole or not at all.
type Change struct {
	// Records are set, and those that are nil deleted.
	Records map[string][]byte
	// Replace leaves no others. It is the answer to ErrLost.
	Replace bool
	// Notice, unless it is empty, goes to the journal's listeners.
	Notice string
}

// Lua's unpack takes a few thousand values at most, hence the steps.
var write = redis.NewScript(`
local key, owner, acked, number, life, replace, notice, sets = KEYS[1], ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6], tonumber(ARGV[7])
local was = redis.call('HMGET', key, '#owner', '#writes')
if was[1] and was[1] ~= owner then return 'taken' end
local written = tonumber(was[2] or '-1')
if written >= tonumber(number) then return 'late' end
if replace == '1' then redis.call('DEL', key) elseif written < tonumber(acked) then return 'lost' end
redis.call('HSET', key, '#owner', owner, '#writes', number)
local last = 7 + 2 * sets
for i = 8, last, 500 do redis.call('HSET', key, unpack(ARGV, i, math.min(i + 499, last))) end
for i = last + 1, #ARGV, 500 do redis.call('HDEL', key, unpack(ARGV, i, math.min(i + 499, #ARGV))) end
if life ~= '0' then redis.call('PEXPIRE', key, life) end
if notice ~= '' then redis.call('PUBLISH', key, notice) end
return 'ok'`)

// Write makes a change. An empty one renews the journal's life and finds out its fate.
func (j *Journal) Write(ctx context.Context, c Change) error {
	j.sent++
	args := append(make([]any, 0, 7+2*len(c.Records)), j.owner, j.acked, j.sent, j.life.Milliseconds(), c.Replace, c.Notice, 0)
	var deleted []any
	for key, record := range c.Records {
		if record == nil {
			deleted = append(deleted, key)
		} else {
			args = append(args, key, record)
		}
	}
	args[6] = len(c.Records) - len(deleted)
	switch outcome, err := write.Run(ctx, directory.Client(j.redis), []string{j.key}, append(args, deleted...)...).Text(); {
	case err != nil:
		return fmt.Errorf("write %s: %w", j.key, err)
	case outcome == "lost":
		return ErrLost
	case outcome != "ok":
		return ErrTaken
	}
	j.acked = j.sent
	return nil
}

// Listen calls hear with each notice until ctx ends, and with "" whenever some may have
// been missed. hear must not block. Any goroutine may listen.
func (j *Journal) Listen(ctx context.Context, hear func(notice string)) {
	subscription := directory.Client(j.redis).Subscribe(ctx, j.key)
	defer func() { _ = subscription.Close() }()
	// The library drops what does not fit for a minute, so the channel is only ever read here.
	messages := subscription.ChannelWithSubscriptions()
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-messages:
			if notice, ok := m.(*redis.Message); ok {
				hear(notice.Payload)
			} else {
				hear("") // subscribed, perhaps again
			}
		}
	}
}
