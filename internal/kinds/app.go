package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var appKind = spec.Kind{Name: "muster.app", Role: string(cluster.BattleMgr), Idle: time.Minute}

// A stream app, by its name.
var (
	App      = builtin[*nodev1.App](appKind)
	AppVisit = actor.NewMethod[*nodev1.Visit, *musterv1.Assigned](App.Kind)
)
