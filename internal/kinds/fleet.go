package kinds

import (
	"time"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// What a streamed battle answers besides a battle's own methods.
var (
	StreamBegin = actor.NewMethod[*nodev1.BeginStream, *musterv1.Assigned](Battle.Kind)
	StreamJoin  = actor.NewMethod[*nodev1.JoinStream, *musterv1.Assigned](Battle.Kind)
	StreamLeave = actor.NewMethod[*nodev1.LeaveStream, actor.None](Battle.Kind)
	StreamEnded = actor.NewMethod[*nodev1.StreamEnded, actor.None](Battle.Kind)
)

// AppSeats brings a worker's seats to their app's actor.
var AppSeats = actor.NewMethod[*nodev1.WorkerSeats, actor.None](App.Kind)

// SeatsEvery is the longest that a worker goes without sending AppSeats.
const SeatsEvery = time.Second
