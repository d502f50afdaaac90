// Package actors tests the actors' guarantees across real processes on real stores.
// Its test binary is also the game that those processes run.
package actors
