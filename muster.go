// Package muster turns a game into a cluster's program. A game passes its modes,
// handlers, bots and page to [Main], and its binary gets the commands dev, run,
// status, bots, gen and the rest.
//
//	func main() { muster.Main(mode, enlist.Handle(addMember), muster.Page(files)) }
package muster

import (
	"io/fs"
	"os"

	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/spec"
)

// Part is something that a game brings: a mode, a handler, a bot or a page.
type Part = spec.Part

// Group joins parts into one.
func Group(parts ...Part) Part { return spec.Group(parts...) }

// Page has Login serve these files at its HTTP port. They may import the TypeScript
// SDK from /sdk/index.js, and may not use inline scripts or styles.
func Page(files fs.FS) Part { return spec.Provide("the page", spec.Page{Files: files}) }

// Main runs the command line and exits.
func Main(parts ...Part) { os.Exit(cli.Main(os.Args[1:], parts)) }
