package table

import (
	"cmp"
	"slices"

	"github.com/muster/muster/internal/gen/sheet"
)

// unmerge gives each row the value of a cell that is merged down its column. Other merges have no one meaning.
func (t *Table) unmerge(merges []sheet.Merge, header sheet.Row) {
	slices.SortFunc(merges, func(a, b sheet.Merge) int { return cmp.Or(a.Left-b.Left, a.Top-b.Top) })
	var last sheet.Merge
	for _, m := range merges {
		at := t.At.At(m.Top, m.Left)
		spanned := header.Cells[min(m.Left-1, len(header.Cells)):min(m.Right, len(header.Cells))]
		switch {
		case m.Bottom < header.Number || !slices.ContainsFunc(spanned, func(c sheet.Cell) bool { return !c.Empty() && !isNote(c) }):
			continue
		case m.Top <= header.Number:
			t.problems.Add(at, "a merged cell is in the header; unmerge it, so that the header is one row with a cell for each column")
			continue
		case m.Left == last.Left && m.Top <= last.Bottom:
			t.problems.Add(at, "two merged cells overlap; unmerge them")
			continue
		}
		last = m
		i, found := slices.BinarySearchFunc(t.rows, m.Top, func(r sheet.Row, number int) int { return r.Number - number })
		if !found || t.rows[i].Cell(m.Left).Empty() {
			continue
		}
		if m.Right > m.Left {
			t.problems.Add(at, "the cell is merged across columns; unmerge it, and give each column its own value")
			continue
		}
		value := t.rows[i].Cell(m.Left)
		for ; i < len(t.rows) && t.rows[i].Number <= m.Bottom; i++ {
			row := &t.rows[i]
			row.Cells = append(row.Cells, make([]sheet.Cell, max(0, m.Left-len(row.Cells)))...)
			row.Cells[m.Left-1] = value
		}
	}
}
