package site

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// Engines returns the parent of each of this run's engine processes, by process id.
func (s *Site) Engines() map[int]int {
	parents := map[int]int{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		line, _ := os.ReadFile(folder + "/cmdline") // empty for a process that has ended
		if !bytes.Contains(line, []byte("\x00engine\x00")) || !bytes.HasSuffix(line, []byte("\x00"+s.lifeline+"\x00")) {
			continue
		}
		status, _ := os.ReadFile(folder + "/status")
		_, rest, _ := bytes.Cut(status, []byte("PPid:"))
		var parent int
		if _, err := fmt.Sscan(string(rest), &parent); err == nil {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			parents[pid] = parent
		}
	}
	return parents
}
