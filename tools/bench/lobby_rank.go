package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/rank"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	rankZone  = "main"
	rankReads = 20_000
)

func init() { parts = append(parts, part{"lobby", "rank", rankGrowth}) }

func rankedPlayer(i int) string { return fmt.Sprintf("%016d@%s", i, rankZone) }

// rankGrowth times "around me" for random players, as a Lobby asks it, on a small board
// and a large one in turn. Both are loaded into Redis from MySQL, as after its loss.
func rankGrowth(r *run) {
	r.needStores()
	ctx, stop := context.WithCancel(context.Background())
	r.Cleanup(stop)
	mariaDB := testenv.MariaDB(r)
	shards, err := shard.OpenMySQL(ctx, shard.Settings{Shards: []string{mariaDB.Database("muster_0"), mariaDB.Database("muster_1")}}, nil)
	r.check(err)
	r.Cleanup(func() { _ = shards.Close() })
	redis, err := directory.Dial(directory.Settings{URL: "redis://" + testenv.Redis(r).Addr}, "bench")
	r.check(err)
	r.Cleanup(func() { _ = redis.Close() })

	boards := []spec.Board{{Name: "100k", Keep: musterv1.Keep_KEEP_BEST}, {Name: "1m", Keep: musterv1.Keep_KEEP_BEST}}
	sizes := []int{100_000, 1_000_000}
	ranks, random := rank.New(ctx, shards, redis, boards), rand.New(rand.NewPCG(1, 2))
	for i, b := range boards {
		fillBoard(r, shards, b.Name, sizes[i], random)
		began := time.Now()
		testenv.Eventually(r, 10*time.Minute, func() error {
			_, err := ranks.Ranking(ctx, rankZone, "", &musterv1.GetRanking{Board: b.Name})
			return err
		})
		r.figures["rank_rebuild_s_"+b.Name] = time.Since(began).Round(100 * time.Millisecond).Seconds()
	}

	took := make([][]time.Duration, len(boards))
	for range rankReads {
		for i, b := range boards {
			player, began := rankedPlayer(random.IntN(sizes[i])), time.Now()
			got, err := ranks.Ranking(ctx, rankZone, player, &musterv1.GetRanking{Board: b.Name, AroundMe: true})
			took[i] = append(took[i], time.Since(began))
			if r.check(err); got.GetOwn().GetPlayerId() != player || len(got.GetEntries()) != 10 || int(got.GetSize()) != sizes[i] {
				r.Fatalf("%s was answered with %v", player, got)
			}
		}
	}
	for i, b := range boards {
		r.figures["around_me_us_"+b.Name] = percentile(took[i], 0.5).Microseconds()
	}
	r.figures["rank_growth"] = float64(percentile(took[1], 0.5)) / float64(percentile(took[0], 0.5))
}

// fillBoard writes the rows that as many players' saves would, a thousand at a time. About ten share each score.
func fillBoard(r *run, shards *shard.Set, board string, size int, random *rand.Rand) {
	const perInsert = 1000
	now := time.Now().UnixMicro()
	for first := 0; first < size; first += perInsert {
		values := map[*gorm.DB][]string{}
		for i := first; i < first+perInsert; i++ {
			db, bucket := shards.For(rankedPlayer(i))
			values[db] = append(values[db], fmt.Sprintf("('%s', '%s', 1, %d, '%s', 'Player %d', %d, %d, 1, 0)",
				rankedPlayer(i), board, bucket, rankZone, i, random.IntN(size/10), now-random.Int64N(1e12)))
		}
		for db, rows := range values {
			r.check(db.Exec("INSERT INTO muster_scores (player_id, board, season, bucket, zone, name, score, reached_us, version, erased) VALUES " + strings.Join(rows, ", ")).Error)
		}
	}
}
