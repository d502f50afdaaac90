package tiled

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
)

const (
	serverKey = "server"
	// flips is the bits of a global tile id that say how it is drawn.
	flips = 0xf << 28
)

// properties lets a later list override an earlier one.
func properties(lists ...[]property) bundle.Properties {
	all := bundle.Properties{}
	for _, list := range lists {
		for _, p := range list {
			if p.Value != nil {
				all[p.Name] = p.Value
			}
		}
	}
	return all
}

// isHidden refuses a near miss, which would hand clients what the designer meant to keep from them.
func isHidden(all bundle.Properties) (bool, error) {
	hidden := false
	for _, name := range serverMarks(all) {
		if !strings.EqualFold(strings.TrimSpace(name), serverKey) {
			return true, fmt.Errorf("the property %s hides nothing; name it server, and make it a bool", problem.Quote(name))
		}
		set, isBool := all[name].(bool)
		if !isBool {
			return true, errors.New("the property server is not a bool; in Tiled, convert it to one")
		}
		hidden = hidden || set
	}
	return hidden, nil
}

// serverMarks returns the names that are server or a near miss of it, in order.
func serverMarks(all bundle.Properties) []string {
	var names []string
	for name := range all {
		if schema.MeansServer(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (r *reader) object(raw json.RawMessage, in group) (out bundle.Object, hidden bool, err error) {
	var o object
	if err := decode(raw, &o); err != nil {
		return bundle.Object{ID: o.ID}, false, err
	}
	var inherited []property
	templateFile := ""
	if o.Template != "" {
		var base object
		if base, templateFile, err = r.instance(o.Template); err != nil {
			return bundle.Object{ID: o.ID}, false, fmt.Errorf("template %s: %w", problem.Quote(o.Template), err)
		}
		// The fields that the instance has replace the template's.
		inherited, base.Properties = base.Properties, nil
		if o.Type != "" || o.Class != "" {
			base.Type, base.Class = "", ""
		}
		err = decode(raw, &base)
		o = base
	}
	out = bundle.Object{
		ID: o.ID, Name: o.Name, Class: cmp.Or(o.Class, o.Type), Shape: "rectangle",
		X: o.X + in.x, Y: o.Y + in.y, Width: o.Width, Height: o.Height, Rotation: o.Rotation,
		Points: []bundle.Point{}, Tile: o.GID, Properties: properties(inherited, o.Properties),
	}
	switch {
	case o.GID != 0:
		out.Shape = "tile"
	case o.Ellipse:
		out.Shape = "ellipse"
	case o.Point:
		out.Shape = "point"
	case o.Polygon != nil:
		out.Shape, out.Points = "polygon", o.Polygon
	case o.Polyline != nil:
		out.Shape, out.Points = "polyline", o.Polyline
	case o.Text != nil:
		out.Shape = "text"
	case o.Capsule:
		return out, false, errors.New("capsules are not supported; use a rectangle, an ellipse or a polygon")
	}
	// Tiled shows a tile's properties on its objects, so server may have been ticked there.
	own, ownErr := isHidden(out.Properties)
	if _, overridden := out.Properties[serverKey]; !own && !overridden {
		own = r.hiddenTiles[o.GID&^flips]
	}
	if !own && !in.hidden && r.folder.ServerOnly(templateFile) {
		err = errors.New("clients get it, and its template is in the folder server; give it the bool property server")
	}
	return out, own, cmp.Or(err, ownErr)
}
