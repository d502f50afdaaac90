package rank

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// A ranking's copy in Redis is three keys.
//
// KEYS[1] is a sorted set, best first. Its scores are negated unless the lowest is the
// best. A member is the time at which the score was reached, the player's id, NUL and
// its name, so Redis itself breaks ties.
//
// KEYS[2] is a hash. Under "p" and a player's id it has the entry's version and then its
// member, which an erased player lacks. "order" is the direction, "size" what the set
// should count, "builder" who fills it, and "stamp", once it is whole, the run of Redis
// in which it was built. Without the hash there is no copy, and changes pass it by.
//
// KEYS[3] is the builder's lease.

const (
	// digits is the width of a time or a version. Lua's numbers hold them exactly.
	digits = 16
	// How long a copy outlives its last reader.
	presentLife = 24 * time.Hour
	archiveLife = time.Hour
	// buildLease is how long a builder may be silent before another takes over.
	buildLease = 10 * time.Second
)

// ranking names one.
type ranking struct {
	zone, board string
	season      uint32
}

func (s *Store) keys(r ranking) []string {
	key := fmt.Sprintf("%srank:%s:%d:%s", s.prefix, r.board, r.season, r.zone)
	return []string{key + ":order", key + ":players", key + ":lease"}
}

// ARGV is the builder or "", its lease, and then id, version, score and member for each entry.
var putScript = redis.NewScript(`
local order, builder = unpack(redis.call('HMGET', KEYS[2], 'order', 'builder'))
if ARGV[1] ~= '' then
  if builder ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[3], ARGV[1], 'PX', ARGV[2])
elseif not order then
  return 1
end
local grown = 0
for i = 3, #ARGV, 4 do
  local field, version, score, member = 'p' .. ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  local old = redis.call('HGET', KEYS[2], field)
  if not old or tonumber(string.sub(old, 1, 16)) < tonumber(version) then
    if old and #old > 16 then
      redis.call('ZREM', KEYS[1], string.sub(old, 17))
      grown = grown - 1
    end
    if member ~= '' then
      if order == 'highest' and score ~= '0' then
        score = string.sub(score, 1, 1) == '-' and string.sub(score, 2) or '-' .. score
      end
      redis.call('ZADD', KEYS[1], score, member)
      grown = grown + 1
    end
    redis.call('HSET', KEYS[2], field, version .. member)
  end
end
redis.call('HINCRBY', KEYS[2], 'size', grown)
if redis.call('PTTL', KEYS[1]) == -1 then redis.call('PEXPIRE', KEYS[1], redis.call('PTTL', KEYS[2])) end
return 1`)

// put sets entries of r's copy, if it has one. held is false if builder is no longer its builder.
func (s *Store) put(ctx context.Context, r ranking, builder string, rows []row) (held bool, err error) {
	args := append(make([]any, 0, 2+4*len(rows)), builder, buildLease.Milliseconds())
	for _, e := range rows {
		member := ""
		if e.Erased == 0 {
			member = fmt.Sprintf("%0*d%s\x00%s", digits, e.ReachedUs, e.PlayerID, e.Name)
		}
		args = append(args, e.PlayerID, fmt.Sprintf("%0*d", digits, e.Version), e.Score, member)
	}
	held, err = putScript.Run(ctx, directory.Client(s.redis), s.keys(r), args...).Bool()
	return held, unavailable(err)
}

// whole is the Lua that tells whether the copy may be answered from, given the order
// and the stamp in ARGV. The count shows a set that Redis has evicted.
const whole = `
local order, stamp, size = unpack(redis.call('HMGET', KEYS[2], 'order', 'stamp', 'size'))
size = tonumber(size or '-1')
local whole = order == ARGV[1] and stamp == ARGV[2] and size == redis.call('ZCARD', KEYS[1])
`

// The rest of ARGV is the copy's life, the reader's id, the limit, and the offset or -1
// for around the reader. The answer is empty, or else the size, the place of the first
// entry, the entries, the reader's place or -1, and the reader's entry.
var readScript = redis.NewScript(whole + `
if not whole then return {} end
local life, left = tonumber(ARGV[3]), redis.call('PTTL', KEYS[2])
if left < life / 2 or left > life then
  redis.call('PEXPIRE', KEYS[2], ARGV[3])
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
end
local limit, first, place, own = tonumber(ARGV[5]), tonumber(ARGV[6]), -1, {}
local mine = redis.call('HGET', KEYS[2], 'p' .. ARGV[4])
if mine and #mine > 16 then
  mine = string.sub(mine, 17)
  place, own = redis.call('ZRANK', KEYS[1], mine), {mine, redis.call('ZSCORE', KEYS[1], mine)}
end
if first < 0 and place >= 0 then first = math.max(0, math.min(place - math.floor(limit / 2), size - limit)) end
local entries = {}
if first >= 0 and first < size then entries = redis.call('ZRANGE', KEYS[1], first, first + limit - 1, 'WITHSCORES') end
return {size, first, entries, place, own}`)

// The rest of ARGV is the copy's life, the builder and its lease. It returns 1 if the caller is to build.
var beginScript = redis.NewScript(whole + `
if whole or redis.call('EXISTS', KEYS[3]) == 1 then return 0 end
redis.call('SET', KEYS[3], ARGV[4], 'PX', ARGV[5])
redis.call('UNLINK', KEYS[1], KEYS[2])
redis.call('HSET', KEYS[2], 'order', ARGV[1], 'size', '0', 'builder', ARGV[4])
redis.call('PEXPIRE', KEYS[2], ARGV[3])
return 1`)

// ARGV is the builder, and the stamp or "" if it gives up.
var endScript = redis.NewScript(`
if redis.call('GET', KEYS[3]) == ARGV[1] then redis.call('DEL', KEYS[3]) end
if ARGV[2] ~= '' and redis.call('HGET', KEYS[2], 'builder') == ARGV[1] then redis.call('HSET', KEYS[2], 'stamp', ARGV[2]) end
return 0`)

// stamp is never empty, although the embedded Redis has no run id.
func (s *Store) stamp() string { return "run " + s.runID() }

func order(lowestFirst bool) string {
	if lowestFirst {
		return "lowest"
	}
	return "highest"
}

// decode reads a script's list of members and scores, of which the first is at this place from 0.
func decode(place, list any, lowestFirst bool) (entries []*musterv1.Ranked) {
	first, _ := place.(int64)
	pairs, _ := list.([]any)
	for i := 0; i+1 < len(pairs); i += 2 {
		member, _ := pairs[i].(string)
		text, _ := pairs[i+1].(string)
		score, _ := strconv.ParseFloat(text, 64) // Redis prints what reads back exactly
		if !lowestFirst {
			score = -score
		}
		id, name, _ := strings.Cut(member[min(digits, len(member)):], "\x00")
		entries = append(entries, &musterv1.Ranked{Rank: uint32(first) + uint32(i/2) + 1, PlayerId: id, Name: name, Score: int64(score)})
	}
	return entries
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w (%w)", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the rankings are unavailable; try again"), cause)
}
