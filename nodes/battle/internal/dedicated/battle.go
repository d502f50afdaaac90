package dedicated

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// StepEvery is how often a battle's host must call Server.Step.
const StepEvery = time.Second

// resultGrace lets a server play until the end that it was told, and post the result then.
const resultGrace = 10 * time.Second

// Why a battle ended without its server's result, as Result.reason says it.
const (
	reasonExited    = "server_exited"
	reasonHung      = "server_hung"
	reasonShutdown  = "server_shutdown"
	reasonTimeLimit = "time_limit"
	reasonNoPlayers = "no_players"
	// ReasonDrain is for a battle that its worker could wait for no longer.
	ReasonDrain = "drain_deadline"
)

// battle is the places, passes and end of one battle. It does no I/O and reads no clock.
// The sim keeps its places and makes its result, as for any other battle.
type battle struct {
	mode   *Mode
	sim    *sim.Battle
	door   *pass.Door
	shared map[string]string
	began  time.Time
	// emptySince is zero while somebody is present, or the server does not tell.
	emptySince time.Time
	// invited holds everyone who was ever given a place.
	invited map[string]bool
	reason  string
	// posted is set if the result is the server's.
	posted bool
}

func newBattle(m *Mode, p sim.Params, door *pass.Door, now time.Time) *battle {
	b := &battle{mode: m, sim: sim.New(m.rules, p), door: door, shared: p.Shared, began: now, invited: map[string]bool{}}
	if b.invite(p.Roster); !m.Agones {
		b.emptySince = now
	}
	return b
}

func (b *battle) invite(roster []*musterv1.Participant) {
	for _, p := range roster {
		b.invited[p.GetPlayerId()] = true
	}
}

func (b *battle) over() bool { return b.sim.Result() != nil }

// end gives the battle a result in which nobody wins, unless it has one.
func (b *battle) end(ending musterv1.Ending, reason string) {
	if !b.over() {
		b.reason = reason
		b.sim.Conclude(ending, nil)
	}
}

// advance applies the deadlines up to now.
func (b *battle) advance(now time.Time) {
	for !b.over() && b.sim.Elapsed() <= now.Sub(b.began) {
		b.sim.Tick()
	}
	if now.Sub(b.began) >= b.mode.timeLimit+resultGrace {
		b.end(musterv1.Ending_ENDING_FAULT, reasonTimeLimit)
	} else if !b.emptySince.IsZero() && b.mode.EmptyTimeout > 0 && now.Sub(b.emptySince) >= b.mode.EmptyTimeout {
		b.end(musterv1.Ending_ENDING_ABANDONED, reasonNoPlayers)
	}
}

// admit uses a pass up, and has its player be present.
func (b *battle) admit(shown string, now time.Time) (player string, err error) {
	claims, err := b.door.Admit(shown, now)
	if musterv1.CodeOf(err) == musterv1.Code_CODE_PASS_INVALID {
		return "", musterv1.Errorf(musterv1.Code_CODE_PASS_INVALID, "this is no pass for this battle")
	} else if err != nil {
		return "", err
	}
	if err := b.sim.Join(claims.Player); err != nil {
		return "", err
	}
	b.emptySince = time.Time{}
	return claims.Player, nil
}

// remove frees a player's place for good.
func (b *battle) remove(player string, now time.Time) {
	was := b.sim.Present(player)
	b.sim.Expel(player, nil)
	if was && !slices.ContainsFunc(b.sim.Roster(), func(p *musterv1.Participant) bool { return b.sim.Present(p.GetPlayerId()) }) {
		b.emptySince = now
	}
}

// outcome is what a server posts.
type outcome struct {
	Scores []struct {
		PlayerID string `json:"playerId"`
		Score    int32  `json:"score"`
	} `json:"scores"`
	// Ranks has one for each team, 1 for the best. Without any, the teams' scores decide.
	Ranks []int `json:"ranks"`
}

// finish takes the server's result, or nothing of it. A second one changes nothing.
func (b *battle) finish(o outcome) error {
	switch teams := len(b.mode.Teams); {
	case b.posted:
		return nil
	case b.over():
		return musterv1.Errorf(musterv1.Code_CODE_FINISHED, "the battle has been ended already: %s", b.reason)
	case len(o.Ranks) > 0 && (len(o.Ranks) != teams || slices.Min(o.Ranks) < 1):
		return invalid("ranks needs a number from 1 up for each of the %d teams, in their order", teams)
	}
	scores := map[string]int32{}
	for _, s := range o.Scores {
		if _, again := scores[s.PlayerID]; again || !b.invited[s.PlayerID] {
			return invalid("scores names %.80q twice, or that is no playerId of this battle", s.PlayerID)
		}
		scores[s.PlayerID] = s.Score
	}
	for _, p := range b.sim.Roster() { // which lacks a latecomer who never came
		b.sim.AddScore(p.GetPlayerId(), int(scores[p.GetPlayerId()]))
	}
	ranking := b.sim.RankByScore()
	if len(o.Ranks) > 0 {
		places := map[int][]int{}
		for team, rank := range o.Ranks {
			places[rank] = append(places[rank], team)
		}
		ranking = nil
		for _, rank := range slices.Sorted(maps.Keys(places)) {
			ranking = append(ranking, places[rank])
		}
	}
	b.posted = true
	b.sim.Conclude(musterv1.Ending_ENDING_FINISHED, ranking)
	return nil
}

// result is nil until the battle is over.
func (b *battle) result() *musterv1.Result {
	r := proto.CloneOf(b.sim.Result())
	if r != nil {
		r.Reason = b.reason
	}
	return r
}

// briefing is what a server is told of its battle. Until it has one, the id is empty.
type briefing struct {
	Version    int               `json:"version"`
	BattleID   string            `json:"battleId"`
	Mode       string            `json:"mode"`
	Teams      []int             `json:"teams"`
	Shared     map[string]string `json:"shared"`
	EndsUnixMs int64             `json:"endsUnixMs"`
	Players    []player          `json:"players"`
}

// The states of a player.
const (
	expected = "expected"
	present  = "present"
	left     = "left"
)

type player struct {
	PlayerID string  `json:"playerId"`
	Name     string  `json:"name"`
	Team     uint32  `json:"team"`
	Role     string  `json:"role"`
	Rating   float64 `json:"rating"`
	State    string  `json:"state"`
}

// brief leaves the version to the caller. b may be nil.
func (b *battle) brief(m *Mode) briefing {
	all := briefing{Mode: m.Name(), Teams: m.Teams, Shared: map[string]string{}, Players: []player{}}
	if b == nil {
		return all
	}
	all.BattleID, all.EndsUnixMs = b.sim.ID(), b.began.Add(m.timeLimit).UnixMilli()
	maps.Copy(all.Shared, b.shared)
	listed := map[string]bool{}
	for _, p := range slices.Concat(b.sim.Roster(), b.sim.Guests()) {
		id, state := p.GetPlayerId(), left
		if b.sim.Present(id) {
			state = present
		} else if b.sim.Expected(id) {
			state = expected
		}
		if !listed[id] {
			listed[id], all.Players = true, append(all.Players, player{id, p.GetName(), p.GetTeam(), p.GetRole(), p.GetRating().GetMean(), state})
		}
	}
	return all
}

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}
