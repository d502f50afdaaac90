package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
)

// column is a header cell, with what only reading needs.
type column struct {
	*schema.Column
	// preset is the default as it was written, and empty is the JSON of an empty cell, or nil if that is an error.
	preset string
	empty  []byte
	// enum holds the values by their lower case.
	enum   map[string]string
	target *Table
}

var (
	serverWord = regexp.MustCompile(`(?i)[\s\p{Zs}]+server$`)
	// strayServer matches a near miss of serverWord in a name or a default, in lower case.
	strayServer = regexp.MustCompile(`(^|[^\pL_])server([^\pL_]|$)|server[_ -]?only`)
	// headerWord matches what other tools keep in further header rows, in lower case.
	headerWord = regexp.MustCompile(`^((u?int|float)(8|16|32|64)?|integer|long|double|number|str|string|text|bool|boolean|(enum|ref)(\(.*\))?\??)(\[\])?$|^(client|all|both)$`)
	typeSyntax = regexp.MustCompile(`(?s)^([A-Za-z]+)\s*(?:\((.*)\))?\s*(\?)?\s*(\[\s*\])?$`)
	// wide maps the punctuation that a Chinese or Japanese keyboard types.
	wide = strings.NewReplacer("：", ":", "（", "(", "）", ")", "｜", "|", "？", "?", "［", "[", "］", "]")
)

// IsID says whether a cell is the header of an id column.
func IsID(cell string) bool {
	if end := strings.IndexAny(cell, ":：="); end >= 0 {
		cell = cell[:end]
	}
	words := strings.Fields(strings.ToLower(width.Fold.String(cell)))
	return slices.Equal(words, []string{"id"}) || slices.Equal(words, []string{"id", "server"})
}

// parseColumn reads NAME[:TYPE][=DEFAULT][ server].
func parseColumn(text string, at problem.Place) (*column, error) {
	c := &column{Column: &schema.Column{At: at, Kind: schema.String}}
	rest := serverWord.ReplaceAllString(text, "")
	c.ServerOnly = rest != text
	rest, c.preset, _ = strings.Cut(rest, "=")
	c.preset = strings.TrimSpace(c.preset)
	name, kind, typed := strings.Cut(wide.Replace(rest), ":")
	name, kind = strings.TrimSpace(name), strings.TrimSpace(kind)
	if serverWord.MatchString(name) || serverWord.MatchString(kind) {
		return nil, errors.New("the word server goes last, as in drop_rate:float=0 server; if it is part of the name, join it with _")
	}
	var err error
	if c.Name, err = schema.Name(name); err == nil && typed {
		err = c.parseType(kind)
	}
	if err == nil && !c.ServerOnly {
		err = c.checkPublic(name)
	}
	if err != nil || c.Name != "id" {
		return c, err
	}
	switch {
	case c.ServerOnly:
		return nil, errors.New("the id column cannot be server-only; to hide the whole table, move it into the folder server")
	case c.List || c.Ref != "" || c.preset != "" || c.Kind != schema.String && c.Kind != schema.Int:
		return nil, errors.New("the id column is id or id:int, with no default")
	}
	return c, nil
}

// checkPublic refuses a column that clients would get although its header seems to say otherwise.
func (c *column) checkPublic(name string) error {
	const advice = "to hide the column, end its header with a space and the word server"
	switch {
	case c.Name != "server" && strayServer.MatchString(fold(name)):
		return fmt.Errorf("clients would get %s; %s, or else rename it, as in server_name", problem.Quote(name), advice)
	case c.Kind != schema.Enum && c.Ref == "" && strayServer.MatchString(fold(c.preset)): // those defaults must be known values
		return fmt.Errorf("%s reads as the default, and clients would get the column; %s, or else put that text in the cells", problem.Quote(c.preset), advice)
	}
	return nil
}

func (c *column) parseType(text string) (err error) {
	unknown := fmt.Errorf("%s is no type; there are int, float, bool, string, enum(a|b), ref(table) and ref(table)?, and lists such as int[]", problem.Quote(text))
	parts := typeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return unknown
	}
	kind, argument := schema.Kind(strings.ToLower(parts[1])), parts[2]
	c.Optional, c.List = parts[3] != "", parts[4] != ""
	if c.Optional && (kind != "ref" || c.List) {
		return errors.New("only ref(table) takes a ?; a list may always be empty, and other columns take a default, as in damage:int=0")
	}
	switch {
	case kind == "ref" && argument != "":
		c.Ref, err = schema.Name(argument)
		return err
	case kind == schema.Enum && argument != "":
		c.Kind, c.enum = kind, map[string]string{}
		for value := range strings.SplitSeq(argument, "|") {
			value = strings.TrimSpace(value)
			if _, twice := c.enum[fold(value)]; twice || value == "" || strings.ContainsAny(value, ",;") {
				return fmt.Errorf("the enum's value %s is empty, is there twice, or has a comma or a semicolon; write them as in enum(a|b|c)", problem.Quote(value))
			}
			c.enum[fold(value)], c.Values = value, append(c.Values, value)
		}
		return nil
	case argument == "" && slices.Contains([]schema.Kind{schema.String, schema.Int, schema.Float, schema.Bool}, kind):
		c.Kind = kind
		return nil
	}
	return unknown
}

func fold(text string) string { return strings.ToLower(width.Fold.String(text)) }
