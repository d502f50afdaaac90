package content_test

import (
	"fmt"

	"github.com/muster/muster/examples/arena/gamedata"
	"github.com/muster/muster/game/content"
)

// Package gamedata is what `muster gen` made of a game's folder of tables and maps.
// In a battle, the version to read is b.Content().
func ExampleDerive() {
	armed := content.Derive(func(d *content.Data) (bool, error) {
		return len(gamedata.Weapons.All(d)) > 0, nil
	})
	fmt.Println(armed.Of(gamedata.Bundle().Data()))
	// Output: true
}
