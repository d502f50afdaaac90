package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/muster/muster/internal/gen/problem"
)

// MaxUnzipped bounds all the parts of a workbook together.
const MaxUnzipped = 128 << 20

var (
	zipStart = []byte("PK\x03\x04")
	oleStart = []byte("\xd0\xcf\x11\xe0")
	// defaultName matches what spreadsheet programs call a new sheet, in their common languages.
	defaultName = regexp.MustCompile(`(?i)^(sheet|tabelle|tabellenblatt|feuil|feuille|hoja|foglio|planilha|plan|folha|blad|ark|arkusz|taul|sayfa|munka|list|лист|аркуш|工作表|シート|시트) ?\d+$|^sheet$`)
)

type workbook struct {
	*excelize.File
	formats map[int]Kind // by style
	cells   int          // toward MaxCells
	text    int          // the bytes of shared strings in cells, toward MaxUnzipped
}

// ReadXLSX returns the sheets that have values and are not notes, without those that it adds a problem for.
// Beside other sheets, one of prose is skipped: it has no two values in a row, and none that isID accepts.
func ReadXLSX(file string, data []byte, isID func(string) bool, problems *problem.List) (sheets []*Sheet, skipped []problem.Place) {
	at := problem.Place{File: file}
	w, err := openWorkbook(data)
	if err != nil {
		problems.Add(at, "%v", err)
		return nil, nil
	}
	defer func() { _ = w.Close() }() // it is all in memory
	parts, err := w.sheetParts()
	if err != nil {
		problems.Add(at, "%v", damaged(err))
		return nil, nil
	}
	for _, name := range w.GetSheetList() {
		part, isGrid := parts[name]
		if !isGrid || IsNote(strings.TrimSpace(name)) {
			continue
		}
		s := &Sheet{Name: name, At: problem.Place{File: file, Sheet: name}}
		if where, err := w.read(s, part); err != nil {
			problems.Add(where, "%v", err)
		} else if len(s.Rows) > 0 {
			sheets = append(sheets, s)
		}
	}
	if tables := slices.DeleteFunc(slices.Clone(sheets), func(s *Sheet) bool { return s.isProse(isID) }); len(tables) > 0 {
		for _, s := range sheets {
			if s.isProse(isID) {
				skipped = append(skipped, s.At)
			}
		}
		sheets = tables
	}
	if len(sheets) == 1 && defaultName.MatchString(sheets[0].Name) {
		sheets[0].Name = strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	return sheets, skipped
}

func (s *Sheet) isProse(isID func(string) bool) bool {
	return !slices.ContainsFunc(s.Rows, func(r Row) bool {
		last := len(r.Cells) - 1
		return isID(r.Cells[last].Text) || slices.ContainsFunc(r.Cells[:last], func(c Cell) bool { return !c.Empty() })
	})
}

func damaged(cause error) error {
	return fmt.Errorf("the workbook is damaged, half-saved or not in the .xlsx format (%w); save it again as .xlsx", cause)
}

func openWorkbook(data []byte) (*workbook, error) {
	if bytes.HasPrefix(data, oleStart) {
		return nil, errors.New("the workbook has a password, or is in the old .xls format; save it as .xlsx with no password")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	left := uint64(MaxUnzipped)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return nil, fmt.Errorf("the workbook is over %d MiB once unzipped; split it, or take its pictures out", MaxUnzipped>>20)
		}
		left -= part.UncompressedSize64
	}
	// Reading a part to its end proves its stated size and its checksum.
	for _, part := range archive.File {
		r, err := part.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		if err != nil {
			return nil, damaged(err)
		}
	}
	// With equal limits, no part goes to a temporary file.
	f, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: MaxUnzipped, UnzipXMLSizeLimit: MaxUnzipped, RawCellValue: true})
	if err != nil {
		return nil, damaged(err)
	}
	return &workbook{File: f, formats: map[int]Kind{}}, nil
}

