package swarm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/internal/gate/gatetest"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// scorer gives the first team 1 point and the second 2, and returns before the Result.
func scorer(ctx context.Context, b *client.Battle) error {
	for {
		if _, err := b.Next(ctx); err != nil {
			return err
		}
		if mine := client.Entities[*musterv1.Standing](b); len(mine) > 0 {
			return errors.Join(b.Call(ctx, mine[0].ID, &musterv1.Standing{Score: int32(mine[0].ID)}), b.Send(0, &musterv1.Pong{}))
		}
	}
}

func quitter(_ context.Context, b *client.Battle) error { return b.Send(0, &musterv1.Pong{}) }

func run(t *testing.T, faults gatetest.Faults, o Options) Report {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	o.Addr = gatetest.Start(t, faults).TCP
	return Run(ctx, o)
}

func wantCounts(t *testing.T, r Report, journeys, failed int) {
	t.Helper()
	if r.Journeys != journeys || r.Failed != failed {
		t.Fatalf("%d journeys and %d failed, want %d and %d: %+v", r.Journeys, r.Failed, journeys, failed, r.Failures)
	}
}

func TestEveryBotMakesAJourneyAndEachBattleCountsOnce(t *testing.T) {
	r := run(t, gatetest.Faults{}, Options{Players: 20, Mode: "duel", Brain: scorer})
	wantCounts(t, r, 20, 0)
	if !maps.Equal(r.BattlesByWorker, map[string]int{"battle-1": 5, "battle-2": 5}) || r.Decided != 10 || r.Points != 30 {
		t.Errorf("got %+v", r)
	}
	if r.Login.P50 <= 0 || r.Match.Max <= 0 || r.Join.P50 <= 0 {
		t.Errorf("latencies are missing from %+v", r)
	}
}

func TestADrawIsNotDecided(t *testing.T) {
	r := run(t, gatetest.Faults{}, Options{Players: 2, Mode: "duel", Brain: quitter})
	wantCounts(t, r, 2, 0)
	if r.Decided != 0 {
		t.Errorf("%d battles were decided", r.Decided)
	}
}

func TestABotWithoutOpponentsFailsAndSaysWhy(t *testing.T) {
	r := run(t, gatetest.Faults{}, Options{Players: 1, Mode: "duel", Brain: scorer, MatchTimeout: time.Millisecond})
	wantCounts(t, r, 0, 1)
	if f := r.Failures[0]; f.Cause != "match: timed_out" || !strings.Contains(f.Example, "too few players") {
		t.Errorf("got %+v", f)
	}
}

func TestABotStillQueuedAtTheDeadlineIsNotCounted(t *testing.T) {
	wantCounts(t, run(t, gatetest.Faults{}, Options{Players: 1, Mode: "duel", Brain: scorer, Duration: 200 * time.Millisecond}), 0, 0)
}

func TestABotAssignedJustAsItLeavesStillPlays(t *testing.T) {
	for _, faults := range []gatetest.Faults{{AssignBeforeLeave: true}, {AssignAfterLeave: true}} {
		wantCounts(t, run(t, faults, Options{Players: 1, Mode: "duel", Brain: scorer, MatchTimeout: time.Millisecond}), 1, 0)
	}
}

func TestWithADurationBotsPlayOnAsFreshGuestsUntilInterrupted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	guests := map[string]bool{}
	r := Run(ctx, Options{
		Addr: gatetest.Start(t, gatetest.Faults{}).WebSocket, Players: 1, Mode: "solo", Duration: time.Hour,
		Brain: func(ctx context.Context, b *client.Battle) error {
			if guests[b.PlayerID()] = true; len(guests) == 4 {
				cancel()
			}
			return scorer(ctx, b)
		},
	})
	wantCounts(t, r, 3, 1)
	if cause := r.Failures[0].Cause; cause != "play: interrupted" {
		t.Errorf("the cause is %q", cause)
	}
}

