package queue

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/results"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// allocate asks for a match's battle, and reports whether it could.
func (a *activation) allocate(c *actor.Context, m *match) bool {
	l, request, id, running := a.line, m.request(), m.GetId(), m.GetBattleId()
	request.Mode, request.Zone = a.need.Mode, a.need.Zone
	started := a.spawn(c, func(ctx context.Context) func() {
		var (
			battle *nodev1.Allocated
			err    error
		)
		if running == "" {
			battle, err = a.NewBattle(ctx, request)
		} else {
			ctx, cancel := context.WithTimeout(ctx, battleTimeout)
			defer cancel()
			battle, err = kinds.BattleFill.Ask(ctx, running, &nodev1.Fill{MatchId: id, Roster: request.GetRoster(), Origins: request.GetOrigins()})
		}
		abandon := func() {
			if err == nil && running == "" {
				a.Node.Report("end a battle whose match is off", kinds.BattleEnd.Tell(a.Node.Context(), battle.GetPlaces()[0].GetBattleId(), &nodev1.End{}))
			}
		}
		if a.life.Err() != nil {
			abandon()
		}
		return func() {
			if a.allocating--; err != nil {
				l.unplaced(m, musterv1.Public(err))
			} else if a.line != l || !l.placed(m, battle.GetPlaces()) {
				abandon()
			}
		}
	})
	if started {
		a.allocating++
		l.begin(m)
		a.noteMatch(m)
	}
	return started
}

// recall gets new places for the holders that have missed theirs.
func (a *activation) recall(c *actor.Context) {
	l := a.line
	if a.recalling || len(l.recalls) == 0 {
		return
	}
	tickets, battles := l.recalls, make([]string, len(l.recalls))
	for i, t := range tickets {
		if e := l.ended[t.GetId()]; e != nil {
			battles[i] = e.battle
		}
	}
	a.recalling = a.spawn(c, func(ctx context.Context) func() {
		ctx, cancel := context.WithTimeout(ctx, battleTimeout)
		defer cancel()
		places, errs := make([][]*musterv1.Assigned, len(tickets)), make([]error, len(tickets))
		var asking errgroup.Group
		asking.SetLimit(64)
		for i, t := range tickets {
			asking.Go(func() error {
				places[i], errs[i] = a.rejoin(ctx, battles[i], t)
				return nil
			})
		}
		_ = asking.Wait() // each has its own error
		return func() {
			a.recalling = false
			for i, t := range tickets {
				l.recalled(t, places[i], errs[i])
			}
		}
	})
	if a.recalling {
		l.recalls = nil
	}
}

func (h *host) rejoin(ctx context.Context, battle string, t *nodev1.Ticket) (places []*musterv1.Assigned, _ error) {
	for _, s := range t.GetPlayers() {
		place, err := kinds.BattleRejoin.Ask(ctx, battle, &nodev1.Rejoin{PlayerId: s.GetMember().GetPlayerId()})
		switch {
		case errors.Is(err, actorsys.ErrOrphaned):
			return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the battle is being restored")
		case musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND:
			return nil, h.fate(ctx, battle)
		case err != nil:
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

// fate is for a battle that gives no places. It returns CODE_NOT_FOUND only if that has
// gone without a result. A battle leaves the directory after its result is written.
func (h *host) fate(ctx context.Context, battle string) error {
	listed, err := h.Node.Actors.Located(ctx, kinds.Battle.Spec.Name, []string{battle})
	if err == nil && len(listed) == 0 && h.Node.Shards != nil {
		_, err = results.New(h.Node.Shards).Get(ctx, battle)
	}
	if err != nil {
		return err
	}
	return errMissed
}
