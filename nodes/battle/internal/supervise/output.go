package supervise

import (
	"bytes"
	"log/slog"
	"strings"

	"golang.org/x/time/rate"
)

const (
	maxLine        = 4096 // bytes; the rest of a line is dropped
	linesPerSecond = 200
	lineBurst      = 10_000 // an engine is talkative while it starts
)

// output turns what a process prints into log records, one for each line.
type output struct {
	log     *slog.Logger
	secret  string
	limit   *rate.Limiter
	line    []byte
	dropped int
}

func newOutput(log *slog.Logger, secret string) *output {
	return &output{log: log, secret: secret, limit: rate.NewLimiter(linesPerSecond, lineBurst)}
}

func (o *output) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		// Keep enough to recognise a secret that straddles the cut.
		room := maxLine + len(o.secret) - len(o.line)
		o.line = append(o.line, piece[:min(len(piece), room)]...)
		if piece[len(piece)-1] == '\n' {
			o.endLine()
		}
	}
	return len(data), nil
}

func (o *output) endLine() {
	line := strings.TrimRight(string(o.line), "\r\n")
	o.line = o.line[:0]
	if line == "" {
		return
	}
	if !o.limit.Allow() {
		o.dropped++
		return
	}
	o.reportDropped()
	line = strings.ReplaceAll(line, o.secret, strings.Repeat("*", len(o.secret)))
	o.log.Info("instance output", "line", line[:min(len(line), maxLine)])
}

func (o *output) reportDropped() {
	if o.dropped > 0 {
		o.log.Warn("instance prints too fast; lines were dropped", "lines", o.dropped)
		o.dropped = 0
	}
}

func (o *output) finish() {
	o.endLine()
	o.reportDropped()
}
