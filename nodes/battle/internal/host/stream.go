package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/stream"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/battle/internal/fleet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

type (
	launchFunc = func(*actor.Context, *stream.Battle) error
	resultFunc = func(*actor.Context, *stream.Battle, []byte) (stream.Result, error)
)

// streamed keeps the actor active for as long as the fleet holds its seats.
type streamed struct{ stream.Battle }

// Close implements actorsys.Local. The seats end by their own rules, or with the fleet.
func (*streamed) Close(error) {}

func (w *worker) streamHandlers() actor.Part {
	return spec.Group(
		kinds.StreamBegin.Handle(w.beginVisit), kinds.StreamJoin.Handle(w.joinStream),
		kinds.StreamLeave.Handle(w.leaveStream), kinds.StreamEnded.Handle(w.streamEnded),
	)
}

func hookOf[F any](game *spec.Game, app string) (handle F, found bool) {
	for _, hook := range spec.All[seat.Hook[F]](game) {
		if hook.App == app {
			return hook.Handle, true
		}
	}
	return handle, false
}

// beginStream seats the players of a room.
func (w *worker) beginStream(c *actor.Context, b *nodev1.Battle, places []*musterv1.Assigned) error {
	var r fleet.Reservation
	for _, p := range places {
		r.Viewers = append(r.Viewers, p.GetPlayerId())
	}
	seats, err := w.reserve(c, b, r)
	for i, seat := range seats {
		w.direct(places[i], seat)
	}
	return err
}

func (w *worker) beginVisit(c *actor.Context, b *nodev1.Battle, m *nodev1.BeginStream) (*musterv1.Assigned, error) {
	if actorsys.Of(c).Local() != nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the battle has begun already")
	}
	seats, err := w.reserve(c, b, fleet.Reservation{
		Room: m.GetRoom(), Invitation: m.GetInvitationUrl(), Viewers: []string{m.GetViewer()}, Visited: true,
		Values: w.Fleet.Allowed(b.GetMode(), m.GetValues()),
	})
	if err != nil {
		c.Stop()
		return nil, err
	}
	w.note(trace.Begin, c.ID(), b, "holding a seat for a visitor", "mode", b.GetMode())
	return w.direct(&musterv1.Assigned{BattleId: c.ID(), Mode: b.GetMode()}, seats[0]), nil
}

func (w *worker) reserve(c *actor.Context, b *nodev1.Battle, r fleet.Reservation) ([]fleet.Seat, error) {
	n, id := w.Node, c.ID()
	s := &streamed{stream.Battle{App: b.GetMode(), Players: b.GetRoster(), Values: map[string]string{}}}
	maps.Copy(s.Values, r.Values)
	if launch, ok := hookOf[launchFunc](n.Game, s.App); ok {
		if err := launch(c, &s.Battle); err != nil {
			return nil, err
		}
	}
	r.App, r.Battle, r.Args, r.Values = s.App, id, slices.Clone(s.Args), maps.Clone(s.Values)
	r.Done = func(report []byte) {
		n.Report("end a stream", kinds.StreamEnded.Tell(n.Context(), id, &nodev1.StreamEnded{Report: report}))
	}
	seats, err := w.Fleet.Reserve(r)
	if err == nil {
		actorsys.Of(c).SetLocal(s)
	}
	return seats, err
}

func (w *worker) direct(place *musterv1.Assigned, seat fleet.Seat) *musterv1.Assigned {
	e := &w.Node.Entry
	place.StreamUrl = seat.PageURL
	place.Battle = &musterv1.Hop{NodeId: e.ID, PublicAddr: e.PublicAddr, WebsocketUrl: seat.SocketURL, Pass: seat.Pass}
	return place
}

func (w *worker) joinStream(c *actor.Context, b *nodev1.Battle, m *nodev1.JoinStream) (*musterv1.Assigned, error) {
	seat, err := w.Fleet.Join(c.ID(), m.GetViewer(), m.GetReturning())
	if err != nil {
		return nil, err
	}
	return w.direct(&musterv1.Assigned{BattleId: c.ID(), Mode: b.GetMode()}, seat), nil
}

