// Package gate is a node's door for clients: a TCP port, a WebSocket port and perhaps
// a UDP port, which turn sockets into links.
//
// Order. A link's Admit, Receives and Closed run one at a time, in that order,
// on a goroutine that exists only while there is work. Requests that still wait
// when the link closes are dropped. What is sent on a link arrives in the order
// of the calls, after the Welcome and before the reason for the close.
//
// Resume. A link outlives its socket by Options.Grace, and its Session sees no break.
// A link that the server closes can still be resumed for that long, so that its client
// gets the last frames and the reason. A client's own close ends it at once.
//
// A link can also go on at another gate; move.go says how.
//
// Reports and chunks wake nobody: they wait in bounded queues until the
// link's owner takes them, as a battle does at each tick.
//
// Failure. Nothing a client does holds up another. A client that breaks a limit
// of package link is closed with the limit's code; one that does not read gets
// CODE_TOO_SLOW behind its backlog. A closed link's socket stays for link.Linger,
// or until the client hangs up, because closing it at once could discard the
// reason. A panic in a Handler or Session is logged and closes that link with
// CODE_PANIC. Each close is counted in muster_gate_closes_total.
//
// A Session sees only requests whose message is of a type linked into this
// program and decodes within link.MaxDepth. The gate answers the others.
package gate
