// Package ts holds the compiled TypeScript SDK, so that a server can hand it to pages.
package ts

import (
	"embed"
	"io/fs"
)

//go:embed dist
var dist embed.FS

// Files returns the SDK's ES modules and declarations. The entry point is index.js.
func Files() fs.FS {
	files, err := fs.Sub(dist, "dist")
	if err != nil {
		panic(err) // only for a malformed name
	}
	return files
}
