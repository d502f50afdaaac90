package csharp

import (
	"fmt"
	"strings"
	"unicode"
)

// escape makes one line of a documentation comment of any text.
func escape(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) { // C# also ends a line at U+0085, U+2028 and U+2029
			return ' '
		}
		return r
	}, text)
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

// code gathers lines, and indents them by their braces.
type code struct {
	text  []byte
	depth int
	fresh bool // the last line opened a block
}

// line adds one line.
func (c *code) line(format string, args ...any) {
	c.text = append(c.text, strings.Repeat("    ", c.depth)...)
	c.text = append(fmt.Appendf(c.text, format, args...), '\n')
	c.fresh = false
}

// gap adds an empty line, unless a block has just begun.
func (c *code) gap() {
	if !c.fresh {
		c.text = append(c.text, '\n')
	}
}

// open adds a line and begins its block.
func (c *code) open(format string, args ...any) {
	c.line(format, args...)
	c.line("{")
	c.depth++
	c.fresh = true
}

// close ends a block.
func (c *code) close() {
	c.depth--
	c.line("}")
}

// doc adds a documentation comment, unless the text is blank.
func (c *code) doc(text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) == 1 {
		if lines[0] != "" {
			c.line("/// <summary>%s</summary>", escape(lines[0]))
		}
		return
	}
	c.line("/// <summary>")
	for _, line := range lines {
		c.line("%s", strings.TrimSpace("/// "+strings.TrimSpace(escape(line))))
	}
	c.line("/// </summary>")
}
