package shard

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
)

// move is the stored progress of adding shards. Its steps are:
//
//  1. every table is counted, and the new map with its move is stored, which keeps nodes out;
//  2. rows are copied to the new shards, and compared with their originals;
//  3. Copied is stored, after which there is no way back;
//  4. the originals are removed, and every table is counted again;
//  5. the map is stored without its move.
//
// The first shard's map is the one that counts: it is written first in 1 and last in 5.
// Each step finds where it was from the rows themselves.
type move struct {
	From   []int            `json:"from"`   // Buckets as it was
	Counts map[string]int64 `json:"counts"` // each table's rows, on all shards
	Copied bool             `json:"copied"`
}

// shards returns how many there were.
func (m *move) shards() int { return slices.Max(m.From) + 1 }

type mover struct {
	plan   bucketMap
	ends   []*end
	tables []table
	log    *slog.Logger
	wrote  func(*end) error
}

// seize takes every database for this process alone. rows is what the plan was made from.
func (m *mover) seize(ctx context.Context, s *Set, rows []shardRow) error {
	for i, d := range s.shards {
		e, err := seize(ctx, d, m.wrote)
		if err != nil {
			return err
		}
		m.ends = append(m.ends, e)
		if err := e.conn.QueryRowContext(ctx, "SELECT bucket_map FROM muster_shard").Scan(&e.stored); err != nil {
			return e.failed(err)
		}
		if !bytes.Equal(e.stored, rows[i].BucketMap) {
			return fmt.Errorf("another `muster migrate` has just changed %s; run this one again", d.name)
		}
	}
	return nil
}

func (m *mover) close() {
	for _, e := range m.ends {
		_ = e.conn.Close()
	}
}

func (m *mover) run(ctx context.Context) (rows map[string][]int64, err error) {
	if m.tables, err = m.ends[0].tables(ctx); err != nil {
		return nil, err
	}
	if !m.plan.Move.Copied {
		if err := m.begin(ctx); err != nil {
			return nil, err
		}
		if err := m.copy(ctx); err != nil {
			return nil, err
		}
		m.plan.Move.Copied = true
		if err := m.store(ctx, m.ends[:1], m.plan); err != nil {
			return nil, err
		}
	}
	for _, t := range m.tables {
		for i, e := range m.ends[:m.plan.Move.shards()] {
			if err := e.prune(ctx, t, among(func(b int) bool { return m.plan.Move.From[b] == i && m.plan.Buckets[b] != i })); err != nil {
				return nil, err
			}
		}
	}
	if rows, err = m.count(ctx, m.plan.Buckets); err != nil {
		return nil, err
	}
	for name, counts := range rows {
		if sum(counts) != m.plan.Move.Counts[name] {
			return nil, fmt.Errorf("%s had %d rows and now has %d; something else has written to the databases, so restore them from the backup",
				name, m.plan.Move.Counts[name], sum(counts))
		}
	}
	return rows, m.settle(ctx, bucketMap{Format: mapFormat, Shards: m.plan.Shards, Buckets: m.plan.Buckets})
}

func (m *mover) begin(ctx context.Context) error {
	if m.plan.Move.Counts == nil {
		rows, err := m.count(ctx, m.plan.Move.From)
		if err != nil {
			return err
		}
		m.plan.Move.Counts = map[string]int64{}
		for name, counts := range rows {
			m.plan.Move.Counts[name] = sum(counts)
		}
	}
	if err := m.store(ctx, m.ends, m.plan); err != nil {
		return err
	}
	// A node may have connected before the map kept it out.
	for _, e := range m.ends {
		if err := e.alone(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) copy(ctx context.Context) error {
	old := m.plan.Move.shards()
	for _, t := range m.tables {
		var moved, total int64
		for i, from := range m.ends[:old] {
			n, _, err := from.count(ctx, t, "TRUE")
			if err != nil {
				return err
			}
			total += n
			for j, to := range m.ends[old:] {
				n, err := copyRows(ctx, t, from, to, among(func(b int) bool { return m.plan.Move.From[b] == i && m.plan.Buckets[b] == old+j }))
				if err != nil {
					return err
				}
				moved += n
			}
		}
		if want := m.plan.Move.Counts[t.name]; total != want {
			return fmt.Errorf("%s had %d rows and now has %d, so something else has written to it; %s", t.name, want, total, wayBack)
		}
		m.log.Info("copied and compared", "table", t.name, "rows", moved, "of", total)
	}
	return nil
}

const wayBack = "nothing has been removed: run `muster migrate` with the old list to go back, drop the new databases, and begin again"

// count returns each table's rows on each shard, if all lie where buckets says.
func (m *mover) count(ctx context.Context, buckets []int) (map[string][]int64, error) {
	rows := map[string][]int64{}
	for _, t := range m.tables {
		for i, e := range m.ends {
			all, own, err := e.count(ctx, t, among(func(b int) bool { return buckets[b] == i }))
			if err != nil {
				return nil, err
			}
			if all != own {
				return nil, fmt.Errorf("%s has %d rows in %s whose bucket belongs to another shard; find out how they got there, and remove them", e.name, all-own, t.name)
			}
			rows[t.name] = append(rows[t.name], all)
		}
	}
	return rows, nil
}

// settle stores a map without a move.
func (m *mover) settle(ctx context.Context, final bucketMap) error {
	return m.store(ctx, slices.Concat(m.ends[1:], m.ends[:1]), final)
}

func (*mover) store(ctx context.Context, ends []*end, b bucketMap) error {
	encoded, err := json.Marshal(b)
	if err != nil {
		return err
	}
	for _, e := range ends {
		if !bytes.Equal(e.stored, encoded) {
			if err := e.write(ctx, "UPDATE muster_shard SET bucket_map = ?", encoded); err != nil {
				return err
			}
			e.stored = encoded
		}
	}
	return nil
}

// among returns the SQL condition that a row is in one of the chosen buckets.
func among(chosen func(bucket int) bool) string {
	list := []string{"-1"} // no bucket; SQL has no empty list
	for bucket := range Buckets {
		if chosen(bucket) {
			list = append(list, strconv.Itoa(bucket))
		}
	}
	return "bucket IN (" + strings.Join(list, ",") + ")"
}

func sum(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}
