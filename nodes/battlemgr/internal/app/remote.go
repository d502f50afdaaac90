package app

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// workerTimeout is how long one worker is tried.
const workerTimeout = 3 * time.Second

// remote asks the app's actor, and then the worker that it names, so that a slow worker
// holds up one visitor and not the queue.
type remote struct {
	node *node.Node
	app  string
}

func (h remote) visit(ctx context.Context, r Request) (*nodev1.Standing, *Seat, error) {
	ctx = h.node.Actors.Context(ctx)
	for {
		standing, err := kinds.AppVisit.Ask(ctx, h.app, r.message())
		way := standing.GetWay()
		if way == nil {
			h.node.Report("ask a stream's queue", err)
			return standing, nil, err
		}
		seat := &Seat{Room: way.GetRoom(), Server: way.GetServer()}
		if seat.Server != nil {
			return standing, seat, nil
		}
		seat.Places, err = h.follow(ctx, way, r)
		h.node.Report("take a seat on "+way.GetWorker(), err)
		if away(err) && !way.GetCreate() {
			return nil, nil, err // the seat may well be there still
		}
		if musterv1.CodeOf(err) == musterv1.Code_CODE_REJECTED {
			// The game has turned this visitor away, which says nothing of the worker.
			h.node.Report("leave a stream's queue", h.leave(ctx, r.Visitor))
			return nil, nil, err
		}
		_, listed := entry(h.node, way.GetWorker())
		// If this is lost, the worker's next report says the same.
		_, unsettled := kinds.AppSettle.Ask(ctx, h.app, &nodev1.Settle{
			Visitor: r.Visitor, Way: way, Seated: err == nil, WorkerGone: err != nil && !listed && !way.GetCreate(),
		})
		switch {
		case err == nil:
			return standing, seat, nil
		case r.Room != "":
			return nil, nil, err
		case unsettled != nil:
			return nil, nil, unsettled
		}
	}
}

func (h remote) follow(ctx context.Context, way *nodev1.Way, r Request) ([]*musterv1.Assigned, error) {
	ctx, cancel := context.WithTimeout(ctx, workerTimeout)
	defer cancel()
	at := actor.Address{ID: way.GetBattle(), Node: way.GetWorker()}
	if !way.GetCreate() {
		place, err := kinds.StreamJoin.AskAt(ctx, at, &nodev1.JoinStream{Viewer: r.Visitor, Returning: r.Room == "" || r.Resume})
		return []*musterv1.Assigned{place}, err
	}
	worker, listed := entry(h.node, at.Node)
	if !listed {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the worker has left")
	}
	if err := h.node.Actors.CreateAt(ctx, worker, kinds.Battle.Spec, at.ID, &nodev1.Battle{Mode: h.app, Roster: r.roster}); err != nil {
		return nil, err
	}
	if r.roster != nil {
		battle, err := kinds.BattleBegin.AskAt(ctx, at, &nodev1.Begin{})
		return battle.GetPlaces(), err
	}
	place, err := kinds.StreamBegin.AskAt(ctx, at, &nodev1.BeginStream{
		Viewer: r.Visitor, Room: way.GetRoom(), Values: r.Values, InvitationUrl: r.Invitation(way.GetRoom()),
	})
	return []*musterv1.Assigned{place}, err
}

func (h remote) leave(ctx context.Context, visitor string) error {
	ctx = h.node.Actors.Context(ctx)
	left, err := kinds.AppLeave.Ask(ctx, h.app, &nodev1.Leave{Visitor: visitor})
	if way := left.GetWay(); way != nil {
		_, err = kinds.StreamLeave.AskAt(ctx, actor.Address{ID: way.GetBattle(), Node: way.GetWorker()}, &nodev1.LeaveStream{Viewer: visitor})
	}
	if errors.Is(err, actor.ErrNotFound) {
		return nil
	}
	return err
}

func (h remote) board(ctx context.Context) (*nodev1.Board, error) {
	board, err := kinds.AppBoard.Ask(h.node.Actors.Context(ctx), h.app, &nodev1.ReadBoard{})
	h.node.Report("read a stream's queue", err)
	return board, err
}

func (h remote) servers(ctx context.Context, m *nodev1.Servers) error {
	_, err := kinds.AppServers.Ask(h.node.Actors.Context(ctx), h.app, m)
	return err
}

func (h remote) hosts(ctx context.Context) (*nodev1.Hosts, error) {
	return kinds.AppHosts.Ask(h.node.Actors.Context(ctx), h.app, &nodev1.ListHosts{})
}

func (h remote) drain(ctx context.Context, m *nodev1.DrainHost) error {
	_, err := kinds.AppDrain.Ask(h.node.Actors.Context(ctx), h.app, m)
	return err
}
