package player

import (
	"cmp"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Presence is in no store. A player who comes greets those friends whose actors are active,
// they answer, and from then on each tells the other of changes.

func (t *turn) presence() musterv1.Presence {
	switch {
	case !t.Online():
		return musterv1.Presence_PRESENCE_UNSPECIFIED
	case t.session().GetBattleId() != "":
		return musterv1.Presence_PRESENCE_IN_BATTLE
	}
	return musterv1.Presence_PRESENCE_ONLINE
}

func (t *turn) sighting() *nodev1.Sighting {
	m := &nodev1.Sighting{PlayerId: t.ID(), Name: t.Profile().GetName(), Presence: t.presence()}
	if t.Online() {
		m.NodeId = t.Node.Entry.ID
	}
	return m
}

func (t *turn) greetFriends() {
	var friends []string
	for id, r := range t.p.GetRelations() {
		if mutual(r) {
			friends = append(friends, id)
		}
	}
	active, err := t.Node.Actors.Located(t.now(), kinds.Player.Spec.Name, friends)
	t.Node.Report("find a player's friends", err)
	greeting := t.sighting()
	greeting.Answer = true
	for _, id := range active {
		t.sent(playerSighting.Tell(t.now(), id, greeting))
	}
}

func (t *turn) showPresence() {
	if s := t.session(); s.GetAnnounced() != t.presence() {
		s.Announced = t.presence()
		t.tellFriends(s, t.sighting())
	}
}

func (l *lobby) tellFriends(s *nodev1.Session, m *nodev1.Sighting) {
	for id := range s.GetOnline() {
		l.Node.Report("tell a friend", playerSighting.Tell(l.Node.Context(), id, m))
	}
}

func (t *turn) sighted(m *nodev1.Sighting) error {
	id, there := m.GetPlayerId(), m.GetPresence() != musterv1.Presence_PRESENCE_UNSPECIFIED
	r := t.p.GetRelations()[id]
	if m.GetAnswer() { // the other believes that they are friends
		if r == nil {
			return playerBefriend.Tell(t, id, &nodev1.Befriend{From: t.member()})
		}
		r.Theirs = true
	}
	if !mutual(r) {
		return nil
	}
	r.Name = cmp.Or(m.GetName(), r.GetName())
	if t.see(m) {
		t.event(t.friend(id))
	}
	// One who has left since its greeting could not tell this friend so.
	if m.GetAnswer() || there && !t.Online() {
		t.sent(playerSighting.Tell(t.now(), id, t.sighting()))
	}
	return nil
}

// see notes a friend's presence, and reports whether it is news.
func (t *turn) see(m *nodev1.Sighting) bool {
	if !t.Online() {
		return false
	}
	s := t.session()
	was, gone := s.GetOnline()[m.GetPlayerId()], m.GetPresence() == musterv1.Presence_PRESENCE_UNSPECIFIED
	switch {
	case gone && m.GetNodeId() != "" && m.GetNodeId() != was.GetNodeId():
		return false // the end of a session before the one that was last heard of
	case gone:
		delete(s.Online, m.GetPlayerId())
	case s.Online == nil:
		s.Online = map[string]*nodev1.Sighting{m.GetPlayerId(): m}
	default:
		s.Online[m.GetPlayerId()] = m
	}
	return was.GetPresence() != m.GetPresence()
}

func (t *turn) lobbyNews(m *nodev1.LobbyNews) error {
	if m.GetBack() && t.Online() {
		t.greetFriends()
		return nil
	}
	for id := range t.session().GetOnline() {
		if t.see(&nodev1.Sighting{PlayerId: id, NodeId: m.GetNodeId()}) {
			t.event(t.friend(id))
		}
	}
	return nil
}

// TellOfLobby lets these players know that another Lobby has left the cluster, since
// their friends there cannot say so, or that it is back.
func TellOfLobby(n *node.Node, players []string, lobby string, back bool) {
	news := &nodev1.LobbyNews{NodeId: lobby, Back: back}
	for _, id := range players {
		n.Report("tell a player of a Lobby", playerLobbyNews.Tell(n.Context(), id, news))
	}
}
