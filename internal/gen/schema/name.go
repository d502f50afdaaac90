package schema

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/muster/muster/internal/gen/problem"
)

// Name returns the snake_case name of a table, a map or a column, of which every emitter can make an identifier.
func Name(text string) (string, error) {
	for _, r := range norm.NFKC.String(text) {
		if !inWord(r) && !unicode.IsSpace(r) && !strings.ContainsRune("_-.", r) {
			return "", fmt.Errorf("%s makes no name in code because of %q; use letters, digits, spaces and _", problem.Quote(text), r)
		}
	}
	name := strings.Join(Words(text), "_")
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) {
		return "", fmt.Errorf("%s makes no name in code; start it with a letter", problem.Quote(text))
	}
	return name, nil
}

// inWord leaves out U+2E2F, the one letter that JavaScript allows in no identifier.
func inWord(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && r != 0x2e2f }

// Words returns the runs of letters and digits in lower case. "maxHP", "MaxHp" and "MAX HP" give the same two.
func Words(text string) []string {
	var words []string
	for _, run := range strings.FieldsFunc(norm.NFKC.String(text), func(r rune) bool { return !inWord(r) }) {
		runes, start := []rune(run), 0
		for i := 1; i < len(runes); i++ {
			lowerNext := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:min(i+3, len(runes))]) != "s" // as in NPCs
			if unicode.IsUpper(runes[i]) && (unicode.IsLower(runes[i-1]) || lowerNext) {
				words, start = append(words, strings.ToLower(string(runes[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(runes[start:])))
	}
	return words
}

var serverMark = regexp.MustCompile(`^(is|for|only)?server(side)?(only)?$`)

// MeansServer says whether a text is the word server, or a near miss such as serverOnly or "(server side)".
func MeansServer(text string) bool { return serverMark.MatchString(strings.Join(Words(text), "")) }

// SpellSigns keeps the names of an enum's values such as S, S+ and S- apart.
func SpellSigns(value string) string {
	if rest, minus := strings.CutSuffix(value, "-"); minus {
		value = rest + " minus"
	}
	return strings.ReplaceAll(value, "+", " plus ")
}
