package client

import (
	"context"
	"io"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	maxUpdates     = 8192
	maxUpdateBytes = 16 << 20
)

// Battle is a player's link to one battle, and its view of the entities.
type Battle struct {
	conn    *conn
	hop     *musterv1.Hop
	joined  *musterv1.Joined // set before greeted is closed
	greeted chan struct{}
	arrived chan struct{} // holds a token when there may be news for Next

	mu          sync.Mutex // guards the rest
	updates     []waiting
	updateBytes int
	result      *musterv1.Result
	tick        uint32
	entities    map[uint32]Entity[proto.Message]
}

// waiting is a frame that Next has yet to take.
type waiting struct {
	frame *musterv1.Frame
	size  int
}

// Update is one step of a battle. With neither Event nor Refusal, it is a delta:
// the entities have changed.
type Update struct {
	// Tick is that of the newest delta.
	Tick uint32
	// Event is a message from the game; an *anypb.Any if this program lacks its type.
	Event proto.Message
	// Refusal is why the server refused a Send.
	Refusal *musterv1.Error
}

// Join follows the hop to the battle.
func (s *Session) Join(ctx context.Context, a *musterv1.Assigned) (*Battle, error) {
	if a.GetStreamUrl() != "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "mode %s is streamed; open the assignment's stream URL in a browser instead", a.GetMode())
	}
	b := &Battle{
		hop: a.GetBattle(), greeted: make(chan struct{}), arrived: make(chan struct{}, 1),
		entities: map[uint32]Entity[proto.Message]{},
	}
	var err error
	if b.conn, err = follow(ctx, b.hop, s.dialer, b.receive); err != nil {
		return nil, err
	}
	if err := b.conn.await(ctx, b.greeted, "Joined"); err != nil {
		return nil, err
	}
	return b, nil
}

// ID is the battle's id.
func (b *Battle) ID() string { return b.joined.GetBattleId() }

// PlayerID is this player's id, as in the roster and in Entity.Owner.
func (b *Battle) PlayerID() string { return b.joined.GetPlayerId() }

// Mode is the mode's name.
func (b *Battle) Mode() string { return b.joined.GetMode() }

// TickRate is the battle's ticks a second.
func (b *Battle) TickRate() int { return int(b.joined.GetTickRate()) }

// Hop is the hop that led to the battle's worker.
func (b *Battle) Hop() *musterv1.Hop { return b.hop }

// Roster lists the players and their teams.
func (b *Battle) Roster() []*musterv1.Participant { return b.joined.GetRoster() }

// Result returns the saved result, or nil until it has come.
func (b *Battle) Result() *musterv1.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.result
}

// Close leaves the battle.
func (b *Battle) Close() { b.conn.close() }

// Next waits for the next update and, if it is a delta, applies it. After the
// last one it returns io.EOF if the Result has come, or else why the link closed.
func (b *Battle) Next(ctx context.Context) (Update, error) {
	for ended := false; ctx.Err() == nil; {
		if update, ok, err := b.take(); ok {
			signal(b.arrived) // for any other caller that waits
			return update, err
		}
		if ended {
			return Update{}, b.conn.reason()
		}
		select {
		case <-b.arrived:
		case <-b.conn.done:
			ended = true
		case <-ctx.Done():
		}
	}
	return Update{}, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the battle's next update")
}

// Send makes a call on an entity, or with 0 on the battle, without waiting for
// the verdict. A refusal comes through Next. Once the Result has come it does nothing.
func (b *Battle) Send(entity uint32, m proto.Message) error {
	if err := b.conn.send(0, aim{entity: entity}, m); b.Result() == nil {
		return err
	}
	return nil
}

// Call is Send, but waits for the verdict. It returns io.EOF if it failed and
// the Result has come.
func (b *Battle) Call(ctx context.Context, entity uint32, m proto.Message) error {
	err := b.conn.call(ctx, aim{entity: entity}, m, nil, nil)
	if err != nil && b.Result() != nil {
		return io.EOF
	}
	return err
}

func (b *Battle) receive(f *musterv1.Frame, size int) *musterv1.Error {
	if b.joined == nil {
		b.joined = new(musterv1.Joined)
		if err := f.GetEvent().UnmarshalTo(b.joined); err != nil {
			return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "the battle did not begin with Joined: %v", err)
		}
		close(b.greeted)
		return nil
	}
	defer signal(b.arrived)
	b.mu.Lock()
	defer b.mu.Unlock()
	if f.GetEvent().MessageIs((*musterv1.Result)(nil)) {
		result, err := link.Unpack(f.GetEvent())
		b.result, _ = result.(*musterv1.Result)
		return err
	}
	if len(b.updates) >= maxUpdates || b.updateBytes+size > maxUpdateBytes {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_SLOW, "%d updates are waiting; call Next more often", len(b.updates))
	}
	b.updates = append(b.updates, waiting{f, size})
	b.updateBytes += size
	return nil
}

// take is Next without the wait.
func (b *Battle) take() (update Update, ok bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.updates) == 0 {
		return Update{}, b.result != nil, io.EOF
	}
	next := b.updates[0]
	b.updates[0], b.updates = waiting{}, b.updates[1:]
	b.updateBytes -= next.size

	if delta := next.frame.GetDelta(); delta != nil {
		b.applyLocked(delta)
	}
	if packed := next.frame.GetEvent(); packed != nil {
		if update.Event, _ = link.Unpack(packed); update.Event == nil {
			update.Event = packed
		}
	}
	update.Tick, update.Refusal = b.tick, next.frame.GetResponse().GetError()
	return update, true, nil
}
