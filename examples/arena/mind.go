package arena

import (
	"math"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/content"
)

// The bot is meant to lose to a person who keeps moving: it reacts late, aims
// badly, shoots at half a player's rate, and never dodges or dashes.
const (
	// thinkTicks is how often a bot decides.
	thinkTicks = 4
	// aimError is the most, in radians, by which a shot is off.
	aimError = 0.11
	// fightRange is how near the bot comes before it circles its enemy.
	fightRange = 6
	shotRange  = 11
	// strafeSpeed is the share of full speed at which it circles.
	strafeSpeed = 0.55
)

// sight is what a bot knows when it decides.
type sight struct {
	me      *pb.Fighter
	others  []*pb.Fighter
	pickups []*pb.Pickup
}

// mind is a bot without its link.
type mind struct {
	grid        *grid
	bulletSpeed float64
	rand        *rand.Rand
	// steering is the last Steer sent, or nil.
	steering *pb.Steer
	// watched counts the decisions for which an enemy has been in the line of fire.
	watched int
	// strafe is the way round an enemy: 1 or -1.
	strafe float64
}

func newMind(d *content.Data, seed uint64) *mind {
	return &mind{grid: newGrid(theField.Of(d)), bulletSpeed: theWeapon.Of(d).BulletSpeed, rand: rand.New(rand.NewPCG(seed, 0)), strafe: 1}
}

// decide returns the calls to make on the bot's fighter. Call it every thinkTicks.
func (m *mind) decide(s sight) []proto.Message {
	if s.me.Health == 0 {
		m.watched = 0
		return nil
	}
	enemy := nearest(at(s.me), s.others, func(f *pb.Fighter) bool { return f.Team != s.me.Team && f.Health > 0 })
	if enemy != nil && at(enemy).distance(at(s.me)) < shotRange && open(m.grid.field, at(s.me), at(enemy), 0) {
		m.watched++
	} else {
		m.watched = 0
	}

	move := m.move(s, enemy)
	const elbowRoom = 1.5
	mate := nearest(at(s.me), s.others, func(f *pb.Fighter) bool { return f.Team == s.me.Team && f.Health > 0 })
	if mate != nil && at(mate).distance(at(s.me)) < elbowRoom {
		move = move.plus(at(s.me).minus(at(mate)).unit().times(0.6))
	}
	aim := move.angle()
	if m.watched > 0 {
		aim = m.aim(s.me, enemy)
	}
	var calls []proto.Message
	const smallTurn = 0.2
	if m.steering == nil || at(m.steering).distance(move) > smallTurn {
		m.steering = &pb.Steer{X: float32(move.x), Y: float32(move.y), Aim: float32(aim)}
		calls = append(calls, m.steering)
	}
	if m.watched > 0 && m.watched%2 == 0 && s.me.Ammo > 0 {
		calls = append(calls, &pb.Shoot{Aim: float32(aim)})
	}
	return calls
}

func (m *mind) move(s sight, enemy *pb.Fighter) vec {
	here := at(s.me)
	if s.me.Ammo == 0 || enemy == nil {
		useful := func(p *pb.Pickup) bool { return needs(s.me, p) && (p.Ammo > 0 || s.me.Ammo > 0) }
		if p := nearest(here, s.pickups, useful); p != nil {
			return m.grid.towards(here, at(p))
		}
	}
	switch {
	case enemy == nil:
		return vec{}
	case m.watched == 0 || at(enemy).distance(here) > fightRange:
		// A little noise keeps two bots from mirroring each other round a wall.
		way := m.grid.towards(here, at(enemy))
		return way.times(1 - 0.3*m.rand.Float64())
	}
	line := at(enemy).minus(here).unit()
	side := vec{-line.y, line.x}
	const room, whim = 1.5, 0.15
	if reach(m.grid.field, here, side.times(m.strafe), 0) < room || m.rand.Float64() < whim {
		m.strafe = -m.strafe
	}
	return side.times(m.strafe * strafeSpeed)
}

// aim leads a moving enemy, though seldom by the right amount.
func (m *mind) aim(me, enemy *pb.Fighter) float64 {
	flight := at(enemy).distance(at(me)) / m.bulletSpeed
	lead := vecOf(enemy.MoveX, enemy.MoveY).times(walkSpeed * flight * m.rand.Float64())
	return at(enemy).plus(lead).minus(at(me)).angle() + aimError*(2*m.rand.Float64()-1)
}

// nearest returns the nearest of the things that are wanted, or nil.
func nearest[T battle.Positioned](to vec, things []T, wanted func(T) bool) T {
	var best T
	least := math.Inf(1)
	for _, t := range things {
		if d := at(t).distance(to); d < least && wanted(t) {
			best, least = t, d
		}
	}
	return best
}
