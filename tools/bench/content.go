package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/xuri/excelize/v2"

	"github.com/muster/muster/internal/gen"
)

func init() {
	parts = append(parts,
		part{"content", "csv", func(r *run) { measureContent(r, "csv", saveCSV) }},
		part{"content", "xlsx", func(r *run) { measureContent(r, "xlsx", saveXLSX) }})
	children["content"] = buildContent
}

const contentTrials = 3

// buildContent builds a folder so many times, and prints the bytes that this has allocated.
func buildContent(args []string) {
	r, times := &run{}, 0
	_, err := fmt.Sscan(args[1], &times)
	r.check(err)
	for range times {
		_, err := gen.Build(args[0])
		r.check(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Println(memory.TotalAlloc)
}

func itemRow(i int) []any {
	if i == 0 {
		return []any{"id", "name", "price:int", "weight:float", "rarity:enum(common|rare|epic)", "upgrade:ref(items)", "levels:int[]", "drop_rate:float server"}
	}
	return []any{
		fmt.Sprint("item_", i), fmt.Sprint("Item number ", i), i % 5000, float64(i%400) / 4, []string{"common", "rare", "epic"}[i%3],
		fmt.Sprint("item_", 1+i/2), fmt.Sprintf("%d|%d|%d", i%7, i%11, i%13), float64(i%100) / 100,
	}
}

func saveCSV(r *run, file string, rows int) {
	f, err := os.Create(file)
	r.check(err)
	w := csv.NewWriter(f)
	for i := range rows + 1 {
		var record []string
		for _, cell := range itemRow(i) {
			record = append(record, fmt.Sprint(cell))
		}
		r.check(w.Write(record))
	}
	w.Flush()
	r.check(w.Error())
	r.check(f.Close())
}

// saveXLSX uses shared strings, as Excel does and a stream writer does not.
func saveXLSX(r *run, file string, rows int) {
	f := excelize.NewFile()
	for i := range rows + 1 {
		row := itemRow(i)
		r.check(f.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	r.check(f.SaveAs(file))
	r.check(f.Close())
}

// contentCost returns the CPU seconds and the allocated bytes of one build, less those of starting a process.
func contentCost(r *run, dir string, times int) (seconds, bytes float64) {
	measure := func(times int) (seconds, bytes float64) {
		cmd := r.child("content", dir, fmt.Sprint(times))
		out, err := cmd.Output()
		r.check(err)
		_, err = fmt.Sscan(string(out), &bytes)
		r.check(err)
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), bytes
	}
	idleSeconds, idleBytes := measure(0)
	var took []float64
	for range contentTrials {
		seconds, bytes = measure(times)
		took = append(took, seconds)
	}
	return (percentile(took, 0.5) - idleSeconds) / float64(times), (bytes - idleBytes) / float64(times)
}

// measureContent builds the small table ten times, so that both sizes are timed over as many rows.
// The figures without a format are the worse of those that were measured.
func measureContent(r *run, format string, save func(r *run, file string, rows int)) {
	const small, large = 10_000, 100_000
	dir, err := os.MkdirTemp("", "muster-bench-")
	r.check(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	perRow := func(rows int) (seconds, bytes float64) {
		save(r, filepath.Join(dir, "items."+format), rows)
		seconds, bytes = contentCost(r, dir, large/rows)
		r.figures[fmt.Sprintf("%s_%dk_cpu_s", format, rows/1000)] = hundredths(seconds)
		r.figures[fmt.Sprintf("%s_%dk_allocated_mib", format, rows/1000)] = hundredths(bytes / (1 << 20))
		return seconds / float64(rows), bytes / float64(rows)
	}
	smallSeconds, smallBytes := perRow(small)
	largeSeconds, largeBytes := perRow(large)
	for name, growth := range map[string]float64{"time_growth": largeSeconds / smallSeconds, "memory_growth": largeBytes / smallBytes} {
		worst, _ := r.figures[name].(float64)
		r.figures[format+"_"+name], r.figures[name] = hundredths(growth), max(worst, hundredths(growth))
	}
}
