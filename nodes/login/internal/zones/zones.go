// Package zones derives the zones from the nodes that are registered.
package zones

import (
	"cmp"
	"slices"

	"github.com/muster/muster/cluster"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// List returns the zones that have a Login or a Lobby, by name.
func List(nodes []cluster.Entry) []*musterv1.Zone {
	admitting := slices.ContainsFunc(nodes, func(e cluster.Entry) bool {
		return e.Role == cluster.PlayerMgr && e.State == cluster.Serving
	})
	var list []*musterv1.Zone
	for _, e := range nodes {
		if e.Role != cluster.Login && e.Role != cluster.Lobby {
			continue
		}
		i, found := slices.BinarySearchFunc(list, e.Zone, func(z *musterv1.Zone, name string) int { return cmp.Compare(z.GetName(), name) })
		if !found {
			list = slices.Insert(list, i, &musterv1.Zone{Name: e.Zone})
		}
		if zone := list[i]; e.Role == cluster.Lobby && e.State == cluster.Serving {
			zone.Players += uint32(e.Ability)
			zone.Capacity += uint32(e.Capacity)
			zone.Open = zone.Open || admitting && e.Band != cluster.Full
		}
	}
	return list
}

// Check refuses a zone that does not exist or has no Lobby. A full zone passes: a
// player who is in it already may still sign in again.
func Check(nodes []cluster.Entry, name string) error {
	list := List(nodes)
	i := slices.IndexFunc(list, func(z *musterv1.Zone) bool { return z.GetName() == name })
	if i < 0 {
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no zone %.64q; ListZones names them", name)
	}
	if list[i].GetCapacity() == 0 {
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no lobby node is serving in zone %s; start one with `muster run lobby`", name)
	}
	return nil
}
