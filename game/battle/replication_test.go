package battle_test

import (
	"strconv"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/battle/battletest"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// viewed is a running battle that player a watches, with the test as its mode and its network.
type viewed struct {
	*host
	game   *battle.Battle
	mirror *replica.Mirror
}

func view(t *testing.T, config battle.Config) viewed {
	h := hostOf(t, config, sim.Params{}, onDing(nil))
	h.join("a")
	h.Tick()
	h.flush()
	return viewed{h, (*battle.Battle)(h.Battle), h.mirrors["a"]}
}

// step ticks, and returns what the deltas changed and their size. They are not acknowledged.
func (v viewed) step() (changes []replica.Change, size int) {
	v.Tick()
	v.Flush(func(_ string, f *musterv1.Frame, reliable bool) {
		more, err := v.mirror.Apply(proto.CloneOf(f.GetDelta()), reliable)
		if err != nil {
			v.t.Fatal(err)
		}
		changes, size = append(changes, more...), size+len(f.GetDelta().GetChanges())
	})
	return changes, size
}

func (v viewed) acknowledge() { v.Report("a", v.mirror.Report()) }

func TestAFieldThatChangesBackReachesAClientWhoseAcknowledgementWasLost(t *testing.T) {
	v := view(t, battle.Config{Classes: allKinds})
	runner := runners.Spawn(v.game, battle.Server, &pb.Runner{Coins: 1})
	v.step()
	v.acknowledge()
	for _, coins := range []uint32{2, 1} {
		runner.Edit().Coins = coins
		changes, _ := v.step()
		if got := new(pb.Runner); len(changes) != 1 || proto.Unmarshal(changes[0].State, got) != nil || got.Coins != coins {
			t.Fatalf("want %d coins; the client got %v", coins, changes)
		}
	}
}

func TestALateJoinerGetsItsOwnViewAfterANestedChangeUnderAFilteredOne(t *testing.T) {
	var chest battle.Entity[*pb.Chest]
	b := battletest.New(t, battle.Define("m", battle.Config{Teams: []int{1, 1}, Classes: allKinds},
		battle.OnStart(func(b *battle.Battle, _ *pb.Round) {
			chest = chests.Spawn(b, "p2", &pb.Chest{Secret: "s", Route: &pb.Route{Length: 1, Stops: map[string]*pb.Coin{"inn": {X: 1, Y: 2}}}})
		}), battle.OnJoin(join),
		battle.OnTick(func(*battle.Battle, *pb.Round) { chest.Edit().Route.Stops["inn"].X++ })), "m", battletest.Options{})
	for _, p := range b.Players {
		if err := p.Join(); err != nil {
			t.Fatal(err)
		}
		b.Tick()
	}
	want := proto.CloneOf(chest.View())
	for i, secret := range []string{"", "s"} {
		want.Secret = secret
		if got := battletest.Entities[*pb.Chest](b.Players[i])[0].State; !proto.Equal(got, want) {
			t.Errorf("player %d has %v, want %v", i+1, got, want)
		}
	}
}

func TestAChangeCostsItsOwnFieldAndAStillOrPrivateOneNothing(t *testing.T) {
	v := view(t, battle.Config{Classes: allKinds})
	runners.Spawn(v.game, "a", &pb.Runner{})
	chest := chests.Spawn(v.game, "b", &pb.Chest{Marks: make([]int32, 1000)})
	chest.Edit().Buried = map[int64]*pb.Coin{}
	for i := range int64(200) {
		chest.Edit().Buried[i] = &pb.Coin{X: 1, Y: 2}
	}
	for range 10 { // the budget recovers
		v.step()
		v.acknowledge()
	}
	for name, c := range map[string]struct {
		change func(*pb.Chest)
		bytes  int
	}{
		"nothing":             {func(*pb.Chest) {}, 0},
		"an owner's field":    {func(c *pb.Chest) { c.Secret = "x" }, 0},
		"an element":          {func(c *pb.Chest) { c.Marks[700] = 1 }, 8},
		"a field of an entry": {func(c *pb.Chest) { c.Buried[7].Y = 3 }, 14},
	} {
		c.change(chest.Edit())
		if _, size := v.step(); size != c.bytes {
			t.Errorf("changing %s took %d bytes, want %d", name, size, c.bytes)
		}
		v.acknowledge()
	}
}

func TestAMapWhoseKeysKeepChangingDoesNotGrowItsDeltas(t *testing.T) {
	v := view(t, battle.Config{Classes: allKinds})
	chest := chests.Spawn(v.game, "a", &pb.Chest{})
	v.step()
	v.acknowledge()
	for i := range 2000 {
		chest.Edit().Stock = map[string]uint32{strconv.Itoa(i): 1}
		changes, size := v.step()
		if got := new(pb.Chest); size > replica.MaxPayload || proto.Unmarshal(changes[0].State, got) != nil || !proto.Equal(got, chest.View()) {
			t.Fatalf("change %d took %d bytes and gave %v", i, size, got)
		}
	}
}

func TestAShortBudgetIsKeptAndSharedByPriority(t *testing.T) {
	const bandwidth, ticks = 2000, 400
	urgent := battle.NewClass[*pb.Coin](battle.Everyone(), battle.Priority(3))
	v := view(t, battle.Config{Classes: battle.Classes{runners, urgent}, Bandwidth: bandwidth})
	for range 50 {
		runners.Spawn(v.game, battle.Server, &pb.Runner{})
		urgent.Spawn(v.game, battle.Server, &pb.Coin{})
	}
	total, told := 0, map[uint32]int{}
	for range ticks {
		for e := range runners.All(v.game) {
			e.Edit().X++
		}
		for e := range urgent.All(v.game) {
			e.Edit().X++
		}
		changes, size := v.step()
		v.acknowledge()
		for _, c := range changes {
			told[c.ID]++
		}
		total += size
	}
	if budget := bandwidth * ticks / 20; total < budget*95/100 || total > budget+20 {
		t.Errorf("%d bytes were sent on a budget of %d", total, budget)
	}
	for id := uint32(1); id < 100; id += 2 {
		if plain, urgent := told[id], told[id+1]; plain == 0 || urgent < 2*plain || urgent > 4*plain {
			t.Fatalf("entities of priority 1 and 3 were sent %d and %d times", plain, urgent)
		}
	}
	if stats := v.game.Stats().Classes; int(stats["coins.v1.Runner"].Bytes+stats["coins.v1.Coin"].Bytes) != total {
		t.Errorf("the statistics %v do not add up to %d", stats, total)
	}
}

func TestAFalseAcknowledgementHarmsNobodyElse(t *testing.T) {
	h := running(t, battle.OnJoin(join), battle.OnTick(func(b *battle.Battle, _ *pb.Round) {
		r, _ := runners.Get(b, 1)
		r.Edit().X++
	}))
	h.Report("a", &musterv1.Report{Delta: 1<<32 - 1, Earlier: 1<<32 - 1, Reliable: 1<<32 - 1})
	h.Report("stranger", &musterv1.Report{Delta: 1})
	h.Report("b", nil)
	h.Tick()
	h.expect("a: +1", "b: +1", "c: +1", "d: +1")
}
