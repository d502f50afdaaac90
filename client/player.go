package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Profile returns the player's name, wallet, ratings and last results. A battle's result
// gets there shortly after the battle, with a Rewarded event.
func (s *Session) Profile(ctx context.Context) (*musterv1.Profile, error) {
	return ask[*musterv1.Profile](ctx, s, &musterv1.GetProfile{}, nil)
}

// Result waits until the profile has the result of a battle. That is how a battle on a
// dedicated server ends, also one whose server has failed. It takes no event from Next.
func (s *Session) Result(ctx context.Context, battleID string) (*musterv1.Result, error) {
	for {
		stale := s.nextReward()
		profile, err := s.Profile(ctx)
		for _, r := range profile.GetResults() {
			if r.GetBattleId() == battleID {
				return r, nil
			}
		}
		var again <-chan time.Time
		if code := musterv1.CodeOf(err); astray(err) || passing(code) || code == musterv1.Code_CODE_OUTCOME_UNKNOWN {
			again = time.After(searchPause)
		} else if err != nil {
			return nil, err
		}
		select {
		case <-stale:
		case <-again:
		case <-s.Done():
			return nil, s.Err()
		case <-ctx.Done():
			return nil, gaveUp(ctx, musterv1.Code_CODE_TIMED_OUT, "the battle's result")
		}
	}
}

// nextReward is closed by the next Rewarded event, or by a new login, before which one may be missed.
func (s *Session) nextReward() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stale == nil {
		s.stale = make(chan struct{})
	}
	return s.stale
}

// Orders returns up to 50 lines of the wallet's ledger, newest first. before is zero at
// first, and then the last number of the page before.
func (s *Session) Orders(ctx context.Context, before uint64) ([]*musterv1.Order, error) {
	orders, err := ask[*musterv1.Orders](ctx, s, &musterv1.ListOrders{Before: before}, nil)
	return orders.GetOrders(), err
}

// Mail lists the player's mail, newest first.
func (s *Session) Mail(ctx context.Context) ([]*musterv1.Mail, error) {
	inbox, err := ask[*musterv1.Inbox](ctx, s, &musterv1.ListMail{}, nil)
	return inbox.GetMail(), err
}

// ClaimMail puts a mail's reward into the wallet, once.
func (s *Session) ClaimMail(ctx context.Context, id string) (*musterv1.Profile, error) {
	return ask[*musterv1.Profile](ctx, s, &musterv1.ClaimMail{MailId: id}, nil)
}

// DeleteMail deletes a mail that has no reward left.
func (s *Session) DeleteMail(ctx context.Context, id string) error {
	return s.Call(ctx, &musterv1.DeleteMail{MailId: id}, nil)
}

// Boards lists the game's rankings, each with its present season.
func (s *Session) Boards(ctx context.Context) ([]*musterv1.Board, error) {
	boards, err := ask[*musterv1.Boards](ctx, s, &musterv1.ListBoards{}, nil)
	return boards.GetBoards(), err
}

// Ranking reads a board: its top or the entries around this player's, and this player's own.
func (s *Session) Ranking(ctx context.Context, query *musterv1.GetRanking) (*musterv1.Ranking, error) {
	return ask[*musterv1.Ranking](ctx, s, query, nil)
}

// Export returns all that is kept of the player. It takes several requests, and waits when
// the Lobby asks it to.
func (s *Session) Export(ctx context.Context) (*musterv1.Export, error) {
	all := new(musterv1.Export)
	for cursor := ""; ; {
		page, err := ask[*musterv1.Export](ctx, s, &musterv1.ExportPlayer{Cursor: cursor}, nil)
		if musterv1.CodeOf(err) == musterv1.Code_CODE_RATE_LIMITED {
			select {
			case <-time.After(time.Duration(max(1, musterv1.Public(err).GetRetryAfterMs())) * time.Millisecond):
				continue
			case <-ctx.Done():
			}
		}
		if err != nil {
			return nil, err
		}
		cursor, page.Next = page.GetNext(), ""
		if proto.Merge(all, page); cursor == "" {
			return all, nil
		}
	}
}

// DeleteAccount returns once the deletion is certain. The session then ends with
// CODE_DELETED, and the account goes with its characters in every zone.
func (s *Session) DeleteAccount(ctx context.Context) error {
	err := s.Call(ctx, &musterv1.DeleteAccount{}, nil)
	if musterv1.CodeOf(err) == musterv1.Code_CODE_DELETED { // the close has overtaken the answer
		return nil
	}
	return err
}
