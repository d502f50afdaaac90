package shard

// A score is on the shard of its player. pending_ms is set from its change until Redis
// has it. Each row of muster_rollovers ends a season, in every zone if its zone is empty.
var rankTables = migration{
	needs: 1,
	mysql: []string{
		`CREATE TABLE IF NOT EXISTS muster_scores (
			player_id  VARBINARY(128) NOT NULL,
			board      VARBINARY(32) NOT NULL,
			season     INT NOT NULL,
			bucket     SMALLINT NOT NULL,
			zone       VARBINARY(128) NOT NULL,
			name       VARBINARY(255) NOT NULL,
			score      BIGINT NOT NULL,
			reached_us BIGINT NOT NULL,
			version    BIGINT NOT NULL,
			erased     SMALLINT NOT NULL,
			pending_ms BIGINT,
			PRIMARY KEY (player_id, board, season),
			INDEX muster_scores_ranking (zone, board, season, player_id),
			INDEX muster_scores_pending (pending_ms)
		) ENGINE=InnoDB`,
		`CREATE TABLE IF NOT EXISTS muster_rollovers (
			zone      VARBINARY(128) NOT NULL,
			board     VARBINARY(32) NOT NULL,
			operation VARBINARY(128) NOT NULL,
			bucket    SMALLINT NOT NULL,
			starts_ms BIGINT NOT NULL,
			PRIMARY KEY (zone, board, operation)
		) ENGINE=InnoDB`,
	},
	sqlite: []string{
		`CREATE TABLE IF NOT EXISTS muster_scores (
			player_id  TEXT NOT NULL,
			board      TEXT NOT NULL,
			season     INTEGER NOT NULL,
			bucket     INTEGER NOT NULL,
			zone       TEXT NOT NULL,
			name       TEXT NOT NULL,
			score      INTEGER NOT NULL,
			reached_us INTEGER NOT NULL,
			version    INTEGER NOT NULL,
			erased     INTEGER NOT NULL,
			pending_ms INTEGER,
			PRIMARY KEY (player_id, board, season)
		)`,
		`CREATE INDEX IF NOT EXISTS muster_scores_ranking ON muster_scores (zone, board, season, player_id)`,
		`CREATE INDEX IF NOT EXISTS muster_scores_pending ON muster_scores (pending_ms)`,
		`CREATE TABLE IF NOT EXISTS muster_rollovers (
			zone      TEXT NOT NULL,
			board     TEXT NOT NULL,
			operation TEXT NOT NULL,
			bucket    INTEGER NOT NULL,
			starts_ms INTEGER NOT NULL,
			PRIMARY KEY (zone, board, operation)
		)`,
	},
}
