package arena

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/examples/arena/gamedata"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle/battletest"
)

type player = *battletest.Player

var (
	builtIn      = gamedata.Bundle().Data()
	ground       = theField.Of(builtIn)
	supplies     = theSupplies.Of(builtIn)
	shotInterval = time.Duration(theWeapon.Of(builtIn).IntervalMs) * time.Millisecond
)

func me(p player) *pb.Fighter { return battletest.Own[*pb.Fighter](p).State }

func board(p player) *pb.Scoreboard { return battletest.Entities[*pb.Scoreboard](p)[0].State }

func call(t *testing.T, p player, m proto.Message, want error) {
	t.Helper()
	if err := p.Call(battletest.Own[*pb.Fighter](p).ID, m); !errors.Is(err, want) {
		t.Fatalf("%T %v: got %v, want %v", m, m, err, want)
	}
}

func walkTo(t *testing.T, b *battletest.Battle, p player, to vec) {
	t.Helper()
	for g := newGrid(ground); at(me(p)).distance(to) > 0.2; b.Tick() {
		if b.Result() != nil {
			t.Fatalf("%s never got to %v", p.ID, to)
		}
		x, y := g.towards(at(me(p)), to).floats()
		call(t, p, &pb.Steer{X: x, Y: y}, nil)
	}
	call(t, p, &pb.Steer{}, nil)
}

// fire shoots at the target and waits until the bullet has landed.
func fire(t *testing.T, b *battletest.Battle, p, target player) {
	t.Helper()
	call(t, p, &pb.Shoot{Aim: float32(at(me(target)).minus(at(me(p))).angle())}, nil)
	b.Run(400 * time.Millisecond)
}

// faceOff starts a duel and puts its players in each other's line of fire.
func faceOff(t *testing.T) (b *battletest.Battle, one, two player) {
	t.Helper()
	b = battletest.Start(t, Game(), "duel", battletest.Options{})
	walkTo(t, b, b.Players[0], vec{13, 7.5})
	walkTo(t, b, b.Players[1], vec{19, 7.5})
	return b, b.Players[0], b.Players[1]
}

func wantWinner(t *testing.T, b *battletest.Battle, winner player, by string) {
	t.Helper()
	if got := b.Result().GetWinners(); !slices.Contains(got, string(winner.ID)) || board(winner).DecidedBy != by {
		t.Errorf("winners %v by %q, want %s by %q", got, board(winner).DecidedBy, winner.ID, by)
	}
}

func TestAMoveThroughAWallIsRefused(t *testing.T) {
	b := battletest.Start(t, Game(), "duel", battletest.Options{})
	p := b.Players[0]
	call(t, p, &pb.Steer{X: 1}, nil)
	b.Run(time.Second)
	stop := vec{5 - fighterRadius, 10}
	call(t, p, &pb.Dash{X: 3}, errThroughWall)
	if got := at(me(p)); got != stop {
		t.Errorf("the fighter is at %v, want %v", got, stop)
	}
	call(t, p, &pb.Dash{Y: dashRange + 1}, errTooFar)
	call(t, p, &pb.Dash{Y: 3}, nil)
	call(t, p, &pb.Dash{Y: 3}, errTooSoon)
	if got := at(me(p)); got != stop.plus(vec{0, 3}) {
		t.Errorf("after a dash along the wall the fighter is at %v", got)
	}
}

func TestNoInputTakesAFighterIntoAWallOrPastItsSpeed(t *testing.T) {
	const longestStep = walkSpeed / 20.0 * 1.15 // rounding a corner adds a little
	for seed := range uint64(10) {
		b := battletest.Start(t, Game(), "duel", battletest.Options{})
		p, r := b.Players[seed%2], rand.New(rand.NewPCG(seed, 0))
		for tick := 0; b.Result() == nil; tick++ {
			if tick%10 == 0 {
				x, y := heading(r.Float64() * 2 * math.Pi).floats()
				call(t, p, &pb.Steer{X: x * math.MaxFloat32, Y: y * math.MaxFloat32, Aim: math.MaxFloat32}, nil)
				_ = p.Call(battletest.Own[*pb.Fighter](p).ID, &pb.Dash{X: y * dashRange, Y: x * dashRange}) // often refused
			}
			from := at(me(p))
			b.Tick()
			to := at(me(p))
			if from.distance(to) > longestStep || !open(ground, from, to, 0) || settle(ground, to).distance(to) > 0.01 {
				t.Fatalf("seed %d: one tick led from %v to %v", seed, from, to)
			}
		}
	}
}

