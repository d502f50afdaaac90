// Package schema describes tables and maps without their data. Readers make one, and emitters need nothing else.
package schema

import "github.com/muster/muster/internal/gen/problem"

// Schema has its tables and its maps sorted by name.
type Schema struct {
	Tables []*Table
	Maps   []Map
}

// Table has its columns in the designer's order.
type Table struct {
	Name       string
	At         problem.Place
	ServerOnly bool
	Columns    []*Column
	// ID is one of Columns.
	ID *Column
}

// Map is a Tiled map.
type Map struct {
	Name       string
	At         problem.Place
	ServerOnly bool
}

// Kind is the type of a value.
type Kind string

// The kinds. A reference has that of the ids that it refers to.
const (
	String Kind = "string"
	Int    Kind = "int"
	Float  Kind = "float"
	Bool   Kind = "bool"
	Enum   Kind = "enum"
)

// Column is one cell of a header.
type Column struct {
	Name string
	At   problem.Place
	Kind Kind
	List bool
	// Values holds those of an enum.
	Values []string
	// Ref is the table whose ids the column holds, if any. Only an Optional one may be empty.
	Ref        string
	Optional   bool
	ServerOnly bool
}

// Signature is NAME:TYPE, which changes only if the column's Go type does.
func (c *Column) Signature() string {
	if c.List {
		return c.Name + ":" + string(c.Kind) + "[]"
	}
	return c.Name + ":" + string(c.Kind)
}

// RefNote is a sentence about a reference for the comments of generated code, or empty.
func (c *Column) RefNote() string {
	switch {
	case c.Ref == "":
		return ""
	case c.List:
		return "Ids of the table " + c.Ref + "."
	case c.Optional && c.Kind == Int:
		return "An id of the table " + c.Ref + ", or 0."
	case c.Optional:
		return "An id of the table " + c.Ref + ", or empty."
	}
	return "An id of the table " + c.Ref + "."
}
