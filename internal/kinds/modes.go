package kinds

import (
	"crypto/rand"
	"slices"
	"strings"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Modes are what can be played: the game's modes, then the stream apps. They are
// shared and only read.
type Modes []*musterv1.Mode

// Find fails with an error that is fit for a client.
func (ms Modes) Find(name string) (*musterv1.Mode, error) {
	if i := slices.IndexFunc(ms, func(m *musterv1.Mode) bool { return m.GetName() == name }); i >= 0 {
		return ms[i], nil
	}
	all := append(ms.Names(false), ms.Names(true)...)
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no mode %.64q; the modes are: %s", name, strings.Join(all, ", "))
}

// Names lists the streamed modes, or the others.
func (ms Modes) Names(streamed bool) []string {
	var names []string
	for _, m := range ms {
		if m.GetStreamed() == streamed {
			names = append(names, m.GetName())
		}
	}
	return names
}

// Size is how many players fill a battle of the mode.
func Size(mode *musterv1.Mode) (players int) {
	for _, team := range mode.GetTeams() {
		players += int(team)
	}
	return players
}

// Roster deals at most Size(mode) members to the teams in turn, so that teams that
// are not full are still even.
func Roster(mode *musterv1.Mode, members []*musterv1.Member) []*musterv1.Participant {
	var roster []*musterv1.Participant
	for place := uint32(0); len(roster) < min(len(members), Size(mode)); place++ {
		for team, size := range mode.GetTeams() {
			if place < size && len(roster) < len(members) {
				m := members[len(roster)]
				roster = append(roster, &musterv1.Participant{PlayerId: m.GetPlayerId(), Name: m.GetName(), Team: uint32(team)})
			}
		}
	}
	return roster
}

// NewID returns 80 random bits as 16 letters and digits.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