func TestFailuresAreCountedByStepAndCode(t *testing.T) {
	nowhere := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	for cause, c := range map[string]struct {
		faults gatetest.Faults
		mode   string
		brain  Brain
	}{
		"login: unavailable": {gatetest.Faults{LobbyAddr: nowhere}, "solo", scorer},
		"match: full":        {gatetest.Faults{}, "doomed", scorer},
		"play: panic":        {gatetest.Faults{}, "solo", func(context.Context, *client.Battle) error { panic("a bug") }},
		"play: error":        {gatetest.Faults{}, "solo", func(context.Context, *client.Battle) error { return errors.New("lost") }},
		"profile: conflict":  {gatetest.Faults{ForgetWinners: true}, "solo", scorer},
	} {
		r := run(t, c.faults, Options{Players: 2, Mode: c.mode, Brain: c.brain})
		wantCounts(t, r, 0, 2)
		var text strings.Builder
		if err := r.WriteText(&text); err != nil || !strings.Contains(text.String(), "2 failed at "+cause+"\n") {
			t.Errorf("want the cause %q in:\n%s", cause, text.String())
		}
	}
}

func TestCheckRefusesARunThatCannotSucceed(t *testing.T) {
	addr := gatetest.Start(t, gatetest.Faults{}).TCP
	for _, c := range []struct {
		o    Options
		want string
	}{
		{Options{Players: 4, Mode: "duel"}, "<nil>"},
		{Options{Players: 3, Mode: "duel", Duration: time.Second}, "<nil>"},
		{Options{Players: 3, Mode: "duel"}, "multiple of 2, such as 4"},
		{Options{Players: 0, Mode: "duel"}, "from 1 to"},
		{Options{Players: 2, Mode: "dual"}, "it has: duel, stream"},
		{Options{Players: 2, Mode: "stream"}, "streamed"},
	} {
		c.o.Addr, c.o.Brain = addr, scorer
		if got := fmt.Sprint(Check(t.Context(), c.o)); !strings.Contains(got, c.want) {
			t.Errorf("%d for %s: got %q, want %q", c.o.Players, c.o.Mode, got, c.want)
		}
	}
}

func TestPlayFillsAPersonsRoom(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	addr := gatetest.Start(t, gatetest.Faults{}).TCP
	host, err := client.Login(ctx, addr, client.Guest("host", ""))
	must(err)
	defer host.Close()
	room, err := host.OpenRoom(ctx, "duel")
	must(err)
	played := make(chan error, 1)
	go func() { played <- Play(ctx, addr, client.Guest("bot", ""), "duel", room.GetRoomId(), scorer) }()
	testenv.Eventually(t, time.Minute, func() error {
		if len(host.Room().GetMembers()) < 2 {
			return errors.New("the bot has not joined")
		}
		return nil
	})
	must(host.StartRoom(ctx))
	assigned, err := host.Assignment(ctx)
	must(err)
	b, err := host.Join(ctx, assigned)
	must(err)
	defer b.Close()
	must(PlayOut(ctx, b, quitter))
	must(<-played)
	if winners := b.Result().GetWinners(); len(winners) != 1 || winners[0] != "p-bot" {
		t.Errorf("the winners are %q", winners)
	}
}

func TestAModeHasAtMostOneBrain(t *testing.T) {
	game, err := spec.Assemble(bot.Define(scorer, "duel", "arena"))
	if err != nil {
		t.Fatal(err)
	}
	for mode, want := range map[string]bool{"duel": true, "arena": true, "other": false} {
		if brain, ok := BrainFor(game, mode); ok != want || (brain != nil) != want {
			t.Errorf("%s has a brain: %v", mode, ok)
		}
	}
	for _, parts := range [][]spec.Part{{bot.Define(scorer, "duel"), bot.Define(quitter, "duel")}, {bot.Define(scorer)}, {bot.Define(nil, "duel")}} {
		if _, err := spec.Assemble(parts...); err == nil || !strings.Contains(err.Error(), "swarm_test.go") {
			t.Errorf("got %v, want an error at the game's line", err)
		}
	}
}

func TestAnEmptyReportStillHasEveryKey(t *testing.T) {
	got, err := json.Marshal(newTally().report(0))
	const none = `{"p50":0,"p99":0,"max":0}`
	want := `{"journeys":0,"failed":0,"battles_by_worker":{},"moves":0,"restores":0,"decided":0,"points":0,"seconds":0,` +
		`"login_ms":` + none + `,"match_ms":` + none + `,"join_ms":` + none + `,"failures":[]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var times []time.Duration
	for ms := 200; ms > 0; ms-- {
		times = append(times, time.Duration(ms)*time.Millisecond)
	}
	if got := summarize(times); got != (Latency{P50: 100, P99: 198, Max: 200}) {
		t.Errorf("got %+v", got)
	}
}
