// Package wallet changes a player's balances, each time with a row in its ledger. The
// row is written with the player's own save, so the two never differ.
package wallet

import (
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/muster/muster/nodes/lobby/internal/limit"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxBalance is the largest whole number that JavaScript holds exactly.
	MaxBalance = 1<<53 - 1

	maxCurrencies = 256 // in a wallet
	maxAmounts    = 32  // in an order
	maxID         = 100
	maxReason     = 100
)

var currencyName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}

// NewOrder checks an order. source keeps the ids of games, results and mail apart.
func NewOrder(source, id, reason string, change map[string]int64) (*musterv1.Order, error) {
	if id == "" || len(id) > maxID || !utf8.ValidString(id) {
		return nil, invalid("an order's id is 1 to %d bytes of UTF-8", maxID)
	}
	reason, err := limit.Line("an order's reason", reason, maxReason)
	if err != nil {
		return nil, err
	}
	if len(change) > maxAmounts {
		return nil, invalid("an order may change at most %d currencies", maxAmounts)
	}
	o := &musterv1.Order{OrderId: source + ":" + id, Reason: reason, Change: map[string]int64{}}
	for currency, amount := range change {
		switch {
		case !currencyName.MatchString(currency):
			return nil, invalid("%.40q is no currency: a name is up to 32 lower-case letters, digits and underscores", currency)
		case amount < -MaxBalance || amount > MaxBalance:
			return nil, invalid("an amount of %s is past the limit of %d", currency, int64(MaxBalance))
		case amount != 0:
			o.Change[currency] = amount
		}
	}
	return o, nil
}

// Check refuses a change that the balances cannot take.
func Check(balances, change map[string]int64) error {
	currencies := len(balances)
	for _, currency := range slices.Sorted(maps.Keys(change)) {
		has, known := balances[currency]
		switch after := has + change[currency]; {
		case after < 0:
			return musterv1.Errorf(musterv1.Code_CODE_INSUFFICIENT_FUNDS, "this takes %d %s, and the wallet has %d", -change[currency], currency, has)
		case after > MaxBalance:
			return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a wallet holds at most %d %s", int64(MaxBalance), currency)
		case !known:
			if currencies++; currencies > maxCurrencies {
				return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a wallet holds at most %d currencies", maxCurrencies)
			}
		}
	}
	return nil
}

// Clamp cuts each amount down to what its balance can take, for orders that must not fail.
func Clamp(balances, change map[string]int64) {
	for currency, amount := range change {
		has := balances[currency]
		if change[currency] = min(max(amount, -has), MaxBalance-has); change[currency] == 0 {
			delete(change, currency)
		}
	}
}

// Apply changes the profile's balances. One that reaches zero goes.
func Apply(p *musterv1.Profile, change map[string]int64) {
	if p.Wallet == nil {
		p.Wallet = map[string]int64{}
	}
	for currency, amount := range change {
		if p.Wallet[currency] += amount; p.Wallet[currency] == 0 {
			delete(p.Wallet, currency)
		}
	}
}
