package client

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/replica"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxUpdates     = 8192
	maxUpdateBytes = 16 << 20
	// followTimeout leaves the server, which waits 15 s, time to hear of a failure.
	followTimeout = 10 * time.Second
)

// leg is a Battle's stay in one battle. Deltas are applied and acknowledged as they
// come, and their changes wait for Next. The Battle's lock guards all but the first group.
type leg struct {
	battle  *Battle
	trail   trail
	greeted chan struct{}
	over    chan struct{} // closed when the link has ended and nothing more will come of it
	// These are set before enter returns.
	conn    *conn
	joined  *musterv1.Joined
	data    *content.Data
	classes []protoreflect.MessageType // nil for one that this program lacks

	// As of the last frame.
	mirror      *replica.Mirror
	clock       clock
	updates     []waiting
	updateBytes int
	result      *musterv1.Result
	messages    map[protoreflect.FullName]Traffic
	travelling  bool
	next        *leg
	restored    bool // next is the same battle
	inputs

	// As of the last Next.
	tick     uint32
	roster   []*musterv1.Participant
	entities map[uint32]*entity
}

// waiting is an update that Next has yet to take.
type waiting struct {
	tick    uint32
	changes []replica.Change
	event   *anypb.Any
	refusal *musterv1.Error
	size    int
}

// enter takes ctx for getting in, and patience for any download that follows. The server counts
// the player as there by then, so a trip must not be given up for a slow one.
func (b *Battle) enter(ctx, patience context.Context, hop *musterv1.Hop, t trail) (*leg, error) {
	l := &leg{
		battle: b, trail: t, greeted: make(chan struct{}), over: make(chan struct{}),
		entities: map[uint32]*entity{}, messages: map[protoreflect.FullName]Traffic{},
	}
	to := b.session.dialer.door(hop)
	to.trail = t
	c, err := to.follow(ctx, l.receive)
	if err != nil {
		return nil, err
	}
	if err := c.await(ctx, l.greeted, "Joined"); err != nil {
		return nil, err
	}
	data, err := b.session.dialer.obtain(patience, l.joined.GetContent())
	if err != nil {
		c.close()
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	l.data = data
	l.conn, l.armed = c, true
	l.reporter = time.AfterFunc(0, l.reportAgain)
	go l.outlive()
	return l, nil
}

func (l *leg) receive(f *musterv1.Frame, size int) *musterv1.Error {
	defer signal(l.battle.arrived)
	l.battle.mu.Lock()
	defer l.battle.mu.Unlock()
	reliable := f.GetKey() == 0
	switch event := f.GetEvent(); {
	case l.joined == nil && reliable:
		return l.greet(event)
	case l.joined == nil: // it has overtaken Joined, and will be repeated
		return nil
	case f.GetDelta() != nil:
		return l.receiveDelta(f.GetDelta(), reliable)
	case event.MessageIs((*musterv1.Result)(nil)):
		result, err := link.Unpack(event)
		l.result, _ = result.(*musterv1.Result)
		return err
	case event.MessageIs((*musterv1.Assigned)(nil)):
		place, err := link.Unpack(event)
		if err == nil && !l.travelling && l.battle.ctx.Err() == nil {
			l.travelling = true
			l.battle.trips.Go(func() { l.travel(place.(*musterv1.Assigned)) })
		}
		return err
	case event != nil || f.GetResponse() != nil:
		return l.queue(waiting{event: event, refusal: f.GetResponse().GetError(), size: size})
	}
	return nil
}

func (l *leg) greet(event *anypb.Any) *musterv1.Error {
	joined := new(musterv1.Joined)
	if err := event.UnmarshalTo(joined); err != nil || joined.GetTickRate() == 0 {
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the battle did not begin with Joined and a tick rate")
	}
	for _, name := range joined.GetClasses() {
		class, _ := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
		l.classes = append(l.classes, class)
	}
	l.joined, l.roster, l.mirror = joined, joined.GetRoster(), replica.NewMirror(len(l.classes))
	l.clock.period = time.Second / time.Duration(joined.GetTickRate())
	l.numbered, l.confirmed = joined.GetInput(), joined.GetInput()
	close(l.greeted)
	return nil
}

func (l *leg) receiveDelta(d *musterv1.Delta, reliable bool) *musterv1.Error {
	if l.mirror.Stale(d, reliable) {
		return nil
	}
	changes, err := l.mirror.Apply(d, reliable)
	if err != nil {
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "%v", err)
	}
	l.clock.observe(d.GetTick(), time.Now())
	l.confirmed = max(l.confirmed, d.GetInput())
	l.acknowledgeSoon()

	var full *musterv1.Error
	if len(changes) > 0 {
		size := 0
		for _, c := range changes {
			size += len(c.State)
		}
		full = l.queue(waiting{tick: d.GetTick(), changes: changes, size: size})
	}
	for _, event := range d.GetEvents() {
		full = l.queue(waiting{tick: d.GetTick(), event: event, size: len(event.GetValue())})
	}
	return full
}

