package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const fileSuffix = "_file"

var secretName = regexp.MustCompile(`(secret|token|password|credential)s?$`)

func isSecret(name string, f reflect.StructField) bool {
	t := f.Type
	if s := shapeOf(t); s == list || s == table {
		t = t.Elem()
	}
	return f.Tag.Get("secret") == "true" || t.Kind() == reflect.String && secretName.MatchString(name)
}

// secretFile is read once all sources are in, since a later one may override it.
type secretFile struct {
	name, place string
	source      int
}

// setField lets set fill a field of the section v at path. set reports whether it had a value.
func (l *loader) setField(v reflect.Value, f field, place, path string, set func(reflect.Value) bool) {
	path = join(path, f.name)
	if !f.isFile {
		if set(v.FieldByIndex(f.index)) && f.secret {
			l.given[path] = l.source
		}
		return
	}
	if name := fresh(f.typ); set(name) {
		l.files[strings.TrimSuffix(path, fileSuffix)] = secretFile{name.String(), place, l.source}
	}
}

// readSecretFiles reports whether all could be read.
func (l *loader) readSecretFiles() bool {
	before := len(l.faults)
	for _, path := range slices.Sorted(maps.Keys(l.files)) {
		file := l.files[path]
		var err error
		switch source, given := l.given[path]; {
		case file.name == "" || given && source > file.source:
		case given && source == file.source:
			err = fmt.Errorf("%s is set too; keep one of the two", path)
		default:
			names, _ := dotted.resolve(l.root, path)
			edit(l.root, names, func(v reflect.Value) { err = l.setFromFile(v, file.name) })
		}
		if err != nil {
			l.fault(file.place, path+fileSuffix, err)
		}
	}
	return len(l.faults) == before
}

// edit lets change alter what the names lead to from v.
func edit(v reflect.Value, names []string, change func(reflect.Value)) {
	switch v = direct(v); {
	case len(names) == 0:
		change(v)
	case v.Kind() == reflect.Map:
		editElement(v, names[0], func(element reflect.Value) { edit(element, names[1:], change) })
	default:
		f, _ := fieldNamed(v.Type(), names[0])
		edit(v.FieldByIndex(f.index), names[1:], change)
	}
}

// setFromFile reads one value, a list with an item on each line, or a map with NAME:VALUE
// on each line. Values are taken as they stand, with no quoting and no comments.
func (l *loader) setFromFile(v reflect.Value, name string) error {
	lines, err := readLines(name)
	if err != nil {
		return err
	}
	set := func(v reflect.Value, text string) error {
		l.noteSecret("secret", text) // whatever its key is called
		return setScalar(direct(v), text)
	}
	var errs []error
	switch v.SetZero(); {
	case shapeOf(v.Type()) == list:
		v.Set(reflect.MakeSlice(v.Type(), len(lines), len(lines)))
		for i, line := range lines {
			errs = append(errs, set(v.Index(i), line))
		}
	case shapeOf(v.Type()) == table:
		for i, line := range lines {
			key, value, found := strings.Cut(line, ":")
			if !found || key == "" {
				return fmt.Errorf("entry %d of the file is not NAME:VALUE", i+1)
			}
			editElement(v, strings.TrimSpace(key), func(e reflect.Value) { errs = append(errs, set(e, strings.TrimSpace(value))) })
		}
	case len(lines) == 0:
		return errors.New("the file is empty; put the value in it")
	case len(lines) > 1:
		return fmt.Errorf("the file has %d lines; it must hold the value alone, on one line", len(lines))
	default:
		return set(v, lines[0])
	}
	return errors.Join(errs...)
}

// readLines returns the lines of a file that are not blank, without the space around them.
func readLines(name string) ([]string, error) {
	data, err := readSmall(name)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return nil, errors.New("the file is not text; save it as UTF-8, and write random bytes as hex")
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// readSmall returns a text file as UTF-8 without byte order marks. An error repeats only
// a name that is plainly a path: any other may be the secret itself, under the wrong key.
func readSmall(name string) ([]byte, error) {
	shown := "the file"
	if filepath.IsAbs(name) || strings.HasPrefix(name, "./") {
		shown = name
	}
	data, err := readLimited(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err == nil && len(data) > maxFileSize {
		err = errors.New("it is larger than 1 MiB")
	}
	if err == nil {
		data, err = FromUTF16(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; this key takes the path of a file that the node's user may read", shown, err)
	}
	return []byte(strings.ReplaceAll(string(data), "\uFEFF", "")), nil
}
