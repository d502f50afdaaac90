package trial

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	"github.com/muster/muster/tools/chaos/internal/flaw"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/site"
	"github.com/muster/muster/tools/chaos/internal/survey"
	"github.com/muster/muster/tools/chaos/internal/wire"
)

// stick keeps MySQL out of reach until just past the deadline for service.
func (r *trial) stick() {
	if r.Flaws.Has(flaw.StuckProxy) {
		time.AfterFunc(site.SessionTimeout+r.Grace+time.Second, r.site.Net.Impose(wire.Rule{From: r.site.Slots, To: []string{site.MySQL}}))
	}
}

func (r *trial) plant() {
	if !r.Flaws.Has(flaw.Leaks) {
		return
	}
	if err := r.site.Keys.Set(context.Background(), site.Prefix+"planted", "", 0).Err(); err != nil {
		r.t.Fatalf("plant a key: %v", err)
	}
}

// tamper changes the databases behind the back of the cluster.
func (r *trial) tamper() error {
	return survey.EachShard(r.site, func(db *sql.DB) (err error) {
		exec := func(statement string, args ...any) {
			_, failure := db.Exec(statement, args...)
			err = errors.Join(err, failure)
		}
		if r.Flaws.Has(flaw.LostRow) {
			exec("UPDATE muster_actors SET state = '' WHERE kind IN (?, ?)", game.VaultKind, kinds.Direct.Spec.Name)
		}
		if played := r.log.Events().Of(history.Play).Succeeded(); r.Flaws.Has(flaw.RewrittenResult) && len(played) > 0 {
			first, last := played[0].Object, played[len(played)-1].Object
			other, _ := proto.Marshal(&musterv1.Result{BattleId: first}) // an id cannot fail
			exec("UPDATE muster_results SET result = ? WHERE battle_id = ?", other, first)
			exec("DELETE FROM muster_results WHERE battle_id = ?", last)
		}
		return err
	})
}
