package client

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/bundle"
)

const bundleSuffix = ".bundle"

// contentFolder keeps downloads by their digests. It is only a cache, so a full or
// read-only disk fails nothing. The empty one keeps nothing.
type contentFolder string

func (f contentFolder) path(digest string) string {
	return filepath.Join(string(f), digest+bundleSuffix)
}

// read returns nil for a file that is missing or damaged.
func (f contentFolder) read(digest string) []byte {
	if info, err := os.Stat(f.path(digest)); f == "" || err != nil || info.Size() > bundle.MaxSize {
		return nil
	}
	packed, err := os.ReadFile(f.path(digest))
	if err != nil || bundle.Digest(packed) != digest {
		return nil
	}
	return packed
}

// keep marks the file as used. It writes it if it is missing, or if anew says that it is bad.
func (f contentFolder) keep(digest string, packed []byte, anew bool) {
	if f == "" || !anew && os.Chtimes(f.path(digest), time.Time{}, time.Now()) == nil || os.MkdirAll(string(f), 0o700) != nil {
		return
	}
	part, err := os.CreateTemp(string(f), digest+".*.part")
	if err != nil {
		return
	}
	_, err = part.Write(packed)
	if errors.Join(err, part.Close()) != nil || os.Rename(part.Name(), f.path(digest)) != nil {
		_ = os.Remove(part.Name())
		return
	}
	f.prune()
}

// prune removes the versions that were used longest ago, and no file of another's.
func (f contentFolder) prune() {
	entries, _ := os.ReadDir(string(f))
	var ours []os.FileInfo
	for _, entry := range entries {
		digest, isBundle := strings.CutSuffix(entry.Name(), bundleSuffix)
		if info, err := entry.Info(); err == nil && isBundle && digestForm.MatchString(digest) {
			ours = append(ours, info)
		}
	}
	slices.SortFunc(ours, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range ours[min(len(ours), keptEditions):] {
		_ = os.Remove(filepath.Join(string(f), old.Name()))
	}
}
