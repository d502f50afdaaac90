package sheet

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

var errDisorder = errors.New("its cells are out of order")

// survey walks a sheet's XML for what excelize's row stream does not tell: the kind of each
// cell, the merges, whether the XML is whole, and whether the sheet is within the limits.
type survey struct {
	*workbook
	rows   []Row // with kinds, and with text only for a bool
	merges []Merge
	// shared holds the index of each use of a shared string.
	shared []int

	row, column          int
	stored               string // the cell's type
	style                int
	formula, slot, value bool // it has a formula, an element for a value, and something in that
	inValue              bool
	whole                int // see wholeNumber
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// wholeNumber reads the value of a bool or of a shared string, and gives -1 for any other.
func wholeNumber(stored string, value []byte) int {
	if stored == "b" && string(value) == "true" {
		return 1
	}
	if stored == "b" || stored == "s" {
		if n, err := strconv.Atoi(string(bytes.TrimSpace(value))); err == nil {
			return n
		}
	}
	return -1
}

func (s *survey) run(part []byte) error {
	const maxDepth = 64
	decoder, depth, inCells := xml.NewDecoder(bytes.NewReader(part)), 0, false
	for {
		token, err := decoder.Token()
		switch t := token.(type) {
		case xml.StartElement:
			switch depth++; {
			case depth > maxDepth:
				err = errors.New("its XML is nested too deeply")
			case t.Name.Local == "sheetData":
				inCells = true
			case t.Name.Local == "mergeCell":
				err = s.merge(attribute(t, "ref"))
			case inCells:
				err = s.start(t)
			}
		case xml.CharData:
			if s.inValue && len(t) > 0 {
				s.value, s.whole = true, wholeNumber(s.stored, t)
			}
		case xml.EndElement:
			depth--
			s.inValue, inCells = false, inCells && t.Name.Local != "sheetData"
			if inCells && t.Name.Local == "c" {
				err = s.endCell()
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (s *survey) start(e xml.StartElement) (err error) {
	switch e.Name.Local {
	case "row":
		row := s.row + 1
		if r := attribute(e, "r"); r != "" {
			row, _ = strconv.Atoi(r)
		}
		if row <= s.row || row > excelize.TotalRows {
			return errDisorder
		}
		s.row, s.column = row, 0
	case "c":
		column := s.column + 1
		if r := attribute(e, "r"); r != "" {
			column, _, err = excelize.CellNameToCoordinates(r)
		}
		if err != nil || s.row == 0 || column <= s.column || column > excelize.MaxColumns {
			return errDisorder
		}
		s.column, s.stored, s.style = column, attribute(e, "t"), 0
		s.formula, s.slot, s.value = false, false, false
		if style := attribute(e, "s"); style != "" {
			s.style, err = strconv.Atoi(style)
		}
	case "f":
		s.formula = true
	case "v", "t":
		s.slot, s.inValue = true, true
	}
	return err
}

func (s *survey) endCell() error {
	var cell Cell
	switch {
	case !s.value && !s.formula:
		return nil
	case s.column > MaxColumns:
		return errTooWide
	case !s.value && (s.stored != "str" || !s.slot): // a formula may well give empty text
		cell.Kind = Unsaved
	case s.stored == "e":
		cell.Kind = Failed
	case s.stored == "d":
		cell.Kind = Date
	case s.stored == "b":
		cell.Text = strings.ToUpper(strconv.FormatBool(s.whole == 1))
	case s.stored == "s":
		s.shared = append(s.shared, s.whole)
	case s.stored == "" || s.stored == "n":
		cell.Kind = s.format(s.style)
	}
	if len(s.rows) == 0 || s.rows[len(s.rows)-1].Number != s.row {
		s.rows = append(s.rows, Row{Number: s.row})
	}
	row := &s.rows[len(s.rows)-1]
	added := s.column - len(row.Cells)
	if added < 1 {
		return errDisorder
	}
	if s.cells += added; s.cells > MaxCells {
		return errTooManyCells
	}
	row.Cells = append(row.Cells, make([]Cell, added)...)
	row.Cells[s.column-1] = cell
	return nil
}

func (s *survey) merge(ref string) error {
	from, to, isRange := strings.Cut(ref, ":")
	if !isRange {
		return nil
	}
	left, top, errFrom := excelize.CellNameToCoordinates(from)
	right, bottom, errTo := excelize.CellNameToCoordinates(to)
	s.merges = append(s.merges, Merge{min(top, bottom), min(left, right), max(top, bottom), max(left, right)})
	return errors.Join(errFrom, errTo)
}

// literals matches the parts of a number format that are not its digits or its date fields.
var literals = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]]*\]|general|standard`)

// format returns the kind of a number in this style. The built-in formats are those of ECMA-376, 18.8.30.
func (w *workbook) format(style int) Kind {
	kind, known := w.formats[style]
	if known {
		return kind
	}
	s, err := w.GetStyle(style)
	if err != nil {
		return Number
	}
	code, id := "", s.NumFmt
	if s.CustomNumFmt != nil {
		code = strings.ToLower(literals.ReplaceAllString(*s.CustomNumFmt, ""))
	}
	switch {
	case strings.ContainsAny(code, "ymdhs"), id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 45 && id <= 47, id >= 50 && id <= 58:
		kind = Date
	case strings.Contains(code, "%"), id == 9, id == 10:
		kind = Percent
	case strings.Contains(code, "#,#"), id == 3, id == 4:
		kind = Grouped
	case strings.HasPrefix(code, "00"):
		kind = Padded
	default:
		kind = Number
	}
	w.formats[style] = kind
	return kind
}
