package client

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Battle is a player's link to a battle, and its view of the entities. If the game
// sends the player into another battle, it follows and is then that battle. It also
// follows the battle to another worker; after a crash, only while the Session is open.
type Battle struct {
	session *Session
	arrived chan struct{} // holds a token when there may be news for Next
	// ctx ends with Close, and trips counts the goroutines that use it.
	ctx    context.Context
	cancel context.CancelFunc
	trips  sync.WaitGroup

	mu        sync.Mutex // guards the rest, and every leg
	leg       *leg       // the one that Next has come to
	listeners []listener
}

// Session is the one that joined the battle.
func (b *Battle) Session() *Session { return b.session }

// Update is one step of a battle. With none of Event, Refusal, Travelled and Restored,
// it is a delta: the entities have changed.
type Update struct {
	// Tick is that of the newest delta.
	Tick uint32
	// Event is a message from the game; an *anypb.Any if this program lacks its type.
	Event proto.Message
	// Refusal is why the server refused a Send or an Input; the entities already hold
	// the server's state. Or it is why the player could not follow into another battle.
	Refusal *musterv1.Error
	// Travelled says that the player is now in another battle. The entities of the
	// old one have been removed.
	Travelled bool
	// Restored says that the battle's worker died, and that time has gone back to its last
	// checkpoint. The entities have been removed and come again as they were then. Calls and
	// inputs that were made since are undone or lost.
	Restored bool
}

// Join follows the hop to the battle. It refuses a stream and a dedicated server, which have no link.
func (s *Session) Join(ctx context.Context, a *musterv1.Assigned) (*Battle, error) {
	if a.GetStreamUrl() != "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "mode %s is streamed; open the assignment's stream URL in a browser instead", a.GetMode())
	}
	if a.GetDedicated() {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID,
			"mode %s runs on a dedicated server; take the hop's address and pass there yourself, and wait for Session.Result", a.GetMode())
	}
	b := &Battle{session: s, arrived: make(chan struct{}, 1)}
	b.ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	first, err := b.reach(ctx, a.GetBattle(), trail{s, a.GetBattleId(), a.GetPlayerId() != s.PlayerID()})
	if err != nil {
		b.cancel()
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leg = first
	return b, nil
}

// Watch joins a running battle as a spectator, if its mode allows that.
func (s *Session) Watch(ctx context.Context, battleID string) (*Battle, error) {
	place := new(musterv1.Assigned)
	if err := s.conn.call(ctx, aim{}, &musterv1.WatchBattle{BattleId: battleID}, place, nil); err != nil {
		return nil, err
	}
	return s.Join(ctx, place)
}

func (b *Battle) present() *leg {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leg
}

// ID is the battle's id.
func (b *Battle) ID() string { return b.present().joined.GetBattleId() }

// PlayerID is this player's id, as in the roster and in Entity.Owner.
func (b *Battle) PlayerID() string { return b.present().joined.GetPlayerId() }

// Spectator reports whether this client only watches.
func (b *Battle) Spectator() bool { return b.present().joined.GetSpectator() }

// Mode is the mode's name.
func (b *Battle) Mode() string { return b.present().joined.GetMode() }

// TickRate is the battle's ticks a second.
func (b *Battle) TickRate() int { return int(b.present().joined.GetTickRate()) }

// Hop leads to the battle's present worker.
func (b *Battle) Hop() *musterv1.Hop {
	c := b.link()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hop
}

// Restores counts how often the battle has gone back to a checkpoint.
func (b *Battle) Restores() int { return int(b.present().joined.GetRestores()) }

// Roster lists the players and their teams. An Arrived event says that it has changed.
func (b *Battle) Roster() []*musterv1.Participant {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leg.roster
}

// Result returns the saved result, or nil until it has come.
func (b *Battle) Result() *musterv1.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.leg.result
}

// Close leaves the battle.
func (b *Battle) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.trips.Wait()
	for l := b.present(); l != nil; l = l.next {
		l.conn.close()
		l.reporter.Stop()
		<-l.over
	}
}

// Next waits for the next update. If it is a delta, Next applies it and runs the
// listeners of OnChange. After the last one it returns io.EOF if the Result has
// come, or else why the link closed.
func (b *Battle) Next(ctx context.Context) (Update, error) {
	for ctx.Err() == nil {
		b.mu.Lock()
		l := b.leg
		closed, ended := l.over, false
		select {
		case <-closed:
			closed, ended = nil, !l.travelling
		default:
		}
		update, changes, ok := b.takeLocked()
		listeners, over := b.listeners, l.result != nil && !l.travelling
		b.mu.Unlock()
		if ok || over || ended {
			signal(b.arrived) // for any other caller that waits
		}
		switch {
		case ok:
			notify(listeners, changes)
			return update, nil
		case over:
			return Update{}, io.EOF
		case ended:
			return Update{}, l.conn.reason()
		}
		select {
		case <-b.arrived:
		case <-closed:
		case <-ctx.Done():
		}
	}
	return Update{}, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the battle's next update")
}

// takeLocked is Next without the wait.
func (b *Battle) takeLocked() (update Update, changes []change, ok bool) {
	l := b.leg
	if len(l.updates) == 0 {
		if l.next == nil {
			return Update{}, nil, false
		}
		b.leg = l.next
		return Update{Travelled: !l.restored, Restored: l.restored}, l.removeAll(), true
	}
	next := l.updates[0]
	l.updates[0], l.updates = waiting{}, l.updates[1:]
	l.updateBytes -= next.size

	l.tick = max(l.tick, next.tick)
	changes = l.apply(next.changes, len(b.listeners) > 0)
	if next.event != nil {
		if update.Event, _ = link.Unpack(next.event); update.Event == nil {
			update.Event = next.event
		}
	}
	if arrived, ok := update.Event.(*musterv1.Arrived); ok {
		l.enrol(arrived.GetParticipant())
	}
	update.Tick, update.Refusal = l.tick, next.refusal
	return update, changes, true
}

// Send makes a reliable call on an entity, or with 0 on the battle, without waiting
// for the verdict. A refusal comes through Next. Once the Result has come it does nothing.
func (b *Battle) Send(entity uint32, m proto.Message) error {
	l, to := b.aim(entity, m)
	return l.unlessOver(l.conn.send(0, to, m))
}

// Call is Send, but waits for the verdict. It returns io.EOF if it failed and
// the Result has come, and CODE_OUTCOME_UNKNOWN if the worker was lost.
func (b *Battle) Call(ctx context.Context, entity uint32, m proto.Message) error {
	l, to := b.aim(entity, m)
	err := l.conn.call(ctx, to, m, nil, nil)
	if err != nil && b.Result() != nil {
		return io.EOF
	}
	if err != nil && errors.Is(err, l.conn.reason()) && astray(err) {
		return musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "the call was not answered: %v", err)
	}
	return err
}

func (b *Battle) aim(entity uint32, m proto.Message) (*leg, aim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m != nil {
		b.leg.count(proto.MessageName(m), proto.Size(m))
	}
	return b.leg, aim{entity: entity, seenTick: b.leg.seenTick()}
}
