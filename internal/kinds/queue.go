package kinds

import (
	"context"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var queueKind = spec.Kind{Name: "muster.queue", Role: string(cluster.BattleMgr), Idle: time.Minute, Zoned: true}

// A match queue, by InZone(mode, zone).
var (
	Queue = builtin[actor.None](queueKind)
	// QueueSubmit adds a ticket, or keeps it for another TicketLife. A holder asks the
	// first time, and tells after that.
	QueueSubmit  = actor.NewMethod[*nodev1.Ticket, *musterv1.Queued](Queue.Kind)
	QueueCancel  = actor.NewMethod[*nodev1.CancelTicket, actor.None](Queue.Kind)
	QueueAnswer  = actor.NewMethod[*nodev1.Answer, actor.None](Queue.Kind)
	QueueTick    = actor.NewMethod[*nodev1.Tick, actor.None](Queue.Kind)
	QueueWorked  = actor.NewMethod[*nodev1.Worked, actor.None](Queue.Kind)
	QueueInspect = actor.NewMethod[*nodev1.InspectQueue, *nodev1.QueueReport](Queue.Kind)
)

// Regions lists the regions of the workers in the zone of the BattleMgr that answers.
var Regions = actorsys.Service[*musterv1.ListRegions, *musterv1.Regions]{Role: cluster.BattleMgr}

// It never moves: the next BattleMgr reads it from Redis.
var exchangeKind = spec.Kind{Name: "muster.exchange", Role: string(cluster.BattleMgr), Idle: time.Minute, Pinned: true}

// ExchangeID is the id of the one exchange.
const ExchangeID = "openmatch"

// The exchange has the tickets and backfills of the Open Match API.
var (
	Exchange           = builtin[actor.None](exchangeKind)
	ExchangeTicketNews = actor.NewMethod[*nodev1.TicketNews, actor.None](Exchange.Kind)
)

// A ticket's holder repeats it, so a queue that lost it gets it back, and a queue
// drops the ticket of a holder whose Lobby has died.
const (
	TicketReminder = time.Second
	TicketLife     = 4 * TicketReminder
)

// TellHolder sends news to the exchange or the party that holds t, or else to its one player.
func TellHolder(ctx context.Context, t *nodev1.Ticket, news *nodev1.TicketNews) error {
	if t.GetBridged() {
		return ExchangeTicketNews.Tell(ctx, ExchangeID, news)
	}
	if t.GetPartyId() != "" {
		return PartyTicketNews.Tell(ctx, t.GetPartyId(), news)
	}
	return PlayerTicketNews.Tell(ctx, t.GetPlayers()[0].GetMember().GetPlayerId(), news)
}
