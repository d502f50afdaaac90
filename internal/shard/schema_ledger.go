package shard

// One row for each order that changed a wallet, on the shard of its player.
var ledgerTables = migration{
	needs: 1,
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS muster_ledger (
			player_id  VARBINARY(128) NOT NULL,
			number     BIGINT NOT NULL,
			bucket     SMALLINT NOT NULL,
			order_id   VARBINARY(128) NOT NULL,
			reason     VARBINARY(400) NOT NULL,
			amounts    BLOB NOT NULL,
			created_ms BIGINT NOT NULL,
			PRIMARY KEY (player_id, number),
			UNIQUE INDEX muster_ledger_order (player_id, order_id)
		) ENGINE=InnoDB`,
	},
	sqlite: []string{
		`CREATE TABLE IF NOT EXISTS muster_ledger (
			player_id  TEXT NOT NULL,
			number     INTEGER NOT NULL,
			bucket     INTEGER NOT NULL,
			order_id   TEXT NOT NULL,
			reason     TEXT NOT NULL,
			amounts    TEXT NOT NULL,
			created_ms INTEGER NOT NULL,
			PRIMARY KEY (player_id, number)
		)`,
		`CREATE UNIQUE INDEX IF NOT EXISTS muster_ledger_order ON muster_ledger (player_id, order_id)`,
	},
}
