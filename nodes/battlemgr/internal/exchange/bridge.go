package exchange

import (
	"maps"
	"time"

	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
	"github.com/muster/muster/proto/openmatch"
)

// reasonLife is how long a caller can learn why a queue ended a ticket.
const reasonLife = time.Minute

type reason struct {
	text string
	at   time.Time
}

// news takes a queue's word on a bridged ticket, of which the book is the holder.
func (b *book) news(m *nodev1.TicketNews) {
	switch t := b.bridged[m.GetTicketId()]; {
	case t == nil:
	case m.GetRollCall() != nil:
		b.submits = append(b.submits, t)
	case m.GetFailure() != nil:
		delete(b.bridged, t.id())
		b.delete(t)
		b.reasons[t.id()] = reason{m.GetFailure().Error(), b.now}
	case len(m.GetPlaces().GetPlaces()) > 0:
		b.assign(t, assignmentOf(m.GetPlaces().GetPlaces()[0]))
	}
}

func (b *book) remind() {
	for _, t := range b.bridged {
		b.submits = append(b.submits, t)
	}
	maps.DeleteFunc(b.reasons, func(_ string, r reason) bool { return b.now.Sub(r.at) >= reasonLife })
}

func assignmentOf(place *musterv1.Assigned) *openmatch.Assignment {
	hop := place.GetBattle()
	a := &openmatch.Assignment{Connection: hop.GetPublicAddr(), Extensions: map[string]*anypb.Any{}}
	for name, text := range map[string]string{
		"pass": hop.GetPass(), "websocket_url": hop.GetWebsocketUrl(), "battle_id": place.GetBattleId(), "player_id": place.GetPlayerId(),
	} {
		a.Extensions[name], _ = anypb.New(wrapperspb.String(text)) // it has been through protobuf, so it is UTF-8
	}
	a.Extensions["udp_port"], _ = anypb.New(wrapperspb.UInt32(hop.GetUdpPort()))
	a.Extensions["tls"], _ = anypb.New(wrapperspb.Bool(hop.GetTls()))
	return a
}
