// Package table makes typed rows of sheets. [Open] every sheet first, as [Table.Encode] checks references between them.
package table

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
	"github.com/muster/muster/internal/gen/sheet"
)

// Table is a sheet whose header and ids have been read.
type Table struct {
	*schema.Table
	columns []*column
	// id is nil if the header has none that is valid.
	id   *column
	rows []sheet.Row
	// ids holds the number of each row by the JSON of its id.
	ids      map[string]int
	marks    marks
	problems *problem.List
}

// Open returns a table even if it adds problems, so that references to it cause no more.
func Open(name string, s *sheet.Sheet, serverOnly bool, problems *problem.List) *Table {
	t := &Table{Table: &schema.Table{Name: name, At: s.At, ServerOnly: serverOnly}, problems: problems}
	first := slices.IndexFunc(s.Rows, isHeader)
	if first < 0 {
		if s.At.Sheet != "" {
			problems.Add(s.At, "no row has a column named id; add one to the header, or start the sheet's name with # if it is notes")
		} else {
			problems.Add(s.At, "no row has a column named id; a table needs a header such as id,name,damage:int")
		}
		return t
	}
	header := s.Rows[first]
	t.readHeader(header)
	t.checkTitles(s.Rows[:first])
	t.readRows(s.Rows[first+1:], header)
	if len(t.rows)*len(header.Cells) > sheet.MaxCells {
		problems.Add(s.At, "the table has more than %d cells; split it", sheet.MaxCells)
		t.id, t.rows = nil, nil
	}
	t.unmerge(s.Merges, header)
	t.marks.semicolons = s.Separator == ';'
	t.observeMarks()
	if t.id != nil {
		t.readIDs()
	}
	return t
}

func isHeader(row sheet.Row) bool {
	return slices.ContainsFunc(row.Cells, func(c sheet.Cell) bool { return IsID(c.Text) })
}

func isNote(header sheet.Cell) bool { return header.Kind != sheet.Failed && sheet.IsNote(header.Text) }

func (t *Table) readHeader(header sheet.Row) {
	seen := map[string]problem.Place{}
	for i, cell := range header.Cells {
		if cell.Empty() || isNote(cell) {
			continue
		}
		at := t.At.At(header.Number, i+1)
		c, err := parseColumn(cell.Text, at)
		if err != nil {
			t.problems.Add(at, "%v", err)
			continue
		}
		if other, twice := seen[c.Name]; twice {
			t.problems.Add(at, "the column %s is also in cell %s; rename one", c.Name, other.Cell())
			continue
		}
		seen[c.Name], t.columns, t.Columns = at, append(t.columns, c), append(t.Columns, c.Column)
		if c.Name == "id" {
			t.id, t.ID = c, c.Column
		}
	}
}

// checkTitles reports the word server above a column that clients get.
func (t *Table) checkTitles(titles []sheet.Row) {
	if t.ServerOnly {
		return
	}
	for _, row := range titles {
		for i, cell := range row.Cells {
			if schema.MeansServer(cell.Text) && !slices.ContainsFunc(t.columns, func(c *column) bool { return c.At.Column == i+1 && c.ServerOnly }) {
				t.problems.Add(t.At.At(row.Number, i+1),
					"%s in a title hides nothing; end a column's header with the word server, or move the table into the folder server", problem.Quote(cell.Text))
			}
		}
	}
}

