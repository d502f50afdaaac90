package sim

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// outbox is what a viewer's link has yet to get.
type outbox struct {
	greeting *musterv1.Joined
	view     *replica.View
	frames   []*musterv1.Frame // events and responses
	chunks   []*musterv1.Frame
	events   []*anypb.Any // unreliable ones
	// owesInput says that the client has yet to hear which input was the last.
	owesInput bool
	farewell  *musterv1.Error
}

// Sender takes a frame for a viewer's link: a delta or a chunk on either channel, or
// a reliable event, response or close. One frame may go to several viewers, and a
// Sender must neither change it nor call the battle. An unreliable delta's frame is
// overwritten by the next, so a Sender that keeps it must clone it.
type Sender func(viewer string, f *musterv1.Frame, reliable bool)

// deltaFrame is a frame and its body in one allocation.
type deltaFrame struct {
	frame musterv1.Frame
	body  musterv1.Frame_Delta
}

// Audience picks those who get something. A spectator's team is -1.
type Audience func(id string, team int) bool

func (p *player) in(to Audience) bool {
	if p.spectator {
		return p.presence == present && to(p.GetPlayerId(), -1)
	}
	return p.presence == present && to(p.GetPlayerId(), int(p.GetTeam()))
}

// greet starts p's link afresh.
func (b *Battle) greet(p *player) {
	if !slices.Contains(b.viewers, p) {
		b.viewers = append(b.viewers, p)
	}
	id := p.GetPlayerId()
	classes, schemas, _ := replica.Describe(b.mode.Classes) // Validate has tried it
	p.presence, b.visited, b.due = present, b.visited || !p.spectator, true
	p.outbox = outbox{
		view: b.newView(p),
		greeting: &musterv1.Joined{
			BattleId: b.id, Mode: b.mode.Name, PlayerId: id, Roster: b.roster, TickRate: uint32(b.mode.TickRate),
			Classes: classes, Schemas: schemas, Input: p.input, Spectator: p.spectator, Restores: b.restores, Content: b.offer,
		},
	}
}

func (b *Battle) newView(p *player) *replica.View {
	return replica.NewView(b.world, replica.Viewer{ID: p.GetPlayerId(), Spectator: p.spectator, Budget: b.mode.Bandwidth / b.mode.TickRate})
}

// Hurry makes the next Flush bring every viewer up to date, without a tick.
func (b *Battle) Hurry() { b.hurried, b.due = true, true }

// Flush hands over what is queued. A viewer gets Joined if its link is new. If it has
// reliable events or responses, all the state that it has not acknowledged goes ahead
// of them on their channel, so that none overtakes the state set before it; so it
// does before the first tick and at the end. Other changes go unreliably after a tick.
// The Result is not among the frames.
func (b *Battle) Flush(send Sender) {
	if !b.due {
		return
	}
	if b.result.GetEnding() != musterv1.Ending_ENDING_FAULT {
		b.commit()
	}
	for _, p := range b.viewers {
		b.flush(p, send)
	}
	b.viewers = slices.DeleteFunc(b.viewers, func(p *player) bool { return p.presence != present })
	b.due, b.ticked, b.hurried = false, false, false
}

// commit runs the mode's rules of relevancy, also once the battle has ended.
func (b *Battle) commit() {
	defer func() {
		if cause := recover(); cause != nil {
			b.fault(cause, "stack", string(debug.Stack()))
		}
	}()
	tick := b.tick
	if !b.ticked {
		tick++
	}
	if err := b.world.Commit(tick); err != nil {
		b.fault(err)
	}
	for _, p := range b.viewers {
		if p.outbox.view != nil {
			p.outbox.view.Observe()
		}
	}
}

func (b *Battle) flush(p *player, send Sender) {
	id, out := p.GetPlayerId(), &p.outbox
	if out.farewell != nil {
		send(id, &musterv1.Frame{Body: &musterv1.Frame_Close{Close: out.farewell}}, true)
		return
	}
	sync := out.greeting != nil || len(out.frames) > 0 || b.tick == 0 || b.result != nil || b.hurried
	if out.greeting != nil {
		if packed, err := musterv1.Pack(out.greeting); err != nil {
			b.fault(err)
		} else {
			send(id, eventFrame(packed), true)
		}
		out.greeting = nil
	}
	batch := replica.Batch{Tick: b.tick, Input: p.input, Events: out.events, Always: out.owesInput}
	sendDelta := func(d *musterv1.Delta, reliable bool) {
		both := &b.lent
		if reliable {
			both = new(deltaFrame)
		}
		both.frame.Body, both.body.Delta = &both.body, d
		send(id, &both.frame, reliable)
	}
	if sync && out.view != nil {
		out.view.Sync(batch, sendDelta)
	}
	for _, f := range out.frames {
		send(id, f, true)
	}
	if b.ticked || b.hurried || b.result != nil {
		if out.view != nil {
			out.view.Tick(batch, sendDelta)
		}
		out.events, out.owesInput = nil, false
	}
	for _, f := range out.chunks {
		send(id, f, !f.GetChunk().GetUnreliable())
	}
	clear(out.frames)
	out.frames, out.chunks = out.frames[:0], nil
}

// Send queues m, as it is now, for those of the audience who are present.
func (b *Battle) Send(to Audience, m proto.Message, reliable bool) {
	if b.events++; b.events > MaxEvents {
		panic(fmt.Sprintf("more than %d events in one tick", MaxEvents))
	}
	packed, err := musterv1.Pack(m)
	if err != nil {
		panic(err)
	}
	name, size := proto.MessageName(m), len(packed.GetValue())
	if size > MaxEventBytes {
		panic(fmt.Sprintf("a %s takes %d bytes and the limit of an event is %d", name, size, MaxEventBytes))
	}
	if !reliable && replica.EventSize(packed) > replica.MaxPayload {
		panic(fmt.Sprintf("a %s takes %d bytes, too many for a datagram: send it reliably", name, size))
	}
	f := eventFrame(packed)
	for _, p := range b.viewers {
		if !p.in(to) {
			continue
		}
		count(b.stats.Sent, name, size)
		if reliable {
			b.queue(p, f)
		} else {
			p.outbox.events = append(p.outbox.events, packed)
		}
	}
}

// SendChunk queues a copy of data for a custom channel. Chunks do not count as
// events, so that a flood of them cannot end a battle that relays it.
func (b *Battle) SendChunk(to Audience, channel int, data []byte, reliable bool) {
	most := link.MaxChunk
	if !reliable {
		most = link.MaxUnreliableChunk
	}
	if channel < 0 || channel > link.MaxChannel || len(data) > most {
		panic(fmt.Sprintf("a chunk of %d bytes on channel %d: the limits are %d and %d", len(data), channel, most, link.MaxChannel))
	}
	f := &musterv1.Frame{Body: &musterv1.Frame_Chunk{Chunk: &musterv1.Chunk{Channel: uint32(channel), Data: bytes.Clone(data), Unreliable: !reliable}}}
	for _, p := range b.viewers {
		if p.in(to) {
			p.outbox.chunks, b.due = append(p.outbox.chunks, f), true
		}
	}
}

func (b *Battle) queue(p *player, f *musterv1.Frame) {
	p.outbox.frames = append(p.outbox.frames, f)
	b.due = true
}

func eventFrame(packed *anypb.Any) *musterv1.Frame {
	return &musterv1.Frame{Body: &musterv1.Frame_Event{Event: packed}}
}
