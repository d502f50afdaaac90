package shard

// migration is one step of the schema. Its number is its place in migrations,
// from 1. A released one never changes.
//
// MySQL commits each statement that changes a table, so a node that is killed
// leaves a migration half done and the next node runs it from the top. Every
// statement must therefore be harmless to repeat.
type migration struct {
	// needs is the lowest number of migrations that a binary must know to work
	// on the result. A step that only adds keeps the number of the step before,
	// so old nodes can still start during a rolling upgrade.
	needs         int
	mysql, sqlite []string
}

// Text is VARBINARY on MySQL so that it compares byte for byte, as on SQLite:
// no collation folds its case or ignores its trailing spaces.
//
// Every table but muster_shard and muster_migrations has a column named bucket, by
// which its rows move when a shard is added, and none numbers its rows by itself.
var migrations = []migration{
	firstTables,
	ledgerTables,
	accountTables,
	rankTables,
	taskTables,
}

var firstTables = migration{
	needs: 1,
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS muster_shard (
			slot       INT NOT NULL PRIMARY KEY,
			identity   VARBINARY(64) NOT NULL,
			bucket_map MEDIUMBLOB
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_actors (
			kind   VARBINARY(32) NOT NULL,
			id     VARBINARY(128) NOT NULL,
			bucket SMALLINT NOT NULL,
			epoch  BIGINT NOT NULL,
			format SMALLINT NOT NULL,
			state  MEDIUMBLOB,
			PRIMARY KEY (kind, id)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_operations (
			kind       VARBINARY(32) NOT NULL,
			id         VARBINARY(128) NOT NULL,
			operation  VARBINARY(128) NOT NULL,
			bucket     SMALLINT NOT NULL,
			created_ms BIGINT NOT NULL,
			format     SMALLINT NOT NULL,
			reply      MEDIUMBLOB,
			PRIMARY KEY (kind, id, operation)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_results (
			battle_id  VARBINARY(128) NOT NULL PRIMARY KEY,
			bucket     SMALLINT NOT NULL,
			epoch      BIGINT NOT NULL,
			written_ms BIGINT,
			due_ms     BIGINT,
			turn       BIGINT,
			format     SMALLINT NOT NULL,
			result     MEDIUMBLOB,
			INDEX muster_results_turn (turn)
		) ENGINE=InnoDB`,
	},
	sqlite: []string{
		`CREATE TABLE IF NOT EXISTS muster_shard (
			slot       INTEGER NOT NULL PRIMARY KEY,
			identity   TEXT NOT NULL,
			bucket_map BLOB
		)`,
		`CREATE TABLE IF NOT EXISTS muster_actors (
			kind   TEXT NOT NULL,
			id     TEXT NOT NULL,
			bucket INTEGER NOT NULL,
			epoch  INTEGER NOT NULL,
			format INTEGER NOT NULL,
			state  BLOB,
			PRIMARY KEY (kind, id)
		)`,
		`CREATE TABLE IF NOT EXISTS muster_operations (
			kind       TEXT NOT NULL,
			id         TEXT NOT NULL,
			operation  BLOB NOT NULL,
			bucket     INTEGER NOT NULL,
			created_ms INTEGER NOT NULL,
			format     INTEGER NOT NULL,
			reply      BLOB,
			PRIMARY KEY (kind, id, operation)
		)`,
		`CREATE TABLE IF NOT EXISTS muster_results (
			battle_id  TEXT NOT NULL PRIMARY KEY,
			bucket     INTEGER NOT NULL,
			epoch      INTEGER NOT NULL,
			written_ms INTEGER,
			due_ms     INTEGER,
			turn       INTEGER,
			format     INTEGER NOT NULL,
			result     BLOB
		)`,
		`CREATE INDEX IF NOT EXISTS muster_results_turn ON muster_results (turn)`,
	},
}