func TestAShotWithoutAmmunitionIsRefusedUntilAPickupIsTaken(t *testing.T) {
	b := battletest.Start(t, Game(), "duel", battletest.Options{})
	p := b.Players[0]
	call(t, p, &pb.Shoot{}, nil)
	call(t, p, &pb.Shoot{}, errTooSoon)
	for range startAmmo - 1 {
		b.Run(shotInterval)
		call(t, p, &pb.Shoot{}, nil)
	}
	b.Run(shotInterval)
	call(t, p, &pb.Shoot{}, errNoAmmo)
	if n := len(battletest.Entities[*pb.Bullet](p)); n != 0 {
		t.Errorf("%d bullets are still flying", n)
	}

	walkTo(t, b, p, at(supplies[1]))
	if left := len(battletest.Entities[*pb.Pickup](p)); me(p).Ammo != ammoPerPickup || left != len(supplies)-1 {
		t.Errorf("ammunition %d, with %d pickups left", me(p).Ammo, left)
	}
	b.Run(restockDelay)
	if me(p).Ammo != 2*ammoPerPickup {
		t.Errorf("ammunition %d after the pickup came back", me(p).Ammo)
	}
}

func TestAWallStopsABullet(t *testing.T) {
	b, one, two := faceOff(t)
	walkTo(t, b, one, vec{14, 5})
	walkTo(t, b, two, vec{17.6, 5})
	fire(t, b, one, two)
	if me(two).Health != maxHealth {
		t.Error("the bullet went through the pillar")
	}
}

func TestThreeHitsScoreAndTheVictimComesBackShielded(t *testing.T) {
	b, one, two := faceOff(t)
	walkTo(t, b, one, vec{27, 3})
	walkTo(t, b, two, vec{27, 7})
	for range maxHealth {
		fire(t, b, one, two)
	}
	hits := battletest.Events[*pb.Hit](two)
	if len(hits) != maxHealth || !hits[maxHealth-1].Fatal || me(one).Score != 1 || board(two).Scores[0] != 1 {
		t.Fatalf("hits %v, scoreboard %v", hits, board(two))
	}
	call(t, two, &pb.Shoot{}, errDown)
	call(t, two, &pb.Dash{X: 1}, errDown)

	b.Run(respawnDelay)
	if s := me(two); s.Health != maxHealth || float64(s.Y) < ground.size.y/2 {
		t.Fatalf("want the victim back, far from the enemy; got %v", s)
	}
	call(t, one, &pb.Dash{X: 1, Y: 3}, nil)
	fire(t, b, one, two)
	b.Run(shotInterval)
	if me(two).Health != maxHealth {
		t.Error("the shield let a bullet through")
	}
	b.Run(shieldTime)
	fire(t, b, one, two)
	b.Run(shotInterval)
	if me(two).Health != maxHealth-1 {
		t.Error("the shield did not wear off")
	}

	b.Run(time.Hour)
	wantWinner(t, b, one, "score")
	if b.Elapsed() != time.Minute || board(one).SecondsLeft != 0 {
		t.Errorf("ended after %v, showing %v", b.Elapsed(), board(one))
	}
}

func TestATieGoesToMoreDamageThenToTheFirstHitThenToAToss(t *testing.T) {
	b, one, two := faceOff(t)
	fire(t, b, one, two)
	fire(t, b, two, one)
	fire(t, b, two, one)
	b.Run(time.Hour)
	wantWinner(t, b, two, "damage")

	b, one, two = faceOff(t)
	fire(t, b, two, one)
	fire(t, b, one, two)
	b.Run(time.Hour)
	wantWinner(t, b, two, "first_hit")

	wins := map[string]int{}
	for seed := range uint64(100) {
		b := battletest.Start(t, Game(), "duel", battletest.Options{Seed: seed, TimeLimit: time.Second})
		b.Run(time.Hour)
		if winners := b.Result().Winners; len(winners) == 1 && board(b.Players[0]).DecidedBy == "toss" {
			wins[winners[0]]++
		}
	}
	if wins["p1"]+wins["p2"] != 100 || min(wins["p1"], wins["p2"]) < 35 {
		t.Errorf("100 tosses gave %v", wins)
	}
}

func TestATeamForfeitsWhenItsLastPlayerLeaves(t *testing.T) {
	b := battletest.Start(t, Game(), "arena", battletest.Options{})
	for _, p := range b.Players[:5] {
		if b.Result() != nil {
			t.Fatalf("ended while %s was still there", p.ID)
		}
		p.Leave()
	}
	wantWinner(t, b, b.Players[9], "forfeit")
	if n := len(battletest.Entities[*pb.Fighter](b.Players[9])); n != 5 {
		t.Errorf("%d fighters remain", n)
	}
}

func TestAPlayerWhoNeverComesForfeits(t *testing.T) {
	b := battletest.New(t, Game(), "duel", battletest.Options{})
	if err := b.Players[1].Join(); err != nil {
		t.Fatal(err)
	}
	b.Run(rollCallDelay)
	wantWinner(t, b, b.Players[1], "forfeit")
}

func TestOnePlayerAloneMayPractiseUntilTheTimeLimit(t *testing.T) {
	for seed := range uint64(8) {
		b := battletest.Start(t, Game(), "duel", battletest.Options{Seed: seed, Teams: []int{1, 0}, TimeLimit: 5 * time.Second})
		b.Run(time.Hour)
		if b.Elapsed() != 5*time.Second || len(b.Result().Winners) != 1 {
			t.Errorf("seed %d: after %v: %v", seed, b.Elapsed(), b.Result())
		}
	}
}
