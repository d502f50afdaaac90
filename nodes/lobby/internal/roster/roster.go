// Package roster knows who is online in one Lobby, so that one message can reach many
// players without passing through their actors.
//
// It also knows how far each has heard. A player who is taken off one roster and resumed on
// another gets each announcement and each line of the world chat once and in order, as long
// as the chat's history reaches back over the gap.
package roster

import (
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	rememberedAnnouncements = 1000
	// How long a move may take, for a player to get the announcements that it missed.
	longestGap = 5 * time.Second
)

// Link takes a frame, which it only reads, without blocking.
type Link interface{ Send(f *musterv1.Frame) }

// Entry is a player who is online. Its map does not change.
type Entry struct {
	Link    Link
	InWorld bool
	// Hidden holds the players whose lines it does not get.
	Hidden map[string]bool
}

// Roster is ready to use, by any goroutine. The calls that name a player come from its actor.
type Roster struct {
	announcing    sync.Mutex // guards announcements, and orders them; comes before mu
	announcements []announcement

	mu      sync.RWMutex // guards players
	players map[string]*listener
}

type announcement struct {
	id    string
	made  time.Time
	frame *musterv1.Frame
}

func (r *Roster) find(player string) *listener {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.players[player]
}

func (r *Roster) add(player string, l *listener) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.players == nil {
		r.players = map[string]*listener{}
	}
	r.players[player] = l
}

// all is a copy, so that no login waits for a whole broadcast.
func (r *Roster) all() []*listener {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.AppendSeq(make([]*listener, 0, len(r.players)), maps.Values(r.players))
}

// Set adds a player, or replaces its entry.
func (r *Roster) Set(player string, e Entry) {
	if !r.find(player).do(func(l *listener) { l.Entry = e }) {
		r.announcing.Lock()
		defer r.announcing.Unlock()
		l := &listener{Entry: e}
		if n := len(r.announcements); n > 0 { // those were not for it
			l.announcement = r.announcements[n-1].id
		}
		r.add(player, l)
	}
}

// Remove takes a player off, and returns what Resume takes. Nothing is sent to it afterwards.
func (r *Roster) Remove(player string) (e Entry, heard *nodev1.Heard) {
	r.find(player).do(func(l *listener) {
		l.gone, e, heard = true, l.Entry, &nodev1.Heard{WorldLine: l.line, AnnouncementId: l.announcement}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.players, player)
	return e, heard
}

// Resume adds a player that has been removed from a roster, and holds it.
func (r *Roster) Resume(player string, e Entry, heard *nodev1.Heard) {
	r.announcing.Lock()
	defer r.announcing.Unlock()
	l := &listener{Entry: e, holding: true, line: heard.GetWorldLine(), announcement: heard.GetAnnouncementId()}
	// A Lobby that does not know the last that the player heard is behind, or has started since.
	last := slices.IndexFunc(r.announcements, func(a announcement) bool { return a.id == l.announcement })
	for _, a := range r.announcements[last+1:] {
		if (last >= 0 || l.announcement == "") && time.Since(a.made) < longestGap {
			l.announce(a)
		}
	}
	r.add(player, l)
}

// Hold keeps the world's lines from a player until Release.
func (r *Roster) Hold(player string) { r.find(player).do(func(l *listener) { l.holding = true }) }

// Release goes on after the world chat's history, which was read while the player was held.
// With send, the player gets those of its lines that it has not heard.
func (r *Roster) Release(player string, history []*musterv1.ChatLine, send bool) {
	r.find(player).do(func(l *listener) { l.release(history, send) })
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

// Announce tells everyone, unless it has done so for this id before.
func (r *Roster) Announce(m *musterv1.Announcement) error {
	r.announcing.Lock()
	defer r.announcing.Unlock()
	frame, err := event(m)
	if err != nil || slices.ContainsFunc(r.announcements, func(a announcement) bool { return a.id == m.GetAnnouncementId() }) {
		return err
	}
	a := announcement{m.GetAnnouncementId(), time.Now(), frame}
	r.announcements = append(r.announcements[max(0, len(r.announcements)+1-rememberedAnnouncements):], a)
	for _, l := range r.all() {
		l.do(func(l *listener) { l.announce(a) })
	}
	return nil
}

// SayInWorld sends lines to all who are in the world chat. Each gets them together, so
// that they can share one write.
func (r *Roster) SayInWorld(lines ...*musterv1.ChatLine) (err error) {
	frames := make([]*musterv1.Frame, len(lines))
	for i, line := range lines {
		if frames[i], err = event(line); err != nil {
			return err
		}
	}
	hear := func(l *listener) {
		for i, line := range lines {
			l.hearWorld(line, frames[i])
		}
	}
	for _, l := range r.all() {
		l.do(hear)
	}
	return nil
}

// Say sends a line to these players, and returns those who are not here.
func (r *Roster) Say(line *musterv1.ChatLine, players []string) (absent []string, _ error) {
	frame, err := event(line)
	if err != nil {
		return nil, err
	}
	for _, id := range players {
		if !r.find(id).do(func(l *listener) { l.hear(line, frame) }) {
			absent = append(absent, id)
		}
	}
	return absent, nil
}

func event(m proto.Message) (*musterv1.Frame, error) {
	packed, err := musterv1.Pack(m)
	return &musterv1.Frame{Body: &musterv1.Frame_Event{Event: packed}}, err
}
