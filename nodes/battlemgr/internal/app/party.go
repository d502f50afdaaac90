package app

import (
	"context"
	"time"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// partyPatience is how long the start of a Lobby room waits for its turn.
const partyPatience = 3 * time.Second

// Allocate seats a Lobby room on one instance. The room queues with the visitors, under
// its first member's id. If its turn does not come at once it fails with CODE_FULL, and
// keeps its place for another try.
func (d *Desk) Allocate(ctx context.Context, m *nodev1.Allocate) (*nodev1.Allocated, error) {
	if len(m.GetRoster()) == 0 {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "a stream needs at least one viewer")
	}
	r := Request{Visitor: "room of " + m.GetRoster()[0].GetPlayerId(), Queue: true, zone: m.GetZone(), roster: m.GetRoster()}
	ctx, cancel := context.WithTimeout(ctx, partyPatience)
	defer cancel()
	s, err := d.Visit(r)
	for err == nil && s.Seat == nil && ctx.Err() == nil {
		s, err = d.Await(ctx, r, s.Position)
	}
	if err != nil {
		return nil, err
	}
	if s.Seat == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "%s has no free instance. The room is number %d in its queue; start again within %s to keep that place",
			d.Name, s.Position, d.Settings.Queue.PlaceTimeout-d.keepEvery())
	}
	if server := s.Seat.Server; server != nil {
		id := kinds.NewID()
		for _, p := range m.GetRoster() {
			s.Seat.Places = append(s.Seat.Places, &musterv1.Assigned{
				BattleId: id, PlayerId: p.GetPlayerId(), Mode: d.Name,
				StreamUrl: s.Seat.PageURL(), Battle: &musterv1.Hop{WebsocketUrl: s.Seat.SocketURL()},
			})
		}
	}
	return &nodev1.Allocated{Places: s.Seat.Places}, nil
}

// PageURL is the seat's player page. On a worker it holds the pass.
func (s *Seat) PageURL() string {
	if s.Server != nil {
		return s.Server.GetUrl() + "/" + s.Server.GetPage()
	}
	return s.Places[0].GetStreamUrl()
}

// SocketURL is the seat's signalling socket. On a worker it holds the pass.
func (s *Seat) SocketURL() string {
	if s.Server != nil {
		return "ws" + s.Server.GetUrl()[len("http"):] + "/"
	}
	return s.Places[0].GetBattle().GetWebsocketUrl()
}
