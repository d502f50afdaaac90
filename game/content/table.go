package content

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/bundle"
)

// Table reads one table of any version. On a client, its server-only columns are zero.
type Table[ID comparable, Row any] struct {
	name    string
	columns []string
	parsed  Derived[rows[ID, Row]]
}

type rows[ID comparable, Row any] struct {
	all  []*Row
	byID map[ID]*Row
}

// NewTable is for generated code. columns holds those that Row has, each as NAME:TYPE.
func NewTable[ID comparable, Row any](name string, id func(*Row) ID, columns ...string) Table[ID, Row] {
	return Table[ID, Row]{name, columns, Derive(func(d *Data) (r rows[ID, Row], _ error) {
		item := bundle.Item(d, bundle.TableKind, name)
		if item == nil {
			return r, fmt.Errorf("the game data has no table %s", name)
		}
		if err := json.Unmarshal(item.GetData(), &r.all); err != nil {
			return r, fmt.Errorf("the table %s does not fit this build: %w", name, err)
		}
		r.byID = make(map[ID]*Row, len(r.all))
		for _, row := range r.all {
			if row == nil {
				return r, fmt.Errorf("the table %s is damaged", name)
			}
			r.byID[id(row)] = row
		}
		return r, nil
	})}
}

// All returns the rows in the designer's order. Like [Derived.Of], it panics if the table cannot be read.
func (t Table[ID, Row]) All(d *Data) []*Row { return t.parsed.Of(d).all }

// Get returns the row with this id.
func (t Table[ID, Row]) Get(d *Data, id ID) (row *Row, found bool) {
	row, found = t.parsed.Of(d).byID[id]
	return row, found
}

// Err says why All and Get would panic. It is for a client, which may be older than its data.
func (t Table[ID, Row]) Err(d *Data) error { return t.parsed.check(d) }

// check lets a version have more columns, but not lose or retype one, which would read as zero.
func (t Table[ID, Row]) check(d *Data) error {
	if item := bundle.Item(d, bundle.TableKind, t.name); item != nil {
		for _, column := range t.columns {
			if !slices.Contains(item.GetColumns(), column) {
				name, kind, _ := strings.Cut(column, ":")
				return fmt.Errorf("this build reads the column %s of the table %s as %s, and the data has no such column; undo that, or run `muster gen` and build again", name, t.name, kind)
			}
		}
	}
	return t.Err(d)
}
