package main

import (
	"slices"

	"github.com/muster/muster/game/lobby"

	"github.com/muster/muster/examples/cards/gamedata"
	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

var errNoSuchBack = lobby.Reject("no_such_back")

// A back is bought only once, so a retry costs nothing and the client needs no order id.
// The gold and the back are saved together, or not at all.
func chooseBack(c *lobby.Context, p *pb.Player, m *pb.ChooseBack) (*pb.Player, error) {
	back, ok := gamedata.Backs.Get(c.Content(), m.Id)
	if !ok {
		return nil, errNoSuchBack
	}
	if !slices.Contains(p.Backs, back.ID) {
		order := lobby.Order{ID: "back:" + back.ID, Reason: "Card back: " + back.Name, Change: lobby.Amounts{gold: -back.Price}}
		if _, err := c.Order(order); err != nil {
			return nil, err
		}
		p.Backs = append(p.Backs, back.ID)
	}
	p.Back = back.ID
	return p, nil
}