func (w *workbook) part(name string) []byte {
	value, _ := w.Pkg.Load(name)
	data, _ := value.([]byte)
	return data
}

// sheetParts returns the XML of each sheet by name, without chart sheets.
func (w *workbook) sheetParts() (map[string][]byte, error) {
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		}
	}
	if xml.Unmarshal(w.part("xl/_rels/workbook.xml.rels"), &links) != nil || len(w.GetSheetList()) == 0 {
		return nil, errors.New("it has no list of sheets")
	}
	targets, charts := map[string]string{}, map[string]bool{}
	for _, link := range links.Relationship {
		target, absolute := strings.CutPrefix(strings.ReplaceAll(link.Target, `\`, "/"), "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		targets[link.ID], charts[link.ID] = target, path.Base(link.Type) == "chartsheet"
	}
	parts, taken := map[string][]byte{}, map[string]bool{}
	for _, s := range w.WorkBook.Sheets.Sheet {
		target := targets[s.ID]
		if _, twice := parts[s.Name]; twice || taken[target] || len(w.part(target)) == 0 {
			return nil, fmt.Errorf("the sheet %s has no cells of its own", problem.Quote(s.Name))
		}
		if taken[target] = true; !charts[s.ID] {
			parts[s.Name] = w.part(target)
		}
	}
	return parts, nil
}

// read fills in the text of the cells that survey has found. It streams, as excelize's other
// calls would allocate every cell that a sparse sheet spans.
func (w *workbook) read(s *Sheet, part []byte) (problem.Place, error) {
	found := survey{workbook: w}
	if err := found.run(part); errors.Is(err, errTooWide) {
		return s.At.At(found.row, found.column), err
	} else if errors.Is(err, errTooManyCells) {
		return s.At, err
	} else if err != nil {
		return s.At, damaged(err)
	}
	stream, err := w.Rows(s.Name)
	if err != nil {
		return s.At, damaged(err)
	}
	if _, err := stream.Columns(); err != nil { // before the first row, this only loads the shared strings
		return s.At, damaged(err)
	}
	if err := w.checkShared(found.shared); err != nil {
		return s.At, err
	}
	s.Merges = found.merges
	for number, rows := 1, found.rows; len(rows) > 0; number++ {
		if !stream.Next() {
			return s.At, damaged(io.ErrUnexpectedEOF)
		}
		texts, err := stream.Columns()
		if err != nil {
			return s.At, damaged(err)
		}
		if rows[0].Number != number {
			continue
		}
		cells := rows[0].Cells
		for i, text := range texts[:min(len(texts), len(cells))] {
			if cells[i].Numeric() {
				text = shown(text)
			}
			if cells[i].Text == "" {
				cells[i] = newCell(text, cells[i].Kind)
			}
		}
		s.add(number, cells, 0)
		rows = rows[1:]
	}
	return s.At, nil
}

// checkShared finds a string that is missing, which excelize would read as empty, and a long one that is used very often.
func (w *workbook) checkShared(uses []int) error {
	for _, i := range uses {
		if w.SharedStrings == nil || i < 0 || i >= len(w.SharedStrings.SI) {
			return damaged(errors.New("the text of a cell is missing"))
		}
		if w.text += len(w.SharedStrings.SI[i].String()) + len(w.SharedStrings.SI[i].R); w.text > MaxUnzipped {
			return fmt.Errorf("the cells hold over %d MiB of text; split the workbook", MaxUnzipped>>20)
		}
	}
	return nil
}

// shown rounds to the 15 digits that a spreadsheet shows, so that =0.1+0.2 is 0.3.
func shown(stored string) string {
	n, err := strconv.ParseFloat(stored, 64)
	if err != nil || !strings.ContainsAny(stored, ".eE") {
		return stored
	}
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 14, 64), 64)
	return strconv.FormatFloat(n, 'f', -1, 64)
}
