package limits

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/actor/actortest"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/mustertest"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// saying gives an error the code INVALID if it has these words, for edge.
func saying(words string, err error) error {
	if err != nil && strings.Contains(err.Error(), words) {
		return musterv1.Errorf(invalid, "%v", err)
	}
	return err
}

func TestAModeIsDefinedUpToItsLimits(t *testing.T) {
	one := []int{1}
	for name, config := range map[string]func(int) battle.Config{
		"MaxPlayers":    func(n int) battle.Config { return battle.Config{Teams: []int{1, n - 1}} },
		"MaxTickRate":   func(n int) battle.Config { return battle.Config{Teams: one, TickRate: n} },
		"MaxSpectators": func(n int) battle.Config { return battle.Config{Teams: one, Spectators: n} },
		"MaxRewind":     func(n int) battle.Config { return battle.Config{Teams: one, Rewind: time.Duration(n)} },
		"MaxBandwidth":  func(n int) battle.Config { return battle.Config{Teams: one, Bandwidth: n} },
	} {
		edge(t, name, limit(t, "sim."+name), invalid, func(n int) error {
			return saying("give", second(spec.Assemble(battle.Define[blob]("m", config(n)))))
		})
	}
}

func TestABattleHoldsAndSendsUpToItsLimits(t *testing.T) {
	times := func(f func(*battle.Battle)) func(*battle.Battle, int) {
		return func(b *battle.Battle, n int) {
			for range n {
				f(b)
			}
		}
	}
	for name, do := range map[string]func(*battle.Battle, int){
		"sim.MaxEntities":   times(func(b *battle.Battle) { unseen.Spawn(b, battle.Server, nil) }),
		"sim.MaxTimers":     times(func(b *battle.Battle) { b.After(time.Hour, sized(0)) }),
		"sim.MaxEvents":     times(func(b *battle.Battle) { b.Send(battle.Everyone(), sized(0)) }),
		"sim.MaxEventBytes": func(b *battle.Battle, n int) { b.Send(battle.Everyone(), sized(n)) },
		"sim.MaxTravelBytes": func(b *battle.Battle, n int) {
			b.Travel(b.Players()[0], battle.Destination{Mode: "m"}, sized(n))
		},
		"link.MaxChunk": func(b *battle.Battle, n int) { b.SendChunk(battle.Everyone(), battle.Chunk{Data: make([]byte, n)}) },
	} {
		edge(t, name, limit(t, name), invalid, func(n int) (fault error) {
			mode := battle.Define("m", battle.Config{Teams: []int{1}, Classes: battle.Classes{unseen}},
				battle.OnTimer(func(*battle.Battle, blob, blob) {}),
				battle.OnCall(func(b *battle.Battle, _ blob, _ battle.PlayerID, _ blob) error {
					defer func() {
						if cause := recover(); cause != nil { // which would end the battle as a fault
							fault = saying(fmt.Sprint(n-1), fmt.Errorf("%v", cause))
						}
					}()
					do(b, n)
					return nil
				}))
			check(t, battletest.Start(t, mode, "m", battletest.Options{}).Players[0].Call(0, sized(0)))
			return fault
		})
	}
}

func TestSoManyPlayersPassThroughOneBattle(t *testing.T) {
	game := must(spec.Assemble(battle.Define[blob]("m", battle.Config{Teams: []int{2}, Backfill: true})))(t)
	b := sim.New(spec.All[*sim.Mode](game)[0], sim.Params{ID: "b", Roster: []*musterv1.Participant{{PlayerId: "first"}}, Log: slog.New(slog.DiscardHandler)})
	b.SetBackfill(true)
	check(t, b.Join("first"))
	b.Tick()
	came := 1
	edge(t, "a roster", limit(t, "sim.maxRoster"), musterv1.Code_CODE_FULL, func(n int) error {
		for ; came < n; came++ {
			id := fmt.Sprint(came)
			if err := b.Fill(id, []*musterv1.Participant{{PlayerId: id}}); err != nil {
				return err
			}
			check(t, b.Join(id))
			b.Leave(id)
		}
		return nil
	})
}

