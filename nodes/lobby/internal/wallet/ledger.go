package wallet

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"gorm.io/gorm"

	"github.com/muster/muster/internal/shard"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type row struct {
	PlayerID  string
	Number    int64
	Bucket    int
	OrderID   string
	Reason    string
	Amounts   string // a JSON object, for those who read the ledger with SQL
	CreatedMs int64
}

func (row) TableName() string { return "muster_ledger" }

// Ledger reads the players' orders.
type Ledger struct{ Shards *shard.Set }

// Record returns the write that adds an order, which must not change afterwards.
func Record(player string, o *musterv1.Order) shard.Write {
	return func(tx *gorm.DB, bucket int) error {
		amounts, err := json.Marshal(o.GetChange())
		if err != nil {
			return err
		}
		return tx.Create(&row{player, int64(o.GetNumber()), bucket, o.GetOrderId(), o.GetReason(), string(amounts), o.GetUnixMs()}).Error
	}
}

// Erase returns the write that removes a player's orders.
func Erase(player string) shard.Write {
	return func(tx *gorm.DB, _ int) error { return tx.Where("player_id = ?", player).Delete(&row{}).Error }
}

// Find returns the player's order with this id, or nil.
func (l Ledger) Find(ctx context.Context, player, id string) (*musterv1.Order, error) {
	orders, err := l.read(ctx, player, 1, "order_id = ?", id)
	if len(orders) == 0 {
		return nil, err
	}
	return orders[0], nil
}

// List returns the newest orders with a number below before, or with zero the newest of all.
func (l Ledger) List(ctx context.Context, player string, before uint64, most int) ([]*musterv1.Order, error) {
	if before == 0 || before > math.MaxInt64 {
		before = math.MaxInt64
	}
	return l.read(ctx, player, most, "number < ?", int64(before))
}

func (l Ledger) read(ctx context.Context, player string, most int, where string, value any) ([]*musterv1.Order, error) {
	var rows []row
	err := l.Shards.Do(ctx, player, func(db *gorm.DB, _ int) error {
		return db.Where("player_id = ?", player).Where(where, value).Order("number DESC").Limit(most).Find(&rows).Error
	})
	if err != nil {
		return nil, err
	}
	orders := make([]*musterv1.Order, len(rows))
	for i, r := range rows {
		orders[i] = &musterv1.Order{Number: uint64(r.Number), OrderId: r.OrderID, Reason: r.Reason, UnixMs: r.CreatedMs}
		if err := json.Unmarshal([]byte(r.Amounts), &orders[i].Change); err != nil {
			return nil, fmt.Errorf("order %d of %s is unreadable: %w", r.Number, player, err)
		}
	}
	return orders, nil
}
