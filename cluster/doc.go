// Package cluster says which nodes are alive, how loaded they are, and which of
// them should get the next piece of work.
//
// A node joins a [Registry] and becomes a [Member]. The member keeps the node's
// [Entry] listed, holds its lease, and keeps a view of all entries.
//
// # The lease
//
// While [Member.Lease] reports it held, the registry has not expired the entry of
// that name. So a node that acts only under its lease has stopped by the time
// another sees the name go. A lease that has lapsed comes back under the same
// name if the entry survived. Otherwise the member registers as a new
// incarnation; a name that has gone never returns.
//
// # The view
//
// [Member.Nodes], [Member.Lookup] and [Member.Pick] answer from memory. The view
// lags the registry, and stays as it was during an outage. Absence from it proves
// nothing: before taking over from a node, ask [Member.Settled] and [Member.Names].
//
// # Failure
//
// A member retries for as long as it lives. Its calls that reach the registry
// make one attempt, which ends with the context or after one session timeout.
// All its methods are safe from any goroutine.
package cluster
