package arena

import (
	"cmp"
	"time"

	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/battle"
)

var (
	scoreboards = battle.NewClass[*pb.Scoreboard](battle.Everyone())
	fighters    = battle.NewClass[*pb.Fighter](battle.Everyone(), battle.OwnerFields("ammo", "next_shot_ms", "walked_ms"), battle.Priority(3))
	bullets     = battle.NewClass[*pb.Bullet](battle.Everyone())
	pickups     = battle.NewClass[*pb.Pickup](battle.Everyone())
	classes     = battle.Classes{scoreboards, fighters, bullets, pickups}

	rules = []battle.Hook[*pb.Round]{
		battle.OnStart(start), battle.OnJoin(join), battle.OnLeave(leave), battle.OnTick(tick), battle.OnRank(rank),
		battle.OnOwnerCall(steer), battle.OnOwnerCall(step), battle.OnOwnerCall(dash), battle.OnOwnerCall(shoot),
		battle.OnTimer(respawn), battle.OnTimer(restock), battle.OnTimer(rollCall),
	}

	duel  = battle.Define("duel", battle.Config{Teams: []int{1, 1}, Classes: classes, TimeLimit: time.Minute, Spectators: 8}, rules...)
	arena = battle.Define("arena", battle.Config{Teams: []int{5, 5}, Classes: classes, TimeLimit: 2 * time.Minute, Spectators: 8}, rules...)
)

const rollCallDelay = 3 * time.Second

func start(b *battle.Battle, s *pb.Round) {
	s.Damage = make([]uint32, b.Teams())
	scoreboards.Spawn(b, battle.Server, &pb.Scoreboard{SecondsLeft: secondsLeft(b), Scores: make([]int32, b.Teams())})
	for _, p := range theSupplies.Of(b.Content()) {
		pickups.Spawn(b, battle.Server, p)
	}
	b.After(rollCallDelay, &pb.RollCall{})
}

func tick(b *battle.Battle, s *pb.Round) {
	for f := range fighters.All(b) {
		if f.View().Health > 0 {
			walk(b, f)
			collect(b, f)
		}
	}
	for shot := range bullets.All(b) {
		fly(b, s, shot)
	}
	if board := scoreboard(b); !board.View().Running || board.View().SecondsLeft != secondsLeft(b) {
		board.Edit().Running = true
		board.Edit().SecondsLeft = secondsLeft(b)
	}
}

func leave(b *battle.Battle, _ *pb.Round, p battle.PlayerID) {
	if f, ok := fighters.OwnedBy(b, p); ok {
		f.Remove()
	}
	// Before the clock starts, team-mates may still be on their way.
	if b.Elapsed() > 0 {
		checkForfeit(b)
	}
}

func rollCall(b *battle.Battle, _ *pb.Round, _ *pb.RollCall) { checkForfeit(b) }

// checkForfeit ends the battle if one team has lost all its players. A team that
// never had any cannot forfeit, so that a room can start a practice round.
func checkForfeit(b *battle.Battle) {
	var listed, present [2]bool
	for _, p := range b.Players() {
		team := b.TeamOf(p)
		listed[team] = true
		present[team] = present[team] || b.Present(p)
	}
	for team := range 2 {
		if other := 1 - team; present[team] && listed[other] && !present[other] {
			scoreboard(b).Edit().DecidedBy = "forfeit"
			b.Finish(battle.Winner(team))
		}
	}
}

// rank never gives a draw.
func rank(b *battle.Battle, s *pb.Round) battle.Ranking {
	lead, by := cmp.Compare(b.TeamScore(0), b.TeamScore(1)), "score"
	if lead == 0 {
		lead, by = cmp.Compare(s.Damage[0], s.Damage[1]), "damage"
	}
	winner := 0
	switch {
	case lead < 0:
		winner = 1
	case lead == 0 && s.FirstHitTeam != nil:
		winner, by = int(s.GetFirstHitTeam()), "first_hit"
	case lead == 0:
		winner, by = b.Rand().IntN(2), "toss"
	}
	scoreboard(b).Edit().DecidedBy = by
	// Both teams are listed, as the winner may have no players.
	return battle.Ranking{{winner}, {1 - winner}}
}

func scoreboard(b *battle.Battle) battle.Entity[*pb.Scoreboard] {
	board, _ := scoreboards.OwnedBy(b, battle.Server)
	return board
}

func secondsLeft(b *battle.Battle) uint32 {
	return uint32(max(0, b.TimeLimit()-b.Elapsed()+time.Second-1) / time.Second)
}

// in is the time, as the messages give it, when d has passed.
func in(b *battle.Battle, d time.Duration) uint32 { return uint32((b.Elapsed() + d).Milliseconds()) }

func now(b *battle.Battle) uint32 { return in(b, 0) }