func TestAnActorWorksUpToItsLimits(t *testing.T) {
	var (
		kept, loose = actor.NewKind[blob]("kept", actor.Durable()), actor.NewKind[blob]("loose")
		note        = actor.NewMethod[blob, actor.None](kept)
		run         = actor.NewMethod[*wrapperspb.StringValue, actor.None](kept)
		grow        = actor.NewMethod[*dataSize, actor.None](loose)
		undo        = actor.Reject("undo")
	)
	steps := map[string]func(c *actor.Context, i int) error{
		"maxAlarms":  func(c *actor.Context, i int) error { return note.After(c, fmt.Sprint(i), time.Hour, nil) },
		"maxEffects": func(c *actor.Context, _ int) error { return note.Tell(c, "other", nil) },
		"maxJobs": func(c *actor.Context, _ int) error {
			return note.Go(c, func(context.Context) blob { <-t.Context().Done(); return nil })
		},
	}
	c := actortest.Start(t, muster.Group(
		note.Handle(func(*actor.Context, blob, blob) (actor.None, error) { return nil, nil }),
		grow.Handle(func(_ *actor.Context, state blob, m *dataSize) (actor.None, error) {
			state.Value = make([]byte, m.GetValue())
			return nil, nil
		}),
		run.Handle(func(c *actor.Context, _ blob, m *wrapperspb.StringValue) (_ actor.None, err error) {
			var (
				name string
				n    int
			)
			_, err = fmt.Sscan(m.GetValue(), &name, &n)
			for i := 0; i < n && err == nil; i++ {
				err = steps[name](c, i)
			}
			if err == nil {
				err = undo // so that none of it has to happen
			}
			return nil, err
		})), actortest.Options{Nodes: 2})
	ctx, cancel := context.WithTimeout(c.Context(), 3*rig.Patience)
	defer cancel()
	for name := range steps {
		edge(t, name, limit(t, "actorsys."+name), tooLarge, func(n int) error {
			if _, err := run.Ask(ctx, fmt.Sprint(name, n), wrapperspb.String(fmt.Sprint(name, " ", n))); !errors.Is(err, undo) {
				return err
			}
			return nil
		})
	}
	edge(t, "an id", limit(t, "actorsys.MaxID"), invalid, func(n int) error { return second(note.Ask(ctx, strings.Repeat("x", n), nil)) })
	edge(t, "an operation id", limit(t, "actorsys.maxOperation"), invalid, func(n int) error {
		return second(note.Ask(actor.WithOperation(ctx, strings.Repeat("x", n)), "a", nil))
	})
	must(grow.Ask(ctx, "a", &dataSize{Value: uint32(limit(t, "actorsys.maxMovedState"))}))(t)
	if err := loose.Move(ctx, "a", ""); !errors.Is(err, actor.ErrTooLarge) {
		t.Errorf("the move of too large a state gave %v", err)
	}
	must(grow.Ask(ctx, "a", &dataSize{Value: uint32(limit(t, "actorsys.MaxMessage") + 1)}))(t)
	check(t, loose.Move(ctx, "a", ""))
}

func TestRulesTakeSoManyAttributesAndAStreamSoLongAValue(t *testing.T) {
	edge(t, "attributes", rules.MaxAttributes, invalid, func(n int) error {
		var r rules.Rules
		for i := range n {
			r.Equal = append(r.Equal, rules.Attribute{Name: fmt.Sprint("a", i)})
		}
		return saying(fmt.Sprint(rules.MaxAttributes), second(rules.Compile(r, []int{1, 1})))
	})
	most := strings.Repeat("x", limit(t, "seat.maxValueBytes"))
	if got := (seat.App{Parameters: []string{"a", "b"}}).Allowed(map[string]string{"a": most, "b": most + "x"}); len(got) != 1 || got["a"] != most {
		t.Errorf("an instance gets %v", got)
	}
}

func TestEachEndSendsSoManyUnreliableChunks(t *testing.T) {
	for rate, end := range map[int]link.State{link.ClientChunkRate: link.NewClient(link.Proto), link.ServerChunkRate: link.NewServer(link.Proto)} {
		for _, now := range []time.Duration{time.Minute, time.Minute + time.Second} {
			sent := 0
			for sent <= rate && end.AllowChunk(now) {
				sent++
			}
			if sent != rate {
				t.Errorf("%d chunks were allowed in a second, want %d", sent, rate)
			}
		}
	}
}

func TestGameDataEndsAtItsLimits(t *testing.T) {
	build := func(name, text string, size int) error {
		file := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(file, []byte(text), 0o600))
		check(t, os.Truncate(file, int64(max(size, len(text)))))
		return second(gen.Build(filepath.Dir(file)))
	}
	edge(t, "columns", limit(t, "sheet.MaxColumns"), invalid, func(n int) error {
		head := "id"
		for i := 1; i < n; i++ {
			head += fmt.Sprintf(",c%d:int", i)
		}
		return saying("columns", build("wide.csv", head+"\na"+strings.Repeat(",1", n-1), 0))
	})
	over := func(what string, bytes int, err error) {
		if want := fmt.Sprint(bytes>>20, " MiB"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", what, err, want)
		}
	}
	over("a table's file", limit(t, "gen.maxSource"), build("long.csv", "id\n", limit(t, "gen.maxSource")+1))
	dir, copied := t.TempDir(), limit(t, "tiled.maxCopied")
	for name, text := range map[string]string{
		"big.tj": `{"object":{"name":"` + strings.Repeat("x", 1<<20) + `"}}`,
		"m.tmj": `{"type":"map","orientation":"orthogonal","width":1,"height":1,"tilewidth":8,"tileheight":8,"tilesets":[],"layers":[` +
			`{"type":"objectgroup","name":"things","objects":[` + strings.Repeat(`{"template":"big.tj"},`, copied>>20) + `{"template":"big.tj"}]}]}`,
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	over("a map that repeats a large template", copied, second(gen.Build(dir)))
	over("a bundle", bundle.MaxSize, second(bundle.Open(make([]byte, bundle.MaxSize+1))))
}

func TestALoadoutIsTakenUpToItsLimit(t *testing.T) {
	var size atomic.Int64
	c := mustertest.Start(t, muster.Group(
		battle.Define[blob]("duel", battle.Config{Teams: []int{1, 1}}),
		lobby.Player(lobby.Loadout(func(*lobby.Context, blob) (blob, error) {
			return wrapperspb.Bytes(make([]byte, size.Load()-3)), nil // less its tag and length
		}))), mustertest.Options{})
	s := c.Login("Ada")
	edge(t, "a loadout", limit(t, "player.maxLoadout"), tooLarge, func(n int) error {
		size.Store(int64(n))
		if err := s.Queue(c.Context(), "duel"); err != nil {
			return err
		}
		return s.LeaveQueue(c.Context())
	})
}
