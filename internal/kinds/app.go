package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// It never moves: the next BattleMgr rebuilds it, after a drain as after a crash.
var appKind = spec.Kind{Name: "muster.app", Role: string(cluster.BattleMgr), Idle: time.Minute, Pinned: true}

// A stream app, by its name.
var (
	App        = builtin[*nodev1.App](appKind)
	AppVisit   = actor.NewMethod[*nodev1.Visit, *nodev1.Standing](App.Kind)
	AppSettle  = actor.NewMethod[*nodev1.Settle, actor.None](App.Kind)
	AppLeave   = actor.NewMethod[*nodev1.Leave, *nodev1.Standing](App.Kind)
	AppBoard   = actor.NewMethod[*nodev1.ReadBoard, *nodev1.Board](App.Kind)
	AppServers = actor.NewMethod[*nodev1.Servers, actor.None](App.Kind)
	AppHosts   = actor.NewMethod[*nodev1.ListHosts, *nodev1.Hosts](App.Kind)
	AppDrain   = actor.NewMethod[*nodev1.DrainHost, actor.None](App.Kind)
	AppTick    = actor.NewMethod[*nodev1.Tick, actor.None](App.Kind)
)
