package spec

// MatchHook is a match function or an evaluator of one mode. F is its type in game/match.
type MatchHook[F any] struct {
	Mode, Name string
	Func       F
}
