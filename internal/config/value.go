package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var errCurlyQuotes = errors.New(`curly quotes (“ ” ‘ ’) do not quote; type straight ones (") instead`)

func startsCurly(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune("“”‘’„", first)
}

// setText sets a scalar or a list from its text.
func (l *loader) setText(v reflect.Value, path, text string) error {
	v = direct(v)
	switch shapeOf(v.Type()) {
	case scalar:
		l.noteSecret(path, text)
		return setScalar(v, text)
	case list:
		items, err := splitList(text)
		if err != nil {
			return err
		}
		values := reflect.MakeSlice(v.Type(), len(items), len(items))
		for i, item := range items {
			if err := l.setText(values.Index(i), path, item); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		v.Set(values)
		return nil
	default:
		return fmt.Errorf("expected %s, not a single value", expected(v.Type(), path))
	}
}

func setScalar(v reflect.Value, text string) error {
	if u, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return u.UnmarshalText([]byte(text))
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	text = strings.TrimSpace(text)
	digits := strings.ReplaceAll(text, "_", "")
	var err error
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		return setDuration(v, text)
	case v.Kind() == reflect.Bool:
		return setBool(v, text)
	case v.CanInt():
		var n int64
		if n, err = strconv.ParseInt(digits, 10, v.Type().Bits()); err == nil {
			v.SetInt(n)
		}
	case v.CanUint():
		var n uint64
		if n, err = strconv.ParseUint(digits, 10, v.Type().Bits()); err == nil {
			v.SetUint(n)
		}
	case v.CanFloat():
		var n float64
		if n, err = strconv.ParseFloat(digits, v.Type().Bits()); math.IsNaN(n) || math.IsInf(n, 0) {
			err = strconv.ErrRange
		} else if err == nil {
			v.SetFloat(n)
		}
	default:
		return fmt.Errorf("a setting of Go type %s cannot be loaded", v.Type())
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("the number is out of range")
	case err != nil:
		return fmt.Errorf("expected %s", expected(v.Type(), ""))
	}
	return nil
}

func setDuration(v reflect.Value, text string) error {
	d, err := time.ParseDuration(text)
	if err == nil {
		v.SetInt(int64(d))
		return nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return errors.New("the duration has no unit; add one of ms, s, m or h, as in 30s")
	}
	return fmt.Errorf("expected %s", expected(v.Type(), ""))
}

func setBool(v reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		v.SetBool(true)
	case "false", "no", "off", "0":
		v.SetBool(false)
	default:
		return fmt.Errorf("expected %s", expected(v.Type(), ""))
	}
	return nil
}

// expected says in words what a setting of this type takes.
func expected(t reflect.Type, path string) string {
	switch shapeOf(t) {
	case pointer:
		return expected(t.Elem(), path)
	case section, table:
		if keys := keysOf(t, path); len(keys) > 0 {
			return "a section with keys such as " + keys[0]
		}
		return "a section"
	case list:
		return "a list such as [a, b]"
	case scalar:
	}
	switch v := reflect.New(t); {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration such as 250ms, 30s or 1h30m"
	case v.Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case v.Elem().CanInt():
		return "a whole number such as 1000"
	case v.Elem().CanUint():
		return "a whole number, 0 or more"
	case v.Elem().CanFloat():
		return "a number such as 0.5"
	}
	return "text"
}

// splitList reads `a,b` or `[a, b]`. An item in quotes may hold commas. This is
// not YAML, where "{self}", "[::1]:2181" and a DSN's "?" would all need quoting.
func splitList(text string) ([]string, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	var items []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		item, rest, err := cutItem(text)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", len(items)+1, err)
		}
		items, text = append(items, item), rest
	}
	return items, nil
}

func cutItem(text string) (item, rest string, err error) {
	closed := true
	switch {
	case startsCurly(text):
		return "", "", errCurlyQuotes
	case text[0] == ',':
		return "", "", errors.New("it is empty; remove the extra comma")
	case text[0] == '\'':
		item, rest, closed = strings.Cut(text[1:], "'")
	case text[0] == '"':
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return "", "", errors.New("its quote is not closed, or it holds a lone backslash; inside single quotes a backslash is plain text")
		}
		item, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		rest = text[len(quoted):]
	default:
		item, rest, _ = strings.Cut(text, ",")
		return strings.TrimSpace(item), rest, nil
	}
	rest, comma := strings.CutPrefix(strings.TrimSpace(rest), ",")
	if !closed || !comma && rest != "" {
		return "", "", errors.New("expected a closing quote and then a comma")
	}
	return item, rest, nil
}
