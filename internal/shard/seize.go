package shard

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrInUse refuses to move rows while anything else has a database open.
var ErrInUse = errors.New("shards can be added only while nothing else uses the databases")

// leavePatience is how long connections that are closing get to go.
const leavePatience = 2 * time.Second

// end is a mover's one connection to a database. Its locks go when the process does.
type end struct {
	name   string
	sqlite bool
	conn   *sql.Conn
	stored []byte // its bucket map
	wrote  func(*end) error
}

func seize(ctx context.Context, d *database, wrote func(*end) error) (*end, error) {
	e := &end{name: d.name, sqlite: d.sqlite, wrote: wrote}
	var err error
	if e.conn, err = d.pool.Conn(ctx); err != nil {
		return nil, e.failed(err)
	}
	d.pool.SetMaxIdleConns(0)
	if err := e.lock(ctx); err != nil {
		_ = e.conn.Close()
		return nil, err
	}
	return e, nil
}

func (e *end) lock(ctx context.Context) error {
	if e.sqlite {
		// Every connection to a file in WAL mode holds a shared lock. A copy must
		// outlast a power cut, since its original is in another file.
		_, err := e.conn.ExecContext(ctx, fmt.Sprintf(
			"PRAGMA busy_timeout=%d; PRAGMA synchronous=FULL; PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT", leavePatience.Milliseconds()))
		if isBusy(err) {
			return fmt.Errorf("%w, and another process has %s open", ErrInUse, e.name)
		}
		return e.failed(err)
	}
	// This connection is silent while another shard's table is read.
	if _, err := e.conn.ExecContext(ctx, "SET SESSION wait_timeout = 86400, net_write_timeout = 3600"); err != nil {
		return e.failed(err)
	}
	var locked bool
	if err := e.conn.QueryRowContext(ctx, "SELECT COALESCE(GET_LOCK("+lockName+", ?), 0)", leavePatience.Seconds()).Scan(&locked); err != nil {
		return e.failed(err)
	}
	if !locked {
		return fmt.Errorf("%w, and another migration is at work on %s", ErrInUse, e.name)
	}
	return e.alone(ctx)
}

// alone fails if others are connected. Without the PROCESS privilege MySQL shows only this user's.
func (e *end) alone(ctx context.Context) error {
	if e.sqlite {
		return nil // the lock has seen to it
	}
	for deadline := time.Now().Add(leavePatience); ; time.Sleep(50 * time.Millisecond) {
		others, err := e.texts(ctx, "SELECT CONCAT(ID, ' from ', HOST) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND ID <> CONNECTION_ID() LIMIT 5")
		if err != nil || len(others) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w, and %s has other connections (%s); stop what holds them, and run `muster migrate` again", ErrInUse, e.name, strings.Join(others, ", "))
		}
	}
}

// texts returns a query's one column.
func (e *end) texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = e.each(ctx, query, args, func(row []any) error {
		texts = append(texts, fmt.Sprintf("%s", row[0]))
		return nil
	})
	return texts, err
}

// each streams a query's rows, as the driver's own values. visit may keep them.
func (e *end) each(ctx context.Context, query string, args []any, visit func(row []any) error) error {
	rows, err := e.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return e.failed(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return e.failed(err)
	}
	into := make([]any, len(columns))
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return e.failed(err)
		}
		for i, value := range row {
			if blob, ok := value.([]byte); ok && blob == nil {
				row[i] = []byte{} // SQLite's empty blob, which would be written as NULL
			}
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return e.failed(rows.Err())
}

func (e *end) write(ctx context.Context, statement string, args ...any) error {
	result, err := e.conn.ExecContext(ctx, statement, args...)
	if err != nil || e.wrote == nil {
		return e.failed(err)
	}
	if n, err := result.RowsAffected(); err != nil || n == 0 {
		return e.failed(err)
	}
	return e.wrote(e)
}

func (e *end) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; run `muster migrate` again to go on", e.name, err)
}
