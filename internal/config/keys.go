package config

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// anyName stands for a map's key in a path.
const anyName = "NAME"

// Keys returns the path of every setting in dst, a struct or a pointer to one,
// in the order of the fields. NAME stands for a map's key, as in modes.NAME.time_limit.
func Keys(dst any) []string { return keysOf(reflect.TypeOf(dst), "") }

func keysOf(t reflect.Type, path string) []string {
	switch shapeOf(t) {
	case pointer:
		return keysOf(t.Elem(), path)
	case table:
		return keysOf(t.Elem(), join(path, anyName))
	case section:
		var keys []string
		for _, f := range fieldsOf(t) {
			keys = append(keys, keysOf(f.typ, join(path, f.name))...)
		}
		return keys
	default:
		return []string{path}
	}
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

// shape is how a Go type is written in the settings.
type shape int

const (
	scalar  shape = iota // one value
	list                 // a slice
	section              // a struct: fixed keys
	table                // a map: keys that the user chooses
	pointer              // whatever it points to
)

func shapeOf(t reflect.Type) shape {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return scalar
	}
	switch t.Kind() {
	case reflect.Pointer:
		return pointer
	case reflect.Struct:
		return section
	case reflect.Map:
		return table
	case reflect.Slice:
		return list
	default:
		return scalar
	}
}

type field struct {
	name  string // empty for an inline struct
	index []int
	typ   reflect.Type
	// secret is set for a key that may come from a file, and isFile for the key that
	// names that file. The two share an index.
	secret, isFile bool
}

// ownFields returns a struct's tagged fields.
func ownFields(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case options == "inline" && f.Type.Kind() == reflect.Struct && (f.IsExported() || f.Anonymous):
			fields = append(fields, field{index: f.Index, typ: f.Type})
		case name != "" && name != "-" && f.IsExported():
			fields = append(fields, field{name: name, index: f.Index, typ: f.Type, secret: isSecret(name, f)})
		}
	}
	return fields
}

// fieldsOf is ownFields with the inline structs spread out, and with the keys that
// name secrets' files.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	own := ownFields(t)
	for _, f := range own {
		if f.name != "" {
			file := field{name: f.name + fileSuffix, index: f.index, typ: reflect.TypeFor[string](), isFile: true}
			// A struct that declares that key reads the file itself.
			f.secret = f.secret && !slices.ContainsFunc(own, func(o field) bool { return o.name == file.name })
			if fields = append(fields, f); f.secret {
				fields = append(fields, file)
			}
			continue
		}
		for _, inner := range fieldsOf(f.typ) {
			inner.index = slices.Concat(f.index, inner.index)
			fields = append(fields, inner)
		}
	}
	return fields
}

func fieldNamed(t reflect.Type, name string) (field, bool) {
	for _, f := range fieldsOf(t) {
		if f.name == name {
			return f, true
		}
	}
	return field{}, false
}

// namesIn returns a map's keys in order.
func namesIn(m reflect.Value) []string {
	var names []string
	for _, key := range m.MapKeys() {
		names = append(names, key.String())
	}
	slices.Sort(names)
	return names
}

// fresh returns a settable value that holds t's defaults.
func fresh(t reflect.Type) reflect.Value {
	p := reflect.New(t)
	if d, ok := reflect.TypeAssert[interface{ Defaults() }](p); ok {
		d.Defaults()
	}
	return p.Elem()
}

// direct follows pointers, and fills in the nil ones.
func direct(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(fresh(v.Type().Elem()).Addr())
		}
		v = v.Elem()
	}
	return v
}

// editElement lets edit change a map's element, which it creates if need be.
func editElement(m reflect.Value, name string, edit func(reflect.Value)) {
	key := reflect.ValueOf(name).Convert(m.Type().Key())
	element := fresh(m.Type().Elem())
	if old := m.MapIndex(key); old.IsValid() {
		element.Set(old)
	}
	edit(direct(element))
	if m.IsNil() {
		m.Set(reflect.MakeMap(m.Type()))
	}
	m.SetMapIndex(key, element)
}
