// Package migrate tests that stored players outlast an added shard and an upgrade.
// Its test binary is also the game that they play.
//
// testdata holds the databases that earlier versions wrote, each with what the product
// then said of them. docs/storage.md tells how to add this version's.
package migrate
