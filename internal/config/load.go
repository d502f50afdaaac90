// Package config fills a struct of settings from a YAML file, MUSTER_*
// variables and --set arguments, each overriding the one before.
//
// Fields are named by `yaml:"name"` tags, or `yaml:",inline"`; other fields are
// left alone. They may be structs, maps with string keys, slices, pointers,
// strings, numbers, bools, time.Duration or encoding.TextUnmarshaler. Structs
// and maps merge key by key, and a list is replaced whole. A key without a value
// in the file, and an empty variable, change nothing. A new element of a map
// starts from its Defaults() pointer method, if it has one.
//
// A secret also has the key NAME_file, which names a file that holds it. A secret is
// a field tagged `secret:"true"`, or text whose name ends in secret, token, password or
// credential, or in the plural of one.
//
// Load reports all faults at once, one a line, each with its place. It never
// repeats a value itself, and it strikes secrets from the errors that it passes on.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// maxFaults keeps the report on a file of another kind readable.
const maxFaults = 30

// Sources says where settings come from.
type Sources struct {
	File string   // a path; empty for none
	Env  []string // as from os.Environ
	Set  []string // key=value
}

// Load changes the defaults in the struct that dst points to, then calls every
// Validate() error method in it. After an error, dst is not to be used.
func Load(dst any, s Sources) error {
	root := reflect.ValueOf(dst)
	if root.Kind() != reflect.Pointer || root.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("config: Load needs a pointer to a struct, not %T", dst)
	}
	l := &loader{root: root.Elem(), file: s.File, keys: Keys(dst), given: map[string]int{}, files: map[string]secretFile{}}
	fileErr := l.loadFile()
	if fileErr != nil {
		l.faults = append(l.faults, fileErr)
	}
	l.source++
	l.loadEnv(s.Env)
	l.source++
	l.loadSet(s.Set)
	if l.readSecretFiles() && fileErr == nil { // or else all that a file sets would be reported missing
		l.validate(l.root, "")
	}
	return l.report()
}

type loader struct {
	root    reflect.Value
	file    string
	keys    []string
	faults  []error
	secrets []string // values that no error may show

	source int                   // counts the sources, from 0 for the file
	given  map[string]int        // the last source that gave each secret itself
	files  map[string]secretFile // by the secret's path
}

// fault records an error at a place, such as "cluster.yaml:7", and a key's path.
// Either may be empty.
func (l *loader) fault(place, path string, err error) {
	for _, prefix := range []string{path, place} {
		if prefix != "" {
			err = fmt.Errorf("%s: %w", prefix, err)
		}
	}
	l.faults = append(l.faults, err)
}

// validate calls Validate on v's parts and then on v.
func (l *loader) validate(v reflect.Value, path string) {
	switch shapeOf(v.Type()) {
	case pointer:
		if !v.IsNil() {
			l.validate(v.Elem(), path)
		}
		return
	case section:
		for _, f := range ownFields(v.Type()) {
			l.validate(v.FieldByIndex(f.index), join(path, f.name))
		}
	case table:
		for _, name := range namesIn(v) {
			editElement(v, name, func(e reflect.Value) { l.validate(e, join(path, name)) })
		}
	case list:
		for i := range v.Len() {
			l.validate(v.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case scalar:
	}
	if !v.CanInterface() { // embedded and unexported: its method is its parent's
		return
	}
	if checker, ok := reflect.TypeAssert[interface{ Validate() error }](v.Addr()); ok {
		for _, err := range unjoin(checker.Validate()) {
			l.fault("", path, err)
		}
	}
}

// unjoin takes apart what errors.Join put together, so that each line gets a path.
func unjoin(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !strings.Contains(err.Error(), "\n") && len(joined.Unwrap()) > 1 { // the latter: several %w
		return []error{err}
	}
	var parts []error
	for _, part := range joined.Unwrap() {
		parts = append(parts, unjoin(part)...)
	}
	return parts
}

var (
	secretKey   = regexp.MustCompile(`(?i)(secret|token|password|credential)[^.]*$`)
	hasPassword = regexp.MustCompile(`:.+@`) // as in a URL or a DSN
)

// noteSecret remembers a value that report must strike out. Very short ones are
// let be, since striking them would hit ordinary words and give them away.
func (l *loader) noteSecret(path, value string) {
	if len(value) >= 8 && (secretKey.MatchString(path) && !strings.HasSuffix(path, fileSuffix) || hasPassword.MatchString(value)) {
		l.secrets = append(l.secrets, value)
	}
}

func (l *loader) report() error {
	slices.SortFunc(l.secrets, func(a, b string) int { return len(b) - len(a) })
	var faults []error
	seen := map[string]bool{} // an embedded struct's Validate also runs as its parent's
	for _, err := range l.faults {
		text := err.Error()
		if seen[text] {
			continue
		}
		seen[text] = true
		if len(faults) == maxFaults {
			faults = append(faults, errors.New("and more faults after these"))
			break
		}
		for _, secret := range l.secrets {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
		faults = append(faults, &faultError{text, err})
	}
	return errors.Join(faults...)
}

// faultError is a fault with the secrets struck from its text.
type faultError struct {
	text  string
	cause error
}

func (e *faultError) Error() string { return e.text }
func (e *faultError) Unwrap() error { return e.cause }
