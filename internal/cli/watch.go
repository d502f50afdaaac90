package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/shelf"
	"github.com/muster/muster/internal/spec"
)

const (
	watchEvery = 300 * time.Millisecond
	// liveContent is the content version of nodes whose data may change. They all share one shelf.
	liveContent = "live"
)

// watcher keeps a shelf up to date with a folder of tables and maps.
type watcher struct {
	dir   string
	shelf *shelf.Shelf
	out   io.Writer
	// Fingerprints: of the last look, and of the last build.
	seen, built string
	failed      bool
}

// watchData returns nil if there is no folder to watch. Call it before any node starts.
func (p *process) watchData(game *spec.Game, dir string, out io.Writer) (*watcher, error) {
	defined, named := spec.All[bundle.Definition](game), dir != ""
	switch {
	case named && (len(defined) == 0 || p.settings.Node.Bundle != ""):
		return nil, errors.New("--watch needs a game that reads data, and no node.bundle")
	case len(defined) == 0 || p.settings.Node.Bundle != "":
		return nil, nil
	case !named:
		dir = filepath.FromSlash(defined[0].Source)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		if named {
			return nil, fmt.Errorf("--watch: %s is no folder", dir)
		}
		return nil, nil
	}
	p.label(liveContent)
	w := &watcher{dir: dir, shelf: p.env.Shelf, out: out}
	w.look()
	w.look() // so that the first battle has what was saved while nothing ran
	return w, nil
}

func (w *watcher) run(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.look()
		case <-ctx.Done():
			return
		}
	}
}

// look builds once the files have been the same twice, since an editor saves in steps.
func (w *watcher) look() {
	now, err := gen.Fingerprint(w.dir)
	if err != nil {
		now = err.Error()
	}
	still := now == w.seen
	if w.seen = now; !still || now == w.built {
		return
	}
	w.built = now
	was := w.shelf.Current().Version()
	result, err := gen.Build(w.dir)
	if err == nil {
		err = w.shelf.Put(result.Bundle)
	}
	if version := w.shelf.Current().Version(); err != nil {
		_, _ = fmt.Fprintf(w.out, "The data in %s is not used, and version %s stays:\n%v\n", w.dir, was, err)
	} else if version != was || w.failed {
		_, _ = fmt.Fprintf(w.out, "The next battle has version %s of the data in %s.\n", version, w.dir)
		for _, sheet := range result.Skipped {
			_, _ = fmt.Fprintf(w.out, "%v is left out, since it has no id column.\n", sheet)
		}
	}
	w.failed = err != nil
}
