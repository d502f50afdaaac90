package node

import (
	"encoding/json"
	"net/http"

	"github.com/muster/muster/cluster"
)

// TargetGroup is one node, in the form of Prometheus's HTTP service discovery.
type TargetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// Discovery answers with every listed node, draining ones too. While ZooKeeper is
// out of reach these are the last that were known, so the outage can be watched.
func (n *Node) Discovery(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(targetsOf(n.Cluster.Name, n.Member.Nodes())) // it fails only if the caller has gone
}

func targetsOf(clusterName string, entries []cluster.Entry) []TargetGroup {
	groups, seen := []TargetGroup{}, map[string]bool{}
	for _, e := range entries {
		// An unreadable entry has no address, and a node may be listed in two incarnations.
		if e.OpsAddr == "" || seen[e.ID] {
			continue
		}
		seen[e.ID] = true
		labels := map[string]string{"cluster": clusterName, "zone": e.Zone, "role": string(e.Role), "instance": e.ID}
		if e.Region != "" {
			labels["region"] = e.Region
		}
		groups = append(groups, TargetGroup{[]string{e.OpsAddr}, labels})
	}
	return groups
}
