// Package tiled turns the JSON of the Tiled map editor into a [bundle.Map].
package tiled

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/problem"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Folder is the data folder. Names are slash paths from its top.
type Folder interface {
	Read(name string) ([]byte, error)
	ServerOnly(name string) bool
}

type reader struct {
	folder   Folder
	file     string
	problems *problem.List

	full, client bundle.Map
	// split says that client lacks something.
	split bool
	// tileCount is toward MaxTiles, and copied counts the bytes that templates, tilesets and group names add.
	tileCount, copied int
	// firstIDs holds the first global id of each external tileset, by its file.
	firstIDs  map[string]uint32
	templates map[string]*template
	// hiddenTiles holds the global ids of the tiles that have the property server.
	hiddenTiles map[uint32]bool
}

// Read converts the map in file. The item is of use only if no problem was added.
func Read(name, file string, data []byte, folder Folder, problems *problem.List) *musterv1.BundleItem {
	r := &reader{folder: folder, file: file, problems: problems, firstIDs: map[string]uint32{}, templates: map[string]*template{}, hiddenTiles: map[uint32]bool{}}
	item := &musterv1.BundleItem{Kind: bundle.MapKind, Name: name, ServerOnly: folder.ServerOnly(file)}
	err := r.read(data)
	if err == nil {
		item.Data, err = json.Marshal(r.full)
	}
	if err == nil && r.split && !item.ServerOnly {
		item.ClientData, err = json.Marshal(r.client)
	}
	if err != nil {
		r.report("%v", err)
	}
	return item
}

func (r *reader) report(format string, args ...any) {
	r.problems.Add(problem.Place{File: r.file}, format, args...)
}

func (r *reader) read(data []byte) error {
	var m mapFile
	switch err := decode(data, &m); {
	case err != nil:
		return err
	case m.Infinite:
		return errors.New("the map is infinite; in Tiled, untick Infinite under Map > Map Properties, and save it")
	case m.Type != "map" && m.Type != "", min(m.Width, m.Height, m.TileWidth, m.TileHeight) < 1:
		return errors.New("this is no Tiled map, or it has no size; save it from Tiled as a JSON map")
	case !slices.Contains([]string{"orthogonal", "isometric", "staggered", "hexagonal"}, m.Orientation):
		return fmt.Errorf("the orientation %s is not supported; use orthogonal, isometric, staggered or hexagonal", problem.Quote(m.Orientation))
	case m.Width > MaxTiles/m.Height:
		return fmt.Errorf("the map has more than %d tiles; make it smaller", MaxTiles)
	}
	r.full = bundle.Map{
		Orientation: m.Orientation, Width: m.Width, Height: m.Height, TileWidth: m.TileWidth, TileHeight: m.TileHeight,
		Properties: properties(m.Properties), Layers: []bundle.Layer{}, Tilesets: []bundle.Tileset{},
	}
	for _, name := range serverMarks(r.full.Properties) {
		r.report("the property %s hides nothing on a map; to hide the map, move it into the folder server", problem.Quote(name))
	}
	for _, set := range m.Tilesets {
		if err := r.addTileset(set); err != nil {
			r.report("tileset %s: %v", problem.Quote(cmp.Or(set.Source, set.Name)), err)
		}
	}
	r.client = r.full
	return r.addLayers(m.Layers, group{hidden: r.folder.ServerOnly(r.file)})
}

// group is what a layer inherits.
type group struct {
	prefix string
	x, y   float64
	hidden bool
}

// addLayers returns only an error that ends the reading.
func (r *reader) addLayers(layers []layer, parent group) error {
	for _, l := range layers {
		out := bundle.Layer{Name: parent.prefix + l.Name, Class: l.Class, Properties: properties(l.Properties), Tiles: []uint32{}, Objects: []bundle.Object{}}
		hidden, err := isHidden(out.Properties)
		if err != nil {
			r.report("layer %s: %v", problem.Quote(out.Name), err)
		}
		if r.copied += len(parent.prefix); r.copied > maxCopied {
			return errCopied
		}
		in := group{out.Name + "/", parent.x + l.OffsetX, parent.y + l.OffsetY, parent.hidden || hidden}
		visible := []bundle.Object{}
		switch l.Type {
		case "group":
			if err := r.addLayers(l.Layers, in); err != nil {
				return err
			}
			continue
		case "imagelayer":
			continue
		case "tilelayer":
			if r.tileCount += r.full.Width * r.full.Height; r.tileCount > MaxTiles {
				return fmt.Errorf("the map has more than %d tiles in all its layers; make it smaller", MaxTiles)
			}
			if out.Tiles, err = l.tiles(r.full.Width * r.full.Height); err != nil {
				r.report("layer %s: %v", problem.Quote(out.Name), err)
			}
		case "objectgroup":
			for _, raw := range l.Objects {
				o, hidden, err := r.object(raw, in)
				if errors.Is(err, errCopied) {
					return err
				} else if err != nil {
					r.report("layer %s, object %d: %v", problem.Quote(out.Name), o.ID, err)
				}
				if out.Objects = append(out.Objects, o); !hidden {
					visible = append(visible, o)
				}
			}
		default:
			r.report("layer %s: the type %s is unknown", problem.Quote(out.Name), problem.Quote(l.Type))
		}
		r.split = r.split || in.hidden || len(visible) < len(out.Objects)
		r.full.Layers = append(r.full.Layers, out)
		if out.Objects = visible; !in.hidden {
			r.client.Layers = append(r.client.Layers, out)
		}
	}
	return nil
}
