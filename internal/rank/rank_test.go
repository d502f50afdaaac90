package rank

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestAWorseScoreOnABestBoardLeavesOneEntryWithTheSameRank(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.submit("best", "zed", 100)
		f.submit("best", "amy", 100)
		f.submit("best", "bob", 70)
		f.want("best", 0, "1:zed=100 2:amy=100 3:bob=70")
		f.submit("best", "zed", 50)
		f.want("best", 0, "1:zed=100 2:amy=100 3:bob=70")
		f.wipe()
		f.want("best", 0, "1:zed=100 2:amy=100 3:bob=70")
	})
}

func TestEachBoardKeepsItsOwnWayAndTiesGoToTheFirst(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		for board, want := range map[string]string{
			"best": "1:zed=7 2:amy=7 3:bob=0", "laps": "1:bob=-2 2:zed=3 3:amy=3",
			"latest": "1:amy=7 2:zed=3 3:bob=-2", "sum": "1:zed=10 2:amy=10 3:bob=-2",
		} {
			f.want(board, 0, "")
			f.commit("zed", f.write(board, "zed", 7), f.write(board, "zed", 3))
			f.commit("amy", f.write(board, "amy", 3), f.write(board, "amy", 7))
			f.submit(board, "bob", 0)
			f.submit(board, "bob", -2)
			f.want(board, 0, want)
		}
	})
}

func TestTheLargestScoresAreExact(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.want("sum", 0, "")
		f.submit("sum", "a", MaxScore-1)
		f.commit("b", f.write("sum", "b", MaxScore), f.write("sum", "b", MaxScore))
		f.commit("c", f.write("sum", "c", -MaxScore), f.write("sum", "c", -1))
		f.want("sum", 0, "1:b=9007199254740991 2:a=9007199254740990 3:c=-9007199254740991")
		for _, score := range []int64{MaxScore + 1, math.MinInt64} {
			if _, err := f.Submit(t.Context(), "eu", "sum", &musterv1.Member{PlayerId: "a"}, score); musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID {
				t.Errorf("%d: %v", score, err)
			}
		}
	})
}

func TestPagesAndNeighbours(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for i, player := range []string{"a", "b", "c", "d", "e"} {
			f.submit("laps", player, int64(i))
		}
		for _, c := range []struct {
			player       string
			m            *musterv1.GetRanking
			entries, own string
		}{
			{"e", &musterv1.GetRanking{Limit: 2}, "1:a=0 2:b=1", "5:e=4"},
			{"x", &musterv1.GetRanking{Offset: 3}, "4:d=3 5:e=4", ""},
			{"a", &musterv1.GetRanking{Offset: math.MaxUint32}, "", "1:a=0"},
			{"c", &musterv1.GetRanking{Limit: 3, AroundMe: true}, "2:b=1 3:c=2 4:d=3", "3:c=2"},
			{"c", &musterv1.GetRanking{Limit: 1, AroundMe: true}, "3:c=2", "3:c=2"},
			{"a", &musterv1.GetRanking{Limit: 3, AroundMe: true}, "1:a=0 2:b=1 3:c=2", "1:a=0"},
			{"e", &musterv1.GetRanking{Limit: 3, AroundMe: true}, "3:c=2 4:d=3 5:e=4", "5:e=4"},
			{"x", &musterv1.GetRanking{AroundMe: true}, "", ""},
		} {
			c.m.Board = "laps"
			if r := f.read(c.player, c.m); show(r.GetEntries()...) != c.entries || show(r.GetOwn()) != c.own || r.GetSize() != 5 {
				t.Errorf("%s asks for %v and gets %v", c.player, c.m, r)
			}
		}
		if r, err := f.Ranking(t.Context(), "us", "a", &musterv1.GetRanking{Board: "laps"}); err != nil || r.GetSize() != 0 {
			t.Errorf("another zone has %v, %v", r, err)
		}
		for m, want := range map[*musterv1.GetRanking]musterv1.Code{
			{Board: "nope"}: musterv1.Code_CODE_NOT_FOUND, {Board: "laps", Season: 2}: musterv1.Code_CODE_NOT_FOUND, {Board: "laps", Limit: 101}: musterv1.Code_CODE_INVALID,
		} {
			if _, err := f.Ranking(t.Context(), "eu", "a", m); musterv1.CodeOf(err) != want {
				t.Errorf("%v: %v", m, err)
			}
		}
	})
}

