// Package roster knows who is online in one Lobby, so that one message can reach many
// players without passing through their actors.
package roster

import (
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Link takes a frame, which it only reads, without blocking.
type Link interface{ Send(f *musterv1.Frame) }

// Entry is a player who is online. It does not change once it is Set.
type Entry struct {
	Link    Link
	InWorld bool
	// Hidden holds the players whose lines it does not get.
	Hidden map[string]bool
}

// Roster is ready to use, by any goroutine.
type Roster struct {
	mu      sync.RWMutex // guards players
	players map[string]Entry
}

// Set adds a player, or replaces its entry.
func (r *Roster) Set(player string, e Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.players == nil {
		r.players = map[string]Entry{}
	}
	r.players[player] = e
}

// Remove takes a player off.
func (r *Roster) Remove(player string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.players, player)
}

// Empty reports whether nobody is online.
func (r *Roster) Empty() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.players) == 0
}

// Players returns everyone's id.
func (r *Roster) Players() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Keys(r.players))
}

// Announce sends an event to everyone.
func (r *Roster) Announce(event proto.Message) error {
	return r.send(event, nil, func(Entry) bool { return true })
}

// Say sends a line to these players, or with none to all in the world chat.
func (r *Roster) Say(line *musterv1.ChatLine, players []string) error {
	from := line.GetFrom().GetPlayerId()
	return r.send(line, players, func(e Entry) bool { return (e.InWorld || len(players) > 0) && !e.Hidden[from] })
}

func (r *Roster) send(event proto.Message, players []string, wants func(Entry) bool) error {
	packed, err := musterv1.Pack(event)
	if err != nil {
		return err
	}
	frame := &musterv1.Frame{Body: &musterv1.Frame_Event{Event: packed}}
	for _, link := range r.links(players, wants) {
		link.Send(frame)
	}
	return nil
}

// links are gathered first, so that no login waits for a whole broadcast.
func (r *Roster) links(players []string, wants func(Entry) bool) (links []Link) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, id := range players {
		if e, ok := r.players[id]; ok && wants(e) {
			links = append(links, e.Link)
		}
	}
	if len(players) > 0 {
		return links
	}
	links = make([]Link, 0, len(r.players))
	for _, e := range r.players {
		if wants(e) {
			links = append(links, e.Link)
		}
	}
	return links
}
