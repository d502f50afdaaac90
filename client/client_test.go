package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/gate/gatetest"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

type fixture struct {
	*testing.T
	ctx  context.Context
	addr string
}

func onEachCarrier(t *testing.T, faults gatetest.Faults, test func(f fixture)) {
	for _, carrier := range []string{"tcp", "websocket"} {
		t.Run(carrier, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cluster := gatetest.Start(t, faults)
			if carrier == "tcp" {
				test(fixture{t, ctx, cluster.TCP})
			} else {
				test(fixture{t, ctx, strings.TrimSuffix(cluster.WebSocket, "/ws")})
			}
		})
	}
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) wantCode(err error, code musterv1.Code) {
	f.Helper()
	if musterv1.CodeOf(err) != code {
		f.Fatalf("got %v, want %v", err, code)
	}
}

func (f fixture) login(device string) *client.Session {
	f.Helper()
	s, err := client.Login(f.ctx, f.addr, client.Guest(device, "Ada"))
	f.ok(err)
	f.Cleanup(s.Close)
	return s
}

func (f fixture) solo() *client.Battle {
	f.Helper()
	b, err := f.login("a").Play(f.ctx, "solo")
	f.ok(err)
	f.Cleanup(b.Close)
	return b
}

// story reads a battle to its end, and tells each update with the scores then in view.
func (f fixture) story(b *client.Battle) (lines []string) {
	f.Helper()
	for {
		u, err := b.Next(f.ctx)
		if errors.Is(err, io.EOF) {
			return lines
		}
		f.ok(err)
		line := fmt.Sprint("tick ", u.Tick)
		if event, ok := u.Event.(*musterv1.Member); ok {
			line = event.GetName()
		} else if u.Refusal != nil {
			line = u.Refusal.GetReason()
		}
		for _, e := range client.Entities[*musterv1.Standing](b) {
			line += fmt.Sprintf(", %s has %d on %d", e.Owner, e.State.GetScore(), e.ID)
		}
		lines = append(lines, line)
	}
}

func TestAPlayerFollowsTheHopsAndSeesABattleInOrder(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		zones, err := client.Zones(f.ctx, f.addr)
		if err != nil || len(zones) != 1 || zones[0].GetName() != "main" {
			f.Fatalf("the zones are %v, %v", zones, err)
		}
		s := f.login("a")
		b, err := s.Play(f.ctx, "solo")
		f.ok(err)
		defer b.Close()
		got := []string{s.PlayerID(), s.SessionID(), s.Lobby().GetNodeId(), b.ID(), b.PlayerID(), b.Mode(), b.Hop().GetNodeId()}
		if want := []string{"p-a", "s-p-a", "lobby-1", "b-1", "p-a", "solo", "battle-1"}; !slices.Equal(got, want) {
			f.Errorf("got %q, want %q", got, want)
		}

		f.ok(b.Call(f.ctx, 1, &musterv1.Standing{Score: 3}))
		f.wantCode(b.Call(f.ctx, 2, &musterv1.Standing{}), musterv1.Code_CODE_REJECTED)
		f.ok(b.Send(2, &musterv1.Standing{}))
		if n := len(client.Entities[*musterv1.Standing](b)); n != 0 || b.Result() != nil {
			f.Errorf("before any Next there are %d entities and the result %v", n, b.Result())
		}
		f.ok(b.Send(0, &musterv1.Pong{}))
		want := []string{
			"hello", "tick 1, p-a has 0 on 1", "tick 2, p-a has 3 on 1", "scored, p-a has 3 on 1", "not_yours, p-a has 3 on 1", "tick 3",
		}
		if got := f.story(b); !slices.Equal(got, want) {
			f.Errorf("got %q, want %q", got, want)
		}
		if winners := b.Result().GetWinners(); !slices.Equal(winners, []string{"p-a"}) {
			f.Errorf("the winners are %q", winners)
		}

		// A brain that has yet to notice the end is not failed by it.
		if err := b.Call(f.ctx, 1, &musterv1.Standing{}); !errors.Is(err, io.EOF) {
			f.Errorf("a late Call returned %v", err)
		}
		f.ok(b.Send(1, &musterv1.Standing{}))
		f.ok(s.Err())
	})
}

func TestAFailedLoginIsNamed(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		_, err := client.Login(f.ctx, f.addr, client.Password("ada", "wrong"))
		f.wantCode(err, musterv1.Code_CODE_WRONG_PASSWORD)
		_, err = client.Login(f.ctx, f.addr, client.Register("ada", "right"))
		f.wantCode(err, musterv1.Code_CODE_NAME_TAKEN)
		_, err = client.Login(f.ctx, f.addr, client.Password("ada", "right"), client.InZone("moon"))
		f.wantCode(err, musterv1.Code_CODE_NOT_FOUND)
		_, err = client.Login(f.ctx, f.addr, client.Credential{})
		f.wantCode(err, musterv1.Code_CODE_INVALID)
	})
}

