package sim

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// outbox is what a player's link has yet to get, in the order of its fields.
type outbox struct {
	greeting *musterv1.Joined
	view     *replica.View
	frames   []*musterv1.Frame
}

// Flush hands over what is queued. Each player gets Joined if its link is new,
// then the entities as they are now, then its events and responses in order. So
// an event never overtakes the state that was set before it. What a call changes
// waits for the next tick, unless an event or a response has to follow it.
//
// One frame may go to several players, and send must neither change it nor call
// the battle. Seq and ack are unset, and the Result is not among the frames.
func (b *Battle) Flush(send func(player string, f *musterv1.Frame)) {
	if !b.due {
		return
	}
	if b.result.GetEnding() != musterv1.Ending_ENDING_FAULT {
		if err := b.world.Commit(); err != nil {
			b.fault(err)
		}
	}
	for _, p := range b.players {
		id, out := p.GetPlayerId(), &p.outbox
		if out.greeting != nil {
			if f, err := eventFrame(out.greeting); err != nil {
				b.fault(err)
			} else {
				send(id, f)
			}
			out.greeting = nil
		}
		if out.view != nil {
			for _, d := range out.view.Update(&b.world, b.tick) {
				send(id, &musterv1.Frame{Body: &musterv1.Frame_Delta{Delta: d}})
			}
		}
		for _, f := range out.frames {
			send(id, f)
		}
		clear(out.frames)
		out.frames = out.frames[:0]
	}
	b.due = false
}

// Send queues m, as it is now, for those present whom to accepts.
func (b *Battle) Send(to func(*musterv1.Participant) bool, m proto.Message) {
	if b.events++; b.events > MaxEvents {
		panic(fmt.Sprintf("more than %d events in one tick", MaxEvents))
	}
	f, err := eventFrame(m)
	if err != nil {
		panic(err)
	}
	if size := len(f.GetEvent().GetValue()); size > MaxEventBytes {
		panic(fmt.Sprintf("a %s takes %d bytes and the limit of an event is %d", proto.MessageName(m), size, MaxEventBytes))
	}
	for _, p := range b.players {
		if p.presence == present && to(p.Participant) {
			b.queue(p, f)
		}
	}
}

func (b *Battle) queue(p *player, f *musterv1.Frame) {
	p.outbox.frames = append(p.outbox.frames, f)
	b.due = true
}

func eventFrame(m proto.Message) (*musterv1.Frame, error) {
	packed, err := musterv1.Pack(m)
	if err != nil {
		return nil, err
	}
	return &musterv1.Frame{Body: &musterv1.Frame_Event{Event: packed}}, nil
}
