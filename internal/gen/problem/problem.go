// Package problem gathers all that is wrong with a data folder, so that one run tells it all.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
)

// MaxListed is how many problems an error spells out. It counts the rest.
const MaxListed = 100

// Place is a file, and optionally a sheet, a row and a column, which count from 1.
type Place struct {
	File, Sheet string
	Row, Column int
	// Text says that the file is source text, whose places are written FILE:ROW:COLUMN.
	Text bool
}

// At returns a cell of the same sheet, or with column 0 a row.
func (p Place) At(row, column int) Place { return Place{p.File, p.Sheet, row, column, p.Text} }

// Cell returns a name such as B7.
func (p Place) Cell() string {
	letters, _ := excelize.ColumnNumberToName(p.Column) // readers refuse a column that has no name
	return letters + strconv.Itoa(p.Row)
}

func (p Place) String() string {
	if p.Text {
		return fmt.Sprintf("%s:%d:%d", p.File, p.Row, p.Column)
	}
	s := p.File
	if p.Sheet != "" {
		s += ", sheet " + p.Sheet
	}
	switch {
	case p.Column > 0:
		s += ", cell " + p.Cell()
	case p.Row > 0:
		s += ", row " + strconv.Itoa(p.Row)
	}
	return s
}

type entry struct {
	at   Place
	text string
}

// List is ready to use when zero.
type List struct {
	listed []entry
	count  int
}

// Add records one problem. Its text should give the cause and the remedy.
func (l *List) Add(at Place, format string, args ...any) {
	if l.count++; l.count <= MaxListed {
		l.listed = append(l.listed, entry{at, fmt.Sprintf(format, args...)})
	}
}

// Count includes those that are not listed.
func (l *List) Count() int { return l.count }

// Err has one line for each problem, in reading order. It is nil if there is none.
func (l *List) Err() error {
	if l.count == 0 {
		return nil
	}
	slices.SortStableFunc(l.listed, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Sheet, b.at.Sheet), a.at.Row-b.at.Row, a.at.Column-b.at.Column)
	})
	var lines []string
	for _, e := range l.listed {
		lines = append(lines, strings.Map(printable, e.at.String()+": "+e.text))
	}
	if more := l.count - len(l.listed); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; only %d problems are listed", more, MaxListed))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// Quote shows a designer's text in a message, cut short if it is long.
func Quote(text string) string {
	const most = 60
	n := 0
	for i := range text {
		if n++; n > most {
			return strconv.Quote(text[:i] + "…")
		}
	}
	return strconv.Quote(text)
}
