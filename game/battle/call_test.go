package battle_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestABadCallGetsANamedErrorAndNeverReachesItsHandler(t *testing.T) {
	handled := 0
	h := running(t, battle.OnOwnerCall(grab),
		battle.OnJoin(func(b *battle.Battle, s *pb.Round, p battle.PlayerID) {
			join(b, s, p)                 // a's is 1 and b's is 3
			notes.Spawn(b, p, &pb.Note{}) // a's is 2
		}),
		battle.OnCall(func(*battle.Battle, *pb.Round, battle.PlayerID, *pb.Route) error {
			handled++
			return nil
		}))
	nan, deep := float32(math.NaN()), &pb.Route{}
	for range sim.MaxCallDepth {
		deep = &pb.Route{Next: deep}
	}
	for name, c := range map[string]struct {
		request *musterv1.Request
		want    string
	}{
		"another's entity":  {h.request(0, 3, &pb.Grab{}), "forbidden"},
		"no such entity":    {h.request(0, 99, &pb.Grab{}), "not_found"},
		"wrong class":       {h.request(0, 2, &pb.Grab{}), "invalid"},
		"entity missing":    {h.request(0, 0, &pb.Grab{}), "invalid"},
		"entity unwanted":   {h.request(0, 1, &pb.Route{}), "invalid"},
		"unknown type":      {h.request(0, 0, &pb.TimeUp{}), "unknown_message"},
		"no message":        {&musterv1.Request{}, "unknown_message"},
		"garbled":           {&musterv1.Request{Message: &anypb.Any{TypeUrl: "x/coins.v1.Route", Value: []byte{0xff}}}, "invalid"},
		"too deep":          {h.request(0, 0, deep), "invalid"},
		"infinite":          {h.request(0, 0, &pb.Route{Length: math.Inf(-1)}), "invalid"},
		"NaN in a list":     {h.request(0, 0, &pb.Route{Turns: []float32{1, nan, 2}}), "invalid"},
		"NaN in nested map": {h.request(0, 0, &pb.Route{Next: &pb.Route{Stops: map[string]*pb.Coin{"": {}, "x": {Y: nan}}}}), "invalid"},
		"refused by a rule": {h.request(0, 1, &pb.Grab{}), "rejected"},
	} {
		h.Call("a", c.request)
		if got := h.flush(); got["a"] != c.want || len(got) != 1 {
			t.Errorf("%s: got %v, want %s for a alone", name, got, c.want)
		}
	}
	h.Call("a", h.request(1, 0, &pb.Route{Length: 1, Turns: []float32{2}, Stops: map[string]*pb.Coin{"x": {Y: 3}}}))
	h.expect("a: ok")
	if handled != 1 {
		t.Errorf("the handler ran %d times", handled)
	}
}

func TestCallsAreRefusedBeforeTheFirstTickAndAfterTheEnd(t *testing.T) {
	h := newHost(t, sim.Params{}, onDing(func(*battle.Battle) { t.Error("the handler ran") }))
	h.join("a")
	h.ding()
	h.expect("a: Joined conflict")
	h.Tick()
	h.Call("c", h.request(1, 0, &pb.Ding{})) // has not joined
	h.Abort(musterv1.Ending_ENDING_SHUTDOWN)
	h.ding()
	h.expect("a: finished")
}

func TestAFloodOfCallsIsRefusedUntilTheNextTickAndHindersNobodyElse(t *testing.T) {
	h := running(t, onDing(func(*battle.Battle) {}))
	for range sim.MaxCalls + 1 {
		h.ding()
	}
	h.Call("c", h.request(1, 0, &pb.Ding{}))
	h.expect("a: rate_limited", "c: ok")
	h.Tick()
	h.ding()
	h.expect()
}

func TestAHandlersOwnErrorIsLoggedAndNotShown(t *testing.T) {
	h := running(t, battle.OnCall(func(*battle.Battle, *pb.Round, battle.PlayerID, *pb.Ding) error {
		return errors.New("private detail")
	}))
	h.ding()
	var got *musterv1.Error
	h.Flush(func(_ string, f *musterv1.Frame, _ bool) { got = f.GetResponse().GetError() })
	if got.GetCode() != musterv1.Code_CODE_INTERNAL || strings.Contains(got.Error(), "private") || !strings.Contains(h.log.String(), "private detail") {
		t.Errorf("the caller got %v and the log %q", got, h.log.String())
	}
}

func TestAPanicEndsTheBattleAsAFaultAndSendsNoHalfMadeState(t *testing.T) {
	h := running(t, onDing(func(b *battle.Battle) {
		runners.Spawn(b, "a", &pb.Runner{})
		b.Send(battle.Everyone(), &pb.Ding{})
		b.Finish(battle.Winner(0))
		panic("boom")
	}))
	h.ding()
	h.expect("a: panic")
	if got := h.Result().GetEnding(); got != musterv1.Ending_ENDING_FAULT {
		t.Errorf("ending %v", got)
	}
	if log := h.log.String(); !strings.Contains(log, "boom") || !strings.Contains(log, "call_test.go") || !strings.Contains(log, "battle=b1") {
		t.Errorf("the log lacks the cause, the stack or the battle: %s", log)
	}
}

func TestMisuseIsAFaultThatTheLogExplains(t *testing.T) {
	forever := func(f func(*battle.Battle)) func(*battle.Battle) {
		return func(b *battle.Battle) {
			for range 100_000 {
				f(b)
			}
		}
	}
	long := &pb.Note{Text: strings.Repeat("x", 1<<16)}
	for want, misuse := range map[string]func(*battle.Battle){
		`no coins.v1.Runner with the owner \"\"`: func(b *battle.Battle) { runners.One(b, battle.Server) },
		"not in the Config.Classes":              func(b *battle.Battle) { battle.NewClass[*pb.Ding](battle.Everyone()).Spawn(b, "a", nil) },
		"is not in this battle":                  func(b *battle.Battle) { runners.Spawn(b, "stranger", nil) },
		"has no OnTimer":                         func(b *battle.Battle) { b.After(0, &pb.Ding{}) },
		"no such team":                           func(b *battle.Battle) { b.Finish(battle.Winner(4)) },
		"invalid UTF-8":                          func(b *battle.Battle) { notes.Spawn(b, "a", &pb.Note{Text: "\xff"}) },
		"split it":                               func(b *battle.Battle) { notes.Spawn(b, "a", long) },
		"the limit of an event":                  func(b *battle.Battle) { b.Send(battle.Everyone(), long) },
		"more than 10000 entities":               forever(func(b *battle.Battle) { runners.Spawn(b, "a", nil) }),
		"more than 10000 timers":                 forever(func(b *battle.Battle) { b.After(0, &pb.TimeUp{}) }),
		"more than 4096 events":                  forever(func(b *battle.Battle) { b.Send(battle.Everyone(), &pb.Ding{}) }),
	} {
		h := running(t, battle.OnTimer(timeUp), battle.OnTick(func(b *battle.Battle, _ *pb.Round) { misuse(b) }))
		if h.Result().GetEnding() != musterv1.Ending_ENDING_FAULT || !strings.Contains(h.log.String(), want) {
			t.Errorf("want a fault with %q; got %v and the log %.300q", want, h.Result(), h.log.String())
		}
	}
}
