package actorsys

import "time"

const (
	// MaxMessage bounds a message, a reply and a durable actor's saved bytes.
	MaxMessage = 1 << 20
	// MaxID bounds an actor's id and a timer's name, in bytes.
	MaxID = 128
	// The ledger adds a mark to an operation id, within the same size.
	maxOperation = 100

	maxMovedState = 16 << 20
	mailboxBytes  = 16 << 20
	maxAlarms     = 1024
	maxJobs       = 64
	maxEffects    = 1 << 16 // Tells that one durable handler may hold back

	// What one node may have waiting or in flight towards one actor. Senders then wait.
	routeLetters = 4096
	routeBytes   = 8 << 20
	// What may be unanswered towards one node. Routes then hold their mail.
	peerBytes = 64 << 20
	// Requests that a node serves at once, outside any actor.
	maxServing = 1 << 16
	// Watches of other nodes on this one's actors, which each hold a request open.
	maxAwaiting = 1 << 18

	// A batch closes once it is this large, and so may exceed it by one run.
	batchBytes = 128 << 10
	// Messages handled between two readings of the clock.
	turnsPerLease = 64

	// For a send or a call whose context has no deadline.
	defaultTimeout = 10 * time.Second
	// For one request to a store or another node, inside something that retries.
	stepTimeout = 3 * time.Second
	// Tells to an actor that cannot be reached for this long, plus two session
	// timeouts, become dead letters.
	deliveryTimeout = 30 * time.Second
	// How long the sender who caused an activation waits for OnStart.
	startMoment = 500 * time.Millisecond
	// How long an actor that is to move holds its mail back for its own to be accepted.
	settleTimeout = time.Second
	// A handler that runs for this long is reported.
	stuckAfter = 5 * time.Second
	// A node that has left the registry still answers for this long, so that what
	// was on its way is refused and not lost.
	farewell = 250 * time.Millisecond
)
