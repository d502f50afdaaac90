//go:build real

package survive

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestARestoreCopesWithWhatIsMissing(t *testing.T) {
	t.Parallel()
	f := newFarm(t)

	t.Run("players wait for a worker, and checkpoints come from their own Redis", func(t *testing.T) {
		own := "battle.checkpoint.redis=redis://" + testenv.Redis(t).Addr
		dead := f.hire(t, own)
		p := play(t, f.Login, "count")
		p.checkpointed()
		if client, prefix := directory.Client(f.redis), f.redis.Prefix(); client.Exists(t.Context(), prefix+"checkpoint:"+p.ID()).Val() != 0 {
			t.Error("the checkpoint is in the Redis of redis.url")
		}
		dead.Kill()
		for end := time.Now().Add(time.Duration(testenv.Size(70)) * time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			if _, err := p.session.FindBattle(patient(t)); musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND {
				t.Fatal(err)
			}
		}
		heir := f.hire(t, own)
		p.await("the restore", func() bool { return p.Restores() == 1 && p.worker() == heir.id })
		p.finish()
	})

	t.Run("a battle that still awaits a player keeps the one who came", func(t *testing.T) {
		dead := f.hire(t, "battle.join_timeout=1m")
		first, second := signIn(t, f.Login), signIn(t, f.Login)
		ctx := patient(t)
		room, err := first.session.OpenRoom(ctx, "count")
		check(t, err)
		_, err = second.session.JoinRoom(ctx, room.GetRoomId())
		check(t, errors.Join(err, second.session.SetReady(ctx, true), first.session.StartRoom(ctx)))
		join := func(p *player) (*client.Battle, error) {
			place, err := p.session.Assignment(ctx)
			check(t, err)
			return p.session.Join(ctx, place)
		}
		dead.awaitMetric(t, 1, "checkpoints_total", "written")
		early, err := join(first)
		check(t, err)
		dead.awaitMetric(t, 2, "checkpoints_total", "written")
		heir := f.hire(t)
		dead.Kill()
		second.follow(join(second))
		first.follow(early, nil)
		if walkers := client.Entities[*pb.Walker](early); len(walkers) != 2 || first.Restores() != 1 || second.worker() != heir.id {
			t.Errorf("%d walkers after %d restores, on %s", len(walkers), first.Restores(), second.worker())
		}
		first.order("finish")
		second.wantEnd(musterv1.Ending_ENDING_FINISHED, "")
	})

	t.Run("a battle that no worker can read ends with that reason", func(t *testing.T) {
		dead := f.hire(t)
		p := play(t, f.Login, "count")
		f.hire(t, "node.content_tag=other")
		p.checkpointed()
		dead.Kill()
		p.wantEnd(musterv1.Ending_ENDING_LOST, "checkpoint_unreadable")
	})

	t.Run("a battle that cannot write its result at the drain deadline goes on elsewhere", func(t *testing.T) {
		mysql := testenv.Proxy(t, f.MariaDB.Addr)
		old := f.hire(t, "node.drain_timeout=1s", "mysql.shards="+strings.ReplaceAll(strings.Join(f.Shards, ","), f.MariaDB.Addr, mysql.Addr))
		p := play(t, f.Login, "count")
		p.checkpointed()
		mysql.Block()
		old.Stop()
		heir := f.hire(t)
		p.await("the restore", func() bool { return p.Restores() == 1 && p.worker() == heir.id })
		p.finish()
	})
}
