package tasks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestMain(m *testing.M) { shardtest.Main(m) }

func TestOfTwoSchedulersOnlyOneEndsARun(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s, ctx, j := store{shards}, t.Context(), job(t, `{"id":"t","every":"1h","kick":{"player":"PLAYER"}}`)
		must(t, s.save(ctx, newTask(j, nil, noon)))
		if err := s.save(ctx, newTask(j, nil, noon)); !errors.Is(err, errTaken) {
			t.Fatalf("the same id again: %v", err)
		}
		take := func(now time.Time) *task {
			due, err := s.due(ctx, now, 10)
			if must(t, err); len(due) == 0 {
				return nil
			}
			due[0].begin(now)
			due[0].due = now.Add(claim)
			must(t, s.save(ctx, due[0]))
			return due[0]
		}
		frozen := take(noon)
		if take(noon.Add(claim-time.Millisecond)) != nil {
			t.Fatal("it was claimed twice")
		}
		successor := take(noon.Add(claim))
		if successor.operation() != frozen.operation() {
			t.Fatalf("%s went on as %s", frozen.operation(), successor.operation())
		}
		successor.stepped(time.Time{}, nil, noon.Add(claim))
		frozen.stepped(time.Time{}, nil, noon.Add(claim))
		must(t, s.save(ctx, successor))
		if err := s.save(ctx, frozen); !errors.Is(err, errChanged) {
			t.Fatalf("the late save: %v", err)
		}
		if audit, err := s.audit(ctx, &nodev1.ListAudit{Account: accountOf(j)}); err != nil || len(audit.GetRows()) != 2 || audit.GetRows()[0].GetEvent() != done {
			t.Fatalf("the audit has %v, %v", audit, err)
		}
	})
}

func TestListsComeInPagesThatFitAReply(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := store{shards}
		var want, got []string
		for i := range 9 {
			j := &nodev1.Job{Id: fmt.Sprint(i), Note: strings.Repeat("x", i/5*pageBytes/2)}
			must(t, s.save(t.Context(), newTask(j, nil, noon.Add(time.Duration(i)))))
			want = slices.Insert(want, 0, j.Id)
		}
		var sizes []int
		for m := (&nodev1.ListTasks{State: scheduled, Limit: 3}); len(sizes) == 0 || m.Cursor != ""; {
			list, err := s.list(t.Context(), m)
			must(t, err)
			for _, k := range list.GetTasks() {
				got = append(got, k.GetId())
			}
			m.Cursor, sizes = list.GetNext(), append(sizes, len(list.GetTasks()))
		}
		if !slices.Equal(got, want) || !slices.Equal(sizes, []int{2, 2, 3, 2}) {
			t.Fatalf("got %v in pages of %v", got, sizes)
		}
	})
}

func TestATaskOfANewerVersionHoldsUpNoOther(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := store{shards}
		must(t, s.save(t.Context(), newTask(&nodev1.Job{Id: "newer"}, nil, noon.Add(-time.Hour))))
		must(t, s.save(t.Context(), newTask(&nodev1.Job{Id: "ours"}, nil, noon)))
		must(t, s.do(t.Context(), func(db *gorm.DB, _ int) error {
			return db.Exec("UPDATE muster_tasks SET format = 99 WHERE id = 'newer'").Error
		}))
		for _, want := range []int{0, 1} {
			if due, err := s.due(t.Context(), noon, 1); err != nil || len(due) != want {
				t.Fatalf("got %v, %v", due, err)
			}
		}
	})
}

func TestAWalkThroughAZoneMeetsEachOfItsPlayersOnce(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s, values := store{shards}, map[*gorm.DB][]string{}
		var want []string
		for i := range 3 * perScan {
			id := fmt.Sprintf("%05d@%s", i, []string{"e_1", "E_1", "e-1", "xe_1", "us"}[min(i%50, 4)])
			db, bucket := shards.For(id)
			if values[db] = append(values[db], fmt.Sprintf("('%s', '%s', %d, 0, 1)", kinds.Player.Spec.Name, id, bucket)); i%50 == 0 {
				want = append(want, id)
			}
		}
		for db, rows := range values {
			must(t, db.Exec("INSERT INTO muster_actors (kind, id, bucket, epoch, format) VALUES "+strings.Join(rows, ",")).Error)
		}
		for _, limit := range []int{70, maxPace} {
			var got []string
			for cursor, first := "", true; first || cursor != ""; first = false {
				players, next, err := s.inZone(t.Context(), "e_1", cursor, limit)
				if must(t, err); len(players) > limit {
					t.Fatalf("a page of %d", len(players))
				}
				got, cursor = append(got, players...), next
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%d at a time, it met %d of %d", limit, len(got), len(want))
			}
		}
		must(t, s.needPlayers(t.Context(), want))
		if err := s.needPlayers(t.Context(), append(want, "00000@E_1")); !errors.Is(err, actor.ErrNotFound) {
			t.Fatalf("a player that is not there: %v", err)
		}
	})
}

func TestSoManyTasksMayBeUnfinished(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		d := &desk{store: store{shards}}
		const digits = "(SELECT 0 AS n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
		must(t, d.store.do(t.Context(), func(db *gorm.DB, bucket int) error {
			return db.Exec(fmt.Sprintf("INSERT INTO muster_tasks (id, bucket, place, state, revision, format, task) SELECT n, ?, n, ?, 1, 1, '' FROM "+
				"(SELECT a.n + 10*b.n + 100*c.n + 1000*d.n AS n FROM %[1]s a, %[1]s b, %[1]s c, %[1]s d) e WHERE n < ?", digits), bucket, scheduled, maxUnfinished-1).Error
		}))
		add := func(id string) error {
			_, err := d.add(t.Context(), job(t, `{"id":"`+id+`","announce":{"text":"x"}}`), nil)
			return err
		}
		if last, over := add("last"), add("over"); last != nil || musterv1.CodeOf(over) != musterv1.Code_CODE_RATE_LIMITED {
			t.Errorf("the last task got %v, and the next %v", last, over)
		}
	})
}
