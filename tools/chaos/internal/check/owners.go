package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/tools/chaos/internal/history"
)

// reign is when a holder surely existed: it had answered by from, and it answered
// something that was asked at until.
type reign struct {
	holder      string
	from, until time.Duration
}

// rivals returns pairs of holders of which each answered a request that was made after
// the other had answered one. Neither can then have come after the other.
func rivals(events history.Events, holder func(history.Event) string) (pairs [][2]reign) {
	reigns := map[string]reign{}
	for name, answers := range groupBy(events, holder) {
		r := reign{name, answers[0].End, answers[0].Start}
		for _, e := range answers {
			r.from, r.until = min(r.from, e.End), max(r.until, e.Start)
		}
		reigns[name] = r
	}
	sorted := slices.SortedFunc(maps.Values(reigns), func(a, b reign) int { return cmp.Compare(a.from, b.from) })
	for i, a := range sorted {
		for _, b := range sorted[i+1:] {
			if b.from >= a.until {
				break
			}
			if a.from < b.until {
				pairs = append(pairs, [2]reign{a, b})
			}
		}
	}
	return pairs
}

func (v *verdict) batons(events history.Events) {
	for baton, touches := range groupBy(events.Of(history.Touch).Succeeded(), object) {
		for _, pair := range rivals(touches, func(e history.Event) string { return e.Value }) {
			v.add(OneWriter, "baton %s: activation %s still answered at %v, and %s since %v", baton, pair[0].holder, at(pair[0].until), pair[1].holder, at(pair[1].from))
		}
	}
}

func (v *verdict) sessions(events history.Events) {
	for account, requests := range groupBy(events.Succeeded(), func(e history.Event) string { return e.Account }) {
		for _, pair := range rivals(requests, func(e history.Event) string { return e.Session }) {
			v.add(Sessions, "%s: session %s was still served at %v, and %s since %v", account, pair[0].holder, at(pair[0].until), pair[1].holder, at(pair[1].from))
		}
	}
}
