package config

import (
	"slices"
	"strings"

	utf "golang.org/x/text/encoding/unicode"
)

// This file is for settings in other programs' formats, which Load does not read.

// FromUTF16 returns UTF-16 as UTF-8, and anything else as it is.
func FromUTF16(data []byte) ([]byte, error) {
	if order, ok := utf16Order(data); ok {
		return utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(data)
	}
	return data, nil
}

// Nearest returns the name that is most like word, in any letter case. There must be one.
func Nearest(word string, names []string) string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	return names[slices.Index(lower, nearest(strings.ToLower(shown(word)), lower))]
}
