package kinds

import (
	"google.golang.org/protobuf/proto"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Sessions returns the sessions that have brought a battle its players, in no order.
func Sessions(origins map[string]*nodev1.Origin) (sessions []string) {
	for _, o := range origins {
		if id := o.GetSessionId(); id != "" {
			sessions = append(sessions, id)
		}
	}
	return sessions
}

// OriginsOf returns the origins of players who come with no ticket.
func OriginsOf(fellows []*nodev1.Fellow) map[string]*nodev1.Origin {
	origins := map[string]*nodev1.Origin{}
	for _, f := range fellows {
		origins[f.GetSeeker().GetMember().GetPlayerId()] = &nodev1.Origin{SessionId: f.GetSessionId(), Loadout: proto.CloneOf(f.GetSeeker().GetLoadout())}
	}
	return origins
}
