package allocate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/busy"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Need says which workers can have a battle. A field that is empty takes any.
type Need struct{ Mode, Zone, Region, Content string }

func (n Need) suits(e *cluster.Entry) bool {
	same := func(want, have string) bool { return want == "" || want == have }
	return e.Role == cluster.Battle && e.State == cluster.Serving &&
		same(n.Zone, e.Zone) && same(n.Region, e.Region) && same(n.Content, e.Content) &&
		(n.Mode == "" || slices.Contains(e.Modes, n.Mode) || slices.Contains(e.Apps, n.Mode))
}

func (n Need) String() (text string) {
	for _, part := range [][2]string{{" for ", n.Mode}, {" in zone ", n.Zone}, {" in region ", n.Region}, {" with content ", n.Content}} {
		if part[1] != "" {
			text += fmt.Sprintf("%s%.64s", part[0], part[1])
		}
	}
	return text
}

// Room returns about how many more battles the workers could take, by their last
// reports. If none, it says why, with CODE_FULL or CODE_UNAVAILABLE.
func (n Need) Room(nodes []cluster.Entry) (free int, refusal *musterv1.Error) {
	served := false
	for i := range nodes {
		if e := &nodes[i]; n.suits(e) {
			if served = true; e.Band != cluster.Full {
				room := max(1, cmp.Or(e.Capacity, math.MaxInt16)-e.Ability)
				if slots, limited := e.Slots[n.Mode]; limited {
					room = min(room, slots)
				}
				free += room
			}
		}
	}
	if !served {
		return 0, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no battle node is serving%v; start one with `muster run battle`", n)
	} else if free == 0 {
		return 0, busy.Errorf("every battle node%v is full; try again later, or start another with `muster run battle`", n)
	}
	return free, nil
}

// Regions lists the regions whose workers have room, or all if none has.
func (n Need) Regions(nodes []cluster.Entry) []string {
	open, all := map[string]bool{}, map[string]bool{}
	for i := range nodes {
		if e := &nodes[i]; n.suits(e) && e.Region != "" {
			if all[e.Region] = true; e.Band != cluster.Full {
				open[e.Region] = true
			}
		}
	}
	if len(open) == 0 {
		open = all
	}
	return slices.Sorted(maps.Keys(open))
}

// Doors names the least loaded worker of each region, for clients to measure against.
func (n Need) Doors(nodes []cluster.Entry) *musterv1.Regions {
	best := map[string]*cluster.Entry{}
	for i := range nodes {
		if e := &nodes[i]; n.suits(e) && e.Region != "" && (best[e.Region] == nil || e.Ability < best[e.Region].Ability) {
			best[e.Region] = e
		}
	}
	regions := new(musterv1.Regions)
	for _, name := range slices.Sorted(maps.Keys(best)) {
		e := best[name]
		regions.Regions = append(regions.Regions, &musterv1.Region{Name: name, PublicAddr: e.PublicAddr, WebsocketUrl: e.WebSocketURL, Tls: e.TLS})
	}
	return regions
}
