package rules

import (
	"time"

	"google.golang.org/protobuf/proto"
)

// Limits on a ticket.
const (
	MaxText    = 128       // bytes in an id, a name, a string or a tag
	MaxFields  = 32        // numbers, and strings
	MaxTags    = 64        // of all kinds together
	MaxRegions = 64        // that one player has measured
	MaxLatency = 60_000    // milliseconds
	MaxBlocks  = 1000      // of one player
	MaxRating  = 1_000_000 // on either side of zero
)

// Ticket asks for a match for one player or a party, who will share a team.
type Ticket struct {
	ID      string
	Since   time.Time // when it began to wait
	Players []Player

	Numbers map[string]float64
	Strings map[string]string
	Tags    []string
}

// Player is one player of a ticket.
type Player struct {
	ID     string
	Rating float64
	// Roles lists the roles that it will play, favourite first. None is any.
	// Rules without roles ignore it.
	Roles []string
	// Latency holds milliseconds by region. A player who has measured nothing plays
	// anywhere. Under a latency rule, any other plays only where it has measured.
	Latency map[string]int
	// Blocks lists players that it never meets, on either side, unless they are in its party.
	Blocks []string
	// Loadout is the game's own message, or nil. The rules ignore it.
	Loadout proto.Message
}

// Pool is a queue at one moment.
type Pool struct {
	// Tickets must differ in their ids and share no player. Those that fail
	// [Engine.Check], as they may once the rules have changed, are passed over.
	Tickets []*Ticket
	// Regions lists where workers can take a battle. Empty names are ignored,
	// and with no name at all latency is not judged.
	Regions []string
	Now     time.Time
}

// Match is a new battle's players, or more players for a running one.
type Match struct {
	Tickets []*Ticket
	Places  []Place // one for each player of Tickets
	// Region is the allowed one where the worst latency is lowest. It is empty if any will do.
	Region string
	// Shared holds what the tickets agree on, by the name of an Equal or Overlap attribute:
	// "map" gives "dunes". A name is absent if every ticket takes any value.
	Shared map[string]string
	// Spread is the highest ticket's skill less the lowest's, and Gap the same for the teams' mean ratings.
	Spread, Gap float64
	// Battle is the running battle to join, or nil.
	Battle *Battle
}

// Place is where a player plays.
type Place struct {
	Ticket, Player string
	Team           int    // an index into the mode's teams
	Role           string // empty in a team without quotas
}

// Battle is a running battle that wants more players.
type Battle struct {
	ID      string
	Region  string            // empty if its worker names none
	Shared  map[string]string // from the Match that began it
	Present []Present         // all who hold a place, also those on their way
}

// Present is a player who holds a place in a Battle. Its Roles and Latency are not read.
type Present struct {
	Player
	// Ticket, if not empty, joins those who came together: their skill is their mean rating.
	Ticket string
	Team   int
	Role   string
}

// Explanation says why a ticket is waiting.
type Explanation struct {
	// Rule is the one of Excluded that excludes most, or else TooFew, NoFit, Refused or Ready.
	Rule string `json:"rule"`
	// Reason says the same in a sentence.
	Reason string `json:"reason"`
	// Candidates counts the pool's other tickets, and Compatible those that no rule excludes.
	Candidates int `json:"candidates"`
	Compatible int `json:"compatible"`
	// Excluded lists the rules that exclude any candidate, most first. One candidate may count under several.
	Excluded []Exclusion `json:"excluded"`
}

// Exclusion counts the tickets that one rule keeps out of a ticket's match.
type Exclusion struct {
	// Rule is "skill", "latency", "blocks", "teams", "roles", "equal:NAME" or "overlap:NAME".
	Rule    string `json:"rule"`
	Tickets int    `json:"tickets"`
}

// What an Explanation names in place of a rule.
const (
	TooFew  = "too_few_players" // the whole pool could not fill a match
	NoFit   = "no_fit"          // enough players suit the ticket, but make no match with one another
	Refused = "refused"         // the ticket fails Check
	Ready   = "ready"           // there is a match for it
)
