package checkpoint

import (
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Heir picks a worker to go on with a battle: one of its zone that has its mode and its
// content version, and in its region if one there has room. except holds node ids.
func Heir(s *actorsys.System, l *nodev1.Listing, except []string) (cluster.Entry, error) {
	q := cluster.Query{Role: cluster.Battle, Zone: l.GetZone(), Mode: l.GetMode(), Except: except}
	q.Where = func(e *cluster.Entry) bool { return e.Content == l.GetContent() && e.Region == l.GetRegion() }
	if worker, err := s.Pick(q); err == nil {
		return worker, nil
	}
	q.Where = func(e *cluster.Entry) bool { return e.Content == l.GetContent() }
	return s.Pick(q)
}
