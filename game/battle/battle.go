package battle

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Battle is a hook's handle on its battle. It is valid until the hook returns.
type Battle sim.Battle

func (b *Battle) core() *sim.Battle { return (*sim.Battle)(b) }

// PlayerID names a player.
type PlayerID string

// Server owns the entities that no player does.
const Server PlayerID = ""

// ID is the battle's id.
func (b *Battle) ID() string { return b.core().ID() }

// Content is the game's data. A battle keeps one version to its end, and its clients have the same.
func (b *Battle) Content() *content.Data { return b.core().Content() }

// Log names the battle in every record.
func (b *Battle) Log() *slog.Logger { return b.core().Log() }

// Rand is the battle's own random source. The same seed draws the same numbers.
func (b *Battle) Rand() *rand.Rand { return b.core().Rand() }

// Players returns the roster, always in the same order, with those who are not
// present. A room may start a battle with places, or whole teams, empty, and those
// who travel here or fill a free place are added.
func (b *Battle) Players() []PlayerID {
	roster := b.core().Roster()
	ids := make([]PlayerID, len(roster))
	for i, p := range roster {
		ids[i] = PlayerID(p.GetPlayerId())
	}
	return ids
}

// Present reports whether p has joined and not left. A player whose link is broken
// stays present while it may still resume.
func (b *Battle) Present(p PlayerID) bool { return b.core().Present(string(p)) }

// Name is the name that p chose.
func (b *Battle) Name(p PlayerID) string { return b.core().Participant(string(p)).GetName() }

// Role is the role that matchmaking gave p, or empty.
func (b *Battle) Role(p PlayerID) string { return b.core().Participant(string(p)).GetRole() }

// Loadout returns a copy of what the game's lobby.Loadout had p bring, which no client is sent. It is
// empty if a trip brought p, and may be once p has left. A loadout of another type than L is misuse.
func Loadout[L proto.Message](b *Battle, p PlayerID) L {
	loadout := spec.TypeOf[L]().New().Interface()
	if packed := b.core().Loadout(string(p)); packed != nil {
		if err := packed.UnmarshalTo(loadout); err != nil {
			panic(fmt.Sprintf("the loadout of %s: %v", p, err))
		}
	}
	return loadout.(L)
}

// Rating is p's skill in this mode when it was matched. It is nil if a room or a trip
// brought p, and is only to be read.
func (b *Battle) Rating(p PlayerID) *musterv1.Rating {
	return b.core().Participant(string(p)).GetRating()
}

// Shared is the value that the matched tickets agreed on for an attribute, such as
// "dunes" for "map". It is empty if they named none.
func (b *Battle) Shared(name string) string { return b.core().Shared(name) }

// SetBackfill says whether the mode's queue should fill free places from now on. Those
// already on their way still come, and join like any player.
func (b *Battle) SetBackfill(wanted bool) { b.core().SetBackfill(wanted) }

// Teams is the number of teams in the mode.
func (b *Battle) Teams() int { return len(b.core().Mode().Teams) }

// TeamOf is p's team, counted from 0.
func (b *Battle) TeamOf(p PlayerID) int { return int(b.core().Participant(string(p)).GetTeam()) }

// Elapsed is the game time since the clock started. It advances by ticks.
func (b *Battle) Elapsed() time.Duration { return b.core().Elapsed() }

// TickDuration is the game time of one tick.
func (b *Battle) TickDuration() time.Duration {
	return time.Second / time.Duration(b.core().Mode().TickRate)
}

// TimeLimit is the configured limit, or else the mode's. Zero means none.
func (b *Battle) TimeLimit() time.Duration { return b.core().TimeLimit() }

// After gives a copy of m to its [OnTimer] hook once the delay has passed. That
// is in the next tick at the earliest. Timers of one tick fire in the order set.
// The result, never zero, is the timer's id for [Battle.Cancel].
func (b *Battle) After(delay time.Duration, m proto.Message) uint64 { return b.core().After(delay, m) }

// Cancel drops a timer. It does nothing if the timer has fired.
func (b *Battle) Cancel(timer uint64) { b.core().Cancel(timer) }

// Send sends m, as it is now, to those of the audience who are present. They get
// it reliably, in order, and after the entity changes made before it.
func (b *Battle) Send(to Audience, m proto.Message) { b.core().Send(to.pick(b.core()), m, true) }

// SendUnreliable sends m, of at most 1000 bytes, with the next tick's changes. It may
// be lost, but is never handled twice or after a later unreliable event.
func (b *Battle) SendUnreliable(to Audience, m proto.Message) {
	b.core().Send(to.pick(b.core()), m, false)
}

// Chunk is a piece of a raw stream, such as voice or a file.
type Chunk struct {
	// Channel is from 0 to 63. What each carries is the game's choice.
	Channel int
	// Data holds at most 8 KiB, or 1100 bytes if the chunk is unreliable.
	Data       []byte
	Unreliable bool
}

// SendChunk sends a copy of c on a custom channel, behind the game's own traffic.
// A client that is too far behind to take a reliable chunk is closed as too slow.
func (b *Battle) SendChunk(to Audience, c Chunk) {
	b.core().SendChunk(to.pick(b.core()), c.Channel, c.Data, !c.Unreliable)
}

// Lag is how far in the past the caller of the call being handled was looking, at
// most [Config.Rewind]. It is zero in other hooks.
func (b *Battle) Lag() time.Duration { return b.core().Lag() }

// Spectators counts those who watch.
func (b *Battle) Spectators() int { return b.core().Spectators() }

// AddScore adds points, which may be negative, to p's score.
func (b *Battle) AddScore(p PlayerID, points int) { b.core().AddScore(string(p), points) }

// Score is p's score. Clients see scores in the result; to show them earlier,
// keep them in an entity too.
func (b *Battle) Score(p PlayerID) int { return b.core().Score(string(p)) }

// TeamScore sums the scores of a team's players, present or not.
func (b *Battle) TeamScore(team int) int { return b.core().TeamScore(team) }

// Ranking lists places, best first, each with the teams that share it. A team
// alone in first place wins; a shared first place is a draw. Teams that are left
// out come last, so in an empty Ranking nobody wins.
type Ranking [][]int

// Winner is the ranking in which one team wins and the others share second place.
func Winner(team int) Ranking { return Ranking{{team}} }

// RankByScore ranks the teams that have players, highest [Battle.TeamScore] first.
func (b *Battle) RankByScore() Ranking { return Ranking(b.core().RankByScore()) }

// Finish ends the battle when the running hook returns. Clients get all that the
// hook changed and sent, and then the result. Only the first call counts.
func (b *Battle) Finish(r Ranking) { b.core().Finish(sim.Ranking(r)) }