func TestAnUnreachableHopNamesTheNodeAndTheSetting(t *testing.T) {
	nowhere := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	onEachCarrier(t, gatetest.Faults{LobbyAddr: nowhere}, func(f fixture) {
		_, err := client.Login(f.ctx, f.addr, client.Guest("a", ""))
		f.wantCode(err, musterv1.Code_CODE_UNAVAILABLE)
		for _, want := range []string{"lobby-1", nowhere, "node.public_host"} {
			if !strings.Contains(err.Error(), want) {
				f.Errorf("%q does not mention %s", err, want)
			}
		}
	})
}

func TestARefusedPassIsJoinsError(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		s := f.login("a")
		f.ok(s.Queue(f.ctx, "solo"))
		assigned, err := s.Assignment(f.ctx)
		f.ok(err)
		assigned.Battle.Pass = "forged"
		_, err = s.Join(f.ctx, assigned)
		f.wantCode(err, musterv1.Code_CODE_PASS_INVALID)
	})
}

func TestANewerLoginEndsTheSessionWithItsReason(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		old := f.login("a")
		f.login("a")
		_, err := old.Assignment(f.ctx)
		f.wantCode(err, musterv1.Code_CODE_REPLACED)
		<-old.Done()
		_, err = old.Profile(f.ctx)
		f.wantCode(err, musterv1.Code_CODE_REPLACED)
	})
}

func TestEachEndOfATicketReachesAssignmentOnce(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		s := f.login("a")
		_, err := s.Play(f.ctx, "doomed")
		f.wantCode(err, musterv1.Code_CODE_FULL)

		f.ok(s.Queue(f.ctx, "duel"))
		f.ok(s.LeaveQueue(f.ctx))
		_, err = s.Assignment(f.ctx)
		f.wantCode(err, musterv1.Code_CODE_LEFT)

		// An outcome that nobody took does not answer for the next ticket.
		f.ok(s.Queue(f.ctx, "doomed"))
		f.ok(s.Queue(f.ctx, "duel"))
		ended, cancel := context.WithCancel(f.ctx)
		cancel()
		if _, err = s.Assignment(ended); !errors.Is(err, context.Canceled) {
			f.Errorf("got %v, want it to wait", err)
		}
	})
}

func TestARoomKeepsItsNewestStateAndLeadsToOneBattle(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		host, guest := f.login("a"), f.login("b")
		room, err := host.OpenRoom(f.ctx, "duel")
		f.ok(err)
		room, err = guest.JoinRoom(f.ctx, room.GetRoomId())
		f.ok(err)
		_, err = host.Modes(f.ctx) // its answer comes behind the room's events
		f.ok(err)
		if !proto.Equal(host.Room(), room) || len(room.GetMembers()) != 2 {
			f.Errorf("the host sees %v and the guest %v", host.Room(), room)
		}
		f.ok(host.StartRoom(f.ctx))
		for _, s := range []*client.Session{host, guest} {
			assigned, err := s.Assignment(f.ctx)
			if err != nil || assigned.GetBattleId() != "b-1" || s.Room() != nil {
				f.Errorf("got %v and %v, in the room %v", assigned, err, s.Room())
			}
		}
	})
}

func TestAnOversizedCallFailsWithoutCostingTheLink(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		b := f.solo()
		f.wantCode(b.Call(f.ctx, 1, &musterv1.Standing{Name: strings.Repeat("x", 64<<10)}), musterv1.Code_CODE_TOO_LARGE)
		f.ok(b.Call(f.ctx, 1, &musterv1.Standing{}))
	})
}

func TestABattleThatNobodyReadsClosesAsTooSlow(t *testing.T) {
	onEachCarrier(t, gatetest.Faults{}, func(f fixture) {
		b := f.solo()
		f.ok(b.Call(f.ctx, 0, &musterv1.Ping{Token: 8000}))
		f.wantCode(b.Call(f.ctx, 0, &musterv1.Ping{Token: 500}), musterv1.Code_CODE_TOO_SLOW)
		var err error
		updates := -1
		for ; err == nil; updates++ {
			_, err = b.Next(f.ctx)
		}
		f.wantCode(err, musterv1.Code_CODE_TOO_SLOW)
		if updates != 8192 {
			f.Errorf("%d updates were kept", updates)
		}
	})
}
