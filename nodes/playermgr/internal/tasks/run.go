package tasks

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// maxSteps bounds the steps that run at once. Other tasks wait, longest first.
	maxSteps = 32
	// turnTimeout bounds a look for due tasks, with their claims.
	turnTimeout = 2 * time.Second
)

// turn claims the tasks that are due, and runs a step of each off the mailbox.
func (d *desk) turn(c *actor.Context) {
	room := maxSteps - int(d.steps.Load())
	if room <= 0 || d.node.Draining() {
		return
	}
	ctx, cancel := context.WithTimeout(c, turnTimeout)
	defer cancel()
	due, err := d.store.due(ctx, time.Now(), room)
	d.node.Report("look for tasks", err)
	for _, t := range due {
		t.begin(time.Now())
		t.due = time.Now().Add(claim)
		if err = d.store.save(ctx, t); errors.Is(err, errChanged) {
			continue
		} else if err == nil {
			err = d.launch(c, t)
		}
		if err != nil {
			d.node.Report("start a task", err)
			return
		}
	}
}

func (d *desk) launch(c *actor.Context, t *task) error {
	d.steps.Add(1)
	err := kinds.SchedulerTick.Go(c, func(ctx context.Context) *nodev1.Tick {
		defer d.steps.Add(-1)
		within, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		more, err := d.step(within, t)
		d.node.Report("task "+t.Id, err)
		t.stepped(more, err, time.Now())
		// If this fails, the step is taken again when the claim has lapsed.
		if err := d.store.save(ctx, t); !errors.Is(err, errChanged) {
			d.node.Report("save task "+t.Id, err)
		}
		if wait := time.Until(t.due); wait > 0 && wait < time.Second {
			time.AfterFunc(wait+time.Millisecond, d.hurry)
		}
		return &nodev1.Tick{}
	})
	if err != nil {
		d.steps.Add(-1)
	}
	return err
}

// hurry brings the scheduler's next turn forward. It comes within a second anyway.
func (d *desk) hurry() {
	ctx, cancel := context.WithTimeout(d.node.Context(), time.Second)
	defer cancel()
	_ = kinds.SchedulerTick.Tell(ctx, Chore, &nodev1.Tick{})
}

// step does the next part of t's run. more is when to go on, or zero if the run is complete.
func (d *desk) step(ctx context.Context, t *task) (more time.Time, err error) {
	switch a := t.Job.GetAction().(type) {
	case *nodev1.Job_Mail_:
		return d.mail(ctx, t)
	case *nodev1.Job_Announce_:
		err = d.announce(ctx, t.operation(), a.Announce)
	case *nodev1.Job_Rollover_:
		err = d.ranks.Rollover(ctx, a.Rollover.GetZone(), a.Rollover.GetBoard(), t.operation())
	case *nodev1.Job_Kick_:
		reason := musterv1.Errorf(musterv1.Code_CODE_KICKED, "%s", cmp.Or(a.Kick.GetReason(), "an operator has ended this session"))
		_, err = kinds.PlayerKick.Ask(actor.WithOperation(ctx, "kick:"+t.operation()), a.Kick.GetPlayer(), &nodev1.Kick{Reason: reason})
	case *nodev1.Job_Silence_:
		until := after(t.started(), a.Silence.GetFor())
		if until.Equal(t.started()) {
			until = time.UnixMilli(0) // past on any node's clock
		}
		_, err = kinds.PlayerSilence.Ask(actor.WithOperation(ctx, "silence:"+t.operation()), a.Silence.GetPlayer(), &nodev1.Silence{UntilUnixMs: until.UnixMilli()})
	case *nodev1.Job_Grant_:
		grant := &nodev1.Grant{OrderId: "task:" + t.operation(), Reason: a.Grant.GetReason(), Change: maps.Clone(a.Grant.GetChange())}
		_, err = kinds.PlayerGrant.Ask(ctx, a.Grant.GetPlayer(), grant)
	case *nodev1.Job_Ban_:
		err = d.ban(ctx, t)
	case *nodev1.Job_Unban:
		err = d.accounts.Unban(ctx, a.Unban.GetAccount())
	case *nodev1.Job_Maintenance_:
		return d.maintain(ctx, t)
	case *nodev1.Job_DeleteAccount:
		err = d.deleteAccount(ctx, a.DeleteAccount.GetAccount())
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "a newer version stored this task, which waits until the upgrade is over")
	}
	return more, err
}

func (d *desk) announce(ctx context.Context, id string, m *nodev1.Job_Announce) error {
	var calls errgroup.Group
	for _, e := range d.node.Member.Nodes() {
		if e.Role == cluster.Lobby && (m.GetZone() == "" || m.GetZone() == e.Zone) {
			calls.Go(func() error {
				_, err := kinds.Announce.CallAt(ctx, d.node.Actors, e, &nodev1.Announce{AnnouncementId: id, Text: m.GetText()})
				return err
			})
		}
	}
	return calls.Wait()
}
