package shard

var taskTables = migration{needs: 1}
