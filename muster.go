// Package muster turns a game into a cluster's program. A game passes its modes,
// handlers, bots and page to [Main], and its binary gets the commands dev, run,
// status, bots and the rest. `muster new` writes such a game.
//
//	func main() { muster.Main(mode, enlist.Handle(addMember), muster.Page(files)) }
//
// The parts come from these packages:
//
//   - game/battle: the rules of a mode
//   - game/lobby: saved players, their requests, wallet and rankings
//   - game/match: who plays whom
//   - game/account: other ways to sign in
//   - game/content: designers' tables and maps
//   - game/stream: battles on a streamed engine
//   - actor: anything else that owns state
//   - client/bot: how a mode is played without a person
//
// Package mustertest runs them all inside a test, and package client is the Go SDK.
package muster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/spec"
)

// Part is something that a game brings: a mode, a handler, a bot or a page.
type Part = actor.Part

// Group joins parts into one.
func Group(parts ...Part) Part { return spec.Group(parts...) }

// Page has Login serve these files at its HTTP port. Folders that hold nothing but one
// folder are passed over, so `//go:embed web` serves web/index.html at /. The files may
// import the TypeScript SDK from /sdk/index.js, and may not use inline scripts or styles.
func Page(files fs.FS) Part {
	if files == nil {
		return spec.Provide("the page", errors.New("it has no files"))
	}
	return spec.Provide("the page", spec.Page{Files: files})
}

// Main runs the command line and exits. If the parts do not fit together, as when a
// handler is given twice, it says where in the game's source they come from.
func Main(parts ...Part) {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	os.Exit(cli.Program{Name: name, Game: Group(parts...)}.Main(os.Args[1:]))
}
