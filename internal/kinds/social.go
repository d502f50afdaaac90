package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var partyKind = spec.Kind{Name: "muster.party", Role: string(cluster.Lobby), Idle: 15 * time.Second, Explicit: true, Fleeting: true, Zoned: true}

// A party, by InZone(a random id, zone).
var (
	Party           = builtin[*nodev1.Party](partyKind)
	PartyTicketNews = actor.NewMethod[*nodev1.TicketNews, actor.None](Party.Kind)
)
