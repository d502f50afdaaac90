package config

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Key describes a setting or a section, for the manual.
type Key struct {
	// Path has NAME for a map's key, and [] for a list's item.
	Path string
	// Type is empty for a section, whose keys follow it.
	Type string
	// Default is as a file would give it, or empty for an empty text or list.
	Default string
	// Variable is empty for a section, and inside a list.
	Variable string
	// Secret is true if Path with _file names a file that holds the value.
	Secret bool

	// Fields lead to its declaration from the named struct Holder, through unnamed ones.
	Holder reflect.Type
	Fields []string
}

// Describe returns every key of the struct that dst points to, in the order of the
// fields, with its present value as the default.
func Describe(dst any) []Key { return describe(reflect.ValueOf(dst).Elem(), Key{}) }

// describe returns the keys below the section v.
func describe(v reflect.Value, at Key) []Key {
	if v.Type().Name() != "" {
		at.Holder, at.Fields = v.Type(), nil
	}
	var keys []Key
	for _, f := range ownFields(v.Type()) {
		k := Key{Path: join(at.Path, f.name), Holder: at.Holder, Fields: slices.Concat(at.Fields, []string{v.Type().Field(f.index[0]).Name})}
		value := v.FieldByIndex(f.index)
		if f.name == "" {
			keys = append(keys, describe(value, k)...)
			continue
		}
		twin, _ := fieldNamed(v.Type(), f.name+fileSuffix)
		k.Secret = twin.isFile
		keys = append(keys, describeValue(value, k)...)
	}
	return keys
}

func describeValue(v reflect.Value, k Key) []Key {
	switch shapeOf(v.Type()) {
	case pointer:
		if v.IsNil() {
			return describeValue(fresh(v.Type().Elem()), k)
		}
		return describeValue(v.Elem(), k)
	case section:
		return append([]Key{k}, describe(v, k)...)
	case table:
		k.Path = join(k.Path, anyName)
		return describeValue(fresh(v.Type().Elem()), k)
	case list:
		if shapeOf(v.Type().Elem()) == section {
			k.Path += "[]"
			return describeValue(fresh(v.Type().Elem()), k)
		}
	case scalar:
	}
	k.Type, k.Default = typeName(v.Type()), textOf(v)
	if !strings.Contains(k.Path, "[]") {
		k.Variable = variableName(k.Path)
	}
	return []Key{k}
}

func typeName(t reflect.Type) string {
	switch v := reflect.New(t); {
	case shapeOf(t) == list:
		return "list"
	case t == reflect.TypeFor[time.Duration](), t.Name() == "Duration":
		return "duration"
	case v.Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case t.Kind() == reflect.Bool:
		return "boolean"
	case v.Elem().CanInt(), v.Elem().CanUint():
		return "integer"
	case v.Elem().CanFloat():
		return "number"
	}
	return "text"
}

var idleUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func textOf(v reflect.Value) string {
	if typeName(v.Type()) == "duration" {
		return idleUnits.Replace(time.Duration(v.Int()).String())
	}
	if m, ok := reflect.TypeAssert[encoding.TextMarshaler](v); ok {
		text, _ := m.MarshalText() // a default can be written
		return string(text)
	}
	if v.Kind() == reflect.Struct && v.IsZero() {
		return ""
	}
	if shapeOf(v.Type()) != list {
		return fmt.Sprint(v.Interface())
	}
	items := make([]string, v.Len())
	for i := range items {
		items[i] = textOf(v.Index(i))
	}
	return strings.Join(items, ", ")
}
