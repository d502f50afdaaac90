package policy

import (
	"slices"
	"time"
)

// Peak is the sliding maximum of a number. It holds each sample that no later one has
// reached, so the values fall and there are at most as many as the highest.
type Peak []Sample

// Sample is a value and the last time at which it was seen.
type Sample struct {
	Value int       `json:"value"`
	At    time.Time `json:"at"`
}

// add also forgets what is older than window.
func (p Peak) add(value int, now time.Time, window time.Duration) Peak {
	p = slices.DeleteFunc(p, func(s Sample) bool { return s.Value <= value || now.Sub(s.At) > window })
	return append(p, Sample{value, now})
}

func (p Peak) first() int { return p.since(time.Time{}) }

// since returns the highest value from t on, or 0.
func (p Peak) since(t time.Time) int {
	for _, s := range p {
		if !s.At.Before(t) {
			return s.Value
		}
	}
	return 0
}

// notAfter returns a copy that a clock which ran ahead cannot make last longer.
func (p Peak) notAfter(now time.Time) Peak {
	p = slices.Clone(p)
	for i := range p {
		if p[i].At.After(now) {
			p[i].At = now
		}
	}
	return p
}
