package cluster

import (
	"cmp"
	"strings"
)

const digits = "0123456789"

// compareBuilds orders versions such as "v1.10.0", Go's pseudo-versions and "2026.12.3".
// Runs of digits compare as numbers, a "-suffix" comes before none, and a "+suffix" does
// not count. Those without a digit, such as "(devel)", are equal and the oldest.
func compareBuilds(a, b string) int {
	if a == b {
		return 0
	}
	split := func(build string) (release, pre string) {
		if build, _, _ = strings.Cut(strings.TrimPrefix(build, "v"), "+"); !strings.ContainsAny(build, digits) {
			return "", ""
		}
		release, pre, _ = strings.Cut(build, "-")
		return release, cmp.Or(pre, "\xff")
	}
	releaseA, preA := split(a)
	releaseB, preB := split(b)
	return cmp.Or(compareNaturally(releaseA, releaseB), compareNaturally(preA, preB))
}

func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
		if restA == a || restB == b {
			x, y, restA, restB = a[:1], b[:1], a[1:], b[1:]
		}
		if order := cmp.Or(len(x)-len(y), strings.Compare(x, y)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return len(a) - len(b)
}
