package csharp

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/muster/muster/internal/gen/schema"
)

// DataFile is the name of the file that [Data] returns.
const DataFile = "data.gen.cs"

const sdk = "global::Muster."

var columnTypes = map[schema.Kind]struct{ name, read string }{
	schema.String: {"string", "ReadString"}, schema.Enum: {"string", "ReadString"},
	schema.Int: {"long", "ReadLong"}, schema.Float: {"double", "ReadDouble"}, schema.Bool: {"bool", "ReadBool"},
}

// identifier joins a designer's words, as in IntervalMs and WeaponId.
func identifier(text string) string {
	var b strings.Builder
	for _, word := range schema.Words(text) {
		for i, r := range word {
			if i == 0 {
				r = unicode.ToUpper(r)
			}
			switch {
			case r > 0xffff: // C# has no such letter
				fmt.Fprintf(&b, "U%X", r)
			case b.Len() == 0 && unicode.IsDigit(r):
				b.WriteString("_" + string(r))
			default:
				b.WriteRune(r)
			}
		}
	}
	return b.String()
}

// literal is in ASCII, so that it means the same in whatever encoding a compiler reads it.
func literal(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '"' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteRune(rune(unit))
		}
	}
	return `"` + b.String() + `"`
}

func classScope(class string) scope { return newScope(append(slices.Clip(objectMembers), class)...) }

// Data returns the source for a game's tables and maps. It names nothing that is server-only.
func Data(s *schema.Schema, header string) []byte {
	tables := slices.DeleteFunc(slices.Clone(s.Tables), func(t *schema.Table) bool { return t.ServerOnly })
	types, rows := newScope("Tables", "Maps"), map[*schema.Table]string{}
	for _, t := range tables {
		rows[t] = types.claim(identifier(t.Name) + "Row")
	}
	c := begin(header)
	c.gap()
	c.open("namespace Muster.Generated")

	c.open("public static class Tables")
	names := classScope("Tables")
	for _, t := range tables {
		row := sdk + "Generated." + rows[t]
		kind := fmt.Sprintf("%sGameTable<%s, %s>", sdk, columnTypes[t.ID.Kind].name, row)
		c.gap()
		c.doc("The table " + t.Name + ".")
		c.line("public static readonly %s %s =", kind, names.claim(identifier(t.Name)))
		c.line("    new %s(%s, json => new %s(json), row => row.Id);", kind, literal(t.Name), row)
	}
	c.close()

	c.gap()
	c.open("public static class Maps")
	names = classScope("Maps")
	for _, m := range s.Maps {
		if !m.ServerOnly {
			c.gap()
			c.doc("The map " + m.Name + ".")
			c.line("public static readonly %sDerived<%[1]sGameMap> %s =", sdk, names.claim(identifier(m.Name)))
			c.line("    new %sDerived<%[1]sGameMap>(data => data.Map(%s));", sdk, literal(m.Name))
		}
	}
	c.close()

	for _, t := range tables {
		c.row(t, rows[t], types)
	}
	c.close()
	return c.text
}

func (c *code) row(t *schema.Table, class string, types scope) {
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(column *schema.Column) bool { return column.ServerOnly })
	names := classScope(class)
	fields, enums := map[*schema.Column]string{t.ID: names.claim("Id")}, map[*schema.Column]string{}
	c.gap()
	c.doc("A row of the table " + t.Name + ".")
	c.open("public sealed partial class %s", class)
	for _, column := range columns {
		if column != t.ID {
			fields[column] = names.claim(identifier(column.Name))
		}
		c.doc(column.RefNote())
		if column.Kind == schema.Enum {
			enums[column] = types.claim(identifier(t.Name) + identifier(column.Name))
			c.doc("Its values are in " + enums[column] + ".")
		}
		switch kind := columnTypes[column.Kind].name; {
		case column.List:
			c.line("public readonly global::System.Collections.Generic.IReadOnlyList<%s> %s = global::System.Array.Empty<%[1]s>();", kind, fields[column])
		case kind == "string":
			c.line(`public readonly string %s = "";`, fields[column])
		default:
			c.line("public readonly %s %s;", kind, fields[column])
		}
	}
	c.gap()
	c.open("internal %s(%sContentReader json)", class, sdk)
	c.open("for (string key = json.FirstKey(); key != null; key = json.NextKey())")
	c.open("switch (key)")
	for _, column := range columns {
		read := columnTypes[column.Kind].read + "()"
		if column.List {
			read = "ReadList(item => item." + read + ")"
		}
		c.line("case %s: %s = json.%s; break;", literal(column.Name), fields[column], read)
	}
	c.line("default: json.Skip(); break;")
	for range 4 {
		c.close()
	}
	for _, column := range columns {
		if column.Kind == schema.Enum {
			c.values(t, column, enums[column])
		}
	}
}

// values writes constants and no enum, which could not hold a value that later data adds.
func (c *code) values(t *schema.Table, column *schema.Column, class string) {
	c.gap()
	c.doc(fmt.Sprintf("The values of the column %s of %s. Later data may have more than these.", column.Name, t.Name))
	c.open("public static class %s", class)
	names := classScope(class)
	for _, value := range column.Values {
		c.line("public const string %s = %s;", names.claim(identifier(schema.SpellSigns(value))), literal(value))
	}
	c.close()
}
