// Package actor is for game logic that owns state: a guild, a map, an auction.
//
// An actor is a kind and an id. Its state is a protobuf message and it handles
// one message at a time, so handlers need no locks. It lives on one node, which
// the runtime chooses and may change; senders need only the id.
//
//	var (
//		guild  = actor.NewKind[*pb.Guild]("guild", actor.Durable())
//		enlist = actor.NewMethod[*pb.Enlist, *pb.Roster](guild)
//	)
//
//	func main() { muster.Main(enlist.Handle(addMember)) }
//
// Messages from one sender to one actor are handled once and in order while both
// nodes live. What cannot be delivered fails its Ask or is reported as a dead
// letter. [ErrOutcomeUnknown] means just that; see [WithOperation] for safe retries.
//
// A sent message belongs to its receiver and is not copied: do not change it
// afterwards, and do not send a part of your state. Replies are copied.
package actor
