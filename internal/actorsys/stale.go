package actorsys

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/internal/directory"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// beginGrace is how long a node that has raised the generation is given to begin it.
const beginGrace = time.Second

var (
	// errFailingOver marks a passing trouble in which Redis did not answer, and so may or
	// may not have made a change.
	errFailingOver = errors.New("no master answers")
	errOldMaster   = musterv1.Errorf(unavailable, "most Sentinels are out of reach, and the Redis in use may be an old master")
)

// answered reports whether err is a passing trouble other than a silent Redis.
func answered(err error) bool { return errors.Is(err, errPassing) && !errors.Is(err, errFailingOver) }

// mustRebuild reports whether a new generation has to be begun. name is empty without the lease.
//
// An old master may go on answering with a directory that is open. A node that has
// registered there does no harm, since no later generation opens while it is listed. So
// the registry's number matters only to a node that has yet to register, and to one that
// may have missed a failover, for which the others are waiting.
func (s *System) mustRebuild(ctx context.Context, status directory.Status, name string) (bool, error) {
	k := &s.keeper
	since := k.aheadSince
	k.aheadSince = time.Time{}
	confirmed, forgotten := s.directory.Confirmed(), status.Generation == 0 || status.Generation < k.generation
	switch {
	case confirmed && (forgotten || name == "" || name == k.registeredAs):
		return forgotten, nil
	case forgotten:
		return false, errOldMaster
	}
	switch latest, err := s.member.Generation(ctx); {
	case err != nil:
		return false, errNoLease
	case latest <= status.Generation:
		return false, nil
	case !confirmed:
		return false, errOldMaster
	case since.IsZero():
		since = time.Now()
	case time.Since(since) > beginGrace:
		return true, nil
	}
	k.aheadSince = since
	return false, errRebuilding
}
