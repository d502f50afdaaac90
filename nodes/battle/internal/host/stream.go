package host

import (
	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// stream keeps the actor active for as long as the fleet holds its seats.
type stream struct{}

// Close implements actorsys.Local. The seats end by their own rules, or with the fleet.
func (stream) Close(error) {}

func (w *worker) beginStream(c *actor.Context, app string, places []*musterv1.Assigned) error {
	var viewers []string
	for _, p := range places {
		viewers = append(viewers, p.GetPlayerId())
	}
	n, id := w.Node, c.ID()
	seats, err := w.Fleet.Reserve(app, viewers, func() {
		n.Report("end a stream", kinds.BattleEnd.Tell(n.Context(), id, &nodev1.End{}))
	})
	if err != nil {
		return err
	}
	actorsys.Of(c).SetLocal(stream{})
	for i, seat := range seats {
		places[i].StreamUrl = seat.PageURL
		places[i].Battle = &musterv1.Hop{NodeId: n.Entry.ID, PublicAddr: n.Entry.PublicAddr, WebsocketUrl: seat.SocketURL, Pass: seat.Pass}
	}
	return nil
}
