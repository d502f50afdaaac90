package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// stored is the cursor of a run that has only its kicks left, so that trying those
	// again does not undo a later task. It sorts before any player.
	stored = " "
	// perKicks is how many of a closed zone's players one step looks at.
	perKicks = 1000
	// erasePause is between two of a player's steps of erasing.
	erasePause = 100 * time.Millisecond
)

func (d *desk) find(ctx context.Context, m *nodev1.FindAccount) (*musterv1.Account, error) {
	switch {
	case m.GetId() != "":
		if err := checkAccount(m.GetId()); err != nil {
			return nil, err
		}
		return d.accounts.Get(ctx, m.GetId())
	case m.GetName() != "":
		return d.accounts.Named(ctx, m.GetName())
	}
	return nil, invalid("give an account's id in the path, or its name as ?name=")
}

// kick ends the sessions of those players that exist.
func kick(ctx context.Context, players []string, reason *musterv1.Error) error {
	var kicks errgroup.Group
	kicks.SetLimit(atOnce)
	for _, id := range players {
		kicks.Go(func() error {
			_, err := kinds.PlayerKick.Ask(ctx, id, &nodev1.Kick{Reason: proto.CloneOf(reason)})
			return unlessGone(err)
		})
	}
	return kicks.Wait()
}

func unlessGone(err error) error {
	if errors.Is(err, actor.ErrNotFound) {
		return nil
	}
	return err
}

// ban stores the ban before it kicks, which leaves no login in flight.
func (d *desk) ban(ctx context.Context, t *task) error {
	m := t.Job.GetBan()
	if t.Run.Cursor == "" {
		if err := d.accounts.Ban(ctx, m.GetAccount(), m.GetReason(), after(t.started(), m.GetFor())); err != nil {
			return err
		}
		if err := d.accounts.RevokeTokens(ctx, m.GetAccount()); err != nil {
			return err
		}
		t.Run.Cursor = stored
	}
	account, err := d.accounts.Get(ctx, m.GetAccount())
	if account.GetBan() == nil {
		return unlessGone(err)
	}
	var players []string
	for _, zone := range account.GetZones() {
		if slices.ContainsFunc(d.node.Member.Nodes(), func(e cluster.Entry) bool { return e.Role == cluster.Lobby && e.Zone == zone }) {
			players = append(players, kinds.InZone(m.GetAccount(), zone))
		}
	}
	return kick(ctx, players, accounts.BanError(account.GetBan(), time.Now()))
}

// closure is nil for a zone that is to open.
func closure(m *nodev1.Job_Maintenance) *accounts.Maintenance {
	if !m.GetClosed() {
		return nil
	}
	return &accounts.Maintenance{Message: m.GetMessage(), Allow: m.GetAllow()}
}

func (d *desk) maintain(ctx context.Context, t *task) (more time.Time, err error) {
	m := t.Job.GetMaintenance()
	if t.Run.Cursor == "" {
		if err := d.accounts.SetMaintenance(ctx, m.GetZone(), closure(m)); err != nil || !m.GetKick() {
			return more, err
		}
		t.Run.Cursor = stored
	}
	closed, err := d.accounts.Maintenance(ctx)
	now := closed[m.GetZone()]
	if now == nil { // opened again meanwhile
		return more, err
	}
	players, next, err := d.store.inZone(ctx, m.GetZone(), t.Run.Cursor, perKicks)
	if err != nil {
		return more, err
	}
	players = slices.DeleteFunc(players, func(id string) bool { return slices.Contains(now.Allow, accountIn(id)) })
	if players, err = d.node.Actors.Located(ctx, kinds.Player.Spec.Name, players); err != nil {
		return more, err
	}
	if err := kick(ctx, players, now.Refusal()); err != nil || next == "" {
		return more, err
	}
	t.Run.Cursor = next
	return t.started(), nil // at once
}

// deleteOwn stores a deletion that has begun, so nobody can cancel it.
func (d *desk) deleteOwn(ctx context.Context, m *nodev1.DeleteAccount) (actor.None, error) {
	if err := checkAccount(m.GetAccountId()); err != nil {
		return nil, err
	}
	job := &nodev1.Job{Id: "deletion." + m.GetAccountId(), Action: &nodev1.Job_DeleteAccount{DeleteAccount: &nodev1.Job_Account{Account: m.GetAccountId()}}}
	t := newTask(job, &nodev1.Caller{Name: "the player"}, time.Now())
	t.begin(time.Now())
	t.due = time.Now().Add(2 * time.Second)                                   // so that the player has its answer before its link closes
	if err := d.store.save(ctx, t); err != nil && !errors.Is(err, errTaken) { // however often it asks
		return nil, err
	}
	// The task does this too. Done here, no sign-in succeeds after the player has its answer.
	quick, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := d.accounts.Delete(quick, m.GetAccountId())
	d.node.Report("delete an account", err)
	return nil, nil
}

func (d *desk) deleteAccount(ctx context.Context, id string) error {
	zones, err := d.accounts.Delete(ctx, id)
	var erasures errgroup.Group
	for _, zone := range zones {
		erasures.Go(func() error { return erase(ctx, kinds.InZone(id, zone)) })
	}
	if err := cmp.Or(erasures.Wait(), err); err != nil {
		return err
	}
	return d.accounts.Purge(ctx, id)
}

func erase(ctx context.Context, player string) error {
	if err := kick(ctx, []string{player}, musterv1.Errorf(musterv1.Code_CODE_DELETED, "the account has been deleted")); err != nil {
		return err
	}
	for {
		_, err := kinds.PlayerErase.Ask(ctx, player, &nodev1.Erase{})
		if !errors.Is(err, actor.ErrUnavailable) {
			return unlessGone(err)
		}
		select {
		case <-time.After(erasePause):
		case <-ctx.Done():
			return err
		}
	}
}
