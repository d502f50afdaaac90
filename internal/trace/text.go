package trace

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// WriteText prints one line for each event, whatever text the events hold.
func (t Timeline) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Flush reports a failed write.
	_, _ = fmt.Fprintf(table, "%s %s; times are UTC\n", Printable(t.Kind), Printable(t.ID))
	if t.Omitted > 0 {
		_, _ = fmt.Fprintf(table, "%d earlier events are left out\n", t.Omitted)
	}
	for _, e := range t.Events {
		line := Printable(e.Message)
		pair := func(key, value string) { line += " " + word(key) + "=" + word(value) }
		for _, id := range [][2]string{{Player, e.Player}, {Session, e.Session}, {Battle, e.Battle}} {
			if id[1] != "" && id[1] != t.ID {
				pair(id[0], id[1])
			}
		}
		for _, key := range slices.Sorted(maps.Keys(e.Details)) {
			pair(key, e.Details[key])
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
			e.Time.UTC().Format("2006-01-02 15:04:05.000"), word(e.Node), word(cmp.Or(string(e.Step), strings.ToUpper(e.Level))), line)
	}
	return table.Flush()
}

// Printable escapes what could end a line, drive a terminal or reorder what it shows.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) && r != utf8.RuneError {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// word quotes text that could pass for more than one value.
func word(text string) string {
	if text == "" || strings.ContainsAny(text, ` ="`) || Printable(text) != text {
		return strconv.Quote(text)
	}
	return text
}
