// Package content reads a game's tables, maps and files. `muster gen` makes a bundle of
// them, and a Go package that defines each with the functions here.
//
//	rifle, _ := data.Weapons.Get(b.Content(), "rifle")
//
// All that is read is shared by every battle of that version, so do not change it.
package content

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/spec"
)

// Data is one version of a game's data. A battle, a Lobby handler and a client each have one.
// Its method Version names it, and File returns a file by its path in the data folder.
type Data = bundle.Data

type (
	// Map is a Tiled map. Positions are in pixels from its top left corner, with y downward.
	// It has an Orientation, a Width and Height in tiles, a TileWidth and TileHeight, Properties,
	// Layers and Tilesets. Its method Layer finds one by name, and Tile a tile by its global id.
	Map = bundle.Map
	// Layer has a Name, a Class, Properties, and either Tiles, row by row, or Objects.
	Layer = bundle.Layer
	// Object has an ID, a Name, a Class, Properties and a Shape, with X, Y, Width, Height,
	// Rotation, and Points or a Tile.
	Object = bundle.Object
	// Point is the X and Y of a corner of a polygon or a polyline.
	Point = bundle.Point
	// Tileset has a Name, its First global tile id, and those Tiles that have a class or properties.
	Tileset = bundle.Tileset
	// Tile has its global ID, a Class and Properties.
	Tile = bundle.Tile
	// Properties maps the names of Tiled's custom properties to a string, a float64, a bool or a map.
	Properties = bundle.Properties
)

// Need is a table, a map or a derived value.
type Need interface{ check(d *Data) error }

// Bundle is what `muster gen` has made.
type Bundle struct {
	definition bundle.Definition
	needs      []Need
}

// NewBundle is for generated code. source is the data's folder, from the module's root.
func NewBundle(packed []byte, source string, needs ...Need) Bundle {
	return Bundle{bundle.Definition{Packed: packed, Source: source}, needs}
}

// Part is for muster.Main. A node takes a version only if all of its tables, and these
// derived values, can be read of it.
func (b Bundle) Part(derived ...Need) actor.Part {
	needs := slices.Concat(b.needs, derived)
	return spec.Group(spec.Provide("the game data", b.definition), spec.Provide("the checks of the game data", bundle.Check(func(d *Data) error {
		var errs []error
		for _, need := range needs {
			// Values that rest on one another fail with the same error.
			if err := need.check(d); err != nil && !errors.Is(errors.Join(errs...), err) {
				errs = append(errs, err)
			}
		}
		return errors.Join(errs...)
	})))
}

// Data opens the version that is built in, as a test needs it. It panics if that is damaged.
func (b Bundle) Data() *Data {
	d, err := bundle.Open(b.definition.Packed)
	if err != nil {
		panic(err)
	}
	return d
}

// Derived is a value that is worked out once for each version, such as an index or a grid.
type Derived[T any] struct {
	derive *func(*Data) (T, error) // its address is its key
}

// Derive defines a value. Pass it to [Bundle.Part], so that an error or a panic refuses the version.
func Derive[T any](derive func(*Data) (T, error)) Derived[T] {
	guarded := func(d *Data) (none T, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the game cannot work with this data: %v", cause)
			}
		}()
		if d == nil {
			return none, errors.New("there is no game data; pass the generated package's Bundle().Part() to muster.Main, or to the test kit")
		}
		return derive(d)
	}
	return Derived[T]{&guarded}
}

// Of returns the value. It panics with the function's error, which on a node has been ruled out.
func (v Derived[T]) Of(d *Data) T {
	value, err := v.Try(d)
	if err != nil {
		panic(err)
	}
	return value
}

// Try is Of for a client, which may be older than the data that it has downloaded.
func (v Derived[T]) Try(d *Data) (T, error) { return bundle.Memo(d, v.derive, *v.derive) }

func (v Derived[T]) check(d *Data) error {
	_, err := v.Try(d)
	return err
}

// NewMap is for generated code.
func NewMap(name string) Derived[*Map] {
	return Derive(func(d *Data) (*Map, error) {
		item, m := bundle.Item(d, bundle.MapKind, name), new(Map)
		if item == nil {
			return nil, errNoMap(name)
		}
		if err := json.Unmarshal(item.GetData(), m); err != nil {
			return nil, fmt.Errorf("the map %s cannot be read: %w", name, err)
		}
		return m, nil
	})
}

func errNoMap(name string) error { return fmt.Errorf("the game data has no map %.64q", name) }

// MapNamed returns any map of the version, also one that was added after the game was built.
func MapNamed(d *Data, name string) (*Map, error) {
	type key string
	if bundle.Item(d, bundle.MapKind, name) == nil { // so that wrong names take no memory
		return nil, errNoMap(name)
	}
	return bundle.Memo(d, key(name), NewMap(name).Try)
}
