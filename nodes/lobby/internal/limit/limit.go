// Package limit checks what players write, and how often.
package limit

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Line returns typed as one line of at most this many characters, which may be empty.
// Line breaks and tabs become spaces. Other control characters, and those that would
// turn the text around it, are dropped.
func Line(what, typed string, most int) (string, error) {
	if len(typed) <= utf8.UTFMax*most+1024 { // room for what is dropped
		line := strings.TrimSpace(strings.Map(plain, typed))
		if utf8.RuneCountInString(line) <= most {
			return line, nil
		}
	}
	return "", musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s may have at most %d characters", what, most)
}

func plain(r rune) rune {
	switch {
	case r == '\t', '\n' <= r && r <= '\r', r == '\u0085', r == '\u2028', r == '\u2029':
		return ' '
	case unicode.IsControl(r), '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
		return -1
	}
	return r
}

// Rate allows something PerSecond times a second, and Burst times at once.
type Rate struct {
	PerSecond float64
	Burst     int
}

// Spend uses up one turn, or says how long it is until the next. Its whole state is
// *rested, in Unix microseconds, so that it can live in an actor's message.
func (r Rate) Spend(rested *int64, now time.Time, what string) error {
	interval := int64(1e6 / r.PerSecond)
	next := max(*rested, now.UnixMicro()) + interval
	if early := next - now.UnixMicro() - int64(r.Burst)*interval; early > 0 {
		err := musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "too many %s; the limit is %g a second", what, r.PerSecond)
		err.RetryAfterMs = uint64((early + 999) / 1000)
		return err
	}
	*rested = next
	return nil
}
