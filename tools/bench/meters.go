package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
)

// cpuOf is the user and system time that a process has had, in seconds.
func cpuOf(r *run, pid int) (seconds float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	r.check(err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	for _, field := range fields[11:13] {
		hundredths, err := strconv.ParseFloat(field, 64)
		r.check(err)
		seconds += hundredths / 100
	}
	return seconds
}

func cpuSeconds(r *run, nodes ...*rig.Process) (seconds float64) {
	for _, p := range nodes {
		seconds += cpuOf(r, p.PID())
	}
	return seconds
}

// cpuShare returns a function that waits, and gives the cores that a process has used since.
func cpuShare(r *run, pid int) func(wait time.Duration) float64 {
	start, from := time.Now(), cpuOf(r, pid)
	return func(wait time.Duration) float64 {
		time.Sleep(wait)
		return (cpuOf(r, pid) - from) / time.Since(start).Seconds()
	}
}

// memoryOf reads a field of /proc/PID/status, in bytes.
func memoryOf(r *run, pid int, field string) (bytes int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	r.check(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &bytes)
	r.check(err)
	return bytes << 10
}

// resident leaves out the pages of the program's file, which come in as its code first runs.
func resident(r *run, nodes ...*rig.Process) (bytes int) {
	for _, p := range nodes {
		bytes += memoryOf(r, p.PID(), "RssAnon")
	}
	return bytes
}

// samples holds a node's metrics by name and labels.
type samples map[string]float64

func scrape(r *run, ops string) samples {
	_, text := rig.Get(r, ops+"/metrics")
	found := samples{}
	for line := range strings.Lines(text) {
		if series, value, ok := strings.Cut(strings.TrimSpace(line), " "); ok && series != "#" {
			found[series], _ = strconv.ParseFloat(value, 64)
		}
	}
	return found
}

func (s samples) since(before samples) samples {
	for series, value := range before {
		s[series] -= value
	}
	return s
}

func (s samples) sum(prefix string) (total float64) {
	for series, value := range s {
		if strings.HasPrefix(series, prefix) {
			total += value
		}
	}
	return total
}
