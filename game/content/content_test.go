package content_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type item struct {
	ID    string `json:"id"`
	Price int64  `json:"price"`
}

var items = content.NewTable("items", func(r *item) string { return r.ID }, "id:string", "price:int")

func version(t *testing.T, table, rows, columns string) content.Bundle {
	packed, err := bundle.Pack([]*musterv1.BundleItem{
		{Kind: bundle.MapKind, Name: "town", Data: []byte(`{"width": 3, "tilesets": [{"tiles": [{"id": 2, "class": "water"}]}]}`)},
		{Kind: bundle.TableKind, Name: table, Data: []byte(rows), Columns: strings.Fields(columns)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return content.NewBundle(packed, "data", items)
}

func TestAVersionMayGainColumnsAndNotLoseOrRetypeOne(t *testing.T) {
	errFree := errors.New("nothing may be free")
	cheapest := content.Derive(func(d *content.Data) (int64, error) {
		if items.Err(d) == nil && items.All(d)[0].Price == 0 {
			return 0, errFree
		}
		return 1, nil
	})
	for _, c := range []struct{ table, rows, columns, want string }{
		{"items", `[{"id": "a", "price": 1, "weight": 2}]`, "id:string weight:int price:int", "<nil>"},
		{"items", `[{"id": "a", "cost": 1}]`, "id:string cost:int", "column price of the table items"},
		{"items", `[{"id": "a", "price": 1}]`, "id:string price:float", "as int"},
		{"items", `[null]`, "id:string price:int", "damaged"},
		{"goods", `[]`, "", "no table items"},
		{"items", `[{"id": "a", "price": 0}]`, "id:string price:int", errFree.Error()},
	} {
		b := version(t, c.table, c.rows, c.columns)
		game, err := spec.Assemble(b.Part(cheapest))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(spec.All[bundle.Check](game)[0](b.Data())); !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %s, want %s", c.rows, c.columns, got, c.want)
		}
	}
}

func TestADerivedValueThatPanicsRefusesTheVersion(t *testing.T) {
	first := content.Derive(func(d *content.Data) (*item, error) { return items.All(d)[0], nil })
	if _, err := first.Try(version(t, "items", `[]`, "").Data()); err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v", err)
	}
}

func TestAGameThatForgotItsDataIsToldSo(t *testing.T) {
	if err := items.Err(nil); err == nil || !strings.Contains(err.Error(), "Bundle().Part()") {
		t.Errorf("got %v", err)
	}
}

func TestEachVersionIsReadOnceAndApart(t *testing.T) {
	runs := 0
	total := content.Derive(func(d *content.Data) (sum int64, _ error) {
		runs++
		for _, row := range items.All(d) {
			sum += row.Price
		}
		return sum, nil
	})
	one, two := version(t, "items", `[{"id": "a", "price": 1}]`, "").Data(), version(t, "items", `[{"id": "b", "price": 2}, {"id": "a", "price": 3}]`, "").Data()
	if total.Of(one) != 1 || total.Of(two) != 5 || total.Of(one) != 1 || runs != 2 {
		t.Errorf("it ran %d times", runs)
	}
	if row, found := items.Get(two, "a"); !found || row.Price != 3 {
		t.Errorf("got %v", row)
	}
	if _, found := items.Get(one, "b"); found {
		t.Error("a row of another version is found")
	}
	const flipped = 1 << 31
	if m, err := content.MapNamed(one, "town"); err != nil || m.Width != 3 || m.Tile(flipped|2).Class != "water" {
		t.Errorf("got %v and %v", m, err)
	}
	if _, err := content.MapNamed(one, "items"); err == nil {
		t.Error("a table is found as a map")
	}
}
