package tasks

import (
	"context"
	"errors"
	"strings"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func (d *desk) search(ctx context.Context, m *nodev1.SearchPlayers) (*nodev1.FoundPlayers, error) {
	accounts, next, err := d.accounts.Search(ctx, strings.TrimSpace(m.GetText()), m.GetCursor(), int(m.GetLimit()))
	if err != nil {
		return nil, err
	}
	found := &nodev1.FoundPlayers{Next: next}
	for _, a := range accounts {
		player := &nodev1.FoundPlayer{Account: a, Lobbies: map[string]string{}}
		for _, zone := range a.GetZones() {
			lobby, err := d.node.Actors.Whereabouts(ctx, kinds.Player.Spec.Name, kinds.InZone(a.GetAccountId(), zone))
			if err == nil {
				player.Lobbies[zone] = lobby.ID
			} else if !errors.Is(err, actor.ErrNotFound) {
				return nil, err
			}
		}
		found.Players = append(found.Players, player)
	}
	return found, nil
}
