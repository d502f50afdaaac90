// Package room is the actor that gathers players before a battle. The member who has
// been there longest is its host. It ends when it starts or its last member leaves.
package room

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/group"
	"github.com/muster/muster/nodes/lobby/internal/limit"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	noun = "room"
	// Shorter than the host's wait for the answer.
	startTimeout = 8 * time.Second

	maxTitle    = 40
	maxPassword = 64
	keptKicks   = 300
)

var errNotHost = musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "only the room's host can do that")

type lobby struct{ node *node.Node }

// Handlers returns the handlers of rooms and of their list.
func Handlers(n *node.Node) actor.Part {
	l := lobby{n}
	return spec.Group(
		kinds.RoomEnter.Handle(l.enter), kinds.RoomDepart.Handle(l.depart), kinds.RoomAct.Handle(l.act),
		kinds.RoomUpdate.Handle(update), kinds.RoomAudience.Handle(audience), kinds.RoomTick.Handle(l.tick),
		kinds.RoomListChange.Handle(changeList), kinds.RoomListRead.Handle(readList),
	)
}

// New returns the state of a room that waits for its host to enter.
func New(code string, mode *musterv1.Mode, m *musterv1.OpenRoom, host string) (*nodev1.Room, error) {
	title, err := limit.Line("a room's title", m.GetTitle(), maxTitle)
	if err != nil {
		return nil, err
	}
	r := &nodev1.Room{Group: new(nodev1.Group), Mode: mode.GetName(), Title: title, Listed: m.GetListed(), Capacity: uint32(kinds.Size(mode))}
	if r.Lock, err = lock(code, m.GetPassword()); err != nil {
		return nil, err
	}
	return r, group.Invite(r.Group, host, time.Now())
}

// lock is nil for no password.
func lock(code, typed string) ([]byte, error) {
	password, err := limit.Line("a room's password", typed, maxPassword)
	if password == "" {
		return nil, err
	}
	sum := sha256.Sum256([]byte(code + " " + norm.NFC.String(password)))
	return sum[:], nil
}

func host(r *nodev1.Room) string {
	if fellows := r.GetGroup().GetFellows(); len(fellows) > 0 {
		return group.ID(fellows[0])
	}
	return ""
}

func view(c *actor.Context, r *nodev1.Room) *musterv1.Room {
	return &musterv1.Room{
		RoomId: group.Code(c), Mode: r.GetMode(), HostId: host(r), Members: group.Members(r.GetGroup()), Capacity: r.GetCapacity(),
		Revision: r.GetGroup().GetRevision(), Title: r.GetTitle(), Listed: r.GetListed(), Locked: len(r.GetLock()) > 0, Ready: slices.Clone(r.GetReady()),
	}
}

// changed tells the list and the members, except one that gets the room as its answer.
func (l lobby) changed(c *actor.Context, r *nodev1.Room, except string) {
	r.Group.Revision++
	shown := view(c, r)
	group.Tell(c, r.GetGroup(), except, func(id string) error { return kinds.PlayerRoomChanged.Tell(c, id, shown) })
	l.list(c, r)
}

func (l lobby) enter(c *actor.Context, r *nodev1.Room, m *nodev1.Enter) (*musterv1.Room, error) {
	g, player := r.GetGroup(), group.ID(m.GetFellow())
	if old := group.Departure(g, player); old != nil { // an earlier session, whose end is not known yet
		if _, err := l.depart(c, r, old); err != nil || len(g.GetFellows()) == 0 {
			return nil, cmp.Or(err, error(group.ErrEnded))
		}
	}
	if !group.Invited(g, player, time.Now()) {
		if slices.Contains(r.GetKicked(), player) {
			return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "you were put out of this room, and need an invitation")
		}
		if key, _ := lock(group.Code(c), m.GetPassword()); len(r.GetLock()) > 0 && subtle.ConstantTimeCompare(key, r.GetLock()) != 1 {
			return nil, musterv1.Errorf(musterv1.Code_CODE_WRONG_PASSWORD, "room %s needs its password", group.Code(c))
		}
	}
	if len(g.GetFellows()) >= int(r.GetCapacity()) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_FULL, "room %s is full", group.Code(c))
	}
	// A player whose Lobby dies cannot say that it leaves.
	if err := kinds.RoomDepart.Watch(c, kinds.Player.Ref(player), group.Leaving(m.GetFellow())); err != nil {
		return nil, err
	}
	r.Kicked = without(r.Kicked, player)
	group.Add(g, m.GetFellow())
	l.changed(c, r, player)
	return view(c, r), nil
}

