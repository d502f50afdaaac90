package shard

// Package accounts says what these rows mean, and on whose shard each lies.
var accountTables = migration{
	needs: 1,
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS muster_accounts (
			account_id      VARBINARY(32) NOT NULL,
			bucket          SMALLINT NOT NULL,
			name            VARBINARY(128) NOT NULL,
			created_ms      BIGINT NOT NULL,
			token_epoch     BIGINT NOT NULL,
			banned_until_ms BIGINT NOT NULL,
			ban_reason      VARBINARY(2000) NOT NULL,
			deleted_ms      BIGINT NOT NULL,
			PRIMARY KEY (account_id),
			INDEX muster_accounts_deleted (deleted_ms)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_credentials (
			credential    VARBINARY(128) NOT NULL,
			bucket        SMALLINT NOT NULL,
			account_id    VARBINARY(32) NOT NULL,
			method        VARBINARY(32) NOT NULL,
			name          VARBINARY(128) NOT NULL,
			password_hash VARBINARY(255) NOT NULL,
			settled       SMALLINT NOT NULL,
			PRIMARY KEY (credential),
			INDEX muster_credentials_account (account_id)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_methods (
			account_id VARBINARY(32) NOT NULL,
			method     VARBINARY(32) NOT NULL,
			bucket     SMALLINT NOT NULL,
			credential VARBINARY(128) NOT NULL,
			PRIMARY KEY (account_id, method)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_characters (
			account_id VARBINARY(32) NOT NULL,
			zone       VARBINARY(32) NOT NULL,
			bucket     SMALLINT NOT NULL,
			PRIMARY KEY (account_id, zone)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_revocations (
			account_id VARBINARY(32) NOT NULL,
			family     VARBINARY(32) NOT NULL,
			bucket     SMALLINT NOT NULL,
			expires_ms BIGINT NOT NULL,
			PRIMARY KEY (account_id, family)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_guesses (
			subject    VARBINARY(128) NOT NULL,
			source     VARBINARY(64) NOT NULL,
			bucket     SMALLINT NOT NULL,
			paid_ms    BIGINT NOT NULL,
			trusted_ms BIGINT NOT NULL,
			expires_ms BIGINT NOT NULL,
			PRIMARY KEY (subject, source),
			INDEX muster_guesses_expires (expires_ms)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_maintenance (
			zone    VARBINARY(32) NOT NULL,
			bucket  SMALLINT NOT NULL,
			message VARBINARY(2000) NOT NULL,
			allowed BLOB NOT NULL,
			PRIMARY KEY (zone)
		) ENGINE=InnoDB`,
	},
	sqlite: []string{
		`CREATE TABLE IF NOT EXISTS muster_accounts (
			account_id      TEXT NOT NULL,
			bucket          INTEGER NOT NULL,
			name            TEXT NOT NULL,
			created_ms      INTEGER NOT NULL,
			token_epoch     INTEGER NOT NULL,
			banned_until_ms INTEGER NOT NULL,
			ban_reason      TEXT NOT NULL,
			deleted_ms      INTEGER NOT NULL,
			PRIMARY KEY (account_id)
		)`,
		`CREATE INDEX IF NOT EXISTS muster_accounts_deleted ON muster_accounts (deleted_ms)`,
		`CREATE TABLE IF NOT EXISTS muster_credentials (
			credential    TEXT NOT NULL,
			bucket        INTEGER NOT NULL,
			account_id    TEXT NOT NULL,
			method        TEXT NOT NULL,
			name          TEXT NOT NULL,
			password_hash TEXT NOT NULL,
			settled       INTEGER NOT NULL,
			PRIMARY KEY (credential)
		)`,
		`CREATE INDEX IF NOT EXISTS muster_credentials_account ON muster_credentials (account_id)`,
		`CREATE TABLE IF NOT EXISTS muster_methods (
			account_id TEXT NOT NULL,
			method     TEXT NOT NULL,
			bucket     INTEGER NOT NULL,
			credential TEXT NOT NULL,
			PRIMARY KEY (account_id, method)
		)`,
		`CREATE TABLE IF NOT EXISTS muster_characters (
			account_id TEXT NOT NULL,
			zone       TEXT NOT NULL,
			bucket     INTEGER NOT NULL,
			PRIMARY KEY (account_id, zone)
		)`,
		`CREATE TABLE IF NOT EXISTS muster_revocations (
			account_id TEXT NOT NULL,
			family     TEXT NOT NULL,
			bucket     INTEGER NOT NULL,
			expires_ms INTEGER NOT NULL,
			PRIMARY KEY (account_id, family)
		)`,
		`CREATE TABLE IF NOT EXISTS muster_guesses (
			subject    TEXT NOT NULL,
			source     TEXT NOT NULL,
			bucket     INTEGER NOT NULL,
			paid_ms    INTEGER NOT NULL,
			trusted_ms INTEGER NOT NULL,
			expires_ms INTEGER NOT NULL,
			PRIMARY KEY (subject, source)
		)`,
		`CREATE INDEX IF NOT EXISTS muster_guesses_expires ON muster_guesses (expires_ms)`,
		`CREATE TABLE IF NOT EXISTS muster_maintenance (
			zone    TEXT NOT NULL,
			bucket  INTEGER NOT NULL,
			message TEXT NOT NULL,
			allowed TEXT NOT NULL,
			PRIMARY KEY (zone)
		)`,
	},
}
