package arena

import (
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/examples/arena/gamedata"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/content"
)

// What the rules make of data/, once for each version. An error refuses that version. The
// bot is a client, and so cannot read spawns: that layer is server-only.
var (
	theField    = content.Derive(readField)
	theSupplies = content.Derive(readSupplies)
	theSpawns   = content.Derive(readSpawns)
	theWeapon   = content.Derive(readWeapon)
)

// maxSide is in metres, which are the map's tiles.
const maxSide = 200

// inMetres returns an object's top left corner and its size.
func inMetres(m *content.Map, o content.Object) (corner, size vec) {
	w, h := float64(m.TileWidth), float64(m.TileHeight)
	return vec{o.X / w, o.Y / h}, vec{o.Width / w, o.Height / h}
}

// readField takes rectangles. The bot finds its way if they lie on whole tiles and leave gaps of two.
func readField(d *content.Data) (*field, error) {
	m, err := gamedata.FieldMap.Try(d)
	if err != nil {
		return nil, err
	} else if min(m.Width, m.Height) < 2 || max(m.Width, m.Height) > maxSide {
		return nil, fmt.Errorf("field.tmj must be 2 to %d tiles each way", maxSide)
	}
	f := &field{size: vec{float64(m.Width), float64(m.Height)}}
	for _, o := range m.Layer("walls").Objects {
		if o.Shape != "rectangle" || o.Rotation != 0 {
			return nil, fmt.Errorf("field.tmj, object %d: a wall is a rectangle that is not rotated", o.ID)
		}
		corner, size := inMetres(m, o)
		f.walls = append(f.walls, wall{corner, corner.plus(size)})
	}
	return f, nil
}

// spots returns the objects of a layer by their class, and refuses those that no fighter could reach.
func spots(d *content.Data, layer string, classes ...string) ([][]vec, error) {
	f, err := theField.Try(d)
	if err != nil {
		return nil, err
	}
	m, found := gamedata.FieldMap.Of(d), make([][]vec, len(classes))
	for _, o := range m.Layer(layer).Objects {
		at, _ := inMetres(m, o)
		class := slices.Index(classes, o.Class)
		if class < 0 || settle(f, at) != at || slices.ContainsFunc(f.walls, func(w wall) bool { return w.holds(at) }) {
			return nil, fmt.Errorf("field.tmj, object %d: one of %s needs a class from %q, and half a tile to every wall and edge", o.ID, layer, classes)
		}
		found[class] = append(found[class], at)
	}
	return found, nil
}

func readSupplies(d *content.Data) (supplies []*pb.Pickup, _ error) {
	found, err := spots(d, "supplies", "health", "ammo")
	for class, places := range found {
		for _, at := range places {
			p := &pb.Pickup{Health: maxHealth}
			if class == 1 {
				p = &pb.Pickup{Ammo: ammoPerPickup}
			}
			p.X, p.Y = at.floats()
			supplies = append(supplies, p)
		}
	}
	return supplies, err
}

// readSpawns returns the points of each team.
func readSpawns(d *content.Data) ([][]vec, error) {
	found, err := spots(d, "spawns", "left", "right")
	if slices.ContainsFunc(found, func(points []vec) bool { return len(points) == 0 }) {
		return nil, errors.New("field.tmj: the layer spawns needs a point of the class left, and one of the class right")
	}
	return found, err
}

// readWeapon returns what every fighter carries: the first row.
func readWeapon(d *content.Data) (*gamedata.WeaponsRow, error) {
	if err := gamedata.Weapons.Err(d); err != nil {
		return nil, err
	} else if len(gamedata.Weapons.All(d)) == 0 {
		return nil, errors.New("weapons.csv needs a row")
	}
	w := gamedata.Weapons.All(d)[0]
	if w.Damage < 1 || w.Damage > maxHealth || w.IntervalMs < 50 || w.IntervalMs > 10_000 || w.BulletSpeed < 1 || w.BulletSpeed > 1000 {
		return nil, fmt.Errorf("weapons.csv, %s: damage is 1 to %d, interval_ms 50 to 10000, and bullet_speed 1 to 1000", w.ID, maxHealth)
	}
	return w, nil
}
