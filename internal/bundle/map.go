package bundle

// Map is a Tiled map. Positions are in pixels from its top left corner, with y downward.
type Map struct {
	// Orientation is "orthogonal", "isometric", "staggered" or "hexagonal".
	Orientation string `json:"orientation"`
	// Width and Height are in tiles, and the size of a tile is in pixels.
	Width      int        `json:"width"`
	Height     int        `json:"height"`
	TileWidth  int        `json:"tile_width"`
	TileHeight int        `json:"tile_height"`
	Properties Properties `json:"properties"`
	// Layers is in drawing order. One inside a group is named GROUP/LAYER.
	Layers   []Layer   `json:"layers"`
	Tilesets []Tileset `json:"tilesets"`
}

// Properties holds Tiled's custom properties: each a string, a float64, a bool, or a map[string]any for a class.
type Properties map[string]any

// Layer has either tiles or objects.
type Layer struct {
	Name       string     `json:"name"`
	Class      string     `json:"class"`
	Properties Properties `json:"properties"`
	// Tiles holds a global tile id for each cell, row by row, or 0. Its top four bits are Tiled's flips.
	Tiles   []uint32 `json:"tiles"`
	Objects []Object `json:"objects"`
}

// Object is one object of a layer. Its position includes the offsets of its layer and groups.
type Object struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	Class string `json:"class"`
	// Shape is "rectangle", "ellipse", "point", "polygon", "polyline", "tile" or "text".
	Shape  string  `json:"shape"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
	// Rotation is in degrees clockwise, around X and Y.
	Rotation float64 `json:"rotation"`
	// Points is the corners of a polygon or a polyline, from X and Y.
	Points []Point `json:"points"`
	// Tile is the global id of a tile object.
	Tile       uint32     `json:"tile"`
	Properties Properties `json:"properties"`
}

// Point is in pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Tileset covers the global ids from First on.
type Tileset struct {
	Name  string `json:"name"`
	First uint32 `json:"first"`
	// Tiles holds those that have a class or properties, sorted by ID.
	Tiles []Tile `json:"tiles"`
}

// Tile is one tile of a tileset, by its global id.
type Tile struct {
	ID         uint32     `json:"id"`
	Class      string     `json:"class"`
	Properties Properties `json:"properties"`
}

// Layer returns the first layer of that name, or an empty one.
func (m *Map) Layer(name string) Layer {
	for _, l := range m.Layers {
		if l.Name == name {
			return l
		}
	}
	return Layer{}
}

// flips is the bits of a global tile id that say how it is drawn.
const flips = 0xf << 28

// Tile returns the class and the properties of a tile of a layer, however it is flipped.
func (m *Map) Tile(id uint32) Tile {
	id &^= flips
	for _, set := range m.Tilesets {
		for _, t := range set.Tiles {
			if t.ID == id {
				return t
			}
		}
	}
	return Tile{ID: id}
}
