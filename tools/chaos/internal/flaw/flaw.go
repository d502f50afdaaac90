// Package flaw names the parts of the harness that can be broken on purpose, to show
// that each check can fail. The product has no such switches.
package flaw

import (
	"fmt"
	"slices"
	"strings"
)

// Flaw is one broken part.
type Flaw string

// The flaws. docs/chaos.md says which check each must trip.
const (
	ForgetfulShop   Flaw = "forgetful_shop"   // a handler acknowledges some orders without making them
	LostRow         Flaw = "lost_row"         // the rows of vaults and direct chats are emptied in MySQL
	TwinActors      Flaw = "twin_actors"      // a handler takes turns between two actors for one name
	Stutter         Flaw = "stutter"          // the Lobby repeats a push, and a battle skips a tick's message and an echo
	SplitIdentity   Flaw = "split_identity"   // the identity provider makes a new person of each login
	SecondBattle    Flaw = "second_battle"    // a mode sends its players on into another battle
	RewrittenResult Flaw = "rewritten_result" // a result is overwritten in MySQL, and another deleted
	DoublePay       Flaw = "double_pay"       // a hook pays a result twice
	CachingProxy    Flaw = "caching_proxy"    // the entrance's answer to one visitor is also given to another
	StuckProxy      Flaw = "stuck_proxy"      // the way to MySQL stays shut after the faults have ended
	Leaks           Flaw = "leaks"            // the game leaves an actor, goroutines and a process behind, and a key is planted
	Hoard           Flaw = "hoard"            // a Lobby keeps more memory each second
	Crash           Flaw = "crash"            // a Login is killed when it should be drained
)

// All lists them.
var All = Set{ForgetfulShop, LostRow, TwinActors, Stutter, SplitIdentity, SecondBattle, RewrittenResult, DoublePay, CachingProxy, StuckProxy, Leaks, Hoard, Crash}

// Variable carries a Set to the nodes.
const Variable = "CHAOS_FLAWS"

// Set is a flag.Value.
type Set []Flaw

// Has reports whether f is among them.
func (s Set) Has(f Flaw) bool { return slices.Contains(s, f) }

func (s Set) String() string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = string(f)
	}
	return strings.Join(names, ",")
}

// Set adds those in a list with commas.
func (s *Set) Set(list string) error {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if !All.Has(Flaw(name)) {
			return fmt.Errorf("there is no flaw %q; there are: %s", name, All)
		}
		*s = append(*s, Flaw(name))
	}
	return nil
}
