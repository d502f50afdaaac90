package client

import (
	"context"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// outcome is how the newest ticket or room ended, until Assignment takes it.
type outcome struct {
	assigned *musterv1.Assigned
	err      error
	of       string // the id of the ticket or the room that failed, if that is known
}

// Modes lists what can be played.
func (s *Session) Modes(ctx context.Context) ([]*musterv1.Mode, error) {
	modes, err := ask[*musterv1.Modes](ctx, s, &musterv1.ListModes{}, nil)
	return modes.GetModes(), err
}

// Play is Queue, Assignment and Join. If ctx ends while it waits, the player stays queued.
// It answers no ready check.
func (s *Session) Play(ctx context.Context, mode string) (*Battle, error) {
	if err := s.Queue(ctx, mode); err != nil {
		return nil, err
	}
	assigned, err := s.Assignment(ctx)
	if err != nil {
		return nil, err
	}
	return s.Join(ctx, assigned)
}

// Queue asks for a match, for the whole party if the player leads one. Assignment gives the outcome.
func (s *Session) Queue(ctx context.Context, mode string) error {
	_, err := s.Search(ctx, mode, nil)
	return err
}

// Search is Queue with fields for the mode's rules, and returns the ticket with its estimated wait.
func (s *Session) Search(ctx context.Context, mode string, fields *musterv1.SearchFields) (*musterv1.Queued, error) {
	return begin[*musterv1.Queued](ctx, s, &musterv1.JoinQueue{Mode: mode, Fields: fields})
}

// SetRoles names the roles that the player will play, favourite first, for later tickets. None means any.
func (s *Session) SetRoles(ctx context.Context, roles ...string) error {
	return s.Call(ctx, &musterv1.SetRoles{Roles: roles}, nil)
}

// AnswerReadyCheck accepts the match of a ReadyCheck event, or declines it and so ends the ticket.
func (s *Session) AnswerReadyCheck(ctx context.Context, matchID string, accept bool) error {
	return s.Call(ctx, &musterv1.AnswerReadyCheck{MatchId: matchID, Accept: accept}, nil)
}

// LeaveQueue gives up the ticket, also the party's. Assignment then fails with CODE_LEFT,
// unless an assignment came first.
func (s *Session) LeaveQueue(ctx context.Context) error {
	return s.call(ctx, &musterv1.LeaveQueue{}, nil, func(proto.Message) {
		s.ticket = ""
		s.stopWaitingLocked()
	})
}

// Assignment waits until the queue or the room leads to a battle, or fails to.
// Each outcome is returned once.
func (s *Session) Assignment(ctx context.Context) (*musterv1.Assigned, error) {
	for ended := false; ; {
		s.mu.Lock()
		o := s.outcome
		s.outcome = nil
		s.mu.Unlock()
		if o != nil {
			return o.assigned, o.err
		}
		if ended {
			return nil, s.Err()
		}
		select {
		case <-s.settled:
		case <-s.Done():
			ended = true
		case <-ctx.Done():
			return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "a battle")
		}
	}
}

// BattleID names the battle that the player was still in when it signed in, or is empty.
func (s *Session) BattleID() string { return s.conn.signIn().GetBattleId() }

// FindBattle returns a new way into the player's battle, for Join or for its dedicated server.
// It fails with CODE_NOT_FOUND if the player has no place in a running one.
func (s *Session) FindBattle(ctx context.Context) (*musterv1.Assigned, error) {
	return ask[*musterv1.Assigned](ctx, s, &musterv1.FindBattle{}, nil)
}

// begin starts a new wait for a battle. If the server agrees, an earlier outcome
// that nobody took is void; its own, which may overtake the answer, is not.
func begin[R proto.Message](ctx context.Context, s *Session, m proto.Message) (R, error) {
	s.mu.Lock()
	earlier := s.outcome
	s.mu.Unlock()
	return ask[R](ctx, s, m, func(answer proto.Message) {
		queued, _ := answer.(*musterv1.Queued)
		room, _ := answer.(*musterv1.Room)
		if o := s.outcome; o == earlier || o != nil && o.of != "" && o.of != queued.GetTicketId() && o.of != room.GetRoomId() {
			s.outcome = nil
		}
		if s.outcome == nil {
			s.followLocked(answer)
		}
	})
}

func (s *Session) stopWaitingLocked() {
	if s.outcome == nil && s.room == nil {
		s.settleLocked(nil, musterv1.Errorf(musterv1.Code_CODE_LEFT, "the player no longer waits for a battle"))
	}
}

func (s *Session) settleLocked(assigned *musterv1.Assigned, failure *musterv1.Error) {
	s.outcome = &outcome{assigned: assigned}
	if failure != nil {
		s.outcome.err = failure
	} else if assigned == nil {
		s.outcome.err = musterv1.Errorf(musterv1.Code_CODE_INTERNAL, "the wait ended without a reason")
	}
	signal(s.settled)
}
