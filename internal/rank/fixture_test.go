package rank

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMain(m *testing.M) { shardtest.Main(m) }

var boards = []spec.Board{
	{Name: "best", Keep: musterv1.Keep_KEEP_BEST},
	{Name: "laps", Keep: musterv1.Keep_KEEP_BEST, LowestFirst: true},
	{Name: "latest", Keep: musterv1.Keep_KEEP_LATEST},
	{Name: "sum", Keep: musterv1.Keep_KEEP_SUM},
}

// realRedis, which the build tag real sets, starts the Redis that goes with MariaDB.
var realRedis func(*testing.T) directory.Settings

type fixture struct {
	*Store
	t        *testing.T
	settings directory.Settings
	clock    *atomic.Int64 // in microseconds; every reading moves it on by one
}

func each(t *testing.T, test func(*testing.T, *fixture)) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		if strings.HasSuffix(t.Name(), "/mariadb") {
			test(t, newFixture(t, shards, realRedis(t)))
			return
		}
		embedded, err := directory.Embed()
		check(t, err)
		t.Cleanup(embedded.Close)
		test(t, newFixture(t, shards, embedded.Settings()))
	})
}

func newFixture(t *testing.T, shards *shard.Set, settings directory.Settings) *fixture {
	f := &fixture{Store: &Store{shards: shards}, t: t, settings: settings, clock: new(atomic.Int64)}
	f.clock.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	return f.otherNode()
}

func (f *fixture) otherNode() *fixture {
	d, err := directory.Dial(f.settings, "test")
	check(f.t, err)
	f.t.Cleanup(func() { _ = d.Close() })
	other := *f
	other.Store = New(f.t.Context(), f.shards, d, boards)
	other.now = func() time.Time { return time.UnixMicro(f.clock.Add(1)) }
	return &other
}

func (f *fixture) pass(d time.Duration) { f.clock.Add(d.Microseconds()) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save commits writes as a player's actor does.
func (f *fixture) save(player string, writes ...shard.Write) error {
	fence, _, err := f.shards.Acquire(f.t.Context(), "player", player, 1, true)
	return errors.Join(err, f.shards.Save(f.t.Context(), "player", player, fence, nil, "", nil, writes...))
}

func (f *fixture) write(board, player string, score int64) shard.Write {
	f.t.Helper()
	write, err := f.Submit(f.t.Context(), "eu", board, &musterv1.Member{PlayerId: player, Name: strings.ToUpper(player)}, score)
	check(f.t, err)
	return write
}

// commit saves, and waits until Redis has been told.
func (f *fixture) commit(player string, writes ...shard.Write) {
	f.t.Helper()
	check(f.t, f.save(player, writes...))
	f.Publish(player)
	testenv.Eventually(f.t, time.Minute, func() error {
		f.outbox.mu.Lock()
		defer f.outbox.mu.Unlock()
		if f.outbox.current != nil || f.outbox.next != nil {
			return errors.New("still publishing")
		}
		return nil
	})
}

func (f *fixture) submit(board, player string, score int64) {
	f.t.Helper()
	f.commit(player, f.write(board, player, score))
}

// read tries again while the ranking is being loaded, as a client does.
func (f *fixture) read(player string, m *musterv1.GetRanking) (r *musterv1.Ranking) {
	f.t.Helper()
	testenv.Eventually(f.t, time.Minute, func() (err error) {
		if r, err = f.Ranking(f.t.Context(), "eu", player, m); err != nil && musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE {
			f.t.Fatal(err)
		}
		return err
	})
	return r
}

func show(entries ...*musterv1.Ranked) string {
	var shown []string
	for _, e := range entries {
		if e != nil {
			shown = append(shown, fmt.Sprintf("%d:%s=%d", e.GetRank(), e.GetPlayerId(), e.GetScore()))
		}
	}
	return strings.Join(shown, " ")
}

func (f *fixture) want(board string, season uint32, want string) {
	f.t.Helper()
	r := f.read("", &musterv1.GetRanking{Board: board, Season: season, Limit: maxLimit})
	if got := show(r.GetEntries()...); got != want || int(r.GetSize()) != len(r.GetEntries()) {
		f.t.Fatalf("%s has %d entries:\n got %s\nwant %s", board, r.GetSize(), got, want)
	}
}

func (f *fixture) wipe() { check(f.t, directory.Client(f.redis).FlushAll(f.t.Context()).Err()) }

func (f *fixture) rows(where string) (total int64) {
	for _, db := range f.shards.All() {
		var count int64
		check(f.t, db.Model(&row{}).Where(where).Count(&count).Error)
		total += count
	}
	return total
}
