package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const (
	envPrefix = "MUSTER_"
	// maxKey bounds the length of a key's path in bytes.
	maxKey = 256
)

// Kubernetes gives every pod variables for each Service in its namespace. For
// Services named muster or muster-login they look like ours, and one of them,
// MUSTER_LOGIN_PORT=tcp://10.0.0.1:7100, can even bear a setting's name.
var (
	serviceLink    = regexp.MustCompile(`^\w*_PORT(=(tcp|udp|sctp)://|_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)`)
	serviceAddress = regexp.MustCompile(`_SERVICE_(HOST|PORT(_\w+)?)$`)
)

// spelling is how a source writes a key's path on one line.
type spelling struct {
	separator string
	fold      func(string) string // names that fold alike are the same
}

var (
	dotted   = spelling{".", func(name string) string { return name }}
	variable = spelling{"_", func(name string) string { return underscores.Replace(strings.ToLower(name)) }}

	underscores = strings.NewReplacer("-", "_", ".", "_")
)

func variableName(key string) string { return envPrefix + strings.ToUpper(variable.fold(key)) }

func (l *loader) loadEnv(env []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		key, ours := strings.CutPrefix(name, envPrefix)
		if !ours || serviceLink.MatchString(entry) {
			continue
		}
		// A value read from a file, as secrets are, tends to end in a line break.
		value = strings.TrimRight(value, "\r\n")
		path, known := variable.resolve(l.root, variable.fold(key))
		switch {
		case known && value != "":
			l.override(l.root, name, "", path, value)
		case !known && !serviceAddress.MatchString(name):
			l.fault(shown(name), "", fmt.Errorf("unknown variable; the nearest known one is %s", variableName(l.nearestKey(variable, key))))
		}
	}
}

func (l *loader) loadSet(arguments []string) {
	for i, argument := range arguments {
		key, value, found := strings.Cut(argument, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" { // not repeated, since it may be a stray secret
			l.fault(fmt.Sprintf("--set number %d", i+1), "", errors.New("expected key=value, with no space around the ="))
			continue
		}
		if path, known := dotted.resolve(l.root, key); known {
			l.override(l.root, "--set", "", path, value)
		} else {
			l.fault("--set", shown(key), fmt.Errorf("unknown key; the nearest known one is %s", l.nearestKey(dotted, key)))
		}
	}
}

// override sets what lies at rest below v, whose own path is path.
func (l *loader) override(v reflect.Value, place, path string, rest []string, text string) {
	v = direct(v)
	switch {
	case len(rest) == 0 && startsCurly(text):
		l.fault(place, path, errCurlyQuotes)
	case len(rest) == 0:
		if err := l.setText(v, path, text); err != nil {
			l.fault(place, path, err)
		}
	case v.Kind() == reflect.Map:
		editElement(v, rest[0], func(e reflect.Value) { l.override(e, place, join(path, rest[0]), rest[1:], text) })
	default:
		f, _ := fieldNamed(v.Type(), rest[0])
		l.setField(v, f, place, path, func(v reflect.Value) bool {
			l.override(v, place, join(path, rest[0]), rest[1:], text)
			return true
		})
	}
}

// resolve splits a folded key into the names that lead from v to a scalar or a
// list. Names may hold the separator, so it tries each reading: for a map, the
// keys that it has, and then new ones, shortest first.
func (s spelling) resolve(v reflect.Value, key string) (path []string, ok bool) {
	if len(key) > maxKey || strings.HasSuffix(key, s.separator) {
		return nil, false
	}
	try := func(name string, child reflect.Value) bool {
		rest, matches := strings.CutPrefix(key+s.separator, s.fold(name)+s.separator)
		if !matches || name == "" {
			return false
		}
		below, found := s.resolve(child, strings.TrimSuffix(rest, s.separator))
		path = append([]string{name}, below...)
		return found
	}
	switch shapeOf(v.Type()) {
	case pointer:
		if v.IsNil() {
			return s.resolve(fresh(v.Type().Elem()), key)
		}
		return s.resolve(v.Elem(), key)
	case section:
		// Files first, or PASSWORDS_FILE would be the entry "file" of the map PASSWORDS.
		fields := fieldsOf(v.Type())
		ok = slices.ContainsFunc(fields, func(f field) bool { return f.isFile && try(f.name, fresh(f.typ)) }) ||
			slices.ContainsFunc(fields, func(f field) bool { return !f.isFile && try(f.name, v.FieldByIndex(f.index)) })
	case table:
		ok = slices.ContainsFunc(slices.Concat(namesIn(v), s.prefixes(key)), func(name string) bool {
			element := v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
			if !element.IsValid() {
				element = fresh(v.Type().Elem())
			}
			return try(name, element)
		})
	case scalar, list:
		ok = key == ""
	}
	return path, ok
}

// prefixes returns a, a.b and a.b.c for a.b.c.
func (s spelling) prefixes(key string) []string {
	words := strings.Split(key, s.separator)
	prefixes := make([]string, len(words))
	for i := range words {
		prefixes[i] = strings.Join(words[:i+1], s.separator)
	}
	return prefixes
}
