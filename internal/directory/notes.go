package directory

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// marker is in every set of notes, so that an empty set can be told from a lost one. It
// holds the run of Redis, since a later run may lack the last writes.
const marker = ""

// Notes are what an actor that is not durable leaves for its successor. They expire
// unless they are written to, and Redis may forget them sooner.
type Notes struct {
	d    *Directory
	key  string
	life time.Duration
}

// Notes returns the notes of this name, which last for life after each Write.
func (d *Directory) Notes(name string, life time.Duration) Notes {
	return Notes{d, d.keys[0] + ":notes:" + name, life}
}

// Read returns all the notes by key.
func (n Notes) Read(ctx context.Context) (map[string]string, error) {
	notes, err := Client(n.d).HGetAll(ctx, n.key).Result()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", n.key, err)
	}
	delete(notes, marker)
	return notes, nil
}

// Write sets the notes, and deletes those that are nil, all or none. With replace, no
// others remain. Otherwise lost says that earlier ones may have gone.
func (n Notes) Write(ctx context.Context, notes map[string][]byte, replace bool) (lost bool, err error) {
	var marked *redis.SliceCmd
	run := n.d.RunID()
	_, err = Client(n.d).TxPipelined(ctx, func(p redis.Pipeliner) error {
		if replace {
			p.Del(ctx, n.key)
		}
		marked = p.HMGet(ctx, n.key, marker)
		p.HSet(ctx, n.key, marker, run)
		for key, note := range notes {
			if note == nil {
				p.HDel(ctx, n.key, key)
			} else {
				p.HSet(ctx, n.key, key, note)
			}
		}
		p.PExpire(ctx, n.key, n.life)
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("write %s: %w", n.key, err)
	}
	return !replace && marked.Val()[0] != run, nil
}