func (w *worker) leaveStream(c *actor.Context, _ *nodev1.Battle, m *nodev1.LeaveStream) (actor.None, error) {
	w.Fleet.Leave(c.ID(), m.GetViewer())
	return nil, nil
}

// streamEnded comes a second time, with no report, once a result has been recorded.
func (w *worker) streamEnded(c *actor.Context, b *nodev1.Battle, m *nodev1.StreamEnded) (actor.None, error) {
	recording := false
	defer func() { // also when the game's handler panics
		if !recording {
			w.note(trace.Leave, c.ID(), b, "the stream has ended")
			c.Stop()
		}
	}()
	s, begun := actorsys.Of(c).Local().(*streamed)
	if !begun || len(m.GetReport()) == 0 {
		return nil, nil
	}
	handle, ok := hookOf[resultFunc](w.Node.Game, s.App)
	if !ok {
		return nil, nil
	}
	outcome, err := handle(c, &s.Battle, m.GetReport())
	if err != nil {
		c.Log().Error("the game refused an instance's result", "app", s.App, "error", err)
		return nil, nil
	}
	if outcome.Scores == nil || len(s.Players) == 0 || w.Node.Shards == nil {
		return nil, nil
	}
	result, epoch, sessions := rank(c.ID(), &s.Battle, outcome.Scores), actorsys.Of(c).Epoch(), kinds.Sessions(b.GetOrigins())
	err = kinds.StreamEnded.Go(c, func(ctx context.Context) *nodev1.StreamEnded {
		w.store(ctx, epoch, sessions, result)
		return &nodev1.StreamEnded{}
	})
	recording = err == nil
	return nil, err
}

func (w *worker) store(ctx context.Context, epoch uint64, sessions []string, result *musterv1.Result) {
	stored, err := w.write(ctx, epoch, result)
	if err != nil {
		w.Node.Log.Error("a result was not recorded", "battle", result.GetBattleId(), "error", err)
		return
	}
	w.noteResult(sessions, stored)
	w.metrics.ended.WithLabelValues(result.GetMode(), "finished").Inc()
	_, _ = kinds.Deliver.Call(ctx, w.Node.Actors, stored) // PlayerMgr's sweep makes sure
}

func rank(id string, b *stream.Battle, scores map[string]int32) *musterv1.Result {
	result := &musterv1.Result{BattleId: id, Mode: b.App, Ending: musterv1.Ending_ENDING_FINISHED, EndedUnixMs: time.Now().UnixMilli()}
	var all []*musterv1.Standing
	for _, p := range b.Players {
		all = append(all, &musterv1.Standing{
			PlayerId: p.GetPlayerId(), Name: p.GetName(), Team: p.GetTeam(), Score: scores[p.GetPlayerId()],
			Rating: p.GetRating(), Role: p.GetRole(),
		})
	}
	slices.SortStableFunc(all, func(x, y *musterv1.Standing) int { return cmp.Compare(y.GetScore(), x.GetScore()) })
	for _, s := range all {
		s.Rank = 1 + uint32(slices.IndexFunc(all, func(other *musterv1.Standing) bool { return other.GetScore() == s.GetScore() }))
	}
	if result.Standings = all; len(all) == 1 || all[1].GetRank() > 1 {
		result.Winners = []string{all[0].GetPlayerId()}
	}
	return result
}

// StreamHooks lists the apps for which the game has a handler.
func StreamHooks(game *spec.Game) (apps []string) {
	for _, hook := range spec.All[seat.Hook[launchFunc]](game) {
		apps = append(apps, hook.App)
	}
	for _, hook := range spec.All[seat.Hook[resultFunc]](game) {
		apps = append(apps, hook.App)
	}
	return apps
}
