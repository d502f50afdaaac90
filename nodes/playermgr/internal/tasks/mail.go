package tasks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// atOnce bounds the players that one step asks at the same time.
	atOnce = 16
	// maxRefusals bounds those that a run lists by name.
	maxRefusals = 20
	// brokenAfter is how often a player is tried who fails as no outage would, as with an unreadable row.
	brokenAfter = 5
	// mailFor is how long a step starts new deliveries. The rest of its page waits for the next.
	mailFor = 2 * time.Second
)

// mail delivers to the next players, as many as one second allows.
func (d *desk) mail(ctx context.Context, t *task) (more time.Time, err error) {
	began, m := time.Now(), t.Job.GetMail()
	pace := int(cmp.Or(m.GetPerSecond(), defaultPace))
	var players []string
	var next string
	if m.GetZone() != "" {
		if players, next, err = d.store.inZone(ctx, m.GetZone(), t.Run.Cursor, pace); err != nil {
			return more, err
		}
	} else {
		players = slices.Compact(slices.Sorted(slices.Values(m.GetPlayers())))
		if players = slices.DeleteFunc(players, func(id string) bool { return id <= t.Run.Cursor }); len(players) > pace {
			players, next = players[:pace], players[pace-1]
		}
	}

	var deliveries errgroup.Group
	deliveries.SetLimit(atOnce)
	outcomes := make([]error, len(players))
	for i, id := range players {
		if i > 0 && time.Since(began) > mailFor {
			players, next = players[:i], players[i-1]
			break
		}
		deliveries.Go(func() error {
			_, outcomes[i] = kinds.PlayerMail.Ask(actor.WithOperation(ctx, "mail:"+t.operation()), id, t.letter(time.Now()))
			return nil
		})
	}
	_ = deliveries.Wait() // none fails
	if err := t.delivered(players, outcomes); err != nil || next == "" {
		return more, err
	}
	t.Run.Cursor = next
	return began.Add(time.Second * time.Duration(len(players)) / time.Duration(pace)), nil
}

// letter dates from its delivery, so that the last players of a long run have as much time as the first.
func (t *task) letter(now time.Time) *musterv1.Mail {
	m := t.Job.GetMail()
	letter := &musterv1.Mail{MailId: t.operation(), Subject: m.GetSubject(), Text: m.GetText(), Reward: maps.Clone(m.GetReward()), SentUnixMs: now.UnixMilli()}
	if expires := after(now, m.GetExpiresAfter()); !expires.IsZero() {
		letter.ExpiresUnixMs = expires.UnixMilli()
	}
	return letter
}

// delivered moves the cursor over the players in turn, up to the first that must be tried again.
func (t *task) delivered(players []string, outcomes []error) error {
	for i, id := range players {
		switch err := outcomes[i]; {
		case passes(err) && (musterv1.CodeOf(err) != musterv1.Code_CODE_INTERNAL || t.Run.Retries < brokenAfter):
			return err
		case err == nil:
			t.Run.Reached++
		default:
			if t.Run.Refused++; t.Run.Refusals == nil {
				t.Run.Refusals = map[string]string{}
			}
			if len(t.Run.Refusals) < maxRefusals {
				t.Run.Refusals[id] = musterv1.Errorf(0, "%.200s", musterv1.Public(err).Error()).GetMessage()
			}
		}
		t.Run.Cursor, t.Run.Retries = id, 0
	}
	return nil
}
