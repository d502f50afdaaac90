package swarm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// stepTimeout bounds each step but the wait for a match and the battle itself.
	stepTimeout = 30 * time.Second
	firstPoll   = 25 * time.Millisecond
	longestPoll = time.Second
)

// errTimeUp ends a journey that the run's deadline found without a battle.
var errTimeUp = errors.New("the run is over")

// journey is one bot's way through one battle.
type journey struct {
	entry      *entry
	credential client.Credential
	mode       string
	roomID     string
	brain      Brain
	dedicated  DedicatedBrain
	deadline   time.Time     // of the run; zero if it has none
	patience   time.Duration // with opponents, when there is no deadline
	logins     chan struct{} // one token for each login under way
	tally      *tally

	step string // what it is doing, for a failure's cause
}

func (j *journey) run(ctx context.Context) error {
	result, err := j.battle(ctx)
	if err != nil {
		return err
	}
	j.step = "profile"
	if err := j.findSaved(ctx, result); err != nil {
		return err
	}
	j.tally.arrive()
	return nil
}

func (j *journey) battle(ctx context.Context) (*musterv1.Result, error) {
	j.step = "login"
	s, took, err := j.login(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	j.tally.time(&j.tally.login, took)

	j.step = "match"
	start := time.Now()
	assigned, err := j.match(ctx, s)
	if err != nil {
		return nil, err
	}
	j.tally.time(&j.tally.match, time.Since(start))

	if assigned.GetDedicated() && j.dedicated != nil {
		return j.visit(ctx, s, assigned)
	}

	j.step = "join"
	start = time.Now()
	b, err := s.Join(ctx, assigned)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	j.tally.time(&j.tally.join, time.Since(start))
	j.tally.begin(b.ID(), b.Hop().GetNodeId())

	j.step = "play"
	if err := PlayOut(ctx, b, j.brain); err != nil {
		return nil, err
	}
	j.tally.finish(b.ID(), b.Result(), b.LinkStats().Moves, b.Restores())
	return b.Result(), nil
}

// login also returns how long it took, without the wait for its turn.
func (j *journey) login(ctx context.Context) (*client.Session, time.Duration, error) {
	j.logins <- struct{}{}
	defer func() { <-j.logins }()
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	start := time.Now()
	s, err := j.entry.login(ctx, j.credential)
	return s, time.Since(start), err
}

func (j *journey) match(ctx context.Context, s *client.Session) (*musterv1.Assigned, error) {
	until := j.deadline
	if until.IsZero() {
		until = time.Now().Add(j.patience)
	} else if !time.Now().Before(until) {
		return nil, errTimeUp
	}
	if err := j.enter(ctx, s); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	go acceptMatches(waiting, s)
	assigned, err := s.Assignment(waiting)
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return assigned, err
	}

	assigned, err = j.withdraw(ctx, s)
	switch {
	case musterv1.CodeOf(err) != musterv1.Code_CODE_LEFT:
		return assigned, err
	case !j.deadline.IsZero():
		return nil, errTimeUp
	case j.roomID != "":
		return nil, musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "the room's host did not start within %v", j.patience)
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT,
		"no battle of %s within %v: too few players were left in the queue to fill one, or no worker had room", j.mode, j.patience)
}

// acceptMatches answers ready checks until ctx ends. If an answer fails, the ticket says so.
func acceptMatches(ctx context.Context, s *client.Session) {
	for accepted := ""; ; {
		event, err := s.Next(ctx)
		if err != nil {
			return
		}
		if check, ok := event.(*musterv1.ReadyCheck); ok && !check.GetFailed() && check.GetMatchId() != accepted {
			accepted = check.GetMatchId()
			_ = s.AnswerReadyCheck(ctx, accepted, true)
		}
	}
}

func (j *journey) enter(ctx context.Context, s *client.Session) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if j.roomID == "" {
		return Queue(ctx, s, j.mode)
	}
	if _, err := s.JoinRoom(ctx, j.roomID); err != nil {
		return err
	}
	return s.SetReady(ctx, true)
}

// Queue joins a queue, and asks again for as long as a refusal says when to.
func Queue(ctx context.Context, s *client.Session, mode string) error {
	for {
		err := s.Queue(ctx, mode)
		wait := time.Duration(musterv1.Public(err).GetRetryAfterMs()) * time.Millisecond
		if wait == 0 {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}

// withdraw stops waiting, and fails with CODE_LEFT if that worked. A bot that was
// assigned just then must still play, or its opponents would wait for it in vain.
func (j *journey) withdraw(ctx context.Context, s *client.Session) (*musterv1.Assigned, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	leave := s.LeaveQueue
	if j.roomID != "" {
		leave = s.LeaveRoom
	}
	// A conflict means that it is too late: the outcome has come or is on its way.
	if err := leave(ctx); err != nil && musterv1.CodeOf(err) != musterv1.Code_CODE_CONFLICT {
		return nil, err
	}
	return s.Assignment(ctx)
}

// catch is deferred, and turns a panic into an error.
func catch(err *error) {
	if value := recover(); value != nil {
		*err = musterv1.Errorf(musterv1.Code_CODE_PANIC, "the bot's brain panicked: %v", value)
	}
}

// PlayOut runs the brain, then waits for the Result.
func PlayOut(ctx context.Context, b *client.Battle, brain Brain) (err error) {
	defer catch(&err)
	if err := brain(ctx, b); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for err == nil {
		_, err = b.Next(ctx)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// findSaved signs in again and polls the profile, since results are delivered in the background.
func (j *journey) findSaved(ctx context.Context, result *musterv1.Result) error {
	s, _, err := j.login(ctx)
	if err != nil {
		return fmt.Errorf("sign in again: %w", err)
	}
	defer s.Close()
	polling, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	for wait := firstPoll; ; wait = min(2*wait, longestPoll) {
		profile, err := s.Profile(polling)
		if polling.Err() != nil && ctx.Err() == nil {
			return musterv1.Errorf(musterv1.Code_CODE_TIMED_OUT, "the result of battle %s was not in the profile within %v", result.GetBattleId(), stepTimeout)
		}
		if err != nil {
			return err
		}
		for _, saved := range profile.GetResults() {
			if saved.GetBattleId() != result.GetBattleId() {
				continue
			}
			if !slices.Equal(saved.GetWinners(), result.GetWinners()) {
				return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "battle %s was won by %q, but the profile says %q",
					result.GetBattleId(), result.GetWinners(), saved.GetWinners())
			}
			return nil
		}
		pause(polling, wait)
	}
}
