package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
)

// findPurpose takes a cluster of which nothing is known for a game's.
func (e *exam) findPurpose() Purpose {
	p := e.Configured
	for _, n := range e.nodes {
		switch n.Role {
		case cluster.Login, cluster.PlayerMgr, cluster.Lobby:
			p.Game = true
		case cluster.Battle:
			p.Game, p.Streams = p.Game || len(n.Modes) > 0, p.Streams || len(n.Apps) > 0
		case cluster.BattleMgr:
			if n.told != nil {
				for _, app := range n.told.Apps {
					p.Managed, p.Streams = p.Managed || app.External, p.Streams || !app.External
				}
			}
		}
	}
	p.Game = p.Game || p == Purpose{}
	return p
}

// zones lists those that players are sent to. PlayerMgr serves them all.
func (e *exam) zones() (zones []string) {
	for _, p := range e.nodes {
		if p.Role != "" && p.Role != cluster.PlayerMgr && p.State == cluster.Serving {
			zones = append(zones, p.Zone)
		}
	}
	return sortedSet(zones)
}

// inZone returns the serving nodes of a role, in any zone for "".
func (e *exam) inZone(role cluster.Role, zone string) []*patient {
	return e.where(func(p *patient) bool { return p.serving(role) && (zone == "" || p.Zone == zone) })
}

func (e *exam) roles(context.Context) string {
	needed, kind := []cluster.Role{cluster.BattleMgr}, "a cluster without players or workers has "
	if e.purpose.Game {
		needed, kind = cluster.Roles(), ""
	} else if e.purpose.Streams {
		needed, kind = append(needed, cluster.Battle), "a fleet that only streams has "
	}
	var have []string
	for _, role := range needed {
		have = append(have, fmt.Sprintf("%d %s", len(e.serving(role)), role))
		start := fmt.Sprintf("start one with `muster run %s`", role)
		switch {
		case len(e.nodes) == 0:
			e.add(Fail, string(role), "no node is registered", "start each with `muster run ROLE`; if they run, give this command their cluster.name and zookeeper settings")
		case len(e.serving(role)) == 0 && (role != cluster.Battle || !e.onDemand("", "")):
			e.add(Fail, "", fmt.Sprintf("no %s node is serving", role), start+"; if one runs, read its log")
		case e.purpose.Game && role != cluster.Login && role != cluster.PlayerMgr:
			for _, zone := range e.zones() {
				if len(e.inZone(role, zone)) == 0 && (role != cluster.Battle || !e.onDemand(zone, "")) {
					e.add(Fail, "", fmt.Sprintf("no %s node is serving in zone %s", role, zone), start+" and that cluster.zone, or correct the zone of the nodes that are in it")
				}
			}
		}
	}
	return kind + strings.Join(have, ", ")
}

// onDemand tells whether a pool of the zone may have no worker for the mode. "" stands for any.
func (e *exam) onDemand(zone, mode string) bool {
	return slices.ContainsFunc(e.inZone(cluster.BattleMgr, zone), func(p *patient) bool {
		return p.told != nil && slices.ContainsFunc(p.told.OnDemand, func(m string) bool { return mode == "" || m == mode })
	})
}

func (e *exam) scaledToZero(subject string) {
	e.add(Warn, subject, "no worker has it, and its pool starts one only when somebody waits",
		"nothing, if the first may wait for a worker to boot; otherwise raise the pool's min or spare")
}

const addWorker = "start another with `muster run battle`, or raise battle.capacity"

// workers looks for room for one more battle of each mode in each zone, and one more viewer of each app.
func (e *exam) workers(context.Context) string {
	var room []string
	if e.purpose.Game {
		for _, zone := range e.zones() {
			e.roomInZone(zone)
		}
		free := 0
		for _, p := range e.serving(cluster.Battle) {
			free += max(0, p.Capacity-p.Ability)
		}
		room = append(room, "room for "+count(free, "more battle"))
	}
	seats := e.freeSeats()
	for _, app := range slices.Sorted(maps.Keys(seats)) {
		room = append(room, fmt.Sprintf("%s for %s", count(seats[app], "free instance"), app))
		has := func(p *patient) bool { return slices.Contains(p.Apps, app) }
		if seats[app] == 0 && e.onDemand("", app) && !slices.ContainsFunc(e.serving(cluster.Battle), has) {
			e.scaledToZero("app " + app)
		} else if seats[app] == 0 {
			e.add(Fail, "app "+app, "no instance is free", "start a worker that has this app, or raise its slots; if nobody is watching, the workers' logs say why its instances fail")
		}
	}
	if len(room) == 0 {
		return e.skip("there is no mode or stream app to find room for")
	}
	return strings.Join(room, ", ")
}

