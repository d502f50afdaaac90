package queue

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/rules"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A record's key is one of these and an id.
const (
	ticketKey = "t:" // a Ticket
	matchKey  = "m:" // a Match
	placedKey = "p:" // the id of the battle that a ticket was given
)

// changes returns the dirty records, with nil for those that have gone.
func (l *line) changes() (map[string][]byte, error) {
	records := make(map[string][]byte, len(l.dirty))
	for key := range l.dirty {
		var err error
		records[key] = nil
		switch kind, id := key[:len(ticketKey)], key[len(ticketKey):]; {
		case kind == ticketKey && l.tickets[id] != nil:
			records[key], err = proto.Marshal(l.tickets[id].wire)
		case kind == matchKey && l.matches[id] != nil:
			records[key], err = proto.Marshal(l.matches[id].Match)
		case kind == placedKey && l.ended[id] != nil && l.ended[id].battle != "":
			records[key] = []byte(l.ended[id].battle)
		}
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", key, err)
		}
	}
	return records, nil
}

// soil makes every record dirty.
func (l *line) soil() {
	for id := range l.tickets {
		l.dirty[ticketKey+id] = true
	}
	for id := range l.matches {
		l.dirty[matchKey+id] = true
	}
	for id := range l.ended {
		l.dirty[placedKey+id] = true
	}
}

// restore takes in a predecessor's records. The line may have tickets already, but no
// match. A record that cannot be read is dropped: its holder repeats the ticket.
func (l *line) restore(records map[string][]byte) (unreadable error) {
	var matches []*nodev1.Match
	for key, record := range records {
		if len(key) < len(ticketKey) {
			continue
		}
		l.dirty[key] = true // so that what is not taken in is deleted
		switch kind, id := key[:len(ticketKey)], key[len(ticketKey):]; kind {
		case placedKey:
			if t := l.tickets[id]; t != nil {
				l.remove(t)
			}
			l.ended[id] = &ending{battle: string(record), heard: l.now}
		case matchKey:
			m := new(nodev1.Match)
			if err := proto.Unmarshal(record, m); err != nil {
				unreadable = errors.Join(unreadable, fmt.Errorf("%s: %w", key, err))
			} else {
				matches = append(matches, m)
			}
		case ticketKey:
			wire := new(nodev1.Ticket)
			if err := proto.Unmarshal(record, wire); err != nil {
				unreadable = errors.Join(unreadable, fmt.Errorf("%s: %w", key, err))
			} else {
				l.restoreTicket(wire)
			}
		}
	}
	for _, m := range matches {
		l.restoreMatch(m)
	}
	return unreadable
}

func (l *line) restoreTicket(wire *nodev1.Ticket) {
	t := &ticket{wire: wire, rules: ForRules(wire), heard: l.now, restored: true}
	if l.engine.Check(t.rules) == nil && !slices.ContainsFunc(t.rules.Players, func(p rules.Player) bool { return l.byPlayer[p.ID] != nil }) {
		l.insert(t)
	}
}

// restoreMatch goes back to the roll call, and keeps the answers to the ready check.
func (l *line) restoreMatch(record *nodev1.Match) {
	m := &match{Match: record, asked: l.ReadyCheck > 0}
	for _, id := range record.GetTicketIds() {
		t := l.tickets[id]
		if t == nil || t.match != nil {
			return
		}
		m.tickets = append(m.tickets, t)
	}
	if len(m.tickets) > 0 {
		l.callRoll(m)
	}
}
