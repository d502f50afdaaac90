package tasks

import (
	"strconv"
	"strings"
	"time"
)

const (
	day     = 24 * time.Hour
	maxSpan = 3650 * day
)

// parseSpan reads what time.ParseDuration does, or whole days such as "7d".
func parseSpan(text string) (span time.Duration, ok bool) {
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * day, err == nil && time.Duration(days)*day <= maxSpan
	}
	span, err := time.ParseDuration(text)
	return span, err == nil && span >= 0 && span <= maxSpan
}

// after returns the time a checked span after from, or the zero time for an empty one.
func after(from time.Time, text string) time.Time {
	if span, ok := parseSpan(text); ok {
		return from.Add(span)
	}
	return time.Time{}
}

// period is how a task repeats: by a span, or by calendar months in UTC.
type period struct {
	span   time.Duration
	months int
}

func parsePeriod(text string) (p period, ok bool) {
	if number, isMonths := strings.CutSuffix(text, "mo"); isMonths {
		months, err := strconv.Atoi(number)
		return period{months: months}, err == nil && months >= 1 && months <= 120
	}
	p.span, ok = parseSpan(text)
	return p, ok && p.span >= time.Second
}

// next returns the earliest of first and its repeats that is later than now.
func (p period) next(first, now time.Time) time.Time {
	if first.After(now) {
		return first
	}
	if p.months == 0 {
		return first.Add(now.Sub(first).Truncate(p.span) + p.span)
	}
	first = first.UTC()
	for months := p.months; ; months += p.months {
		at := first.AddDate(0, months, 0)
		if at.Day() != first.Day() { // the month is too short, so take its last day
			at = at.AddDate(0, 0, -at.Day())
		}
		if at.After(now) {
			return at
		}
	}
}
