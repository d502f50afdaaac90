package node

import "github.com/muster/muster/cluster"

// Status is the answer of `muster status --json` and of the admin API's /v1/nodes.
type Status struct {
	Nodes []Summary `json:"nodes"`
}

// Summary is what an operator sees of a node.
type Summary struct {
	ID         string        `json:"id"`
	Role       cluster.Role  `json:"role"`
	State      cluster.State `json:"state"`
	PID        int           `json:"pid"`
	PublicAddr string        `json:"public_addr"`
	Ability    int           `json:"ability"`
	Capacity   int           `json:"capacity"`
	Band       cluster.Band  `json:"band"`
	Zone       string        `json:"zone"`
	OpsAddr    string        `json:"ops_addr"`
	TLS        bool          `json:"tls,omitempty"`
}

// ClientAddr is a door's address in the form that the Go SDK takes.
func ClientAddr(publicAddr string, tls bool) string {
	if tls {
		return "tls://" + publicAddr
	}
	return publicAddr
}

// StatusOf keeps the entries' order.
func StatusOf(entries []cluster.Entry) Status {
	s := Status{Nodes: make([]Summary, len(entries))}
	for i, e := range entries {
		s.Nodes[i] = Summary{e.ID, e.Role, e.State, e.PID, e.PublicAddr, e.Ability, e.Capacity, e.Band, e.Zone, e.OpsAddr, e.TLS}
	}
	return s
}
