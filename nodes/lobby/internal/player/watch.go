package player

import (
	"errors"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// watchBattle gets a spectator's pass from the battle, whose mode decides.
func watchBattle(c *actor.Context, p *nodev1.Player, id string) (*musterv1.Assigned, error) {
	place, err := kinds.BattleWatch.Ask(c, id, member(p))
	if errors.Is(err, actor.ErrNotFound) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no running battle %.64q", id)
	}
	return place, err
}
