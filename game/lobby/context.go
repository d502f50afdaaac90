package lobby

import (
	"context"
	"log/slog"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Context is a hook's way to its player. It also carries the cluster, so any actor's
// method can be asked or told with it. Use it only until the hook returns.
type Context struct {
	context.Context
	turn spec.PlayerTurn
}

func newContext(t spec.PlayerTurn) *Context { return &Context{t, t} }

// PlayerID is the same at every login.
func (c *Context) PlayerID() string { return c.turn.Profile().GetPlayerId() }

// Profile returns a copy of the player's name, wallet, ratings and last results.
func (c *Context) Profile() *musterv1.Profile { return proto.CloneOf(c.turn.Profile()) }

// Online reports whether the player's client is there.
func (c *Context) Online() bool { return c.turn.Online() }

// Content is the game's data on this Lobby.
func (c *Context) Content() *content.Data { return c.turn.Content() }

// Log returns a logger that names the player and the trace.
func (c *Context) Log() *slog.Logger { return c.turn.Log() }

// Push sends m to the player's client, if it is there, once the hook's changes are saved.
func (c *Context) Push(m proto.Message) error { return c.turn.Push(m) }

// Amounts maps currencies to how much of each. A currency's name is up to 32 lower-case
// letters, digits and underscores.
type Amounts map[string]int64

// Order is a change of a wallet: a purchase, a grant, or both at once.
type Order struct {
	// ID is up to 100 bytes, and makes the order apply once to this player, for ever.
	ID string
	// Reason is up to 100 characters for the ledger, which the player can read.
	Reason string
	Change Amounts
}

func (o Order) grant() *nodev1.Grant {
	return &nodev1.Grant{OrderId: o.ID, Reason: o.Reason, Change: o.Change}
}

// ErrInsufficientFunds matches the error of an order that would take a balance below zero.
var ErrInsufficientFunds error = &musterv1.Error{Code: musterv1.Code_CODE_INSUFFICIENT_FUNDS}

// Balance is how much of a currency the player has.
func (c *Context) Balance(currency string) int64 { return c.turn.Profile().GetWallet()[currency] }

// Order changes the wallet and adds a line to its ledger. If the same order has been
// applied before, nothing changes and first is false: hand out the goods only when it is
// true. The same ID with another Reason or Change is a CODE_CONFLICT.
func (c *Context) Order(o Order) (first bool, err error) { return c.turn.Order(o.grant()) }

// Submit enters a score for the player in the board's present season.
func (c *Context) Submit(b Board, score int64) error { return c.turn.Submit(b.def.Name, score) }
