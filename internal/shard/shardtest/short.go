//go:build !real

package shardtest

import "testing"

// Without the tag there is no server, and the tests run on SQLite alone.

func onServer(*testing.T, func(*testing.T, Opener, Migrator)) {}

func stopServer() {}
