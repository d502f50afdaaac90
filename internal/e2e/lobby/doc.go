// Package lobby tests what players do between battles, through the Go SDK, in `muster dev`
// and on real stores, with the players on different Lobbies.
package lobby
