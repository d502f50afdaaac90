package player

import (
	"cmp"
	"maps"
	"time"

	"github.com/muster/muster/nodes/lobby/internal/wallet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	usualOrders = 50
	mostOrders  = 200
)

// Order implements spec.PlayerTurn.
func (t *turn) Order(g *nodev1.Grant) (first bool, err error) {
	o, err := wallet.NewOrder("order", g.GetOrderId(), g.GetReason(), g.GetChange())
	if err != nil {
		return false, err
	}
	switch earlier, err := t.findOrder(o.GetOrderId()); {
	case err != nil:
		return false, err
	case earlier != nil && (earlier.GetReason() != o.GetReason() || !maps.Equal(earlier.GetChange(), o.GetChange())):
		return false, conflict("the id %q belongs to another order; give each its own", g.GetOrderId())
	case earlier != nil:
		return false, nil
	}
	if err := wallet.Check(t.Profile().GetWallet(), o.GetChange()); err != nil {
		return false, err
	}
	t.book(o)
	return true, nil
}

// pay applies as much of a reward as the wallet can take, once, and leaves that in o.
func (t *turn) pay(o *musterv1.Order) error {
	if wallet.Clamp(t.Profile().GetWallet(), o.GetChange()); len(o.GetChange()) == 0 {
		return nil
	}
	earlier, err := t.findOrder(o.GetOrderId())
	if earlier == nil && err == nil {
		t.book(o)
	}
	return err
}

// findOrder cannot miss one: only this actor adds them, and an older owner is fenced.
func (t *turn) findOrder(id string) (*musterv1.Order, error) {
	for _, o := range t.orders {
		if o.GetOrderId() == id {
			return o, nil
		}
	}
	if t.p.GetOrders() == uint64(len(t.orders)) {
		return nil, nil
	}
	o, err := t.ledger.Find(t, t.ID(), id)
	return o, t.stick(err)
}

func (t *turn) book(o *musterv1.Order) {
	t.p.Orders++
	o.Number, o.UnixMs = t.p.GetOrders(), time.Now().UnixMilli()
	wallet.Apply(t.Profile(), o.GetChange())
	t.own().SaveWith(wallet.Record(t.ID(), o))
	t.orders, t.profileChanged = append(t.orders, o), true
}

func (t *turn) grant(m *nodev1.Grant) (*musterv1.Profile, error) {
	_, err := t.Order(m)
	return t.Profile(), err
}

func (t *turn) listOrders(m *musterv1.ListOrders) (*musterv1.Orders, error) {
	if m.GetLimit() > mostOrders {
		return nil, invalid("the limit is at most %d", mostOrders)
	}
	orders, err := t.ledger.List(t, t.ID(), m.GetBefore(), cmp.Or(int(m.GetLimit()), usualOrders))
	return &musterv1.Orders{Orders: orders}, err
}
