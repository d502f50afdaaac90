// Package sheet reads CSV files and workbooks as grids of text. It knows nothing of types.
package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/gen/problem"
)

const (
	// MaxColumns is how far to the right a value may stand.
	MaxColumns = 1024
	// MaxCells bounds a file. Each row counts up to its last value, with the empty cells before that.
	MaxCells = 10_000_000
)

var (
	errTooManyCells = fmt.Errorf("the file has more than %d cells, counting the empty ones left of a value; split it, or delete stray values", MaxCells)
	errTooWide      = fmt.Errorf("a table may have %d columns, and this value is right of them; delete it", MaxColumns)
)

// Kind is what a workbook knows of a cell beyond its text.
type Kind uint8

// Every cell of a CSV file is Text, or Failed.
const (
	Text Kind = iota
	// Number has a decimal point and no grouping, whatever the workbook shows.
	Number
	// Grouped is a Number that is shown with thousands separators.
	Grouped
	// Padded is a Number that is shown with leading zeros.
	Padded
	// Percent is a Number that is shown a hundred times as large.
	Percent
	// Date is a date or a time.
	Date
	// Failed is a formula's error, such as #REF!.
	Failed
	// Unsaved is a formula whose value is not in the file.
	Unsaved
)

// Cell has no space around its text, and \n for a line break.
type Cell struct {
	Text string
	Kind Kind
}

// Empty is true of the zero Cell.
func (c Cell) Empty() bool { return c.Text == "" && c.Kind != Unsaved && c.Kind != Failed }

// Numeric says that the workbook stores a number.
func (c Cell) Numeric() bool {
	return c.Kind == Number || c.Kind == Grouped || c.Kind == Padded || c.Kind == Percent
}

// Row ends with its last value.
type Row struct {
	// Number is the one that a spreadsheet program shows.
	Number int
	Cells  []Cell
	// Fields counts the cells of a CSV record, with the empty ones at its end. It is 0 in a workbook.
	Fields int
}

// Cell counts columns from 1.
func (r Row) Cell(column int) Cell {
	if column > len(r.Cells) {
		return Cell{}
	}
	return r.Cells[column-1]
}

// Merge is a range of merged cells, with its edges. Only its top left cell has a value.
type Merge struct{ Top, Left, Bottom, Right int }

// Sheet is a CSV file, or one sheet of a workbook.
type Sheet struct {
	// Name is what its table is called after.
	Name string
	At   problem.Place
	// Rows is in order, and leaves out empty ones.
	Rows   []Row
	Merges []Merge
	// Separator is that of a CSV file, or 0.
	Separator rune
}

// IsNote says whether a sheet or a column of this name is for people only.
func IsNote(name string) bool {
	return strings.HasPrefix(name, "#") || strings.HasPrefix(name, "＃")
}

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	failures   = []string{
		"#REF!", "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!",
		"#BEZUG!", "#WERT!", "#NV", "#ZAHL!", "#VALEUR!", "#NOM?", "#¡REF!", "#¡VALOR!", "#ССЫЛКА!", "#ЗНАЧ!", "#Н/Д",
	}
)

func newCell(text string, kind Kind) Cell {
	text = strings.TrimSpace(strings.Trim(text, "\u200b\ufeff"))
	if strings.Contains(text, "\r") {
		text = lineBreaks.Replace(text)
	}
	if strings.HasPrefix(text, "#") && slices.Contains(failures, text) {
		kind = Failed
	}
	return Cell{text, kind}
}

// add keeps a row unless it is empty.
func (s *Sheet) add(number int, cells []Cell, fields int) {
	for len(cells) > 0 && cells[len(cells)-1].Empty() {
		cells = cells[:len(cells)-1]
	}
	if len(cells) > 0 {
		s.Rows = append(s.Rows, Row{number, cells, fields})
	}
}
