// Package limits holds docs/limits.md against the code, and tries limits at their edge and
// just past it: those of a port on a running cluster under a memory cap, and those of a
// game's own code through its API.
package limits