func (l *leg) queue(w waiting) *musterv1.Error {
	if len(l.updates) >= maxUpdates || l.updateBytes+w.size > maxUpdateBytes {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "%d updates are waiting; call Next more often", len(l.updates))
	}
	if w.event != nil {
		l.count(w.event.MessageName(), len(w.event.GetValue()))
	}
	l.updates = append(l.updates, w)
	l.updateBytes += w.size
	return nil
}

// travel follows the server into another battle. The server closes the old link
// once that has worked, and keeps the player if it has not.
func (l *leg) travel(place *musterv1.Assigned) {
	b := l.battle
	ctx, cancel := context.WithTimeout(b.ctx, followTimeout)
	defer cancel()
	next, err := b.enter(ctx, b.ctx, place.GetBattle(), trail{session: b.session, battle: place.GetBattleId()})

	b.mu.Lock()
	if l.travelling, l.next = false, next; err != nil {
		_ = l.queue(waiting{refusal: musterv1.Public(err)})
	}
	c := l.conn
	b.mu.Unlock()
	signal(b.arrived)
	if c == nil {
		return
	}
	if err != nil {
		_ = c.send(0, aim{}, &musterv1.Stay{})
		return
	}
	select {
	case <-c.done:
	case <-b.ctx.Done():
		c.close()
	}
}

// unlessOver drops the failure of a send on a leg that has ended in good order, or
// whose battle is being looked for.
func (l *leg) unlessOver(err error) error {
	if err == nil || l.searching() {
		return nil
	}
	l.battle.mu.Lock()
	defer l.battle.mu.Unlock()
	if l.result != nil || l.travelling || l.next != nil {
		return nil
	}
	return err
}

func (l *leg) enrol(p *musterv1.Participant) {
	l.roster = slices.DeleteFunc(slices.Clone(l.roster), func(old *musterv1.Participant) bool { return old.GetPlayerId() == p.GetPlayerId() })
	l.roster = append(l.roster, p)
}

// Traffic counts messages and the bytes of their payloads.
type Traffic struct{ Count, Bytes uint64 }

func (l *leg) count(name protoreflect.FullName, size int) {
	t := l.messages[name]
	l.messages[name] = Traffic{t.Count + 1, t.Bytes + uint64(size)}
}

// Stats counts from the start of a battle. The maps are keyed by message name.
type Stats struct {
	// Messages are calls and events. Classes count each time that the client was told about an entity.
	Messages, Classes map[string]Traffic
}

// Stats returns a copy of this battle's counters.
func (b *Battle) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages, classes := map[string]Traffic{}, map[string]Traffic{}
	for name, t := range b.leg.messages {
		messages[string(name)] = t
	}
	for i, t := range b.leg.mirror.Received {
		classes[b.leg.joined.GetClasses()[i]] = Traffic(t)
	}
	return Stats{messages, classes}
}
