package accounts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// Names have no index, so a search reads them in the order of their ids, this many in a
	// query, and searchBatches times as many in a call.
	searchBatch   = 5000
	searchBatches = 20
)

// Search returns up to limit accounts whose names contain text, whatever the case. The account
// whose id or registered name is text comes first. While next is not empty there are accounts
// that it has not read, even if it has found none: pass it as cursor.
func (s *Store) Search(ctx context.Context, text, cursor string, limit int) (found []*musterv1.Account, next string, err error) {
	return s.search(ctx, text, cursor, limit, searchBatch)
}

func (s *Store) search(ctx context.Context, text, cursor string, limit, batch int) (found []*musterv1.Account, next string, err error) {
	if len(text) > maxTyped {
		return nil, "", invalid("a search may have at most %d bytes", maxTyped)
	}
	number, after, _ := strings.Cut(cursor, ".")
	index, err := strconv.Atoi(number)
	if cursor != "" && (err != nil || index < 0 || index >= len(s.shards.All())) {
		return nil, "", invalid("the cursor is not one that a search has given")
	}
	exact, err := s.exactly(ctx, text)
	if err != nil {
		return nil, "", err
	}
	var ids []string
	if cursor == "" {
		ids = slices.Clone(exact)
	}
	wanted := foldName(text)
	for read := 0; index < len(s.shards.All()) && len(ids) < limit && read < searchBatches*batch; {
		var rows []struct{ AccountID, Name string }
		if err := s.shards.DoOn(ctx, index, func(db *gorm.DB) error {
			return db.Model(&accountRow{}).Select("account_id", "name").Where("account_id > ? AND deleted_ms = 0", after).
				Order("account_id").Limit(batch).Scan(&rows).Error
		}); err != nil {
			return nil, "", err
		}
		last := len(rows) < batch
		for read += len(rows); len(rows) > 0 && len(ids) < limit; rows = rows[1:] {
			if after = rows[0].AccountID; strings.Contains(foldName(rows[0].Name), wanted) && !slices.Contains(exact, after) {
				ids = append(ids, after)
			}
		}
		if last && len(rows) == 0 {
			index, after = index+1, ""
		}
	}
	if index < len(s.shards.All()) {
		next = fmt.Sprintf("%d.%s", index, after)
	}
	for _, id := range ids {
		if a, err := s.Get(ctx, id); err == nil {
			found = append(found, a)
		} else if !is(err, musterv1.Code_CODE_NOT_FOUND) {
			return nil, "", err
		}
	}
	return found, next, nil
}

// exactly returns the id of the account that text names, by an id or else a registered name, if there is one.
func (s *Store) exactly(ctx context.Context, text string) ([]string, error) {
	var a *musterv1.Account
	var err error
	if id, _, _ := strings.Cut(text, "@"); IsID(id) {
		a, err = s.Get(ctx, id)
	}
	if a == nil && (err == nil || is(err, musterv1.Code_CODE_NOT_FOUND)) {
		a, err = s.Named(ctx, text)
	}
	switch {
	case err == nil:
		return []string{a.GetAccountId()}, nil
	case is(err, musterv1.Code_CODE_NOT_FOUND), is(err, musterv1.Code_CODE_INVALID):
		return nil, nil
	}
	return nil, err
}