func TestAPlayerSeesItsOwnScoreAtOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for i := range int64(20) {
			check(t, f.save("a", f.write("sum", "a", 1)))
			f.Publish("a")
			if own := f.read("a", &musterv1.GetRanking{Board: "sum"}).GetOwn(); own.GetScore() != i+1 || own.GetName() != "A" {
				t.Fatalf("after %d: %v", i+1, own)
			}
		}
	})
}

func TestAScoreCommitsWithItsSaveOrNotAtAll(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		write := f.write("sum", "a", 5)
		if f.save("a", write, func(*gorm.DB, int) error { return errors.New("a deadlock") }) == nil {
			t.Fatal("it was saved")
		}
		f.want("sum", 0, "")
		f.commit("a", write)
		f.want("sum", 0, "1:a=5")
	})
}

func TestTheSweepPublishesWhatADeadNodeSaved(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.submit("sum", "gone", 1)
		f.want("sum", 0, "1:gone=1")
		check(t, f.save("a", f.write("sum", "a", 5)))
		check(t, f.save("gone", f.Erase("gone")))
		f.want("sum", 0, "1:gone=1")
		f.pass(sweepAfter)
		check(t, f.otherNode().Sweep(t.Context()))
		f.want("sum", 0, "1:a=5")
		if left := f.rows("pending_ms IS NOT NULL OR player_id = 'gone'"); left != 0 {
			t.Fatalf("%d rows are left", left)
		}
	})
}

func TestALateWriteToRedisChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.submit("latest", "a", 1)
		f.want("latest", 0, "1:a=1")
		var old []row
		db, _ := f.shards.For("a")
		check(t, db.Find(&old).Error)
		late := func(want string) {
			_, err := f.put(t.Context(), ranking{"eu", "latest", 1}, "", old)
			check(t, err)
			f.want("latest", 0, want)
		}
		f.submit("latest", "a", 2)
		late("1:a=2")
		f.commit("a", f.Erase("a"))
		late("")
		f.submit("latest", "a", 3)
		late("1:a=3")
	})
}

func TestAHalfBuiltCopyIsNeverAnsweredFrom(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.submit("best", "a", 1)
		keys := f.keys(ranking{"eu", "best", 1})
		check(t, beginScript.Run(t.Context(), directory.Client(f.redis), keys, order(false), f.stamp(), time.Hour.Milliseconds(), "dying", time.Hour.Milliseconds()).Err())
		f.submit("best", "b", 2)
		if r, err := f.Ranking(t.Context(), "eu", "", &musterv1.GetRanking{Board: "best"}); musterv1.Public(err).GetRetryAfterMs() == 0 {
			t.Fatalf("got %v, %v", r, err)
		}
		check(t, directory.Client(f.redis).Del(t.Context(), keys[2]).Err()) // its lease lapses
		f.want("best", 0, "1:b=2 2:a=1")
		if held, err := f.put(t.Context(), ranking{"eu", "best", 1}, "dying", nil); held || err != nil {
			t.Fatalf("the old builder goes on: %v", err)
		}
		for _, evicted := range keys[:2] {
			check(t, directory.Client(f.redis).Del(t.Context(), evicted).Err())
			f.submit("best", "c", 3)
			f.want("best", 0, "1:c=3 2:b=2 3:a=1")
		}
	})
}

