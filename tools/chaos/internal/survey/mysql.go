// Package survey reads what a site holds: its databases, its Redis and its processes.
package survey

import (
	"database/sql"
	"encoding/json"
	"errors"

	_ "github.com/go-sql-driver/mysql" // the driver
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
	"github.com/muster/muster/tools/chaos/internal/check"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
	"github.com/muster/muster/tools/chaos/internal/site"
)

// EachShard calls use for one database after another.
func EachShard(s *site.Site, use func(*sql.DB) error) error {
	for _, dsn := range s.Stores.Shards {
		db, err := sql.Open("mysql", dsn)
		if err != nil {
			return err
		}
		if err := errors.Join(use(db), db.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Stored reads the tables with plain SQL, and none of the product's queries. It is
// consistent only while nothing writes.
func Stored(s *site.Site) (*check.Stored, error) {
	stored := &check.Stored{Players: map[string]check.Player{}, Vaults: map[string]*pb.Vault{}, Results: map[string]*musterv1.Result{}}
	stored.Chats = map[string][]*musterv1.ChatLine{}
	return stored, EachShard(s, func(db *sql.DB) error {
		return errors.Join(
			each(db, "SELECT kind, id, state FROM muster_actors", func(kind, id string, row []byte) error { return addActor(stored, kind, id, row) }),
			each(db, "SELECT player_id, order_id, amounts FROM muster_ledger", func(player, order string, amounts []byte) error {
				p := stored.Players[player]
				if p.Ledger == nil {
					p.Ledger = map[string]map[string]int64{}
				}
				change := map[string]int64{}
				p.Ledger[order], stored.Players[player] = change, p
				return json.Unmarshal(amounts, &change)
			}),
			each(db, "SELECT battle_id, turn IS NOT NULL, result FROM muster_results WHERE written_ms IS NOT NULL", func(id, pending string, blob []byte) error {
				if stored.Results[id] = new(musterv1.Result); pending == "1" {
					stored.Pending = append(stored.Pending, id)
				}
				return proto.Unmarshal(blob, stored.Results[id])
			}))
	})
}

func addActor(stored *check.Stored, kind, id string, row []byte) error {
	snapshot := new(nodev1.Snapshot)
	err := proto.Unmarshal(row, snapshot)
	switch kind {
	case game.VaultKind:
		stored.Vaults[id] = new(pb.Vault)
		err = errors.Join(err, proto.Unmarshal(snapshot.GetState(), stored.Vaults[id]))
	case kinds.Direct.Spec.Name:
		chat := new(nodev1.Chat)
		err = errors.Join(err, proto.Unmarshal(snapshot.GetState(), chat))
		if lines := chat.GetLines(); len(lines) > 0 {
			stored.Chats[history.Between(lines[0].GetFrom().GetPlayerId(), lines[0].GetToPlayerId())] = lines
		}
	case kinds.Player.Spec.Name:
		player, purse := new(nodev1.Player), new(pb.Purse)
		err = errors.Join(err, proto.Unmarshal(snapshot.GetState(), player))
		err = errors.Join(err, proto.Unmarshal(player.GetData(), purse))
		stored.Players[id] = check.Player{Wallet: player.GetProfile().GetWallet(), Purse: purse}
	}
	return err
}

func each(db *sql.DB, query string, take func(a, b string, blob []byte) error) error {
	rows, err := db.Query(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var (
			a, b string
			blob []byte
		)
		if err = rows.Scan(&a, &b, &blob); err == nil {
			err = take(a, b, blob)
		}
	}
	return errors.Join(err, rows.Err())
}
