package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

var keyText = regexp.MustCompile(`^[\pL\pN_.\-]{0,80}`)

// shown returns the part of an unknown key that looks like a key. What follows
// may be its value, as in "secret:hunter2".
func shown(key string) string {
	if head := keyText.FindString(key); head != key {
		return head + "…"
	}
	return key
}

// unknownInFile explains a key that the section at path, of type t, lacks.
func (l *loader) unknownInFile(t reflect.Type, path, name string) error {
	if _, ok := dotted.resolve(l.root, join(path, name)); ok {
		return fmt.Errorf("unknown key; in a file, write each part of %s on a line of its own, indented under the one before", name)
	}
	name = strings.ToLower(keyText.FindString(name))
	var siblings []string
	for _, f := range fieldsOf(t) {
		siblings = append(siblings, f.name)
	}
	best := nearest(name, siblings)
	if distance(name, best) > 1 {
		var elsewhere []string
		for _, key := range l.keys {
			words := strings.Split(key, ".")
			if i := slices.Index(words, name); i >= 0 {
				elsewhere = append(elsewhere, strings.Join(words[:i+1], "."))
			}
		}
		if len(elsewhere) > 0 {
			return fmt.Errorf("unknown key; the nearest known one is %s, so check the indentation", nearest(join(path, name), elsewhere))
		}
	}
	return fmt.Errorf("unknown key; the nearest known one is %s", join(path, best))
}

// nearestKey returns the known key that is most like one written on a line.
func (l *loader) nearestKey(s spelling, key string) string {
	key = s.fold(keyText.FindString(key))
	words := strings.Split(key, s.separator)
	var candidates, within []string
	for _, known := range l.keys {
		before, after, inTable := strings.Cut(known, anyName)
		before, after = s.fold(before), s.fold(after)
		if strings.HasPrefix(s.fold(known), key+s.separator) || strings.HasSuffix(s.fold(known), s.separator+key) {
			within = append(within, known) // the key names a section, or lacks its section
		}
		skip := strings.Count(before, s.separator)
		if !inTable || skip >= len(words) {
			candidates = append(candidates, s.fold(known))
			continue
		}
		for _, name := range s.prefixes(strings.Join(words[skip:], s.separator)) {
			candidates = append(candidates, before+name+after)
		}
	}
	if len(within) > 0 {
		return within[0]
	}
	return nearest(key, candidates)
}

func nearest(word string, candidates []string) string {
	best, least := "", 0
	for _, candidate := range candidates {
		d := 2 * distance(word, candidate)
		if word != "" && strings.Contains(candidate, word) {
			d = min(d, 3) // "timeout" for "session_timeout": only a one-letter slip is nearer
		}
		if best == "" || d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the bytes to add, drop, change or swap to turn a into b.
func distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = 1 + min(last[j], last[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
