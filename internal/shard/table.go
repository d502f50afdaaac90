package shard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const (
	// One INSERT ends at either limit. With one more row of MaxBlob, escaped, it fits a packet.
	batchRows  = 200
	batchBytes = 1 << 20
	// pruneRows is how many rows one DELETE looks at.
	pruneRows = 5000
)

// table is what a database says of one of ours. Names are quoted, but for the table's.
type table struct {
	name         string
	columns, key []string
	sqlite       bool
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// tables returns every table whose rows lie in buckets. It fails for one that could not move.
func (e *end) tables(ctx context.Context) ([]table, error) {
	const here = "TABLE_SCHEMA = DATABASE()"
	listNames := "SELECT TABLE_NAME FROM information_schema.TABLES WHERE " + here + " AND TABLE_TYPE = 'BASE TABLE' ORDER BY 1"
	listColumns := "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE " + here + " AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION"
	listKey := "SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE " + here + " AND TABLE_NAME = ? AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX"
	if e.sqlite {
		listNames = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"
		listColumns = "SELECT name FROM pragma_table_info(?) ORDER BY cid"
		listKey = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk"
	}
	names, err := e.texts(ctx, listNames)
	if err != nil {
		return nil, err
	}
	var tables []table
	for _, name := range names {
		if !strings.HasPrefix(name, "muster_") || name == "muster_shard" || name == "muster_migrations" {
			continue
		}
		t := table{name: name, sqlite: e.sqlite}
		for query, into := range map[string]*[]string{listColumns: &t.columns, listKey: &t.key} {
			found, err := e.texts(ctx, query, name)
			if err != nil {
				return nil, err
			}
			for _, column := range found {
				*into = append(*into, quote(column))
			}
		}
		if !slices.Contains(t.columns, quote("bucket")) || len(t.key) == 0 {
			return nil, fmt.Errorf("the table %s in %s lacks a bucket column or a primary key, so its rows cannot move; if it is not Muster's, rename it", name, e.name)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// query selects columns of the rows that meet a condition, in the order of their keys.
func (t table) query(columns []string, condition, direction string) string {
	from := quote(t.name)
	if !t.sqlite {
		from += " FORCE INDEX (PRIMARY)"
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s%s", strings.Join(columns, ","), from, condition, strings.Join(t.key, direction+","), direction)
}

// after returns the condition that a row's key comes after this one. Every row does if it is nil.
func (t table) after(key []any) (string, []any) { return t.compare(key, ">", ">") }

// upTo is the opposite of after, but for nil.
func (t table) upTo(key []any) (string, []any) { return t.compare(key, "<", "<=") }

// compare is (a, b) > (?, ?), in the one form for which each database seeks by the key.
func (t table) compare(key []any, strict, final string) (condition string, args []any) {
	if key == nil {
		return "TRUE", nil
	}
	if t.sqlite {
		return fmt.Sprintf("(%s) %s (%s)", strings.Join(t.key, ","), final, strings.Repeat(",?", len(key))[1:]), slices.Clone(key)
	}
	last := len(key) - 1
	condition, args = t.key[last]+final+"?", []any{key[last]}
	for i := last - 1; i >= 0; i-- {
		condition = fmt.Sprintf("(%s%s? OR %[1]s=? AND %[3]s)", t.key[i], strict, condition)
		args = append([]any{key[i], key[i]}, args...)
	}
	return condition, args
}

// first returns a query's first row, or nil.
func (e *end) first(ctx context.Context, query string, args ...any) (row []any, err error) {
	err = e.each(ctx, query, args, func(found []any) error {
		row = found
		return nil
	})
	return row, err
}

// count returns how many rows a table has, and how many of them meet the condition.
func (e *end) count(ctx context.Context, t table, condition string) (all, meeting int64, err error) {
	query := fmt.Sprintf("SELECT COUNT(*), COUNT(CASE WHEN %s THEN 1 END) FROM %s", condition, quote(t.name))
	err = e.conn.QueryRowContext(ctx, query).Scan(&all, &meeting)
	return all, meeting, e.failed(err)
}

// copyRows copies the rows in some buckets, in the order of their keys and from the
// last that has arrived. It returns their number once both sides hold the same.
func copyRows(ctx context.Context, t table, from, to *end, buckets string) (int64, error) {
	last, err := to.first(ctx, t.query(t.key, buckets, " DESC")+" LIMIT 1")
	if err != nil {
		return 0, err
	}
	var (
		values []any
		size   int
	)
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		row := ",(" + strings.Repeat(",?", len(t.columns))[1:] + ")"
		batch := values
		values, size = nil, 0
		return to.write(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", quote(t.name), strings.Join(t.columns, ","), strings.Repeat(row, len(batch)/len(t.columns))[1:]), batch...)
	}
	rest, args := t.after(last)
	err = from.each(ctx, t.query(t.columns, buckets+" AND "+rest, ""), args, func(row []any) error {
		values = append(values, row...)
		for _, value := range row {
			if blob, ok := value.([]byte); ok {
				size += len(blob)
			}
		}
		if size < batchBytes && len(values) < batchRows*len(row) {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return 0, err
	}
	original, err := from.digest(ctx, t, buckets)
	if err != nil {
		return 0, err
	}
	copied, err := to.digest(ctx, t, buckets)
	if err == nil && copied != original {
		err = fmt.Errorf("the %d rows of %s in %s differ from their %d originals in %s; %s", copied.rows, t.name, to.name, original.rows, from.name, wayBack)
	}
	return copied.rows, err
}

type digest struct {
	rows int64
	sum  string
}

func (e *end) digest(ctx context.Context, t table, buckets string) (d digest, err error) {
	h := sha256.New()
	err = e.each(ctx, t.query(t.columns, buckets, ""), nil, func(row []any) error {
		d.rows++
		for _, value := range row {
			if blob, ok := value.([]byte); ok {
				_, _ = fmt.Fprintf(h, "%d:%s", len(blob), blob) // a hash takes any write
			} else {
				_, _ = fmt.Fprintf(h, "%#v,", value)
			}
		}
		return nil
	})
	d.sum = string(h.Sum(nil))
	return d, err
}

// prune removes the rows in some buckets, one stretch of keys at a time.
func (e *end) prune(ctx context.Context, t table, buckets string) error {
	for done := []any(nil); ; {
		lower, lowerArgs := t.after(done)
		next, err := e.first(ctx, fmt.Sprintf("%s LIMIT 1 OFFSET %d", t.query(t.key, lower, ""), pruneRows), lowerArgs...)
		if err != nil {
			return err
		}
		upper, upperArgs := t.upTo(next)
		statement := fmt.Sprintf("DELETE FROM %s WHERE %s AND %s AND %s", quote(t.name), buckets, lower, upper)
		if err := e.write(ctx, statement, append(lowerArgs, upperArgs...)...); err != nil || next == nil {
			return err
		}
		done = next
	}
}
