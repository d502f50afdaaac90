package trace

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/internal/directory"
)

// lists is how many capped lists share trace.keep. An id hashes to one, so memory is bounded
// however many ids there are, and a lookup reads a small part of it. Nodes must agree on it.
const lists = 64

// store files an event under each id by which it is looked up, as "ID JSON".
type store struct {
	redis   *directory.Directory
	prefix  string
	perList int
	maxAge  time.Duration
}

func newStore(d *directory.Directory, s Settings) *store {
	return &store{d, d.Prefix() + "trace:v1:", s.Keep / lists, s.MaxAge}
}

func (s *store) list(id string) string {
	return s.prefix + strconv.Itoa(int(crc32.ChecksumIEEE([]byte(id))%lists))
}

// filedUnder leaves most of a session's events to be found through its player.
func filedUnder(e *Event) []string {
	ids := []string{e.Player, e.Battle}
	if e.Step == Login || e.Step == Assign || e.Step == Logout || e.Player == "" {
		ids = append(ids, e.Session)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

func (s *store) add(ctx context.Context, events []*Event) error {
	entries := map[string][]any{}
	for _, e := range events {
		text, _ := json.Marshal(e) // of strings, numbers and a time that is now
		for _, id := range filedUnder(e) {
			list := s.list(id)
			entries[list] = append(entries[list], id+" "+string(text))
		}
	}
	_, err := directory.Client(s.redis).Pipelined(ctx, func(p redis.Pipeliner) error {
		for list, added := range entries {
			p.RPush(ctx, list, added...)
			p.LTrim(ctx, list, -int64(s.perList), -1)
			p.PExpire(ctx, list, s.maxAge)
		}
		return nil
	})
	return err
}

// read returns what is filed under the ids, in no order and perhaps with repeats.
func (s *store) read(ctx context.Context, ids ...string) (events []Event, _ error) {
	wanted, read, oldest := map[string]bool{}, map[string]bool{}, time.Now().Add(-s.maxAge)
	for _, id := range ids {
		wanted[id] = true
	}
	for _, id := range ids {
		list := s.list(id)
		if read[list] {
			continue
		}
		read[list] = true
		entries, err := directory.Client(s.redis).LRange(ctx, list, -int64(s.perList), -1).Result()
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			var e Event
			if under, text, _ := strings.Cut(entry, " "); wanted[under] && json.Unmarshal([]byte(text), &e) == nil && e.Time.After(oldest) {
				events = append(events, e)
			}
		}
	}
	return events, nil
}
