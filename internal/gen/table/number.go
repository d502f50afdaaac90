package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// maxInt is the last of the whole numbers that JavaScript holds without gaps.
const maxInt = 1 << 53

// marks says which decimal marks a table's text is seen to use. It settles a number such as 1.234.
type marks struct {
	point, comma bool
	// semicolons separate the cells, as they do where the comma is the decimal mark.
	semicolons bool
}

var (
	spelling  = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")
	twoFaced  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	ungrouped = regexp.MustCompile(`^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$`)
	grouped   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?|(?:[ ']\d{3})+(?:[.,]\d+)?)$`)
	dateLike  = regexp.MustCompile(`^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*|\d{1,2}[-/:]\d{1,2}(:\d\d)?|\d{1,2}[-. ]+\pL{3,4}\.?(-\d+)?|\pL{3}[- ]\d{2}|.*\d月.*)$`)
)

func tidy(text string) string {
	return strings.TrimPrefix(spelling.Replace(width.Fold.String(text)), "'")
}

// plain rewrites a number as Go reads it, and returns the decimal mark that it had, or 0.
// It takes the mark of a twoFaced number for a decimal one.
func plain(text string) (number string, mark byte, ok bool) {
	if !ungrouped.MatchString(text) {
		if !grouped.MatchString(text) {
			return "", 0, false
		}
		first := strings.IndexAny(text, ".,' ")
		if text = strings.ReplaceAll(text, text[first:first+1], ""); !ungrouped.MatchString(text) {
			text = strings.NewReplacer(" ", "", "'", "").Replace(text)
		}
	}
	if i := strings.IndexAny(text, ".,"); i >= 0 {
		mark = text[i]
	}
	return strings.Replace(text, ",", ".", 1), mark, true
}

func (m *marks) observe(text string) {
	if !strings.ContainsAny(text, ".,．，") {
		return
	}
	if text = strings.TrimSpace(strings.TrimSuffix(tidy(text), "%")); !twoFaced.MatchString(text) {
		_, mark, ok := plain(text)
		if ok && mark == 0 { // the mark that it has groups thousands, so the other is the decimal one
			mark = '.'
			if strings.Contains(text, ".") {
				mark = ','
			}
		}
		m.point, m.comma = m.point || mark == '.', m.comma || mark == ','
	}
}

// settled says whether the table shows that this is its decimal mark.
func (m marks) settled(mark byte) bool {
	if mark == ',' {
		return m.comma && !m.point
	}
	return !m.comma && (m.point || !m.semicolons)
}

// read is plain with messages. stored says that a workbook holds the text as a number.
func (m marks) read(text string, stored, whole bool) (string, error) {
	number, mark, ok := plain(text)
	switch {
	case !ok && dateLike.MatchString(text):
		return "", errors.New("looks like a date, which Excel may have made of a number; format the column as Number and type it again")
	case !ok && strings.HasPrefix(text, "="):
		return "", errors.New("is a formula as text, with no value; type the number")
	case !ok:
		return "", errors.New("is not a number")
	case !stored && twoFaced.MatchString(text) && (whole || !m.settled(mark)):
		thousands := strings.Replace(number, ".", "", 1)
		if whole {
			return "", fmt.Errorf("is ambiguous, as %q may mark thousands or decimals; write a whole number with no mark, such as %s", mark, thousands)
		}
		return "", fmt.Errorf("is ambiguous, as %q may mark thousands or decimals in this table; write %s or %s0", mark, thousands, text)
	}
	return number, nil
}

func (m marks) parseInt(text string, stored bool) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		if text, err = m.read(tidy(text), stored, true); err != nil {
			return 0, err
		}
		digits, fraction, _ := strings.Cut(text, ".")
		if strings.ContainsAny(text, "eE") {
			return 0, errors.New("has an exponent, so Excel may have dropped digits; format the column as Text and type all of them")
		}
		if n, err = strconv.ParseInt(digits, 10, 64); strings.Trim(fraction, "0") != "" || errors.Is(err, strconv.ErrSyntax) {
			return 0, errors.New("is not a whole number; round it, or make the column a float")
		}
	}
	if n > maxInt || n < -maxInt { // ParseInt clamps
		return 0, fmt.Errorf("is beyond ±%d, the limit of an int; make the column a string", int64(maxInt))
	}
	return n, nil
}

func (m marks) parseFloat(text string, stored bool) (float64, error) {
	text, percent := strings.CutSuffix(tidy(text), "%")
	number, err := m.read(strings.TrimSpace(text), stored, false)
	if err != nil {
		return 0, err
	}
	if percent {
		number += "e-2" // dividing would round twice
	}
	n, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, errors.New("is not a number that a float can hold")
	}
	if n == 0 {
		return 0, nil // not -0
	}
	return n, nil
}

// observeCell passes over a list of one item with a comma, which may have been meant to separate two.
func (m *marks) observeCell(text string, list bool) {
	if !list {
		m.observe(text)
	} else if text = tidy(text); strings.Contains(text, "|") || !strings.Contains(text, ",") {
		for item := range strings.SplitSeq(text, "|") {
			m.observe(strings.TrimSpace(item))
		}
	}
}
