package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var battleKind = spec.Kind{
	Name: "muster.battle", Role: string(cluster.Battle), Idle: 15 * time.Second,
	Explicit: true, Fleeting: true, Counted: true, Pinned: true, PlayOn: true,
}

// A battle, by a random id.
var (
	Battle         = builtin[*nodev1.Battle](battleKind)
	BattleBegin    = actor.NewMethod[*nodev1.Begin, *nodev1.Allocated](Battle.Kind)
	BattleAttach   = actor.NewMethod[*nodev1.Attach, actor.None](Battle.Kind)
	BattleDetach   = actor.NewMethod[*nodev1.Detach, actor.None](Battle.Kind)
	BattleCall     = actor.NewMethod[*nodev1.FromClient, actor.None](Battle.Kind)
	BattleTick     = actor.NewMethod[*nodev1.Tick, actor.None](Battle.Kind)
	BattleEnd      = actor.NewMethod[*nodev1.End, actor.None](Battle.Kind)
	BattleRecorded = actor.NewMethod[*nodev1.Recorded, actor.None](Battle.Kind)
)

// BattleRejoin gives a player who still holds a place a new way in. It fails with
// CODE_NOT_FOUND if the battle is over, or the player is out of it for good.
var BattleRejoin = actor.NewMethod[*nodev1.Rejoin, *musterv1.Assigned](Battle.Kind)

// BattleExpel closes the player's link with the reason. It does nothing if the player is not there.
var BattleExpel = actor.NewMethod[*nodev1.Expel, actor.None](Battle.Kind)

// BattleRestore fails with CODE_VERSION_MISMATCH if the worker cannot read the checkpoint.
// The actor may then be moved to another.
var BattleRestore = actor.NewMethod[*nodev1.Restore, actor.None](Battle.Kind)

// A battle on a dedicated server. One that no player's Lobby claims is dropped without a result.
var (
	BattleClaim   = actor.NewMethod[*nodev1.Claim, actor.None](Battle.Kind)
	ServerChanged = actor.NewMethod[*nodev1.ServerChanged, actor.None](Battle.Kind)
)

// Backfill.
var (
	// QueueVacancy is told at each change, and else every VacancyReminder.
	QueueVacancy = actor.NewMethod[*nodev1.Vacancy, actor.None](Queue.Kind)
	// BattleFill is safe to repeat for one match id. It takes all of the players or none:
	// CODE_FULL says that the places are gone, CODE_CONFLICT that the battle wants nobody
	// or has one of them already, and CODE_NOT_FOUND that it is no longer there.
	BattleFill = actor.NewMethod[*nodev1.Fill, *nodev1.Allocated](Battle.Kind)
)

// A queue forgets a vacancy that has not been repeated for VacancyLife.
const (
	VacancyReminder = time.Second
	VacancyLife     = 4 * VacancyReminder
)

// How spectators and travellers get into a battle. A battle asks another only off
// its mailbox.
var (
	BattleWatch       = actor.NewMethod[*musterv1.Member, *musterv1.Assigned](Battle.Kind)
	BattleInvite      = actor.NewMethod[*nodev1.Invite, *musterv1.Assigned](Battle.Kind)
	BattleInvited     = actor.NewMethod[*nodev1.Invited, actor.None](Battle.Kind)
	BattleTripOverdue = actor.NewMethod[*nodev1.TripOverdue, actor.None](Battle.Kind)
	BattleWithdraw    = actor.NewMethod[*nodev1.Withdraw, actor.None](Battle.Kind)
	BattleTripEnded   = actor.NewMethod[*nodev1.TripEnded, actor.None](Battle.Kind)
)
