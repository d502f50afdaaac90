package lobby

import (
	"context"
	"slices"
	"sync"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/nodes/lobby/internal/roster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const rememberedAnnouncements = 1000

// crier passes each of the operators' announcements on once.
type crier struct {
	roster *roster.Roster

	mu   sync.Mutex // guards made, and orders the announcements
	made []string
}

func (c *crier) announce(_ context.Context, m *nodev1.Announce) (actor.None, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.made, m.GetAnnouncementId()) {
		return nil, nil
	}
	c.made = append(c.made[max(0, len(c.made)+1-rememberedAnnouncements):], m.GetAnnouncementId())
	return nil, c.roster.Announce(&musterv1.Announcement{AnnouncementId: m.GetAnnouncementId(), Text: m.GetText()})
}
