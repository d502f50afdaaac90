// Package player is the actor that alone writes a player, and allows it one session.
//
// The session, with its ticket, party and room, is part of the state but is neither saved
// nor rolled back: it ends with the activation. So what a turn says about the session
// leaves at once, and what it says about the saved player waits for the save.
//
// A player asks its party, its room and its queue, and they only ever tell the player.
// Two players may ask each other at once; the Lobby then repeats the request that lost.
package player

import (
	"context"
	"fmt"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rank"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	"github.com/muster/muster/nodes/lobby/internal/roster"
	"github.com/muster/muster/nodes/lobby/internal/ticket"
	"github.com/muster/muster/nodes/lobby/internal/wallet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// What players send to one another and to themselves, and what game/lobby sends.
var (
	playerTick       = actor.NewMethod[*nodev1.Tick, actor.None](kinds.Player.Kind)
	playerAnswered   = actor.NewMethod[*nodev1.Answered, actor.None](kinds.Player.Kind)
	playerSignedOut  = actor.NewMethod[*nodev1.SignedOut, actor.None](kinds.Player.Kind)
	playerSettled    = actor.NewMethod[*nodev1.Settled, actor.None](kinds.Player.Kind)
	playerRested     = actor.NewMethod[*nodev1.Rested, actor.None](kinds.Player.Kind)
	playerGroupGone  = actor.NewMethod[*nodev1.GroupGone, actor.None](kinds.Player.Kind)
	playerBattleGone = actor.NewMethod[*nodev1.BattleGone, actor.None](kinds.Player.Kind)
	playerLobbyNews  = actor.NewMethod[*nodev1.LobbyNews, actor.None](kinds.Player.Kind)
	playerBefriend   = actor.NewMethod[*nodev1.Befriend, *nodev1.Befriend](kinds.Player.Kind)
	playerSighting   = actor.NewMethod[*nodev1.Sighting, actor.None](kinds.Player.Kind)
	playerAccost     = actor.NewMethod[*nodev1.Accost, *nodev1.Accosted](kinds.Player.Kind)
	playerInvitation = actor.NewMethod[*musterv1.Invitation, actor.None](kinds.Player.Kind)
	playerForget     = actor.NewMethod[*nodev1.Forget, actor.None](kinds.Player.Kind)
	playerPush       = actor.NewMethod[*nodev1.Push, actor.None](kinds.Player.Kind)
	playerReceive    = actor.NewMethod[*nodev1.ToPlayer, *anypb.Any](kinds.Player.Kind)
)

// Options are what a Lobby lends its players.
type Options struct {
	Node   *node.Node
	Door   *node.Door
	Roster *roster.Roster
	Desk   ticket.Desk
	// EnsureRelay returns once the node takes the chats' lines.
	EnsureRelay func(context.Context) error
	// Closing is set once the door takes nobody.
	Closing *atomic.Bool
	// ChatRate bounds a player's lines, and RequestRate its requests that cost others work.
	ChatRate, RequestRate limit.Rate
}

type lobby struct {
	Options
	game     *spec.Player // the zero one if the game has none
	ranks    *rank.Store
	accounts *accounts.Store
	ledger   wallet.Ledger
}

// Host runs players on the node, or says what is wrong with the game's hooks.
func Host(o Options) error {
	n := o.Node
	l := &lobby{
		Options: o, game: new(spec.Player), ledger: wallet.Ledger{Shards: n.Shards},
		accounts: accounts.New(n.Shards), ranks: rank.New(n.Context(), n.Shards, n.Directory, spec.All[spec.Board](n.Game)),
	}
	if games := spec.All[*spec.Player](n.Game); len(games) > 0 {
		l.game = games[0]
	}
	if err := checkHooks(l.game); err != nil {
		return fmt.Errorf("lobby.Player: %w", err)
	}
	err := n.Actors.Host(
		asked(l, kinds.PlayerOpenSession, (*turn).openSession), told(l, kinds.PlayerAttach, (*turn).attach),
		told(l, kinds.PlayerDetach, (*turn).detach), told(l, playerSignedOut, (*turn).signedOut), told(l, playerRested, (*turn).rested),
		asked(l, kinds.PlayerRequest, (*turn).request), told(l, playerAnswered, (*turn).answered),
		told(l, playerPush, (*turn).pushed), asked(l, playerReceive, (*turn).receive),
		told(l, playerSettled, (*turn).settled), told(l, kinds.PlayerLine, (*turn).strayLine),

		told(l, playerTick, (*turn).remind), told(l, kinds.PlayerTicketNews, (*turn).ticketNews),
		told(l, kinds.PlayerPartyNews, (*turn).partyNews), told(l, kinds.PlayerPartyLeft, (*turn).partyLeft),
		told(l, kinds.PlayerRoomChanged, (*turn).roomChanged), told(l, kinds.PlayerRoomLeft, (*turn).roomLeft),
		told(l, kinds.PlayerAssign, (*turn).roomStarted), told(l, playerGroupGone, (*turn).groupGone),
		told(l, kinds.PlayerTravelled, (*turn).travelled), told(l, playerBattleGone, (*turn).battleGone),
		told(l, kinds.PlayerReward, (*turn).reward),

		asked(l, playerBefriend, (*turn).befriend), told(l, playerSighting, (*turn).sighted), told(l, playerLobbyNews, (*turn).lobbyNews),
		asked(l, playerAccost, (*turn).accosted), told(l, playerInvitation, (*turn).invited), told(l, playerForget, (*turn).forget),

		told(l, kinds.PlayerMail, (*turn).takeMail), asked(l, kinds.PlayerGrant, (*turn).grant), told(l, kinds.PlayerKick, (*turn).kick),
		told(l, kinds.PlayerSilence, (*turn).silence), asked(l, kinds.PlayerExport, (*turn).export), told(l, kinds.PlayerErase, (*turn).erase),
	)
	if err == nil {
		n.Actors.Limit(kinds.Player.Spec.Name, n.Entry.Capacity, n.Member.SetAbility)
		n.Actors.Carry(kinds.Player.Spec.Name, l.unpack)
	}
	return err
}
