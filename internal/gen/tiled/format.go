package tiled

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/internal/bundle"
)

// These types follow https://doc.mapeditor.org/en/stable/reference/json-map-format/.
// The class of an object or a tile is "class" in Tiled 1.9, and "type" before and after.

type mapFile struct {
	Type, Orientation                    string
	Infinite                             bool
	Width, Height, TileWidth, TileHeight int
	Properties                           []property
	Layers                               []layer
	Tilesets                             []tileset
}

type property struct {
	Name  string
	Value any
}

type layer struct {
	Type, Name, Class     string
	OffsetX, OffsetY      float64
	Properties            []property
	Encoding, Compression string
	Data                  json.RawMessage
	Objects               []json.RawMessage
	Layers                []layer
}

type object struct {
	ID                            int
	Name, Type, Class, Template   string
	X, Y, Width, Height, Rotation float64
	GID                           uint32
	Ellipse, Point, Capsule       bool
	Polygon, Polyline             []bundle.Point
	Text                          *struct{}
	Properties                    []property
}

type tileset struct {
	FirstGID     uint32
	Source, Name string
	Properties   []property
	Tiles        []struct {
		ID          uint32
		Type, Class string
		Properties  []property
	}
}

type template struct {
	Tileset tileset
	Object  json.RawMessage
}

func decode(data []byte, into any) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return fmt.Errorf("the JSON is damaged or half-saved at line %d (%w); save it again from Tiled", line, err)
	}
	if misfit, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return fmt.Errorf("the field %q is not as Tiled 1.2 and later write it; save the file again from Tiled", misfit.Field)
	}
	return err
}

var tiledKey = regexp.MustCompile(`"(compressionlevel|tiledversion|nextobjectid|tilelayer|objectgroup)"|^\s*$`)

// TypeOf returns the "type" of a JSON file, which for Tiled's is "map", "tileset" or "template".
// What looks like the start of a map counts as one, lest its server-only layers reach clients as a plain file.
func TypeOf(data []byte) string {
	var file struct{ Type any }
	if _, broken := errors.AsType[*json.SyntaxError](decode(data, &file)); broken && tiledKey.Match(data) {
		return "map"
	}
	kind, _ := file.Type.(string)
	return kind
}
