package tiled

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/problem"
)

// maxCopied keeps a small map that uses a large file many times from filling the memory.
const maxCopied = 64 << 20

var errCopied = fmt.Errorf("the map is over %d MiB with its templates and tilesets filled in; split it", maxCopied>>20)

// resolve returns the name in the data folder of a file that from refers to.
func resolve(from, ref string) (string, error) {
	ref = norm.NFC.String(strings.ReplaceAll(ref, `\`, "/"))
	name := path.Join(path.Dir(from), ref)
	switch ext := strings.ToLower(path.Ext(ref)); {
	case path.IsAbs(ref) || strings.Contains(ref, ":") || !fs.ValidPath(name):
		return "", errors.New("it is outside the data folder; move it inside, or embed it in the map")
	case ext == ".tsx" || ext == ".tx":
		return "", errors.New("it is in Tiled's XML format; save it as JSON (.tsj for a tileset, .tj for a template), and use that in the map")
	}
	return name, nil
}

func (r *reader) load(name string, into any) error {
	if r.copied > maxCopied {
		return errCopied
	}
	data, err := r.folder.Read(name)
	if err != nil {
		return err
	}
	r.copied += len(data)
	return decode(data, into)
}

func (r *reader) addTileset(set tileset) error {
	first := set.FirstGID
	if set.Source != "" {
		name, err := resolve(r.file, set.Source)
		if err != nil {
			return err
		}
		if r.folder.ServerOnly(name) && !r.folder.ServerOnly(r.file) {
			return errors.New("it is in the folder server, and clients get this map; move it out")
		}
		if err := r.load(name, &set); err != nil {
			return err
		}
		r.firstIDs[name] = first
	}
	if names := serverMarks(properties(set.Properties)); len(names) > 0 {
		return fmt.Errorf("the property %s hides nothing on a tileset; give its tiles the bool property server", problem.Quote(names[0]))
	}
	out := bundle.Tileset{Name: set.Name, First: first, Tiles: []bundle.Tile{}}
	for _, t := range set.Tiles {
		tile := bundle.Tile{ID: first + t.ID, Class: cmp.Or(t.Class, t.Type), Properties: properties(t.Properties)}
		hidden, err := isHidden(tile.Properties)
		if err != nil {
			return fmt.Errorf("tile %d: %w", t.ID, err)
		}
		if r.hiddenTiles[tile.ID] = hidden; tile.Class != "" || len(tile.Properties) > 0 {
			out.Tiles = append(out.Tiles, tile)
		}
	}
	slices.SortStableFunc(out.Tiles, func(a, b bundle.Tile) int { return cmp.Compare(a.ID, b.ID) })
	r.full.Tilesets = append(r.full.Tilesets, out)
	return nil
}

// instance returns a new copy of a template's object, and the template's file.
func (r *reader) instance(ref string) (o object, name string, err error) {
	if name, err = resolve(r.file, ref); err != nil {
		return o, "", err
	}
	t := r.templates[name]
	if t == nil {
		t = new(template)
		if err := r.load(name, t); err != nil {
			return o, "", err
		}
		r.templates[name] = t
	}
	if r.copied += len(t.Object); r.copied > maxCopied {
		return o, "", errCopied
	}
	if err := decode(t.Object, &o); err != nil || o.GID == 0 {
		return o, name, err
	}
	// A template numbers its tile by its own tileset, which has another place in the map.
	set, err := resolve(name, t.Tileset.Source)
	first, used := r.firstIDs[set]
	if err != nil || !used {
		return o, "", errors.New("its tileset is not one of the map's; add it in Tiled, and save the map")
	}
	o.GID = o.GID&flips | (o.GID&^flips - t.Tileset.FirstGID + first)
	return o, name, nil
}
