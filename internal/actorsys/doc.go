// Package actorsys runs located actors on protoactor-go, and is its only importer.
// docs/actors.md says what games are promised; this is how.
//
// A cell is one activation: a bounded mailbox that a protoactor process drains. It
// takes mail only for its present epoch, and once it has refused an epoch it never
// takes it again. Senders learn an epoch only from the cell's own node (open.go),
// never from the directory, so no message can arrive before its cell.
//
// A route is this node's queue towards one actor. It sends without waiting while it
// knows the actor's place. After a refusal it holds new mail until everything in
// flight is answered, finds the actor again and resends in order.
//
// A peer numbers what passes between two node incarnations (package window). When
// either leaves the registry, what is unanswered fails with an unknown outcome.
//
// Locks are taken in this order: peer.receiving, route.mu, then peer.mu or cell.mu.
// Nothing calls the registry or a store while it holds one of them.
package actorsys
