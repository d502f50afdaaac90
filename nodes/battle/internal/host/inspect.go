package host

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/actorsys/outline"
	"github.com/muster/muster/internal/kinds"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// listedPlayers is how much of each roster a list of battles has.
const listedPlayers = 16

// List describes the battles among these actors.
func List(ctx context.Context, actors *actorsys.System, m *nodev1.ListBattles) *nodev1.Battles {
	wanted := strings.ToLower(m.GetContains())
	all, busy := actorsys.Peek(ctx, actors, kinds.Battle.Spec.Name, func(id string, state proto.Message, local actorsys.Local) *nodev1.BattleSummary {
		return summarize(id, state.(*nodev1.Battle), local, wanted)
	})
	for _, id := range busy {
		if strings.Contains(id, wanted) {
			all = append(all, &nodev1.BattleSummary{Id: id, State: "busy"})
		}
	}
	all = slices.DeleteFunc(all, func(b *nodev1.BattleSummary) bool { return b == nil })
	list := &nodev1.Battles{Total: uint32(len(all))}
	all = slices.DeleteFunc(all, func(b *nodev1.BattleSummary) bool { return b.GetId() <= m.GetAfter() })
	slices.SortFunc(all, func(a, b *nodev1.BattleSummary) int { return cmp.Compare(a.GetId(), b.GetId()) })
	list.Battles = all[:min(len(all), int(m.GetLimit()))]
	return list
}

// summarize returns nil unless something of the battle contains wanted, which is in lower case.
func summarize(id string, b *nodev1.Battle, local actorsys.Local, wanted string) *nodev1.BattleSummary {
	s, roster := &nodev1.BattleSummary{Id: id, Mode: b.GetMode(), State: "joining"}, b.GetRoster()
	g, _ := local.(*game)
	if _, ok := local.(*streamed); ok {
		s.State = "streaming"
	} else if g != nil {
		roster, s.Spectators, s.Overruns = g.sim.Roster(), uint32(g.sim.Spectators()), uint32(g.sim.Stats().Overruns)
		s.ElapsedMs, s.TimeLimitMs = uint32(g.sim.Elapsed().Milliseconds()), uint32(g.sim.TimeLimit().Milliseconds())
		if g.ended {
			s.State = "ending"
		} else if !g.nextTick.IsZero() {
			s.State = "running"
		}
	}
	var players []*nodev1.BattlePlayer
	if server, ok := local.(*served); ok {
		roster, players = nil, server.summarize(s)
	}
	for _, p := range roster {
		player := &nodev1.BattlePlayer{PlayerId: p.GetPlayerId(), Name: p.GetName(), Team: p.GetTeam()}
		if g != nil {
			player.Score, player.Present = int32(g.sim.Score(p.GetPlayerId())), g.sim.Present(p.GetPlayerId())
		}
		players = append(players, player)
	}
	has := func(text string) bool { return wanted == "" || strings.Contains(strings.ToLower(text), wanted) }
	matches := has(id) || has(s.GetMode())
	for _, player := range players {
		matches = matches || has(player.GetPlayerId()) || has(player.GetName())
		if s.Roster++; player.GetPresent() {
			s.Present++
		}
		if len(s.Players) < listedPlayers {
			s.Players = append(s.Players, player)
		}
	}
	if !matches {
		return nil
	}
	return s
}

// Outline implements actorsys.Outlined.
func (g *game) Outline(w *outline.Writer) map[string]*structpb.Value {
	fields := map[string]*structpb.Value{"tick": structpb.NewNumberValue(float64(g.sim.Ticks())), "game": w.Message(g.sim.State())}
	classes := map[string]*structpb.Value{}
	for _, class := range g.sim.Mode().Classes {
		entities := slices.Collect(g.sim.Entities(class))
		classes[string(class.Name())] = w.List(len(entities), func(i int) *structpb.Value {
			e := entities[i]
			return outline.Object(map[string]*structpb.Value{
				"id": structpb.NewNumberValue(float64(e.ID)), "owner": structpb.NewStringValue(e.Owner), "state": w.Message(e.State),
			})
		})
	}
	fields["entities"] = outline.Object(classes)
	return fields
}
