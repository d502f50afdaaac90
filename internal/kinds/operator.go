package kinds

import (
	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// What operators do to a player, online or not. Each is safe to repeat, and fails with
// actor.ErrNotFound if there is no such player.
var (
	// PlayerMail must be sent with an operation id.
	PlayerMail    = actor.NewMethod[*musterv1.Mail, actor.None](Player.Kind)
	PlayerGrant   = actor.NewMethod[*nodev1.Grant, *musterv1.Profile](Player.Kind)
	PlayerKick    = actor.NewMethod[*nodev1.Kick, actor.None](Player.Kind)
	PlayerSilence = actor.NewMethod[*nodev1.Silence, actor.None](Player.Kind)
	PlayerExport  = actor.NewMethod[*musterv1.ExportPlayer, *musterv1.Export](Player.Kind)
	// PlayerErase is for a player whose account has gone. It takes a limited step and
	// fails with CODE_UNAVAILABLE while there is more to do.
	PlayerErase = actor.NewMethod[*nodev1.Erase, actor.None](Player.Kind)
)

// Announce reaches the players of one Lobby, which passes an id on once.
var Announce = actorsys.Service[*nodev1.Announce, actor.None]{Role: cluster.Lobby}

// What any PlayerMgr answers for the admin API.
var (
	SubmitTask  = actorsys.Service[*nodev1.SubmitTask, *nodev1.Task]{Role: cluster.PlayerMgr}
	GetTask     = actorsys.Service[*nodev1.GetTask, *nodev1.Task]{Role: cluster.PlayerMgr}
	CancelTask  = actorsys.Service[*nodev1.CancelTask, *nodev1.Task]{Role: cluster.PlayerMgr}
	ListTasks   = actorsys.Service[*nodev1.ListTasks, *nodev1.Tasks]{Role: cluster.PlayerMgr}
	ListAudit   = actorsys.Service[*nodev1.ListAudit, *nodev1.Audit]{Role: cluster.PlayerMgr}
	ExportFor   = actorsys.Service[*nodev1.ExportFor, *musterv1.Export]{Role: cluster.PlayerMgr}
	FindAccount = actorsys.Service[*nodev1.FindAccount, *musterv1.Account]{Role: cluster.PlayerMgr}
	ReadBoards  = actorsys.Service[*nodev1.ReadBoards, *musterv1.Boards]{Role: cluster.PlayerMgr}
	ReadRanking = actorsys.Service[*nodev1.ReadRanking, *musterv1.Ranking]{Role: cluster.PlayerMgr}
)

// DeleteAccount returns once the deletion is certain, without waiting for any player's
// actor. A task then removes the account, and kicks and erases its character in every zone.
var DeleteAccount = actorsys.Service[*nodev1.DeleteAccount, actor.None]{Role: cluster.PlayerMgr}
