//go:build real

package operators

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	isWritten = "written_ms IS NOT NULL"
	isPending = "turn IS NOT NULL"
)

func TestEachResultIsAppliedOnceWhileLobbiesAndPlayerMgrsAreKilled(t *testing.T) {
	const seed = 6
	battles, kills := testenv.Size(500), max(4, testenv.Size(20))
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(t, rig.Stores(t, settings...), "eu-1")
	mortal := []cluster.Role{cluster.Lobby, cluster.PlayerMgr, cluster.Lobby, cluster.PlayerMgr}
	nodes := w.RunAll(append(slices.Clone(mortal), cluster.Login, cluster.BattleMgr, cluster.Battle)...)
	shards := must(shard.OpenMySQL(w.ctx(), shard.Settings{Shards: w.Shards}, nil))(t)
	defer shards.Close()
	count := func(where string) (total int) {
		for _, db := range shards.All() {
			var some int64
			check(t, db.Table("muster_results").Where(where).Count(&some).Error)
			total += int(some)
		}
		return total
	}

	playing, stop := context.WithCancel(t.Context())
	var everyone sync.WaitGroup
	defer everyone.Wait()
	defer stop()
	// The board is in Redis from the start, so the end checks what was published and not a fresh copy.
	ask(w, &musterv1.Ranking{}, "GET /v1/zones/eu-1/boards/earned", "")
	players := make([]player, 24)
	for i := range players {
		players[i] = w.guest()
		everyone.Go(func() { w.playOn(playing, players[i].credential) })
	}
	for kill := 1; kill <= kills; kill++ {
		due := max(battles*kill/kills, count(isWritten)+1)
		w.eventually(func() error {
			if written, pending := count(isWritten), count(isPending); written < due || pending == 0 {
				return fmt.Errorf("before kill %d there are %d results, and %d on their way", kill, written, pending)
			}
			return nil
		})
		victim := kill%2 + 2*random.IntN(2)
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		nodes[victim].Kill()
		nodes[victim] = w.Run(mortal[victim])
	}
	stop()
	everyone.Wait()

	// A last battle may still end, so the results are read anew until all agrees with them.
	w.eventually(func() error {
		if pending := count(isPending); pending > 0 {
			return fmt.Errorf("%d results are pending", pending)
		}
		owed := w.owed(shards)
		for _, p := range players {
			if err := w.settled(p.PlayerID(), owed[p.PlayerID()]); err != nil {
				return fmt.Errorf("seed %d: %s: %w", seed, p.PlayerID(), err)
			}
		}
		return nil
	})
	t.Logf("%d results, %d kills", count(isWritten), kills)
}

// playOn plays battle after battle, and signs in again after any failure.
func (w world) playOn(ctx context.Context, c client.Credential) {
	var s *client.Session
	once := func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if s == nil {
			if s, err = client.Login(ctx, w.Login, c); err != nil {
				return err
			}
		}
		b, err := s.Play(ctx, "duel")
		if err != nil {
			return err
		}
		defer b.Close()
		for err == nil && b.Result() == nil {
			_, err = b.Next(ctx)
		}
		for b.Result() != nil {
			event, err := s.Next(ctx)
			if r, ok := event.(*musterv1.Rewarded); err != nil || ok && r.GetBattleId() == b.ID() {
				return err
			}
		}
		return err
	}
	for ctx.Err() == nil {
		if once() != nil {
			if s != nil {
				s.Close()
			}
			s = nil
			time.Sleep(200 * time.Millisecond)
		}
	}
}

// owed works out from the stored results what each player is owed, by its order's id.
func (w world) owed(shards *shard.Set) map[string]map[string]int64 {
	owed := map[string]map[string]int64{}
	for _, db := range shards.All() {
		var blobs [][]byte
		check(w.t, db.Table("muster_results").Where(isWritten).Pluck("result", &blobs).Error)
		for _, blob := range blobs {
			r := &musterv1.Result{}
			check(w.t, proto.Unmarshal(blob, r))
			for _, s := range r.GetStandings() {
				if owed[s.GetPlayerId()] == nil {
					owed[s.GetPlayerId()] = map[string]int64{}
				}
				owed[s.GetPlayerId()]["result:"+r.GetBattleId()] = pay(slices.Contains(r.GetWinners(), s.GetPlayerId()))
			}
		}
	}
	return owed
}

// settled says how a player's ledger, wallet, data or rank differs from what it is owed.
func (w world) settled(id string, owed map[string]int64) error {
	export := ask(w, &musterv1.Export{}, "GET /v1/players/"+id+"/export", "")
	var ledger int64
	for _, order := range export.GetOrders() {
		if ledger += order.GetChange()["gold"]; order.GetChange()["gold"] != owed[order.GetOrderId()] {
			return fmt.Errorf("its ledger has %v, and it is owed %d for that", order, owed[order.GetOrderId()])
		}
	}
	var total int64
	for _, gold := range owed {
		total += gold
	}
	results := &wrapperspb.Int64Value{}
	check(w.t, proto.Unmarshal(export.GetData().GetValue(), results))
	if n := len(owed); len(export.GetOrders()) != n || int(results.GetValue()) != n || int(export.GetProfile().GetPlayed()) != n {
		return fmt.Errorf("for %d results it has %d orders, has counted %d and played %d", n, len(export.GetOrders()), results.GetValue(), export.GetProfile().GetPlayed())
	}
	wallet := export.GetProfile().GetWallet()["gold"]
	ranked := ask(w, &musterv1.Ranking{}, "GET /v1/zones/eu-1/boards/earned?around="+id, "").GetOwn().GetScore()
	if wallet != total || ledger != total || ranked != total {
		return fmt.Errorf("it is owed %d, and has %d in its wallet, %d in its ledger and %d on the board", total, wallet, ledger, ranked)
	}
	return nil
}