func TestSeasonsEndOnceAndStayReadable(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other := f.otherNode()
		f.submit("sum", "a", 5)
		other.want("sum", 0, "1:a=5")
		for _, r := range [][2]string{{"", "first"}, {"", "first"}, {"us", "second"}} {
			check(t, f.Rollover(t.Context(), r[0], "sum", r[1]))
		}
		f.otherNode().submit("sum", "a", 1) // by the test's clock, it is not yet due
		f.pass(notice + time.Millisecond)
		other.submit("sum", "b", 1)
		f.submit("sum", "a", 1)
		f.want("sum", 0, "1:b=1 2:a=1")
		f.want("sum", 1, "1:a=6")
		for zone, want := range map[string]uint32{"eu": 2, "us": 3} {
			if all, err := f.Boards(t.Context(), zone); err != nil || all.GetBoards()[3].GetSeason() != want || all.GetBoards()[0].GetSeason() != 1 {
				t.Errorf("%s has %v, %v", zone, all, err)
			}
		}
		for season, life := range map[uint32]time.Duration{1: archiveLife, 2: presentLife} {
			for _, key := range f.keys(ranking{"eu", "sum", season})[:2] {
				if left := directory.Client(f.redis).PTTL(t.Context(), key).Val(); left < life/2 || left > life {
					t.Errorf("%s expires in %v", key, left)
				}
			}
		}
		f.wipe()
		f.want("sum", 1, "1:a=6")

		f.commit("a", f.Rename("a", "<小明>"))
		if name := f.read("a", &musterv1.GetRanking{Board: "sum", Season: 1}).GetOwn().GetName(); name != "<小明>" {
			t.Errorf("it is named %q", name)
		}
		if scores, err := f.Scores(t.Context(), "a"); err != nil || len(scores) != 2 || scores[0].GetScore() != 6 || scores[1].GetSeason() != 2 {
			t.Errorf("its scores are %v, %v", scores, err)
		}
		f.commit("a", f.Erase("a"))
		f.want("sum", 1, "")
		f.want("sum", 2, "1:b=1")
	})
}

func TestWithoutItsDatabasesANodeReadsAndRefusesToSubmit(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.submit("sum", "a", 5)
		f.want("sum", 0, "1:a=5")
		check(t, f.shards.Close())
		f.pass(time.Minute)
		f.want("sum", 0, "1:a=5")
		if _, err := f.Submit(t.Context(), "eu", "sum", &musterv1.Member{PlayerId: "a"}, 1); musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE {
			t.Fatalf("got %v", err)
		}
	})
}

func TestABuildOfManyPagesMissesNoChangeMadeMeanwhile(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const seed, players = 1, 3 * perPut
		random := rand.New(rand.NewPCG(seed, 0))
		type entry struct {
			id             string
			score, reached int64
		}
		model, rows := make([]entry, players), map[*gorm.DB][]row{}
		for i := range model {
			e := entry{fmt.Sprint("p", i), random.Int64N(50), int64(i)}
			db, bucket := f.shards.For(e.id)
			model[i], rows[db] = e, append(rows[db], row{PlayerID: e.id, Board: "latest", Season: 1, Bucket: bucket, Zone: "eu", Score: e.score, ReachedUs: e.reached, Version: 1})
		}
		for db, some := range rows {
			check(t, db.CreateInBatches(some, 100).Error)
		}
		reader := f.otherNode()
		for range 3 {
			f.wipe()
			built := make(chan *musterv1.Ranking, 1)
			go func() {
				r, _ := reader.Ranking(t.Context(), "eu", "", &musterv1.GetRanking{Board: "latest"})
				built <- r
			}()
			for len(built) == 0 {
				e := &model[random.IntN(players)]
				e.score, e.reached = (e.score+1+random.Int64N(49))%50, f.clock.Load()
				f.submit("latest", e.id, e.score)
			}
			if r := <-built; r != nil && r.GetSize() != players {
				t.Fatalf("seed %d: it was read with %d entries", seed, r.GetSize())
			}
			slices.SortFunc(model, func(a, b entry) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.reached, b.reached)) })
			for offset := 0; offset < players; offset += maxLimit {
				got := f.read("", &musterv1.GetRanking{Board: "latest", Offset: uint32(offset), Limit: maxLimit}).GetEntries()
				if !slices.EqualFunc(got, model[offset:offset+maxLimit], func(g *musterv1.Ranked, e entry) bool { return g.GetPlayerId() == e.id && g.GetScore() == e.score }) {
					t.Fatalf("seed %d: from %d it has %s", seed, offset, show(got...))
				}
			}
		}
	})
}
