package node

import (
	"context"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/actorsys/outline"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/spec"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// serveInspection lets the admin API look at this node's actors.
func (n *Node) serveInspection() {
	embedded := map[protoreflect.FullName]protoreflect.MessageType{}
	for _, player := range spec.All[*spec.Player](n.Game) {
		embedded["node.v1.Player.data"] = player.Data
	}
	kinds.ListActors.Serve(n.Actors, n.Actors.List)
	kinds.InspectActor.Serve(n.Actors, func(ctx context.Context, m *nodev1.InspectActor) (*nodev1.ActorReport, error) {
		return n.Actors.Inspect(ctx, m, &outline.Writer{Embedded: embedded})
	})
}
