// Package zones derives the zones from the nodes that are registered and from what
// operators have closed.
package zones

import (
	"maps"
	"slices"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// List returns, by name, the zones that have a Login or a Lobby or are under maintenance.
func List(nodes []cluster.Entry, closed map[string]*accounts.Maintenance) []*musterv1.Zone {
	admitting := slices.ContainsFunc(nodes, func(e cluster.Entry) bool {
		return e.Role == cluster.PlayerMgr && e.State == cluster.Serving
	})
	byName := map[string]*musterv1.Zone{}
	named := func(name string) *musterv1.Zone {
		if byName[name] == nil {
			byName[name] = &musterv1.Zone{Name: name, State: musterv1.ZoneState_ZONE_STATE_OFFLINE}
		}
		return byName[name]
	}
	for _, e := range nodes {
		if e.Role != cluster.Login && e.Role != cluster.Lobby {
			continue
		}
		zone := named(e.Zone)
		if !isServingLobby(e) {
			continue
		}
		zone.Players += uint32(e.Ability)
		zone.Capacity += uint32(e.Capacity)
		if admitting && zone.GetState() != musterv1.ZoneState_ZONE_STATE_OPEN {
			if zone.State = musterv1.ZoneState_ZONE_STATE_OPEN; e.Band == cluster.Full {
				zone.State = musterv1.ZoneState_ZONE_STATE_FULL
			}
		}
	}
	for name, m := range closed {
		zone := named(name)
		zone.State, zone.Message = musterv1.ZoneState_ZONE_STATE_MAINTENANCE, m.Message
	}
	var list []*musterv1.Zone
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, byName[name])
	}
	return list
}

func isServingLobby(e cluster.Entry) bool {
	return e.Role == cluster.Lobby && e.State == cluster.Serving
}

// Check refuses a zone that does not exist or has no Lobby. A full zone passes: a
// player who is in it already may still sign in again.
func Check(nodes []cluster.Entry, name string) error {
	known := false
	for _, e := range nodes {
		if e.Zone == name && isServingLobby(e) {
			return nil
		}
		known = known || e.Zone == name && (e.Role == cluster.Login || e.Role == cluster.Lobby)
	}
	if !known {
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no zone %.64q; ListZones names them", name)
	}
	return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no lobby node is serving in zone %s; start one with `muster run lobby`", name)
}

// Full reports whether no Lobby of a zone has room, by their last reports.
func Full(nodes []cluster.Entry, name string) bool {
	return !slices.ContainsFunc(nodes, func(e cluster.Entry) bool { return e.Zone == name && isServingLobby(e) && e.Band != cluster.Full })
}