func without(players []string, player string) []string {
	return slices.DeleteFunc(players, func(id string) bool { return id == player })
}

func (l lobby) depart(c *actor.Context, r *nodev1.Room, m *nodev1.Depart) (actor.None, error) {
	if !group.Remove(c, r.GetGroup(), m) {
		return nil, nil
	}
	if r.Ready = without(r.Ready, m.GetPlayerId()); host(r) == "" {
		return nil, l.end(c, r)
	}
	l.changed(c, r, "")
	return nil, nil
}

func (l lobby) end(c *actor.Context, r *nodev1.Room) error {
	r.Group.Fellows = nil
	l.list(c, r)
	return group.End(c, r.GetGroup(), chat.OfRoom(c.ID()))
}

func (l lobby) act(c *actor.Context, r *nodev1.Room, m *nodev1.Act) (*musterv1.Room, error) {
	caller := m.GetPlayerId()
	err := group.Check(r.GetGroup(), caller, noun)
	if err != nil {
		return nil, err
	}
	switch act := m.GetAct().(type) {
	case *nodev1.Act_Ready:
		if act.Ready != slices.Contains(r.GetReady(), caller) {
			if r.Ready = without(r.Ready, caller); act.Ready {
				r.Ready = append(r.Ready, caller)
			}
			l.changed(c, r, "")
		}
	case *nodev1.Act_Invite:
		if caller != host(r) && slices.Contains(r.GetKicked(), act.Invite) {
			return nil, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "only the host can invite a player who was put out")
		}
		err = group.Invite(r.GetGroup(), act.Invite, time.Now())
	case *nodev1.Act_Kick:
		err = l.kick(c, r, caller, act.Kick)
	case *nodev1.Act_Start:
		err = l.start(c, r, caller)
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "a room cannot do that")
	}
	return view(c, r), err
}

func (l lobby) kick(c *actor.Context, r *nodev1.Room, caller, player string) error {
	if caller != host(r) {
		return errNotHost
	}
	if err := group.CheckOther(r.GetGroup(), caller, player, noun); err != nil {
		return err
	}
	reason := musterv1.Errorf(musterv1.Code_CODE_KICKED, "the host has put you out of the room")
	if err := kinds.PlayerRoomLeft.Tell(c, player, &musterv1.RoomLeft{RoomId: group.Code(c), Reason: reason}); err != nil {
		return err
	}
	r.Kicked = append(r.Kicked[max(0, len(r.Kicked)+1-keptKicks):], player)
	_, err := l.depart(c, r, group.Departure(r.GetGroup(), player))
	return err
}

func (l lobby) start(c *actor.Context, r *nodev1.Room, caller string) error {
	if caller != host(r) {
		return errNotHost
	}
	mode, err := l.node.Modes.Find(r.GetMode())
	if err != nil {
		return err
	}
	members := group.Members(r.GetGroup())
	if teams := len(mode.GetTeams()); len(members) < teams {
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "%s needs at least %d players; wait for another to join", mode.GetName(), teams)
	}
	for _, m := range members[1:] {
		if !slices.Contains(r.GetReady(), m.GetPlayerId()) {
			return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "%s is not ready", m.GetName())
		}
	}
	ctx, cancel := context.WithTimeout(c, startTimeout)
	defer cancel()
	battle, err := kinds.Allocate.Call(ctx, l.node.Actors, &nodev1.Allocate{
		Mode: mode.GetName(), Zone: l.node.Entry.Zone, Content: l.node.Entry.Content,
		Roster: kinds.Roster(mode, members), Origins: kinds.OriginsOf(r.GetGroup().GetFellows()),
	})
	if err != nil {
		return err
	}
	origins := kinds.OriginsOf(r.GetGroup().GetFellows()) // the first copy is the battle's
	for _, place := range battle.GetPlaces() {
		news := &nodev1.Assign{RoomId: group.Code(c), Assigned: place, Loadout: origins[place.GetPlayerId()].GetLoadout()}
		err = errors.Join(err, kinds.PlayerAssign.Tell(c, place.GetPlayerId(), news))
	}
	return errors.Join(err, l.end(c, r))
}

func update(_ *actor.Context, r *nodev1.Room, f *nodev1.Fellow) (actor.None, error) {
	group.Update(r.GetGroup(), f)
	return nil, nil
}

func audience(_ *actor.Context, r *nodev1.Room, m *nodev1.GetAudience) (*nodev1.Audience, error) {
	return group.Audience(r.GetGroup(), m.GetPlayerId(), noun)
}
