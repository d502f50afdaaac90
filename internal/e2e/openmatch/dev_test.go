package openmatch

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

const config = `
openmatch:
  enabled: true
  allow: ["127.0.0.0/8"]
  function_hosts: ["127.0.0.1"]
  registration_interval: 250ms
  proposal_collection_interval: 20s
  pending_release_timeout: 2s
  assigned_delete_timeout: 10m
  query_page_size: 10000
`

func startDev(t *testing.T, set ...string) *rig.Cluster {
	file := filepath.Join(t.TempDir(), "open-match.yaml")
	check(t, os.WriteFile(file, []byte(config), 0o600))
	c := rig.Dev(t, append(set, "battle.join_timeout=1m")...)
	c.Binary = must(os.Executable())(t)
	c.StartDev("--config", file)
	return c
}

func signIn(t *testing.T, c *rig.Cluster) *client.Session {
	s := must(client.Login(patient(t), c.Login, client.Guest(client.NewDeviceID(), "")))(t)
	t.Cleanup(s.Close)
	return s
}

func text(t *testing.T, a *pb.Assignment, name string) string {
	var value wrapperspb.StringValue
	check(t, a.GetExtensions()[name].UnmarshalTo(&value))
	return value.GetValue()
}

func wantNoneInQueries(ctx context.Context, t *testing.T, api *outside.Client, pool *pb.Pool) {
	if pages, err := outside.All[*pb.QueryTicketsResponse](ctx, api, &pb.QueryTicketsRequest{Pool: pool}); err != nil || len(pages) > 0 {
		t.Errorf("%v finds %v (%v)", pool, pages, err)
	}
}

func TestATicketWithAModesTagPlaysABattleWithNoDirector(t *testing.T) {
	set, _, rest := outside.Ports(t)
	c := startDev(t, append(set, "modes.duel.match.skill.within=100", "modes.duel.time_limit=1s", "modes.duel.queue.ready_check=1m", "modes.arena.queue.timeout=1s")...)
	ctx, api := patient(t), dial(t, rest)
	for _, bad := range []map[string]float64{{"rating": math.NaN()}, {"latency.eu": -1}} {
		if _, err := create(ctx, api, bad, "mode.duel"); status.Code(err) != codes.InvalidArgument {
			t.Errorf("a ticket with %v: %v", bad, err)
		}
	}
	deleted := must(create(ctx, api, nil, "mode.duel"))(t)
	must(outside.Call[*emptypb.Empty](ctx, api, &pb.DeleteTicketRequest{TicketId: deleted.GetId()}))(t)
	must(create(ctx, api, map[string]float64{"rating": 2500}, "mode.duel"))(t)
	guest := must(create(ctx, api, map[string]float64{"rating": 1550}, "mode.duel"))(t)
	wantNoneInQueries(ctx, t, api, &pb.Pool{})

	player := signIn(t, c)
	check(t, player.Queue(ctx, "duel"))
	for accepted := false; !accepted; {
		if asked, ok := must(player.Next(ctx))(t).(*musterv1.ReadyCheck); ok {
			accepted = player.AnswerReadyCheck(ctx, asked.GetMatchId(), true) == nil
		}
	}
	place, a := must(player.Assignment(ctx))(t), must(outside.Assignment(ctx, api, guest.GetId()))(t)
	if a.GetConnection() != place.GetBattle().GetPublicAddr() || text(t, a, "battle_id") != place.GetBattleId() {
		t.Fatalf("the guest has %v, and the player %v", a, place)
	}
	defer must(player.Join(ctx, place))(t).Close()
	// The session only lends its dialer.
	b := must(player.Join(ctx, &musterv1.Assigned{Battle: &musterv1.Hop{PublicAddr: a.GetConnection(), Pass: text(t, a, "pass")}}))(t)
	for b.Result() == nil {
		if _, err := b.Next(ctx); err != nil && b.Result() == nil {
			t.Fatal(err)
		}
	}
	if !slices.ContainsFunc(b.Result().GetStandings(), func(s *musterv1.Standing) bool { return s.GetPlayerId() == text(t, a, "player_id") }) {
		t.Errorf("the guest is not in %v", b.Result())
	}
	for rewarded := false; !rewarded; {
		_, rewarded = must(player.Next(ctx))(t).(*musterv1.Rewarded)
	}

	_, err := outside.Assignment(ctx, api, must(create(ctx, api, nil, "mode.arena"))(t).GetId())
	if status.Code(err) != codes.NotFound || !strings.Contains(err.Error(), "no match was found") {
		t.Errorf("a ticket that timed out: %v", err)
	}
}

func TestAModeIsMatchedByAFunctionServedOutside(t *testing.T) {
	set, rpc, rest := outside.Ports(t)
	ctx := patient(t)
	for mode, at := range map[string]outside.Addrs{"duel": rpc, "arena": rest} {
		api := dial(t, at)
		function, stop, err := outside.Serve(at.REST, func(own context.Context, profile *pb.MatchProfile, propose func(*pb.Match) error) error {
			wantNoneInQueries(ctx, t, api, &pb.Pool{TagPresentFilters: []*pb.TagPresentFilter{{Tag: "mode." + mode}}})
			pool := profile.GetPools()[0]
			pool.TagPresentFilters = append(pool.TagPresentFilters, &pb.TagPresentFilter{Tag: "keen"})
			return outside.Pairs(api)(own, profile, propose)
		}, nil)
		check(t, err)
		t.Cleanup(stop)
		set = append(set, "modes."+mode+".queue.function="+outside.URL(function), "modes."+mode+".queue.function_timeout=30s")
	}
	c := startDev(t, set...)
	for _, mode := range []string{"duel", "arena"} {
		idle, first, second := signIn(t, c), signIn(t, c), signIn(t, c)
		check(t, idle.Queue(ctx, mode))
		for _, s := range []*client.Session{first, second} {
			must(s.Search(ctx, mode, &musterv1.SearchFields{Tags: []string{"keen"}}))(t)
		}
		place := must(first.Assignment(ctx))(t)
		check(t, idle.LeaveQueue(ctx))
		b := must(second.Join(ctx, must(second.Assignment(ctx))(t)))(t)
		if roster := b.Roster(); b.ID() != place.GetBattleId() || len(roster) != 2 || roster[0].GetTeam() == roster[1].GetTeam() {
			t.Errorf("%s: the roster is %v", mode, roster)
		}
		b.Close()
	}
}

func TestAFunctionThatCouldNotBeCalledStopsANodeAtStart(t *testing.T) {
	for key, set := range map[string]string{
		"modes.duel.queue.function": "modes.duel.queue.function=grpc://127.0.0.1:50502", "allow": "openmatch.enabled=true",
		"function_hosts": "openmatch.evaluator=http://127.0.0.1:51508", "grpc://HOST:PORT": "openmatch.evaluator=127.0.0.1",
	} {
		c := rig.Dev(t, set)
		c.Binary = must(os.Executable())(t)
		if p := c.Command([]string{"dev"}).Start(t); p.Wait(rig.Patience) == 0 || !strings.Contains(p.Log(), key) {
			t.Errorf("with %s: %s", set, p.Log())
		}
	}
}
