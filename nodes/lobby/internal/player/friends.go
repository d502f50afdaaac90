package player

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A friendship is two Relations, each written by its own player. After a crash between the
// two saves they differ, until the next request or sighting between the players.

const (
	maxRelations = 500 // friends and requests together
	maxReceived  = 100
	maxHidden    = 1000 // blocked players, and muted ones
	// A player who waits for another handles nothing else.
	otherPatience = 3 * time.Second
)

// askOther asks another player of the zone, online or not.
func askOther[M, R proto.Message](t *turn, method actor.Method[M, R, *nodev1.Player], id string, m M) (none R, _ error) {
	if err := t.checkOther(id); err != nil {
		return none, err
	}
	if slices.Contains(t.p.GetBlocked(), id) {
		return none, conflict("you have blocked that player; unblock it first")
	}
	ctx, cancel := context.WithTimeout(t, otherPatience)
	defer cancel()
	reply, err := method.Ask(ctx, id, m)
	if notFound(err) {
		return none, errNoPlayer(id)
	}
	return reply, err
}

func mutual(r *nodev1.Relation) bool { return r.GetMine() && r.GetTheirs() }

func (t *turn) friend(id string) *musterv1.Friend {
	r := t.p.GetRelations()[id]
	f := &musterv1.Friend{Player: &musterv1.Member{PlayerId: id, Name: r.GetName()}}
	switch {
	case mutual(r):
		f.Friendship, f.Presence = musterv1.Friendship_FRIENDSHIP_MUTUAL, t.session().GetOnline()[id].GetPresence()
	case r.GetMine():
		f.Friendship = musterv1.Friendship_FRIENDSHIP_SENT
	case r.GetTheirs():
		f.Friendship = musterv1.Friendship_FRIENDSHIP_RECEIVED
	}
	return f
}

func (t *turn) listFriends(*musterv1.ListFriends) (*musterv1.Friends, error) {
	all := &musterv1.Friends{Blocked: t.p.GetBlocked(), Muted: t.p.GetMuted()}
	for id := range t.p.GetRelations() {
		all.Friends = append(all.Friends, t.friend(id))
	}
	slices.SortFunc(all.Friends, func(a, b *musterv1.Friend) int {
		return cmp.Or(cmp.Compare(a.GetPlayer().GetName(), b.GetPlayer().GetName()), cmp.Compare(a.GetPlayer().GetPlayerId(), b.GetPlayer().GetPlayerId()))
	})
	return all, nil
}

func (t *turn) relate(other *musterv1.Member, mine, theirs bool) {
	if t.p.Relations == nil {
		t.p.Relations = map[string]*nodev1.Relation{}
	}
	t.p.Relations[other.GetPlayerId()] = &nodev1.Relation{Name: other.GetName(), Mine: mine, Theirs: theirs}
}

// unrelate returns the relation that there was, or nil.
func (t *turn) unrelate(id string) *nodev1.Relation {
	r := t.p.GetRelations()[id]
	delete(t.p.Relations, id)
	t.own().AfterSave(func() { delete(t.session().GetOnline(), id) })
	return r
}

func (t *turn) addFriend(m *musterv1.AddFriend) (*musterv1.Friend, error) {
	id := m.GetPlayerId()
	if t.p.GetRelations()[id] == nil && len(t.p.GetRelations()) >= maxRelations {
		return nil, full("a player has at most %d friends and requests", maxRelations)
	}
	answer, err := askOther(t, playerBefriend, id, &nodev1.Befriend{From: t.member(), Wants: true, Sighting: t.sighting()})
	if err != nil {
		return nil, err
	}
	t.relate(answer.GetFrom(), true, answer.GetWants())
	if answer.GetWants() {
		t.see(answer.GetSighting())
	}
	return t.friend(id), nil
}

// befriend gives a blocked player no sign that it is.
func (t *turn) befriend(m *nodev1.Befriend) (*nodev1.Befriend, error) {
	id, answer := m.GetFrom().GetPlayerId(), &nodev1.Befriend{From: t.member()}
	r := t.p.GetRelations()[id]
	switch {
	case slices.Contains(t.p.GetBlocked(), id):
	case !m.GetWants():
		t.endFriendship(id)
	case r == nil && !t.takesRequests():
		return nil, full("that player has too many friends or requests")
	default:
		if t.relate(m.GetFrom(), r.GetMine(), true); r.GetMine() {
			t.see(m.GetSighting())
			answer.Wants, answer.Sighting = true, t.sighting()
		}
		if !r.GetTheirs() {
			t.eventOnceSaved(t.friend(id))
		}
	}
	return answer, nil
}

func (t *turn) takesRequests() bool {
	received := 0
	for _, r := range t.p.GetRelations() {
		if !r.GetMine() {
			received++
		}
	}
	return received < maxReceived && len(t.p.GetRelations()) < maxRelations
}

// endFriendship is for one that the other player has ended.
func (t *turn) endFriendship(id string) {
	if r := t.unrelate(id); r != nil {
		t.eventOnceSaved(&musterv1.Friend{Player: &musterv1.Member{PlayerId: id, Name: r.GetName()}})
	}
}

func (t *turn) removeFriend(m *musterv1.RemoveFriend) error {
	if t.unrelate(m.GetPlayerId()) == nil {
		return nil
	}
	return playerBefriend.Tell(t, m.GetPlayerId(), &nodev1.Befriend{From: t.member()})
}

func (t *turn) block(m *musterv1.Block) (*musterv1.Friends, error) {
	if err := t.hide(&t.p.Blocked, m.GetPlayerId(), m.GetBlocked()); err != nil {
		return nil, err
	}
	if m.GetBlocked() {
		if err := t.removeFriend(&musterv1.RemoveFriend{PlayerId: m.GetPlayerId()}); err != nil {
			return nil, err
		}
	}
	return t.listFriends(nil)
}

func (t *turn) mute(m *musterv1.Mute) (*musterv1.Friends, error) {
	if err := t.hide(&t.p.Muted, m.GetPlayerId(), m.GetMuted()); err != nil {
		return nil, err
	}
	return t.listFriends(nil)
}

// hide puts a player on a sorted list, or takes it off.
func (t *turn) hide(list *[]string, id string, on bool) error {
	if err := t.checkOther(id); err != nil {
		return err
	}
	if err := setListed(list, id, on); err != nil {
		return err
	}
	t.own().AfterSave(t.enrol)
	return nil
}

func setListed(list *[]string, id string, on bool) error {
	switch i, listed := slices.BinarySearch(*list, id); {
	case listed == on:
	case listed:
		*list = slices.Delete(*list, i, i+1)
	case len(*list) >= maxHidden:
		return full("a player may block %d others, and mute as many", maxHidden)
	default:
		*list = slices.Insert(*list, i, id)
	}
	return nil
}

// hidden holds the players whose lines p does not get.
func hidden(p *nodev1.Player) (ids map[string]bool) {
	for _, id := range slices.Concat(p.GetBlocked(), p.GetMuted()) {
		if ids == nil {
			ids = map[string]bool{}
		}
		ids[id] = true
	}
	return ids
}

// checkInvitee refuses a player who cannot take an invitation now.
func (t *turn) checkInvitee(id string) error {
	other, err := askOther(t, playerAccost, id, &nodev1.Accost{From: t.member()})
	if err == nil && other.GetNodeId() == "" {
		return conflict("%s is not online", other.GetPlayer().GetName())
	}
	return err
}

func (t *turn) invited(m *musterv1.Invitation) error {
	if !slices.Contains(t.p.GetBlocked(), m.GetFrom().GetPlayerId()) {
		t.event(m)
	}
	return nil
}
