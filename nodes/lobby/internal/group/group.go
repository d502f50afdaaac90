// Package group is what parties and rooms have in common: members in the order in which
// they came, invitations, and a chat.
package group

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	invitationLife = 5 * time.Minute
	maxInvitations = 300
)

// Code is the id by which clients know c's group.
func Code(c *actor.Context) string {
	code, _, _ := strings.Cut(c.ID(), "@")
	return code
}

// ID is a fellow's player id.
func ID(f *nodev1.Fellow) string { return f.GetSeeker().GetMember().GetPlayerId() }

// Index is a player's place among the members, or -1.
func Index(g *nodev1.Group, player string) int {
	return slices.IndexFunc(g.GetFellows(), func(f *nodev1.Fellow) bool { return ID(f) == player })
}

// Members returns new messages, which may be sent.
func Members(g *nodev1.Group) []*musterv1.Member {
	members := make([]*musterv1.Member, len(g.GetFellows()))
	for i, f := range g.GetFellows() {
		members[i] = &musterv1.Member{PlayerId: ID(f), Name: f.GetSeeker().GetMember().GetName()}
	}
	return members
}

// Check refuses a player who is no member of the party or the room, as noun says.
func Check(g *nodev1.Group, player, noun string) error {
	if Index(g, player) < 0 {
		return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "you are not in this %s", noun)
	}
	return nil
}

// CheckOther refuses a target that is the caller, or no member.
func CheckOther(g *nodev1.Group, caller, target, noun string) error {
	if target == caller || Index(g, target) < 0 {
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "%.80q is no other member of this %s", target, noun)
	}
	return nil
}

// Invite lets a player in for the next few minutes.
func Invite(g *nodev1.Group, player string, now time.Time) error {
	if Index(g, player) >= 0 {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "that player is a member already")
	}
	maps.DeleteFunc(g.Invited, func(id string, until int64) bool { return id == player || until <= now.UnixMilli() })
	if len(g.Invited) >= maxInvitations {
		return musterv1.Errorf(musterv1.Code_CODE_FULL, "%d invitations are open; wait for some to lapse", maxInvitations)
	}
	if g.Invited == nil {
		g.Invited = map[string]int64{}
	}
	g.Invited[player] = now.Add(invitationLife).UnixMilli()
	return nil
}

// Invited reports whether a player's invitation holds.
func Invited(g *nodev1.Group, player string, now time.Time) bool {
	return g.GetInvited()[player] > now.UnixMilli()
}

// Add makes a member, and uses up its invitation.
func Add(g *nodev1.Group, f *nodev1.Fellow) {
	delete(g.Invited, ID(f))
	g.Fellows = append(g.Fellows, f)
}

// Departure is what takes a member out, or nil for a player who is none.
func Departure(g *nodev1.Group, player string) *nodev1.Depart {
	if i := Index(g, player); i >= 0 {
		return Leaving(g.GetFellows()[i])
	}
	return nil
}

// Leaving is what takes a fellow out.
func Leaving(f *nodev1.Fellow) *nodev1.Depart {
	return &nodev1.Depart{PlayerId: ID(f), SessionId: f.GetSessionId()}
}

// Remove takes a member out and stops watching it. It is false if there was none.
func Remove(c *actor.Context, g *nodev1.Group, m *nodev1.Depart) bool {
	i := Index(g, m.GetPlayerId())
	if i < 0 || g.GetFellows()[i].GetSessionId() != m.GetSessionId() {
		return false
	}
	c.Unwatch(kinds.Player.Ref(m.GetPlayerId()))
	g.Fellows = slices.Delete(g.Fellows, i, i+1)
	return true
}

// ErrEnded answers a player whose earlier session was the last member.
var ErrEnded = musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "it has ended")

// Update replaces what is known of a member.
func Update(g *nodev1.Group, f *nodev1.Fellow) {
	if i := Index(g, ID(f)); i >= 0 && g.Fellows[i].GetSessionId() == f.GetSessionId() {
		g.Fellows[i] = f
	}
}

// Tell calls tell for each member but one, which may be empty.
func Tell(c *actor.Context, g *nodev1.Group, except string, tell func(player string) error) {
	for _, f := range g.GetFellows() {
		if ID(f) == except {
			continue
		}
		if err := tell(ID(f)); err != nil {
			c.Log().Warn("a member misses news", "player", ID(f), "error", err)
		}
	}
}

// Audience says where the members are, for one of them who uses the chat.
func Audience(g *nodev1.Group, player, noun string) (*nodev1.Audience, error) {
	if err := Check(g, player, noun); err != nil {
		return nil, err
	}
	g.Chatted = true
	audience := new(nodev1.Audience)
	for _, f := range g.GetFellows() {
		Listen(audience, f.GetNodeId(), ID(f))
	}
	return audience, nil
}

// Listen adds a player to an audience, unless it has no node.
func Listen(a *nodev1.Audience, node, player string) {
	if node == "" {
		return
	}
	if a.Nodes == nil {
		a.Nodes = map[string]*nodev1.Listeners{}
	}
	a.Nodes[node] = &nodev1.Listeners{PlayerIds: append(a.Nodes[node].GetPlayerIds(), player)}
}

// End stops c's group, and the chat with this id.
func End(c *actor.Context, g *nodev1.Group, chat string) error {
	c.Stop()
	if !g.GetChatted() {
		return nil
	}
	return kinds.ChatErase.Tell(c, chat, &nodev1.Erase{})
}
