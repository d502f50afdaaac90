package room

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/lobby/internal/group"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A room repeats its listing, so a list that lost its node fills again, and a room that
// lost its node drops off.
const (
	relistEvery = 3 * time.Second
	listingLife = 3 * relistEvery
	pageSize    = 50
)

// List is the id of a zone's list.
func List(zone string) string { return kinds.InZone("rooms", zone) }

func (l lobby) tick(c *actor.Context, r *nodev1.Room, _ *nodev1.Tick) (actor.None, error) {
	l.list(c, r)
	return nil, nil
}

// list shows a listed room for as long as it has members and a free place.
func (l lobby) list(c *actor.Context, r *nodev1.Room) {
	if !r.GetListed() {
		return
	}
	var err error
	m := &nodev1.ListedRoom{RoomId: group.Code(c)}
	if members := group.Members(r.GetGroup()); len(members) > 0 && len(members) < int(r.GetCapacity()) {
		m.Listing = &musterv1.Listing{
			RoomId: m.RoomId, Mode: r.GetMode(), Title: r.GetTitle(), Host: members[0],
			Members: uint32(len(members)), Capacity: r.GetCapacity(), Locked: len(r.GetLock()) > 0,
		}
		err = kinds.RoomTick.After(c, "relist", relistEvery, &nodev1.Tick{})
	}
	l.node.Report("list a room", errors.Join(err, kinds.RoomListChange.Tell(c, List(l.node.Entry.Zone), m)))
}

func changeList(_ *actor.Context, list *nodev1.RoomList, m *nodev1.ListedRoom) (actor.None, error) {
	if m.GetListing() == nil {
		delete(list.Rooms, m.GetRoomId())
		return nil, nil
	}
	if list.Rooms == nil {
		list.Rooms = map[string]*nodev1.ListedRoom{}
	}
	m.UntilUnixMs = time.Now().Add(listingLife).UnixMilli()
	list.Rooms[m.GetRoomId()] = m
	return nil, nil
}

func readList(_ *actor.Context, list *nodev1.RoomList, m *musterv1.ListRooms) (*musterv1.Rooms, error) {
	return page(list, m, time.Now()), nil
}

func page(list *nodev1.RoomList, m *musterv1.ListRooms, now time.Time) *musterv1.Rooms {
	maps.DeleteFunc(list.Rooms, func(_ string, r *nodev1.ListedRoom) bool { return r.GetUntilUnixMs() <= now.UnixMilli() })
	var found []*musterv1.Listing
	for id, r := range list.GetRooms() {
		if id <= m.GetAfter() || m.GetMode() != "" && m.GetMode() != r.GetListing().GetMode() {
			continue
		}
		if i, _ := slices.BinarySearchFunc(found, id, func(l *musterv1.Listing, id string) int { return strings.Compare(l.GetRoomId(), id) }); i < pageSize {
			found = slices.Insert(found[:min(len(found), pageSize-1)], i, r.GetListing())
		}
	}
	return &musterv1.Rooms{Rooms: found}
}
