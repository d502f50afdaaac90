package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/cluster"
)

// maxSkew is how far a clock may be from the others. Waits in queues, the order of results
// and timelines all mix the times of several nodes.
const maxSkew = time.Second

// clocks compares each node with the median, and says only what the round trips leave no doubt of.
func (e *exam) clocks(context.Context) string {
	const fix = "run NTP on that machine, such as chrony or systemd-timesyncd"
	nodes := e.answering()
	if len(nodes) == 0 {
		return e.skip("no node has told its time")
	}
	slices.SortFunc(nodes, func(a, b *patient) int { return cmp.Compare(a.offset, b.offset) })
	middle := nodes[len(nodes)/2]
	if other := nodes[(len(nodes)-1)/2]; other.offset.Abs() < middle.offset.Abs() { // this machine breaks a tie
		middle = other
	}
	for _, p := range nodes {
		if skew := p.offset - middle.offset; skew.Abs() > maxSkew+p.doubt+middle.doubt {
			e.add(Fail, p.ID, fmt.Sprintf("clock skew: it is %s the other nodes", aheadOrBehind(skew)), fix)
		}
	}
	if middle.offset.Abs() > maxSkew+middle.doubt {
		e.add(Warn, "", fmt.Sprintf("this machine's clock is %s the cluster's", aheadOrBehind(-middle.offset)), "run NTP on whichever is wrong")
	}
	return fmt.Sprintf("%s within %v of one another", count(len(nodes), "clock"), (nodes[len(nodes)-1].offset-nodes[0].offset).Truncate(time.Millisecond)+time.Millisecond)
}

func aheadOrBehind(skew time.Duration) string {
	if skew = skew.Round(100 * time.Millisecond); skew < 0 {
		return fmt.Sprintf("%v behind", -skew)
	}
	return fmt.Sprintf("%v ahead of", skew)
}

// versions leaves out draining nodes, which are on their way out of an upgrade.
func (e *exam) versions(context.Context) string {
	const finish = "if an upgrade is under way, finish it; otherwise "
	binaries, builds := tally{}, tally{}
	for _, p := range e.nodes {
		switch {
		case p.Role == "":
			e.add(Fail, p.ID, "version mismatch: its entry is in a form that this binary cannot read", "run the same binary everywhere, also for this command")
		case p.State != cluster.Serving:
		case p.Role != cluster.Battle:
			binaries.add(p.Build, p)
		default:
			if builds.add(p.Build, p); p.told != nil {
				binaries.add(p.told.Binary, p)
			}
		}
	}
	switch {
	case len(binaries) > 1:
		e.add(Fail, "", "version mismatch between binaries: "+binaries.String(), finish+"run the same binary on every node")
	case len(builds) > 1:
		e.add(Fail, "", "version mismatch between the workers' builds: "+builds.String(), finish+"give every worker the same binary and battle.build, and drain the others")
	case len(builds) == 1 && len(binaries) == 1 && builds.names() != binaries.names():
		e.add(Warn, "", fmt.Sprintf("the workers say that their build is %s, and the other nodes %s", builds.names(), binaries.names()), "nothing, if battle.build is meant to say so")
	}
	for _, zone := range e.zones() {
		contents := tally{}
		for _, p := range slices.Concat(e.inZone(cluster.Lobby, zone), e.inZone(cluster.Battle, zone)) {
			if p.Role == cluster.Battle && len(p.Modes) > 0 || p.Role == cluster.Lobby && p.Content != "" { // streams need none, and a Lobby without one takes any worker
				contents.add(p.Content, p)
			}
		}
		if len(contents) > 1 {
			e.add(Fail, "zone "+zone, "version mismatch in the game data or node.content_tag: "+contents.String(),
				finish+"give Lobbies and workers the same bundle and node.content_tag, since players and battles go only to workers that have theirs")
		}
	}
	if len(binaries) == 0 {
		return e.skip("no serving node has told its version")
	}
	return "every serving node runs " + binaries.names()
}

// tally holds the ids of the nodes that have each version.
type tally map[string][]string

func (t tally) add(version string, p *patient) {
	version = cmp.Or(version, "none")
	t[version] = append(t[version], p.ID)
}

func (t tally) names() string { return strings.Join(slices.Sorted(maps.Keys(t)), ", ") }

func (t tally) String() string {
	var parts []string
	for _, version := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%s on %s", version, some(t[version])))
	}
	return strings.Join(parts, "; ")
}