func (e *exam) roomInZone(zone string) {
	workers := e.inZone(cluster.Battle, zone)
	if len(workers) == 0 && !e.onDemand(zone, "") {
		e.add(Fail, "zone "+zone, "there is no free worker, since none is serving", "start one with `muster run battle`")
		return
	}
	var modes []string
	for _, p := range slices.Concat(workers, e.inZone(cluster.BattleMgr, zone)) {
		modes = append(modes, p.Modes...)
	}
	for _, mode := range sortedSet(modes) {
		able := slices.DeleteFunc(slices.Clone(workers), func(p *patient) bool { return !slices.Contains(p.Modes, mode) })
		best := cluster.Full
		for _, p := range able {
			best = min(best, cmp.Or(p.Band, cluster.Low))
		}
		switch subject := "mode " + mode; {
		case len(able) == 0 && e.onDemand(zone, mode):
			e.scaledToZero(subject)
		case len(able) == 0:
			e.add(Fail, subject, "no worker in zone "+zone+" has it", "run workers from the same binary as BattleMgr, and with mysql.shards")
		case best == cluster.Full:
			e.add(Fail, subject, "there is no free worker in zone "+zone+"; every one is full", addWorker)
		case best == cluster.High:
			e.add(Warn, subject, "every worker in zone "+zone+" is at least 80% full", addWorker)
		}
		e.dedicatedServers(zone, mode, able)
	}
}

// dedicatedServers looks at a mode's slots on these workers, if it has any.
func (e *exam) dedicatedServers(zone, mode string, workers []*patient) {
	var slots *node.ServerDiagnosis
	for _, p := range workers {
		for i := 0; p.told != nil && i < len(p.told.Servers); i++ {
			if own := p.told.Servers[i]; own.Mode == mode {
				slots = cmp.Or(slots, new(node.ServerDiagnosis))
				slots.Ready, slots.Startable, slots.Failed = slots.Ready+own.Ready, slots.Startable+own.Startable, slots.Failed+own.Failed
			}
		}
	}
	const seeLog = `the workers' logs have the reason as "instance failed", and the server's own output`
	switch subject := "mode " + mode; {
	case slots == nil:
	case slots.Failed > 0 && slots.Ready == 0:
		e.add(Fail, subject, "no dedicated server in zone "+zone+" is ready, and "+count(slots.Failed, "server")+" just failed", seeLog)
	case slots.Failed > 0:
		e.add(Warn, subject, count(slots.Failed, "dedicated server")+" in zone "+zone+" just failed", seeLog)
	case slots.Ready == 0 && slots.Startable == 0:
		e.add(Fail, subject, "every dedicated server in zone "+zone+" has a battle", "start another worker, or raise modes."+mode+".server.slots")
	case slots.Ready == 0:
		e.add(Warn, subject, "no dedicated server in zone "+zone+" is ready, so the next battle waits for one to start",
			"raise modes."+mode+".server.warm; if it is above 0 and this lasts, see that the server makes its ready call")
	}
}

// freeSeats counts, for each app that a node has told of, the battles that could begin now.
func (e *exam) freeSeats() map[string]int {
	free, external := map[string]int{}, map[string]int{}
	for _, p := range e.answering() {
		for _, app := range p.told.Apps {
			more := 0
			switch {
			case p.serving(cluster.BattleMgr): // each of which counts the same servers
				more = max(0, app.Free-external[app.Name])
				external[app.Name] += more
			case p.serving(cluster.Battle) && p.Band != cluster.Full:
				more = app.Free
			}
			free[app.Name] += more
		}
	}
	return free
}
