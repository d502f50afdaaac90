package shard

var rankTables = migration{needs: 1}
