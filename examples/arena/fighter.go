package arena

import (
	"math"
	"time"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle"
)

// The page repeats some of these in web/src/messages.ts.
const (
	fighterRadius = 0.5
	// walkSpeed is in metres a second. One tick's step must stay under the radius.
	walkSpeed     = 7
	maxHealth     = 3
	startAmmo     = 12
	maxAmmo       = 20
	ammoPerPickup = 8
	pickupReach   = 1
	dashRange     = 3.5

	// catchUp is how much walking may come at once, after a stall of the network.
	catchUp      = 300 * time.Millisecond
	dashInterval = 2 * time.Second
	respawnDelay = 1500 * time.Millisecond
	shieldTime   = 1500 * time.Millisecond
	restockDelay = 7 * time.Second
)

type fighter = battle.Entity[*pb.Fighter]

var (
	errDown        = battle.Reject("down")
	errTooSoon     = battle.Reject("too_soon")
	errTooFar      = battle.Reject("too_far")
	errThroughWall = battle.Reject("through_wall")
	errNoAmmo      = battle.Reject("no_ammo")
)

func join(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
	place := 0
	for _, other := range b.Players() {
		if other == p {
			break
		}
		if b.TeamOf(other) == b.TeamOf(p) {
			place++
		}
	}
	team := uint32(b.TeamOf(p))
	enter(b, fighters.Spawn(b, p, &pb.Fighter{Team: team, Aim: float32(team) * math.Pi}), place)
}

// respawn picks the team's spawn point that is furthest from any enemy.
func respawn(b *battle.Battle, _ *pb.Round, m *pb.Respawn) {
	f, ok := fighters.Get(b, m.Fighter)
	if !ok {
		return // its player has left
	}
	best, safest := 0, 0.0
	for i, point := range theSpawns.Of(b.Content())[f.View().Team] {
		room := math.Inf(1)
		for other := range fighters.All(b) {
			if o := other.View(); o.Team != f.View().Team && o.Health > 0 {
				room = min(room, at(o).distance(point))
			}
		}
		if room > safest {
			best, safest = i, room
		}
	}
	enter(b, f, best)
}

func enter(b *battle.Battle, f fighter, point int) {
	s := f.Edit()
	points := theSpawns.Of(b.Content())[s.Team]
	s.X, s.Y = points[point%len(points)].floats()
	s.Health, s.Ammo, s.ShieldedUntilMs = maxHealth, startAmmo, in(b, shieldTime)
}

// steer is accepted from a fighter who is down, and holds when it is back.
func steer(_ *battle.Battle, _ *pb.Round, f fighter, m *pb.Steer) error {
	move := at(m)
	if move.length() > 1 {
		move = move.unit()
	}
	s := f.Edit()
	s.MoveX, s.MoveY = move.floats()
	s.Aim = wrapped(m.Aim)
	return nil
}

func walk(b *battle.Battle, f fighter) { stride(b, f, vecOf(f.View().MoveX, f.View().MoveY)) }

// step does nothing to a fighter who is down but turn it.
func step(b *battle.Battle, _ *pb.Round, f fighter, m *pb.Step) error {
	move := at(m)
	if move.length() > 1 {
		move = move.unit()
	}
	f.Edit().Aim = wrapped(m.Aim)
	if f.View().Health > 0 && !stride(b, f, move) {
		return errTooSoon
	}
	return nil
}

// stride walks for one tick, unless the fighter has used up its time.
func stride(b *battle.Battle, f fighter, move vec) bool {
	if move == (vec{}) {
		return true
	}
	if f.View().WalkedMs > now(b) {
		return false
	}
	s := f.Edit()
	s.WalkedMs = max(s.WalkedMs, in(b, -min(catchUp, b.Elapsed()))) + uint32(b.TickDuration().Milliseconds())
	s.X, s.Y = settle(theField.Of(b.Content()), at(s).plus(move.times(walkSpeed*b.TickDuration().Seconds()))).floats()
	return true
}

func dash(b *battle.Battle, _ *pb.Round, f fighter, m *pb.Dash) error {
	const slack = 0.01 // for rounding
	from := at(f.View())
	to := from.plus(at(m))
	switch {
	case f.View().Health == 0:
		return errDown
	case now(b) < f.View().NextDashMs:
		return errTooSoon
	case at(m).length() > dashRange+slack:
		return errTooFar
	case !open(theField.Of(b.Content()), from, to, slack):
		return errThroughWall
	}
	s := f.Edit()
	s.X, s.Y = settle(theField.Of(b.Content()), to).floats()
	s.NextDashMs = in(b, dashInterval)
	return nil
}

func collect(b *battle.Battle, f fighter) {
	for item := range pickups.All(b) {
		s, p := f.View(), item.View()
		if !needs(s, p) || battle.Distance(s, p) > pickupReach {
			continue
		}
		f.Edit().Ammo = min(s.Ammo+p.Ammo, maxAmmo)
		f.Edit().Health = min(s.Health+p.Health, maxHealth)
		item.Remove()
		b.After(restockDelay, &pb.Restock{Pickup: p})
	}
}

func needs(f *pb.Fighter, p *pb.Pickup) bool {
	return p.Ammo > 0 && f.Ammo < maxAmmo || p.Health > 0 && f.Health < maxHealth
}

func restock(b *battle.Battle, _ *pb.Round, m *pb.Restock) { pickups.Spawn(b, battle.Server, m.Pickup) }

// wrapped brings an angle between -π and π.
func wrapped(angle float32) float32 { return float32(math.Remainder(float64(angle), 2*math.Pi)) }