// mayBeSplit tells whether two neighbours are the halves of a number, as 1,5 would be without quotes.
func (t *Table) mayBeSplit(row sheet.Row) bool {
	digits := func(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
	return slices.ContainsFunc(t.columns, func(c *column) bool {
		return digits(strings.TrimPrefix(row.Cell(c.At.Column).Text, "-")) && digits(row.Cell(c.At.Column+1).Text)
	})
}

// readRows keeps the rows that hold data, in the memory of rows.
func (t *Table) readRows(rows []sheet.Row, header sheet.Row) {
	t.rows = rows[:0]
	for _, row := range rows {
		first := len(t.rows) == 0
		id := slices.IndexFunc(row.Cells, func(c sheet.Cell) bool { return first && IsID(c.Text) }) + 1
		if t.id != nil && IsID(row.Cell(t.id.At.Column).Text) && t.repeatsHeader(row, header) {
			id = t.id.At.Column
		}
		switch at := t.At.At(row.Number, id); {
		case id > 0:
			t.problems.Add(at, "this is a second header, after row %d; a sheet holds one table, and no title above it may have a cell that says id", header.Number)
		case first && describesColumns(row, header):
			t.problems.Add(at, "this looks like a second header row; put types and the word server in row %d, as in damage:int server, or if it is data, move it down", header.Number)
		case row.Fields > 0 && row.Fields < len(header.Cells):
			t.problems.Add(at, "the row ends after %d of the header's %d cells; if the file is not cut off, add a separator for each empty cell", row.Fields, len(header.Cells))
		case row.Fields > header.Fields && len(row.Cells) <= len(header.Cells) && t.mayBeSplit(row):
			t.problems.Add(at, "the row has %d cells, and the header %d; put a number with a decimal comma in quotes, or remove the separators at the end", row.Fields, header.Fields)
		case t.holdsData(row, header):
			t.rows = append(t.rows, row)
		}
	}
}

// describesColumns says whether a row's values are all types, or words for who gets a column.
func describesColumns(row, header sheet.Row) bool {
	found := false
	for i, cell := range row.Cells {
		if cell.Empty() || isNote(header.Cell(i+1)) {
			continue
		}
		if !headerWord.MatchString(fold(cell.Text)) && !schema.MeansServer(cell.Text) {
			return false
		}
		found = true
	}
	return found
}

// holdsData is false for a row that has only notes. It reports the values that have no header.
func (t *Table) holdsData(row, header sheet.Row) bool {
	data := false
	for i, cell := range row.Cells {
		switch above := header.Cell(i + 1); {
		case cell.Empty() || isNote(above):
		case above.Empty():
			t.problems.Add(t.At.At(row.Number, i+1),
				"%s is in a column with no header; name the column, with a # first if it is notes, or in a CSV file quote the cell that has a separator in it", problem.Quote(cell.Text))
		default:
			data = true
		}
	}
	return data
}

// repeatsHeader tells a header from a row whose id is "id", as that of Indonesian is in a table of languages.
func (t *Table) repeatsHeader(row, header sheet.Row) bool {
	for i, cell := range row.Cells {
		c, err := parseColumn(cell.Text, t.At)
		if err == nil && (c.ServerOnly || strings.Contains(cell.Text, ":") || c.Name != "id" && fold(cell.Text) == fold(header.Cell(i+1).Text)) {
			return true
		}
	}
	return false
}

func (t *Table) observeMarks() {
	for _, c := range t.columns {
		if c.Kind != schema.Float && c.Kind != schema.Int {
			continue
		}
		for _, row := range t.rows {
			if cell := row.Cell(c.At.Column); cell.Kind == sheet.Text {
				t.marks.observeCell(cell.Text, c.List)
			}
		}
	}
}

func (t *Table) readIDs() {
	t.ids = make(map[string]int, len(t.rows))
	var id []byte
	for _, row := range t.rows {
		at, cell := t.At.At(row.Number, t.id.At.Column), row.Cell(t.id.At.Column)
		var err error
		switch id, err = t.id.appendCell(id[:0], cell, t.marks); {
		case cell.Empty():
			t.problems.Add(at, "the row has no id; give it one, or move its text into a column whose name starts with #")
		case err != nil:
			t.problems.Add(at, "id: %v", err)
		case t.ids[string(id)] != 0:
			t.problems.Add(at, "the id %s is also in row %d; each row needs its own", problem.Quote(cell.Text), t.ids[string(id)])
		default:
			t.ids[string(id)] = row.Number
		}
	}
}
