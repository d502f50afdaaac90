// Package samplev1 holds the messages of the tests and benchmarks of actors.
package samplev1

import "fmt"

// Hear counts m, and notes a fault unless its number follows its sender's last.
func (t *Tally) Hear(m *Numbered) {
	if t.Last == nil {
		t.Last = map[string]int64{}
	}
	if last := t.Last[m.GetSender()]; m.GetNumber() != last+1 && len(t.Faults) < 10 {
		t.Faults = append(t.Faults, fmt.Sprintf("%s: %d after %d", m.GetSender(), m.GetNumber(), last))
	}
	t.Last[m.GetSender()] = m.GetNumber()
	t.Value++
}
