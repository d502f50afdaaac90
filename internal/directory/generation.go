package directory

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Status says how far the present generation has come.
type Status struct {
	// Generation is zero if Redis has forgotten.
	Generation uint64
	// Open is true once every node has registered.
	Open bool
}

// Status reads the directory's status.
func (d *Directory) Status(ctx context.Context) (Status, error) {
	fields, err := Client(d).HMGet(ctx, d.keys[0], "generation", "open").Result()
	if err != nil {
		return Status{}, fmt.Errorf("read the directory's status: %w", err)
	}
	text, _ := fields[0].(string)
	generation, _ := strconv.ParseUint(text, 10, 64) // anything unreadable counts as forgotten
	return Status{Generation: generation, Open: fields[1] != nil}, nil
}

var begin = redis.NewScript(`
if (tonumber(redis.call('HGET', KEYS[1], 'generation') or '') or 0) >= tonumber(ARGV[1]) then return 0 end
redis.call('UNLINK', KEYS[1], KEYS[2], KEYS[3])
redis.call('HSET', KEYS[1], 'generation', ARGV[1], 'run_id', ARGV[2])
return 1`)

// Begin empties the directory and starts this generation, unless it has a later one.
// The caller got the number from the registry, which never gives one twice.
func (d *Directory) Begin(ctx context.Context, generation uint64) error {
	if err := begin.Run(ctx, Client(d), d.keys, generation, *d.runID.Load()).Err(); err != nil {
		return fmt.Errorf("begin directory generation %d: %w", generation, err)
	}
	return nil
}

// Two nodes may both list an actor that was moving; the higher epoch is the owner.
var register = redis.NewScript(`
local status = redis.call('HMGET', KEYS[1], 'generation', 'open')
if status[1] ~= ARGV[1] then return 0 end
if status[2] then return 1 end
for i = 3, #ARGV, 2 do
  local newer = true
  local now = redis.call('HGET', KEYS[2], ARGV[i])
  if now then
    local g, c = string.match(now, '^(%d+) (%d+)')
    local mg, mc = string.match(ARGV[i + 1], '^(%d+) (%d+)')
    newer = tonumber(mg) > tonumber(g) or (mg == g and tonumber(mc) > tonumber(c))
  end
  if newer then redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) end
end
if ARGV[2] ~= '' then redis.call('SADD', KEYS[3], ARGV[2]) end
return 1`)

// Register lists node's actors, by key and epoch, under the generation. If that has
// opened without node, then node was not listed and owns nothing: no entry is made.
func (d *Directory) Register(ctx context.Context, generation uint64, node string, epochs map[string]uint64) error {
	const perCall = 500
	args := []any{generation, ""}
	send := func() error {
		current, err := register.Run(ctx, Client(d), d.keys, args...).Bool()
		if err != nil {
			return fmt.Errorf("register actors: %w", err)
		}
		if !current {
			return ErrNotReady
		}
		args = args[:2]
		return nil
	}
	for key, epoch := range epochs {
		if args = append(args, key, Location{node, epoch}.encode()); len(args) > 2*perCall {
			if err := send(); err != nil {
				return err
			}
		}
	}
	args[1] = node
	return send()
}

var open = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'generation') ~= ARGV[1] then return 0 end
for i = 2, #ARGV do
  if redis.call('SISMEMBER', KEYS[3], ARGV[i]) == 0 then return 0 end
end
redis.call('HSET', KEYS[1], 'open', '1')
redis.call('DEL', KEYS[3])
return 1`)

// Open lets actors be activated, if all of listed have registered under the
// generation. The list must have been read after the generation began.
func (d *Directory) Open(ctx context.Context, generation uint64, listed []string) (bool, error) {
	args := []any{generation}
	for _, name := range listed {
		args = append(args, name)
	}
	opened, err := open.Run(ctx, Client(d), d.keys, args...).Bool()
	if err != nil {
		return false, fmt.Errorf("open the directory: %w", err)
	}
	return opened, nil
}
