package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/gen/schema"
)

var (
	tsTypes = map[schema.Kind]string{schema.String: "string", schema.Int: "number", schema.Float: "number", schema.Bool: "boolean"}
	// tsReserved holds what a module cannot name a constant.
	tsReserved = strings.Fields(`arguments await break case catch class const continue debugger default delete do else enum
		eval export exports extends false finally for function globalThis if implements import in instanceof interface let new null package
		private protected public require return static super switch this throw true try typeof undefined var void while with yield`)
)

func camel(name string) string {
	first, rest, _ := strings.Cut(name, "_")
	return first + pascal(rest)
}

func tsMap(m schema.Map) string { return camel(m.Name) + "Map" }

func tsTable(t *schema.Table) string {
	if slices.Contains(tsReserved, camel(t.Name)) {
		return camel(t.Name) + "Table"
	}
	return camel(t.Name)
}

func tsString(text string) string {
	quoted, _ := json.Marshal(text) // any string has a JSON form
	return string(quoted)
}

// TypeScript returns a module with no imports. It names nothing that is server-only.
func TypeScript(s *schema.Schema) []byte {
	var b bytes.Buffer
	for _, t := range s.Tables {
		if !t.ServerOnly {
			writeTSTable(&b, t)
		}
	}
	for _, m := range s.Maps {
		if !m.ServerOnly {
			fmt.Fprintf(&b, "\n/** The map %s. */\nexport const %s = %s;\n", m.Name, tsMap(m), tsString(m.Name))
		}
	}
	if b.Len() == 0 {
		b.WriteString("\nexport {};\n")
	}
	return append([]byte(Header+"\n"), b.Bytes()...)
}

func writeTSTable(b *bytes.Buffer, t *schema.Table) {
	var fields strings.Builder
	for _, c := range t.Columns {
		if c.ServerOnly {
			continue
		}
		kind := tsTypes[c.Kind]
		if c.Kind == schema.Enum {
			var values []string
			for _, value := range c.Values {
				values = append(values, tsString(value))
			}
			kind = enumType(t, c)
			fmt.Fprintf(b, "\n/** A value of the column %s of %s. Later data may have more than these. */\nexport type %s = %s;\n", c.Name, t.Name, kind, strings.Join(values, " | "))
		}
		if c.List {
			kind = "readonly " + kind + "[]"
		}
		if note := c.RefNote(); note != "" {
			fmt.Fprintf(&fields, "  /** %s */\n", note)
		}
		fmt.Fprintf(&fields, "  readonly %s: %s;\n", c.Name, kind)
	}
	fmt.Fprintf(b, "\n/** A row of the table %s. */\nexport interface %s {\n%s}\n", t.Name, rowType(t), fields.String())
	fmt.Fprintf(b, "\n/** The table %s. Its `row` only carries the type. */\n", t.Name)
	fmt.Fprintf(b, "export const %s: { readonly table: string; readonly row?: %s } = { table: %s };\n", tsTable(t), rowType(t), tsString(t.Name))
}
