package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/internal/gen/problem"
)

// searchedBytes is how far into a text its header may stand.
const searchedBytes = 256 << 10

// ReadCSV returns nil if it adds a problem. The separator is the one that makes the widest header,
// which is the first row with a cell that isID accepts.
func ReadCSV(file string, data []byte, isID func(string) bool, problems *problem.List) *Sheet {
	s := &Sheet{Name: strings.TrimSuffix(path.Base(file), path.Ext(file)), At: problem.Place{File: file}}
	text, ok := s.decode(data, problems)
	if !ok {
		return nil
	}
	s.Separator, _ = widestHeader(text, isID)
	reader := newReader(text, s.Separator)
	before, cellCount, breaksInCells := problems.Count(), 0, 0
	for {
		record, err := reader.Read()
		if malformed, is := errors.AsType[*csv.ParseError](err); is {
			problems.Add(s.At.At(malformed.StartLine-breaksInCells, 0),
				`a quotation mark is out of place or never closed; put a cell that has one in quotes and double it, as in "5"" gun"`)
			continue
		} else if err != nil {
			break
		}
		line, _ := reader.FieldPos(0)
		number, fields := line-breaksInCells, len(record)
		for len(record) > 0 && record[len(record)-1] == "" {
			record = record[:len(record)-1]
		}
		if len(record) > MaxColumns {
			problems.Add(s.At.At(number, 0), "%v", errTooWide)
			return nil
		}
		if cellCount += len(record); cellCount > MaxCells {
			problems.Add(s.At, "%v", errTooManyCells)
			return nil
		}
		cells := make([]Cell, len(record))
		for i, field := range record {
			cells[i] = newCell(field, Text)
			breaksInCells += strings.Count(field, "\n")
		}
		s.add(number, cells, fields)
	}
	if problems.Count() > before {
		return nil
	}
	return s
}

// decode goes by a byte order mark, or else by a name such as weapons.gbk.csv, and takes the encoding off s.Name.
// It does not guess, as most text in one legacy encoding is valid in another.
func (s *Sheet) decode(data []byte, problems *problem.List) (text string, ok bool) {
	named := encoding.Nop
	suffix := path.Ext(s.Name)
	if e, err := htmlindex.Get(strings.TrimPrefix(suffix, ".")); err == nil {
		// Aliases such as korean and l1 are more likely a part of the table's name.
		if standard, _ := htmlindex.Name(e); strings.EqualFold(suffix, "."+standard) {
			named, s.Name = e, strings.TrimSuffix(s.Name, suffix)
		}
	}
	if named != encoding.Nop && named != unicode.UTF8 && isUTF8Instead(data, suffix[1:]) {
		problems.Add(s.At, "the text is UTF-8, and the file's name says otherwise; take %s out of the name", suffix)
		return "", false
	}
	if bytes.HasPrefix(data, zipStart) || bytes.HasPrefix(data, oleStart) {
		problems.Add(s.At, `this is a workbook with the name of a text file; save it as "CSV UTF-8" or as .xlsx`)
		return "", false
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), data)
	text = lineBreaks.Replace(string(decoded))
	bad := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
	if err != nil || bad >= 0 {
		problems.Add(s.At.At(1+strings.Count(text[:max(bad, 0)], "\n"), 0),
			`the text is not UTF-8, or is damaged; save it as "CSV UTF-8", or put its encoding in the file's name, as in %[1]s.gbk.csv or %[1]s.windows-1252.csv`, s.Name)
		return "", false
	}
	return text, true
}

// multiByte lists the encodings in which a character of two bytes is often valid UTF-8 by chance, as 毛 is in GBK.
var multiByte = []string{"gbk", "gb18030", "big5", "shift_jis", "euc-jp", "euc-kr", "utf-16le", "utf-16be"}

// isUTF8Instead says whether the bytes overrule the encoding that a file's name gives.
func isUTF8Instead(data []byte, named string) bool {
	telling := 2
	if slices.Contains(multiByte, strings.ToLower(named)) {
		telling = 3
	}
	return utf8.Valid(data) && bytes.ContainsFunc(data, func(r rune) bool { return utf8.RuneLen(r) >= telling })
}

// StartsLikeTable says whether the first lines of a text in any encoding hold a header of two or more cells.
func StartsLikeTable(data []byte, isID func(string) bool) bool {
	const searchedLines = 20
	start, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data[:min(len(data), searchedBytes)])
	text := strings.ReplaceAll(string(start), "\x00", "") // for UTF-16 with no byte order mark
	lines := strings.SplitAfterN(lineBreaks.Replace(text), "\n", searchedLines+1)
	_, width := widestHeader(strings.Join(lines[:min(len(lines), searchedLines)], ""), isID)
	return width > 1
}

func widestHeader(text string, isID func(string) bool) (separator rune, width int) {
	width = -1
	for _, candidate := range ",;\t|" {
		if w := headerWidth(text, candidate, isID); w > width {
			separator, width = candidate, w
		}
	}
	return separator, width
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator != '\t' // which would swallow empty cells
	return r
}

// headerWidth is 0 if the start of the text has no header.
func headerWidth(text string, separator rune, isID func(string) bool) int {
	reader := newReader(text[:min(len(text), searchedBytes)], separator)
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return 0
		}
		if err == nil && slices.ContainsFunc(record, isID) {
			return len(record)
		}
	}
}
