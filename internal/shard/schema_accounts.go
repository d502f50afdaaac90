package shard

var accountTables = migration{needs: 1}
