package gen

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/gen/protos"
)

// UsualJavaScript is the place, from the folder that holds proto, where an earlier output is kept up to date unasked.
const UsualJavaScript = "web/messages.gen.js"

// Job is one run of `muster gen`.
type Job struct {
	// Data and Proto are folders. One that is not named is data, or proto beside the data, and may be missing.
	Data, Proto string
	// NoProto leaves the .proto files to another tool.
	NoProto bool
	To      Targets
	// Check changes nothing, and makes an output that is out of date an error.
	Check bool
}

// Run returns a line that says what was done. If a source or a target is wrong, it changes nothing.
func (j Job) Run() (string, error) {
	if j.To.NoGo && j.To.CSharp == "" && j.To.TypeScript == "" && j.To.JavaScript == "" {
		return "", errors.New("--no-go leaves nothing to write; add --cs, --ts or --js")
	}
	data := cmp.Or(j.Data, "data")
	proto := cmp.Or(j.Proto, filepath.Join(data, "..", "proto"))
	hasProto := !j.NoProto && (j.Proto != "" || j.To.JavaScript != "" || isFolder(proto))
	if usual := filepath.Join(proto, "..", UsualJavaScript); j.To.JavaScript == "" {
		if _, generated, _ := earlier(usual); generated {
			j.To.JavaScript = usual
		}
	}
	hasData := j.Data != "" || j.NoProto || j.To.Go != "" || j.To.TypeScript != "" || isFolder(data)
	if !hasData && !hasProto {
		return "", errors.New("there is no folder data or proto here; put tables and maps in the one and .proto files in the other, or name their folders")
	}
	var (
		stale         []Output
		counts, notes []string
		faults        []error
	)
	if hasData {
		outputs, result, err := j.data(data)
		stale, faults = outputs, append(faults, err)
		if err == nil {
			counts = append(counts, fmt.Sprintf("tables: %d, maps: %d, files: %d", len(result.Schema.Tables), len(result.Schema.Maps), result.Files))
			for _, at := range result.Skipped {
				notes = append(notes, fmt.Sprintf("; skipped %s, which has no id column", at))
			}
		}
	}
	if hasProto {
		outputs, files, err := j.messages(proto)
		if err != nil {
			faults = append(faults, fmt.Errorf("the messages in %s cannot be generated, and nothing was written:\n%w", proto, err))
		}
		stale, counts = append(stale, outputs...), append(counts, fmt.Sprintf(".proto files: %d", files))
	}
	if err := errors.Join(faults...); err != nil {
		return "", err
	}
	outcome, err := Settle(stale, j.Check)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (%s)%s", outcome, strings.Join(counts, ", "), strings.Join(notes, "")), nil
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (j Job) data(dir string) ([]Output, *Result, error) {
	result, err := Build(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("the game data in %s cannot be used, and nothing was written:\n%w", dir, err)
	}
	stale, err := Stale(result, dir, j.To)
	return stale, result, err
}

func (j Job) messages(dir string) (stale []Output, files int, err error) {
	set, err := protos.Compile(dir)
	if err != nil {
		return nil, 0, err
	}
	stale, err = StaleMessages(set, j.To)
	return stale, len(set.Files), err
}

// Settle writes and removes what is stale, and says so. With check, anything stale is an error instead.
func Settle(stale []Output, check bool) (string, error) {
	var wrote, removed, all []string
	for _, o := range stale {
		if o.Remove {
			removed, all = append(removed, o.Path), append(all, o.Path+" (its source is gone)")
		} else {
			wrote, all = append(wrote, o.Path), append(all, o.Path)
		}
	}
	switch {
	case len(stale) == 0:
		return "up to date", nil
	case check:
		return "", fmt.Errorf("out of date: %s; run this without --check", strings.Join(all, ", "))
	}
	var done []string
	if len(wrote) > 0 {
		done = append(done, "wrote "+strings.Join(wrote, ", "))
	}
	if len(removed) > 0 {
		done = append(done, "removed "+strings.Join(removed, ", "))
	}
	return strings.Join(done, "; "), Write(stale)
}
