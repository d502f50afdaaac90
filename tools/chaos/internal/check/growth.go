package check

import (
	"slices"
	"strings"
)

// Sample is one reading of a node.
type Sample struct{ Heap, Goroutines float64 }

// Trend compares the medians of a node's samples in the second and the last quarter of a
// run. The first is for caches and pools to fill.
type Trend struct {
	Node       string     `json:"node"`
	Heap       [2]float64 `json:"heap_bytes"`
	Goroutines [2]float64 `json:"goroutines"`
	Flat       bool       `json:"flat"`
}

// Trends judges the samples of nodes that have lived through a run.
func Trends(samples map[string][]Sample) (trends []Trend, _ []Violation) {
	var v verdict
	for node, all := range samples {
		if len(all) < 4 {
			v.add(Growth, "%s gave only %d samples", node, len(all))
			continue
		}
		t := Trend{Node: node}
		for i, quarter := range [][]Sample{all[len(all)/4 : len(all)/2], all[3*len(all)/4:]} {
			t.Heap[i] = median(quarter, func(s Sample) float64 { return s.Heap })
			t.Goroutines[i] = median(quarter, func(s Sample) float64 { return s.Goroutines })
		}
		heap, goroutines := t.Heap[1] <= 1.1*t.Heap[0]+(1<<20), t.Goroutines[1] <= 1.1*t.Goroutines[0]+10
		if !heap {
			v.add(Growth, "the heap of %s went from %.1f to %.1f MB", node, t.Heap[0]/1e6, t.Heap[1]/1e6)
		}
		if !goroutines {
			v.add(Growth, "the goroutines of %s went from %.0f to %.0f", node, t.Goroutines[0], t.Goroutines[1])
		}
		t.Flat = heap && goroutines
		trends = append(trends, t)
	}
	slices.SortFunc(trends, func(a, b Trend) int { return strings.Compare(a.Node, b.Node) })
	return trends, v.sorted()
}

func median(samples []Sample, of func(Sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
