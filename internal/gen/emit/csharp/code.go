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

// Code gathers lines, and indents them by their braces.
type Code struct {
	text  []byte
	depth int
	fresh bool // the last line opened a block
}

// Line adds one line.
func (c *Code) Line(format string, args ...any) {
	c.text = append(c.text, strings.Repeat("    ", c.depth)...)
	c.text = append(fmt.Appendf(c.text, format, args...), '\n')
	c.fresh = false
}

// Gap adds an empty line, unless a block has just begun.
func (c *Code) Gap() {
	if !c.fresh {
		c.text = append(c.text, '\n')
	}
}

// Open adds a line and begins its block.
func (c *Code) Open(format string, args ...any) {
	c.Line(format, args...)
	c.Line("{")
	c.depth++
	c.fresh = true
}

// Close ends a block.
func (c *Code) Close() {
	c.depth--
	c.Line("}")
}

// Doc adds a documentation comment, unless the text is blank.
func (c *Code) Doc(text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) == 1 {
		if lines[0] != "" {
			c.Line("/// <summary>%s</summary>", escape(lines[0]))
		}
		return
	}
	c.Line("/// <summary>")
	for _, line := range lines {
		c.Line("%s", strings.TrimSpace("/// "+strings.TrimSpace(escape(line))))
	}
	c.Line("/// </summary>")
}

// Bytes returns all the lines.
func (c *Code) Bytes() []byte { return c.text }
