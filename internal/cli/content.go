package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/shelf"
	"github.com/muster/muster/internal/spec"
)

// shelve opens the game's data: that of node.bundle, or else what is built in.
func (p *process) shelve(game *spec.Game) error {
	p.env.Content = p.settings.Node.ContentTag
	defined, path := spec.All[bundle.Definition](game), p.settings.Node.Bundle
	if len(defined) == 0 && path != "" {
		return errors.New("node.bundle is set, but this game reads no data; pass its Bundle().Part() to muster.Main")
	} else if len(defined) == 0 {
		return nil
	}
	packed, origin := defined[0].Packed, "the game's data"
	var err error
	if path != "" {
		origin = "node.bundle"
		packed, err = readBundle(path)
	}
	if p.env.Shelf = shelf.New(spec.All[bundle.Check](game)); err == nil {
		err = p.env.Shelf.Put(packed)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	p.label(p.env.Shelf.Current().Version())
	return nil
}

// label sets the content version by which players and battles find workers.
func (p *process) label(version string) {
	p.env.Content = strings.TrimSuffix(version+"+"+p.settings.Node.ContentTag, "+")
}

func readBundle(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, bundle.MaxSize+1))
}
