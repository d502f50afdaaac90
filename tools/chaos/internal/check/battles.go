package check

import (
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/tools/chaos/internal/faults"
	"github.com/muster/muster/tools/chaos/internal/game"
	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/site"
)

// tickets finds a ticket for each battle that a player was assigned or has a result of.
// One whose end the player never learned may account for one battle.
func (v *verdict) tickets(events history.Events, stored *Stored) {
	assigned, open := map[string][]string{}, map[string]int{}
	for _, e := range events.Of(history.Ticket) {
		battles := slices.Compact(slices.Clone(e.Battles))
		if len(battles) > 1 {
			v.add(Tickets, "ticket %s led its party into %v", e.ID, battles)
		}
		for _, player := range e.Players {
			if assigned[player] = append(assigned[player], battles...); len(battles) == 0 {
				open[player]++
			}
		}
	}
	unasked := map[string][]string{}
	for battle, result := range stored.Results {
		for _, s := range result.GetStandings() {
			if player := s.GetPlayerId(); !slices.Contains(assigned[player], battle) {
				unasked[player] = append(unasked[player], battle)
			}
		}
	}
	for player, battles := range unasked {
		if len(battles) > open[player] {
			v.add(Tickets, "%s was also in %v, with %d tickets beyond those that led to %v", player, battles, open[player], assigned[player])
		}
	}
}

func (v *verdict) results(events history.Events, stored *Stored) {
	storms := events.Of(history.Fault)
	for _, e := range events.Of(history.Play) {
		switch result := stored.Results[e.Object]; {
		case result == nil && e.Err == "":
			v.add(Results, "%s was told a result of battle %s, and none is stored", e.Player, e.Object)
		case result == nil && e.Number > 0 && !forgotten(e, storms):
			v.add(Results, "%s played %d ticks of battle %s from %v, which has no result: %s", e.Player, e.Number, e.Object, at(e.Start), e.Err)
		case e.Err == "" && e.Value != history.Digest(result):
			v.add(Results, "%s was told of battle %s: %s; but stored is: %s", e.Player, e.Object, e.Value, history.Digest(result))
		}
	}
}

// forgotten reports whether Redis lost data while a worker lay dead and its battles were
// yet to be restored. docs/survival.md says that those get no result.
func forgotten(play history.Event, all history.Events) bool {
	const rewrite = 2 * time.Second // a living worker lists its battles again by then
	for _, kill := range all {
		if kill.ID != string(faults.Kill) || strings.TrimRight(kill.Object, "12") != "battle" || kill.End < play.Start || kill.Start > play.End {
			continue
		}
		for _, loss := range all {
			if (loss.ID == string(faults.RedisWipe) || loss.ID == string(faults.RedisRollback)) &&
				loss.End > kill.Start-rewrite && loss.Start < kill.End+site.SessionTimeout+rewrite {
				return true
			}
		}
	}
	return false
}

func (v *verdict) rewards(stored *Stored) {
	due := map[string]int{}
	for battle, result := range stored.Results {
		for _, s := range result.GetStandings() {
			if due[s.GetPlayerId()]++; stored.Players[s.GetPlayerId()].Ledger["result:"+battle] == nil {
				v.add(Rewards, "%s was not paid for battle %s", s.GetPlayerId(), battle)
			}
		}
	}
	for id, p := range stored.Players {
		if p.Wallet[game.Medals] != int64(due[id]) || p.Purse.GetResults() != uint64(due[id]) {
			v.add(Rewards, "%s has %d results, for which its hook ran %d times and paid %d medals", id, due[id], p.Purse.GetResults(), p.Wallet[game.Medals])
		}
	}
	for _, battle := range stored.Pending {
		v.add(Rewards, "the result of battle %s is still pending", battle)
	}
}
