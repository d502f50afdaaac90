package check

import (
	"cmp"
	"maps"
	"slices"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	pb "github.com/muster/muster/tools/chaos/internal/proto/chaos/v1"
)

// Stored is what MySQL holds.
type Stored struct {
	Players map[string]Player
	Vaults  map[string]*pb.Vault
	// Chats has the lines of direct chats, by history.Between.
	Chats   map[string][]*musterv1.ChatLine
	Results map[string]*musterv1.Result
	// Pending lists the battles whose result some player has yet to confirm.
	Pending []string
}

// Player is a player's row with its ledger.
type Player struct {
	Wallet map[string]int64
	Purse  *pb.Purse
	// Ledger has the amounts by order id.
	Ledger map[string]map[string]int64
}

func (v *verdict) spends(events history.Events, stored *Stored) {
	for _, e := range events.Of(history.Spend).Succeeded() {
		if stored.Players[e.Player].Ledger["order:"+e.ID] == nil {
			v.add(Writes, "order %s of %s was acknowledged, and is not in the ledger", e.ID, e.Player)
		}
	}
	for id, p := range stored.Players {
		sums, spends := map[string]int64{}, uint64(0)
		for _, amounts := range p.Ledger {
			for currency, amount := range amounts {
				sums[currency] += amount
			}
			if amounts[game.Coins] < 0 {
				spends++
			}
		}
		if !maps.Equal(sums, p.Wallet) || spends != p.Purse.GetSpends() {
			v.add(Writes, "%s has %v after %d spends, but its ledger makes that %v after %d", id, p.Wallet, p.Purse.GetSpends(), sums, spends)
		}
	}
}

// vaults checks that the acknowledged entries of each form one chain, in the order of time,
// which the row continues.
func (v *verdict) vaults(events history.Events, stored *Stored) {
	for vault, tries := range groupBy(events.Of(history.Append), object) {
		acknowledged := tries.Succeeded()
		slices.SortStableFunc(acknowledged, func(a, b history.Event) int { return cmp.Compare(a.Number, b.Number) })
		entries := groupBy(tries, func(e history.Event) string { return e.ID })
		places := map[string]uint64{}
		var last, latest history.Event // of those at lower places: the highest, and the first try that began last
		for _, e := range acknowledged {
			switch {
			case places[e.ID] != 0 && places[e.ID] != e.Number:
				v.add(OneWriter, "vault %s put %s at both %d and %d", vault, e.ID, places[e.ID], e.Number)
			case e.Number == last.Number && e.ID != last.ID:
				v.add(OneWriter, "vault %s gave place %d to both %s and %s", vault, e.Number, last.ID, e.ID)
			case e.Number == last.Number+1 && e.Value != last.ID:
				v.add(OneWriter, "vault %s put %s after %q, but had put %q there", vault, e.ID, e.Value, last.ID)
			case e.End < latest.Start:
				v.add(OneWriter, "vault %s put %s ahead of %s, which was acknowledged before that was sent", vault, latest.ID, e.ID)
			}
			if places[e.ID], last = e.Number, e; entries[e.ID][0].Start > latest.Start {
				latest = entries[e.ID][0]
			}
		}
		switch row := stored.Vaults[vault]; {
		case row.GetLength() < last.Number, row.GetLength() == last.Number && row.GetLast() != last.ID:
			v.add(Writes, "vault %s acknowledged %s at %d, but its row ends with %q at %d", vault, last.ID, last.Number, row.GetLast(), row.GetLength())
		case row.GetLength() > uint64(len(entries)):
			v.add(Writes, "vault %s has %d entries, of %d that were sent", vault, row.GetLength(), len(entries))
		}
	}
}

// lines looks for each line of a direct chat that is not older than all that are kept.
func (v *verdict) lines(events history.Events, stored *Stored) {
	const kept = 50
	for chat, said := range groupBy(events.Of(history.Whisper).Succeeded(), object) {
		lines := stored.Chats[chat]
		for _, e := range said {
			if (len(lines) < kept || e.Number >= lines[0].GetNumber()) && !slices.ContainsFunc(lines, func(l *musterv1.ChatLine) bool { return l.GetText() == e.ID }) {
				v.add(Writes, "%s of %s was acknowledged, and is not in the chat %s", e.ID, e.Player, chat)
			}
		}
	}
}
