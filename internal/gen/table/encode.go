package table

import (
	"slices"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/schema"
	"github.com/muster/muster/internal/gen/sheet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Encode checks every cell. all holds the tables by name, with nil for one whose file could not be read.
// The item is of use only if no problem was added.
func (t *Table) Encode(all map[string]*Table) *musterv1.BundleItem {
	item := &musterv1.BundleItem{Kind: bundle.TableKind, Name: t.Name, ServerOnly: t.ServerOnly}
	var (
		columns []*column
		keys    [][]byte
	)
	for _, c := range t.columns {
		if c.Ref == "" || t.link(c, all) {
			t.settleEmpty(c)
			columns, keys = append(columns, c), append(keys, append(appendJSON(nil, c.Name), ':'))
			item.Columns = append(item.Columns, c.Signature())
		}
	}
	split := !t.ServerOnly && slices.ContainsFunc(columns, func(c *column) bool { return c.ServerOnly })
	data, client := []byte{'['}, []byte{'['}
	for _, row := range t.rows {
		if data = append(data, '{'); split {
			client = append(client, '{')
		}
		for i, c := range columns {
			start := len(data)
			var err error
			data, err = c.appendCell(append(data, keys[i]...), row.Cell(c.At.Column), t.marks)
			if err != nil && c != t.id { // readIDs has reported that
				t.problems.Add(t.At.At(row.Number, c.At.Column), "%s: %v", c.Name, err)
			}
			if data = append(data, ','); split && !c.ServerOnly {
				client = append(client, data[start:]...)
			}
			if len(data) > bundle.MaxSize {
				t.problems.Add(t.At, "the table is over %d MiB, the limit of a whole bundle", bundle.MaxSize>>20)
				return item
			}
		}
		if data = append(closed(data, '}'), ','); split {
			client = append(closed(client, '}'), ',')
		}
	}
	if item.Data = closed(data, ']'); split {
		item.ClientData = closed(client, ']')
	}
	return item
}

// closed ends an array or an object, in place of its last comma.
func closed(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}

// link is false if the cells of a reference cannot be checked.
func (t *Table) link(c *column, all map[string]*Table) bool {
	target, exists := all[c.Ref]
	switch {
	case !exists:
		t.problems.Add(c.At, "there is no table %s for %s to refer to", c.Ref, c.Name)
		return false
	case target == nil || target.id == nil:
		return false
	case target.ServerOnly && !t.ServerOnly && !c.ServerOnly:
		t.problems.Add(c.At, "clients get the column %s, and it refers to the server-only table %s; end its header with the word server", c.Name, c.Ref)
	case c.Optional && target.ids["0"] != 0:
		t.problems.Add(c.At, "an empty %s reads as 0, which is an id of %s; give that row another id", c.Name, c.Ref)
	}
	c.target, c.Kind = target, target.id.Kind
	return true
}

func (t *Table) settleEmpty(c *column) {
	switch {
	case c.preset != "":
		value, err := c.appendCell([]byte{}, sheet.Cell{Text: c.preset}, t.marks)
		if c.empty = value; err != nil {
			t.problems.Add(c.At, "the default of %s: %v", c.Name, err)
		}
	case c.List:
		c.empty = []byte("[]")
	case c.Kind == schema.String && (c.Ref == "" || c.Optional):
		c.empty = []byte(`""`)
	case c.Optional:
		c.empty = []byte("0")
	}
}
