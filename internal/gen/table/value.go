package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
	"github.com/muster/muster/internal/gen/sheet"
)

// excelDigits is how many digits of a number Excel keeps. It turns the rest into zeros.
const excelDigits = 15

var bools = map[string]bool{
	"true": true, "yes": true, "y": true, "1": true, "wahr": true, "vrai": true, "verdadero": true, "истина": true, "是": true,
	"false": false, "no": false, "n": false, "0": false, "falsch": false, "faux": false, "falso": false, "ложь": false, "否": false,
}

// doubt says why a cell may not hold what the designer meant.
func (c *column) doubt(cell sheet.Cell) error {
	digits := strings.TrimPrefix(cell.Text, "-")
	switch {
	case cell.Kind == sheet.Unsaved:
		return errors.New("the formula has no saved value; open the workbook in Excel or LibreOffice and save it")
	case cell.Kind == sheet.Failed:
		return fmt.Errorf("the formula gives the error %s; repair it", cell.Text)
	case cell.Kind == sheet.Date:
		return errors.New("Excel has made a date or a time of this cell; format it as Text or Number and type it again") //nolint:staticcheck // a proper name
	case cell.Kind == sheet.Percent && c.Kind != schema.Float:
		return fmt.Errorf("the cell shows a percentage and holds %s; make the column a float, or format the cell as Number or Text and type it again", cell.Text)
	case cell.Kind == sheet.Padded && c.Kind == schema.String:
		return fmt.Errorf("the cell holds the number %s and only shows leading zeros; format it as Text and type it again", cell.Text)
	case cell.Kind == sheet.Grouped && c.List && len(digits) > 3:
		return fmt.Errorf("the cell holds the one number %s, which Excel may have made of a list; format it as Text, and put | between items", cell.Text)
	case cell.Numeric() && c.Kind != schema.Float && len(digits) > excelDigits && !strings.Contains(digits, "."):
		return fmt.Errorf("%s has more than the %d digits that Excel keeps; format the cell as Text and type it again", problem.Quote(cell.Text), excelDigits)
	}
	return nil
}

// appendCell appends a cell as JSON.
func (c *column) appendCell(out []byte, cell sheet.Cell, m marks) ([]byte, error) {
	if cell.Empty() {
		switch {
		case c.empty != nil:
			return append(out, c.empty...), nil
		case c.Ref != "":
			return out, fmt.Errorf("the cell is empty; give an id of %s, or allow none with ref(%[1]s)? in the header", c.Ref)
		}
		return out, errors.New("the cell is empty; fill it in, or give the column a default with = in its header")
	}
	if err := c.doubt(cell); err != nil {
		return out, err
	}
	if !c.List {
		return c.appendValue(out, cell.Text, cell.Numeric(), m)
	}
	text := strings.ReplaceAll(cell.Text, "｜", "|")
	isNumber, decimalComma := c.Kind == schema.Int || c.Kind == schema.Float, c.Kind == schema.Float && (m.settled(',') || strings.Contains(text, "|"))
	if isNumber && (strings.ContainsAny(text, ";\n") || strings.Contains(text, ",") && !decimalComma || strings.Contains(text, " ") && !strings.Contains(text, "|")) {
		return out, fmt.Errorf("%s is ambiguous as a list; put | between items, as in 1|2|3, and write decimals with a point", problem.Quote(text))
	}
	before := byte('[')
	for item := range strings.SplitSeq(text, "|") {
		if item = strings.TrimSpace(item); item == "" {
			return out, fmt.Errorf("%s has an empty item; remove the extra |", problem.Quote(text))
		}
		var err error
		if out, err = c.appendValue(append(out, before), item, cell.Numeric(), m); err != nil {
			return out, err
		}
		before = ','
	}
	return append(out, ']'), nil
}

func (c *column) appendValue(out []byte, text string, stored bool, m marks) ([]byte, error) {
	var err error
	start := len(out)
	switch c.Kind {
	case schema.String:
		out = appendJSON(out, text)
	case schema.Int:
		var n int64
		n, err = m.parseInt(text, stored)
		out = strconv.AppendInt(out, n, 10)
	case schema.Float:
		var n float64
		n, err = m.parseFloat(text, stored)
		out = appendJSON(out, n)
	case schema.Bool:
		value, known := bools[fold(text)]
		if out = strconv.AppendBool(out, value); !known {
			err = errors.New("is neither true nor false")
		}
	case schema.Enum:
		value, known := c.enum[fold(text)]
		if out = appendJSON(out, value); !known {
			err = fmt.Errorf("is not one of %s", problem.Quote(strings.Join(c.Values, "|")))
		}
	}
	if err == nil && c.target != nil && c.target.ids[string(out[start:])] == 0 {
		err = fmt.Errorf("is no id of the table %s", c.Ref)
	}
	if err != nil {
		return out, fmt.Errorf("%s %w", problem.Quote(text), err)
	}
	return out, nil
}

func appendJSON[T string | float64](out []byte, value T) []byte {
	encoded, _ := json.Marshal(value) // a float is finite by now
	return append(out, encoded...)
}
