package lobby_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/client"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/mustertest"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// In this game a player wears the text that it last sent. A battle ends at the first call, and
// scores each player by the length of its loadout; the result pays in the currency of that name.
var dressUp = muster.Group(
	lobby.Player(
		lobby.Handle(func(_ *lobby.Context, worn, m text) (actor.None, error) {
			worn.Value = m.Value
			return nil, nil
		}),
		lobby.Loadout(func(_ *lobby.Context, worn text) (text, error) {
			if worn.Value == "nothing" {
				return nil, lobby.Reject("undressed")
			}
			return worn, nil
		}),
		lobby.OnResult(func(_ *lobby.Context, _ text, r lobby.Result) (lobby.Amounts, error) {
			worn, _ := r.Loadout.(text)
			return lobby.Amounts{"a_" + worn.GetValue(): 1}, nil
		})),
	battle.Define("ball", battle.Config{Teams: []int{2}}, battle.OnCall(func(b *battle.Battle, _ text, _ battle.PlayerID, _ text) error {
		for _, p := range b.Players() {
			b.AddScore(p, len(battle.Loadout[text](b, p).Value))
		}
		b.Finish(nil)
		return nil
	})),
	match.Function("ball", "dressed", func(ctx context.Context, r *match.Round) ([]match.Proposal, error) {
		r.Tickets = r.Pool(func(t *match.Ticket) bool { return t.Players[0].Loadout.(text).Value != "" })
		return match.ByRules(ctx, r)
	}),
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestTheBattleAndTheResultGetTheLoadoutThatAPlayerSetOutWith(t *testing.T) {
	type players struct {
		t *testing.T
		context.Context
		ada, bob *client.Session
	}
	wear := func(p players, s *client.Session, what string) { check(p.t, s.Call(p, wrapperspb.String(what), nil)) }
	// In each, Ada sets out in a hat and Bob in a cloak.
	for way, setOut := range map[string]func(players){
		"the queue": func(p players) {
			wear(p, p.ada, "nothing")
			if err := p.ada.Queue(p, "ball"); !errors.Is(err, lobby.Reject("undressed")) {
				p.t.Fatalf("the hook's refusal became %v", err)
			}
			wear(p, p.ada, "hat")
			check(p.t, p.ada.Queue(p, "ball"))
			wear(p, p.ada, "too_late")
			wear(p, p.bob, "cloak")
			check(p.t, p.bob.Queue(p, "ball"))
		},
		"a party": func(p players) {
			party, err := p.ada.InviteToParty(p, p.bob.PlayerID())
			check(p.t, err, second(p.bob.JoinParty(p, party.GetPartyId())))
			wear(p, p.ada, "hat")
			wear(p, p.bob, "nothing") // which the loadout's refusal must not fail
			wear(p, p.bob, "cloak")
			check(p.t, p.bob.SetRoles(p), p.ada.Queue(p, "ball")) // the first waits for the party
		},
		"a room": func(p players) {
			wear(p, p.ada, "hat")
			room, err := p.ada.OpenRoom(p, "ball")
			check(p.t, err, second(p.bob.JoinRoom(p, room.GetRoomId())))
			wear(p, p.bob, "cloak")
			check(p.t, p.bob.SetReady(p, true), p.ada.StartRoom(p))
		},
	} {
		t.Run(way, func(t *testing.T) {
			c := mustertest.Start(t, dressUp, mustertest.Options{})
			p := players{t, c.Context(), c.Login("Ada"), c.Login("Bob")}
			setOut(p)
			b := c.Join(p.ada, p.bob)[0]
			wear(p, p.bob, "too_late")
			c.Drain(b.Hop().GetNodeId())
			c.Drain(p.bob.Lobby().GetNodeId())
			check(t, b.Send(0, wrapperspb.String("end")))
			for worn, s := range map[string]*client.Session{"hat": p.ada, "cloak": p.bob} {
				result, err := s.Result(p, b.ID())
				check(t, err)
				for _, standing := range result.GetStandings() {
					if standing.GetPlayerId() == s.PlayerID() && int(standing.GetScore()) != len(worn) {
						t.Errorf("the battle saw no %s: %v", worn, standing)
					}
				}
				if profile, err := s.Profile(p); len(profile.GetWallet()) != 1 || profile.GetWallet()["a_"+worn] != 1 {
					t.Errorf("the result had no %s: %v, %v", worn, profile.GetWallet(), err)
				}
			}
		})
	}
}

func TestAPlayerIsErasedOnlyOnceOnDeleteHasSucceeded(t *testing.T) {
	var calls atomic.Int32
	c := mustertest.Start(t, lobby.Player(
		lobby.OnCreate(func(_ *lobby.Context, data text) error {
			data.Value = "kept"
			return nil
		}),
		lobby.Receive(func(_ *lobby.Context, data, _ text) (text, error) { return data, nil }),
		lobby.OnDelete(func(_ *lobby.Context, data text) error {
			if data.Value != "kept" {
				t.Errorf("the hook got %v", data)
			}
			if data.Value = "changed"; calls.Add(1) == 1 {
				return actor.ErrNotFound // as from an actor that it has asked
			}
			return nil
		})), mustertest.Options{})
	ada := c.Login("Ada")
	check(t, ada.DeleteAccount(c.Context()))
	testenv.Eventually(t, time.Minute, func() error {
		if _, err := lobby.Ask[text](c.Context(), ada.PlayerID(), wrapperspb.String("")); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND {
			return fmt.Errorf("after %d calls of the hook, the player answers: %w", calls.Load(), err)
		}
		return nil
	})
	if calls.Load() != 2 {
		t.Errorf("the hook ran %d times", calls.Load())
	}
}
