package config

import (
	"slices"
	"strings"
)

// Nearest returns the name that is most like word, in any letter case. There must be one.
func Nearest(word string, names []string) string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	return names[slices.Index(lower, nearest(strings.ToLower(shown(word)), lower))]
}
