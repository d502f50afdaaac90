package arena

import (
	"time"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle"
)

// hitRadius is a fighter's radius plus a bullet's.
const hitRadius = fighterRadius + 0.15

func shoot(b *battle.Battle, _ *pb.Round, f fighter, m *pb.Shoot) error {
	switch s := f.View(); {
	case s.Health == 0:
		return errDown
	case s.Ammo == 0:
		return errNoAmmo
	case now(b) < s.NextShotMs:
		return errTooSoon
	}
	s, weapon := f.Edit(), theWeapon.Of(b.Content())
	s.Ammo--
	s.Aim, s.NextShotMs = wrapped(m.Aim), in(b, time.Duration(weapon.IntervalMs)*time.Millisecond)
	s.ShieldedUntilMs = 0 // nobody shoots from behind a shield

	direction := heading(float64(s.Aim))
	shot := &pb.Bullet{X: s.X, Y: s.Y, Team: s.Team, FiredMs: now(b), Range: float32(reach(theField.Of(b.Content()), at(s), direction, 0))}
	shot.LagMs = uint32(b.Lag().Milliseconds())
	shot.SpeedX, shot.SpeedY = direction.times(weapon.BulletSpeed).floats()
	bullets.Spawn(b, f.Owner(), shot)
	return nil
}

// fly checks the stretch that a bullet covers in this tick. It passes through
// its own team, and meets the others where its shooter sees them.
func fly(b *battle.Battle, s *pb.Round, shot battle.Entity[*pb.Bullet]) {
	var (
		m         = shot.View()
		direction = vecOf(m.SpeedX, m.SpeedY).unit()
		speed     = theWeapon.Of(b.Content()).BulletSpeed
		flown     = speed * float64(now(b)-m.FiredMs) / 1000
		to        = min(flown, float64(m.Range))
		from      = min(to, max(0, flown-speed*b.TickDuration().Seconds()))

		victim fighter
		struck bool
	)
	for f := range fighters.All(b) {
		if f.View().Team == m.Team || f.View().Health == 0 {
			continue
		}
		seen, existed := f.Ago(time.Duration(m.LagMs) * time.Millisecond)
		if !existed || seen.Health == 0 {
			continue
		}
		offset := at(seen).minus(at(m))
		along := min(max(offset.dot(direction), from), to)
		if offset.distance(direction.times(along)) <= hitRadius {
			victim, struck, to = f, true, along // only a nearer fighter can take it now
		}
	}
	if struck || flown >= float64(m.Range) {
		shot.Remove()
	}
	if struck && now(b) >= victim.View().ShieldedUntilMs {
		hurt(b, s, shot.Owner(), victim)
	}
}

func hurt(b *battle.Battle, s *pb.Round, shooter battle.PlayerID, victim fighter) {
	team := b.TeamOf(shooter)
	harm := min(uint32(theWeapon.Of(b.Content()).Damage), victim.View().Health)
	s.Damage[team] += harm
	if s.FirstHitTeam == nil {
		s.FirstHitTeam = new(uint32(team))
	}
	v := victim.Edit()
	v.Health -= harm
	if v.Health == 0 {
		b.AddScore(shooter, 1)
		scoreboard(b).Edit().Scores[team]++
		if f, ok := fighters.OwnedBy(b, shooter); ok {
			f.Edit().Score++
		}
		b.After(respawnDelay, &pb.Respawn{Fighter: victim.ID()})
	}
	b.Send(battle.Everyone(), &pb.Hit{X: v.X, Y: v.Y, Shooter: string(shooter), Victim: string(victim.Owner()), Fatal: v.Health == 0})
}
