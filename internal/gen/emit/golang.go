package emit

import (
	"bytes"
	"fmt"
	"go/format"
	"go/token"
	"strings"

	"github.com/muster/muster/internal/gen/schema"
)

// BundleFile is what the Go source embeds from its own folder.
const BundleFile = "bundle.bin"

var goTypes = map[schema.Kind]string{schema.String: "string", schema.Int: "int64", schema.Float: "float64", schema.Bool: "bool"}

func goMap(m schema.Map) string { return exported(m.Name) + "Map" }

func enumConstant(t *schema.Table, c *schema.Column, value string) string {
	return enumType(t, c) + pascal(schema.SpellSigns(value))
}

// Go returns the source of the package in this folder. source is the data's folder from the module's root.
func Go(s *schema.Schema, folder, source string) ([]byte, error) {
	name := strings.Join(schema.Words(folder), "")
	if token.IsIdentifier(folder) {
		name = folder
	}
	if !token.IsIdentifier(name) || name == "_" {
		return nil, fmt.Errorf("the folder %q makes no name for a Go package; choose one such as gamedata", folder)
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n\n// Package %s reads the game's tables and maps.\npackage %[2]s\n\n", Header, name)
	b.WriteString("import (\n_ \"embed\" // for the bundle\n\n\"github.com/muster/muster/game/content\"\n)\n\n")
	var needs string
	for _, t := range s.Tables {
		goTable(&b, t)
		needs += ", " + exported(t.Name)
	}
	for _, m := range s.Maps {
		fmt.Fprintf(&b, "// %s is the map %s.%s\nvar %[1]s = content.NewMap(%[2]q)\n\n", goMap(m), m.Name, serverNote(m.ServerOnly))
		needs += ", " + goMap(m)
	}
	fmt.Fprintf(&b, "//go:embed %s\nvar packed []byte\n\n", BundleFile)
	b.WriteString("// Bundle is the data as it was when this file was made, with all that is server-only.\n// A program that never calls it, such as a client, is linked without that data.\n")
	fmt.Fprintf(&b, "func Bundle() content.Bundle {\n\treturn content.NewBundle(packed, %q%s)\n}\n", source, needs)
	return format.Source(b.Bytes())
}

func serverNote(serverOnly bool) string {
	if serverOnly {
		return " Clients do not get it."
	}
	return ""
}

func goTable(b *bytes.Buffer, t *schema.Table) {
	fmt.Fprintf(b, "// %s is a row of the table %s.\ntype %[1]s struct {\n", rowType(t), t.Name)
	var signatures string
	for _, c := range t.Columns {
		kind := goTypes[c.Kind]
		if c.Kind == schema.Enum {
			kind = enumType(t, c)
		}
		if c.List {
			kind = "[]" + kind
		}
		if note := strings.TrimSpace(c.RefNote() + serverNote(c.ServerOnly)); note != "" {
			fmt.Fprintf(b, "// %s\n", note)
		}
		fmt.Fprintf(b, "%s %s `json:%q`\n", exported(c.Name), kind, c.Name)
		signatures += fmt.Sprintf(", %q", c.Signature())
	}
	fmt.Fprintf(b, "}\n\n// %s is the table %s.%s\n", exported(t.Name), t.Name, serverNote(t.ServerOnly))
	fmt.Fprintf(b, "var %s = content.NewTable(%q, func(r *%s) %s { return r.ID }%s)\n\n", exported(t.Name), t.Name, rowType(t), goTypes[t.ID.Kind], signatures)
	for _, c := range t.Columns {
		if c.Kind != schema.Enum {
			continue
		}
		fmt.Fprintf(b, "// %s is a value of the column %s of %s. Later data may have more than these.\ntype %[1]s string\n\n", enumType(t, c), c.Name, t.Name)
		fmt.Fprintf(b, "// The values of %s.\nconst (\n", enumType(t, c))
		for _, value := range c.Values {
			fmt.Fprintf(b, "%s %s = %q\n", enumConstant(t, c, value), enumType(t, c), value)
		}
		b.WriteString(")\n\n")
	}
}
