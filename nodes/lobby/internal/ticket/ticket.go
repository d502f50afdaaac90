// Package ticket is what a player and a party both do as the holder of a ticket.
package ticket

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rating"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/internal/turnstile"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// patience is shorter than a member's wait for its party.
	patience = 7 * time.Second
	// New tickets take turns, for at most maxLine of their patience. All at once, they and
	// the reminders of those ahead of them would slow each other until they timed out.
	maxSubmitting = 256
	maxLine       = 5 * time.Second
)

// Desk reaches the queues of its node's zone.
type Desk struct {
	node  *node.Node
	stile *turnstile.Turnstile
}

// NewDesk returns the desk that all players and parties of a node share.
func NewDesk(n *node.Node) Desk {
	return Desk{n, turnstile.New(maxSubmitting, maxLine, "joining a queue")}
}

func (d Desk) queue(t *nodev1.Ticket) string { return kinds.InZone(t.GetMode(), d.node.Entry.Zone) }

// Submit makes a ticket for these players, with their ratings in the mode, and queues it.
// party is the id of the holder's actor, or empty if the one player holds it.
func (d Desk) Submit(ctx context.Context, m *musterv1.JoinQueue, party string, fellows ...*nodev1.Fellow) (*nodev1.Ticket, *musterv1.Queued, error) {
	mode, err := d.node.Modes.Find(m.GetMode())
	if err != nil {
		return nil, nil, err
	}
	if mode.GetStreamed() {
		return nil, nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%s is streamed and has no queue; open a room for it", mode.GetName())
	}
	t := &nodev1.Ticket{
		Id: kinds.NewID(), Mode: mode.GetName(), SinceUnixMs: time.Now().UnixMilli(), PartyId: party, Fields: m.GetFields(), Content: d.node.Entry.Content,
	}
	for _, f := range fellows {
		seeker := proto.CloneOf(f.GetSeeker())
		if seeker.Rating = proto.CloneOf(f.GetRatings()[t.Mode]); seeker.Rating == nil {
			seeker.Rating = &musterv1.Rating{Mean: rating.New().Mean, Deviation: rating.New().Deviation}
		}
		t.Players = append(t.Players, seeker)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	leave, err := d.takeTurn(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	d.note(t, "asked for a match")
	queued, err := kinds.QueueSubmit.Ask(ctx, d.queue(t), proto.CloneOf(t))
	if err != nil {
		d.note(t, "the queue has not taken the ticket", "error", err)
	}
	if errors.Is(err, actor.ErrOutcomeUnknown) {
		return t, Queued(t), nil // the queue may have it, and the reminders make sure
	}
	return t, queued, err
}

// takeTurn fails only with CODE_FULL and a time to come back.
func (d Desk) takeTurn(ctx context.Context) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, maxLine)
	defer cancel()
	if leave, err = d.stile.Enter(ctx); musterv1.CodeOf(err) == musterv1.Code_CODE_LEFT {
		err = busy.Errorf("too many players are joining a queue; try again in a moment")
	}
	return leave, err
}

// note logs a step for each player of a ticket.
func (d Desk) note(t *nodev1.Ticket, message string, args ...any) {
	for _, p := range t.GetPlayers() {
		who := []any{trace.Player, p.GetMember().GetPlayerId(), trace.Session, p.GetSessionId(), "ticket", t.GetId(), "mode", t.GetMode(), trace.Optional("party", t.GetPartyId())}
		trace.Queue.Log(d.node.Log, message, append(who, args...)...)
	}
}

// Queued describes a ticket of whose wait nothing is known.
func Queued(t *nodev1.Ticket) *musterv1.Queued {
	return &musterv1.Queued{TicketId: t.GetId(), Mode: t.GetMode(), SinceUnixMs: t.GetSinceUnixMs()}
}

// Remind keeps a ticket alive, with its players' blocks and latencies as they are now.
func (d Desk) Remind(ctx context.Context, t *nodev1.Ticket, fellows ...*nodev1.Fellow) error {
	for _, seeker := range t.GetPlayers() {
		for _, f := range fellows {
			if now := f.GetSeeker(); now.GetMember().GetPlayerId() == seeker.GetMember().GetPlayerId() {
				seeker.Blocked, seeker.Latencies = now.GetBlocked(), now.GetLatencies()
			}
		}
	}
	return kinds.QueueSubmit.Tell(ctx, d.queue(t), proto.CloneOf(t))
}

// Cancel fails only if the ticket has been given a battle, whose assignment is on the way.
func (d Desk) Cancel(ctx context.Context, t *nodev1.Ticket) error {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := kinds.QueueCancel.Ask(asking, d.queue(t), &nodev1.CancelTicket{TicketId: t.GetId()})
	if err == nil || musterv1.CodeOf(err) == musterv1.Code_CODE_CONFLICT {
		return err
	}
	// Reminders may be waiting for the queue's next BattleMgr, and this waits behind them.
	d.node.Report("cancel a ticket", d.Drop(d.node.Context(), t))
	return nil
}

// Drop is Cancel for a holder that takes no assignment.
func (d Desk) Drop(ctx context.Context, t *nodev1.Ticket) error {
	return kinds.QueueCancel.Tell(ctx, d.queue(t), &nodev1.CancelTicket{TicketId: t.GetId(), Gone: true})
}

// Answer passes on a player's answer to a ready check.
func (d Desk) Answer(ctx context.Context, t *nodev1.Ticket, m *nodev1.Answer) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := kinds.QueueAnswer.Ask(ctx, d.queue(t), m)
	return err
}
