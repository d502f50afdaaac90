// Package checkpoint keeps in Redis what it takes to go on with a dead worker's battles:
// each worker's roll of them, and each battle's last checkpoint.
//
// A checkpoint is fenced by the epoch of the battle's actor: once a higher one has taken
// or written it, a lower one cannot write. All of it expires, and Redis may forget it
// sooner; the result's row in MySQL is the fence that lasts. After an error, a write may
// or may not have happened.
package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/directory"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// MaxBytes limits an encoded checkpoint.
	MaxBytes = 1 << 20
	// Life is how long a checkpoint or a roll lasts after its last write.
	Life = 10 * time.Minute
)

// What can be wrong besides Redis.
var (
	ErrFenced   = errors.New("another copy of the battle has taken over")
	ErrNone     = errors.New("there is no checkpoint")
	ErrDamaged  = errors.New("the checkpoint is damaged")
	ErrTooLarge = fmt.Errorf("the checkpoint is larger than %d bytes", MaxBytes)
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Store is safe for concurrent use.
type Store struct{ servers []*directory.Directory }

// NewStore spreads checkpoints over the servers by battle id. Every worker must be
// given the same list.
func NewStore(servers ...*directory.Directory) *Store { return &Store{servers} }

func (s *Store) server(battle string) *directory.Directory {
	return s.servers[crc32.Checksum([]byte(battle), castagnoli)%uint32(len(s.servers))]
}

func locate(s *Store, battle string) (*redis.Client, []string) {
	server := s.server(battle)
	return directory.Client(server), []string{server.Prefix() + "checkpoint:" + battle}
}

// Lua would round an epoch, so they are compared as texts of one length.
func text(epoch uint64) string { return fmt.Sprintf("%020d", epoch) }

const fence = `
if (redis.call('HGET', KEYS[1], 'epoch') or '') > ARGV[1] then return 'fenced' end
redis.call('HSET', KEYS[1], 'epoch', ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
`

var (
	write = redis.NewScript(fence + `
if ARGV[5] ~= '' then redis.call('HSET', KEYS[1], 'data', ARGV[5])
elseif redis.call('HEXISTS', KEYS[1], 'data') == 0 then return 'none' end
redis.call('HSET', KEYS[1], 'tick', ARGV[3], 'strikes', ARGV[4])
return 'ok'`)
	take = redis.NewScript(fence + `return redis.call('HMGET', KEYS[1], 'data', 'tick', 'strikes')`)
)

// Writer writes one battle's checkpoints, one at a time.
type Writer struct {
	store  *Store
	battle string
	// last identifies the data that Redis is known to hold, or is zero.
	last [32]byte
	// run is the run of Redis that holds it. A later one may have older data.
	run string
}

// Writer returns one that knows of no earlier checkpoint.
func (s *Store) Writer(battle string) *Writer { return &Writer{store: s, battle: battle} }

// Write stores c, and may change it. strikes is for Take to return. If nothing but the tick
// differs from the last checkpoint, only that is sent, and the size returned is zero.
func (w *Writer) Write(ctx context.Context, epoch uint64, c *nodev1.Checkpoint, strikes int) (size int, err error) {
	tick := c.GetSaved().GetTick()
	c.Saved.Tick = 0
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(c)
	if err != nil {
		return 0, fmt.Errorf("encode the checkpoint of battle %s: %w", w.battle, err)
	}
	if len(data) > MaxBytes {
		return 0, ErrTooLarge
	}
	client, keys := locate(w.store, w.battle)
	run := func(data []byte) (string, error) {
		return write.Run(ctx, client, keys, text(epoch), Life.Milliseconds(), tick, strikes, data).Text()
	}
	answer, sum := "none", sha256.Sum256(data)
	if now := w.store.server(w.battle).RunID(); now != w.run {
		w.run = now
	} else if sum == w.last {
		answer, err = run(nil)
	}
	if w.last = [32]byte{}; answer == "none" {
		size = len(data)
		answer, err = run(binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)))
	}
	if err != nil {
		return 0, fmt.Errorf("write the checkpoint of battle %s: %w", w.battle, err)
	} else if answer == "fenced" {
		return 0, ErrFenced
	}
	w.last = sum
	return size, nil
}

// Take shuts out the writers below epoch, and returns the last checkpoint.
func (s *Store) Take(ctx context.Context, battle string, epoch uint64) (c *nodev1.Checkpoint, strikes int, err error) {
	client, keys := locate(s, battle)
	answer, err := take.Run(ctx, client, keys, text(epoch), Life.Milliseconds()).Result()
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, 0, ErrDamaged
	} else if err != nil {
		return nil, 0, fmt.Errorf("take the checkpoint of battle %s: %w", battle, err)
	}
	fields, _ := answer.([]any)
	if len(fields) != 3 {
		return nil, 0, ErrFenced
	}
	field := func(i int) string { value, _ := fields[i].(string); return value }
	data, end := []byte(field(0)), len(field(0))-crc32.Size
	tick, tickErr := strconv.ParseUint(field(1), 10, 32)
	strikes, strikesErr := strconv.Atoi(field(2))
	c = new(nodev1.Checkpoint)
	switch {
	case len(data) == 0:
		return nil, 0, ErrNone
	case end > MaxBytes:
		return nil, 0, ErrTooLarge
	case end < 0 || tickErr != nil || strikesErr != nil || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]),
		proto.Unmarshal(data[:end], c) != nil || c.GetSaved() == nil:
		return nil, 0, ErrDamaged
	}
	c.Saved.Tick = uint32(tick)
	return c, strikes, nil
}

// End drops the checkpoint of a battle that is over, and shuts out every writer.
func (s *Store) End(ctx context.Context, battle string) error {
	client, keys := locate(s, battle)
	_, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.Del(ctx, keys[0])
		p.HSet(ctx, keys[0], "epoch", text(math.MaxUint64))
		p.PExpire(ctx, keys[0], Life)
		return nil
	})
	if err != nil {
		return fmt.Errorf("drop the checkpoint of battle %s: %w", battle, err)
	}
	return nil
}
