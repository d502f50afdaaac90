package accounts

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/norm"
)

// Limits in characters, counted after normalisation.
const (
	maxName     = 32
	minPassword = 8
	maxPassword = 256
	maxNotice   = 500
)

// maxTyped bounds a name or a password in bytes before any work is spent on it.
const maxTyped = 4096

// cleanName returns a name as it is shown, by the rules for nicknames of RFC
// 8266: any script, NFKC, single inner spaces, nothing invisible.
func cleanName(typed string) (string, error) {
	if len(typed) > maxTyped || strings.TrimSpace(typed) == "" {
		return "", errNameLength()
	}
	// Phones add these to emoji, and the RFC forbids them.
	name, err := precis.Nickname.String(without(typed, unicode.Variation_Selector))
	if err != nil || !utf8.ValidString(typed) {
		return "", invalid("a name may hold letters, digits, symbols and spaces, but no control or invisible characters")
	}
	if utf8.RuneCountInString(name) > maxName {
		return "", errNameLength()
	}
	return name, nil
}

func errNameLength() error { return invalid("a name must have 1 to %d characters", maxName) }

// foldName returns what two clean names share if they are the same name. It
// drops case, and the joiners that some scripts allow but a reader may not see.
// Stored rows depend on it, so it never changes.
func foldName(name string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFD.String(without(name, unicode.Join_Control))))
}

func without(text string, class *unicode.RangeTable) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(class, r) {
			return -1
		}
		return r
	}, text)
}

// cleanPassword puts a password in NFC, so that every keyboard gives the same
// bytes for it. Only a new one has a least length.
func cleanPassword(typed string, isNew bool) (string, error) {
	if len(typed) <= maxTyped {
		password := norm.NFC.String(typed)
		if n := utf8.RuneCountInString(password); n <= maxPassword && (n >= minPassword || !isNew) {
			return password, nil
		}
	}
	return "", invalid("a password must have %d to %d characters", minPassword, maxPassword)
}

// CheckNotice refuses an operator's words to players that are too long or not plain text.
func CheckNotice(what, text string) error {
	hidden := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxNotice || strings.ContainsFunc(text, hidden) {
		return invalid("%s may have at most %d characters, and no control characters but line breaks", what, maxNotice)
	}
	return nil
}
