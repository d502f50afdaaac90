package node

import "github.com/muster/muster/cluster"

// Reopen lists as serving again a node whose role had it listed as draining. It does not undo Refuse.
func (n *Node) Reopen() {
	if !n.serving.Load() {
		return
	}
	if n.Member.SetState(cluster.Serving); !n.serving.Load() { // Refuse came in between
		n.Member.SetState(cluster.Draining)
	}
}
