package node

import (
	"net/http"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/shelf"
)

// withContent puts the download of the game's data before a door's other paths, which may be nil.
func (n *Node) withContent(web http.Handler) http.Handler {
	mux := http.NewServeMux()
	if mux.Handle(shelf.Route, n.Shelf.Handler(n.holderOf)); web != nil {
		mux.Handle("/", web)
	}
	return mux
}

// holderOf finds a door for a client whom a balancer has led to a Login of another version.
// Those of Lobbies and workers each have an address of their own.
func (n *Node) holderOf(digest string) (webSocketURL string) {
	for _, e := range n.Member.Nodes() {
		if e.Download == digest && e.ID != n.Entry.ID && e.State == cluster.Serving && (e.Role == cluster.Lobby || e.Role == cluster.Battle) {
			return e.WebSocketURL
		}
	}
	return ""
}
