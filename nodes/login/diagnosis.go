package login

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/muster/muster/internal/accounts"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// TestTokens implements node.Tested. The accounts are guests whose device ids follow from
// the cluster's secret, so every run has the same ones, whichever ways to sign in are on.
func (r *Role) TestTokens(ctx context.Context, count int) (tokens []string, _ error) {
	for i := range count {
		name := fmt.Sprintf("Doctor-%d", i+1)
		device := sha256.Sum256([]byte(name + " " + r.node.Keys.AdminToken()))
		account, err := r.accounts.Guest(ctx, accounts.Caller{}, &musterv1.Guest{DeviceId: fmt.Sprintf("%x", device), Name: name})
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, r.tokens.Issue(account).GetToken())
	}
	return tokens, nil
}
