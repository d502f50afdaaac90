package shard

// Operators' tasks and their audit are all on one shard, so that they commit together.
// A place is a time and a random part, as text that sorts. due_ms is set while a task has work left.
var taskTables = migration{
	needs: 1,
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS muster_tasks (
			id       VARBINARY(64) NOT NULL PRIMARY KEY,
			bucket   SMALLINT NOT NULL,
			place    VARBINARY(32) NOT NULL,
			state    VARBINARY(16) NOT NULL,
			due_ms   BIGINT,
			revision BIGINT NOT NULL,
			format   SMALLINT NOT NULL,
			task     MEDIUMBLOB NOT NULL,
			INDEX muster_tasks_due (due_ms),
			INDEX muster_tasks_place (place),
			INDEX muster_tasks_state (state, place)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_audit (
			place      VARBINARY(32) NOT NULL PRIMARY KEY,
			bucket     SMALLINT NOT NULL,
			task_id    VARBINARY(64) NOT NULL,
			account_id VARBINARY(128) NOT NULL,
			format     SMALLINT NOT NULL,
			entry      MEDIUMBLOB NOT NULL,
			INDEX muster_audit_task (task_id, place),
			INDEX muster_audit_account (account_id, place)
		) ENGINE=InnoDB`,
	},
	sqlite: []string{
		`CREATE TABLE IF NOT EXISTS muster_tasks (
			id       TEXT NOT NULL PRIMARY KEY,
			bucket   INTEGER NOT NULL,
			place    TEXT NOT NULL,
			state    TEXT NOT NULL,
			due_ms   INTEGER,
			revision INTEGER NOT NULL,
			format   INTEGER NOT NULL,
			task     BLOB NOT NULL
		)`,
		`CREATE INDEX IF NOT EXISTS muster_tasks_due ON muster_tasks (due_ms)`,
		`CREATE INDEX IF NOT EXISTS muster_tasks_place ON muster_tasks (place)`,
		`CREATE INDEX IF NOT EXISTS muster_tasks_state ON muster_tasks (state, place)`,
		`CREATE TABLE IF NOT EXISTS muster_audit (
			place      TEXT NOT NULL PRIMARY KEY,
			bucket     INTEGER NOT NULL,
			task_id    TEXT NOT NULL,
			account_id TEXT NOT NULL,
			format     INTEGER NOT NULL,
			entry      BLOB NOT NULL
		)`,
		`CREATE INDEX IF NOT EXISTS muster_audit_task ON muster_audit (task_id, place)`,
		`CREATE INDEX IF NOT EXISTS muster_audit_account ON muster_audit (account_id, place)`,
	},
}
