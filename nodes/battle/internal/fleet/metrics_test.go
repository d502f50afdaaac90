package fleet

import (
	"fmt"
	"maps"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/internal/testenv"
)

// awaitMedia waits until these are all of the counts of WebRTC connections.
func (r *rig) awaitMedia(want map[string]float64) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		got := map[string]float64{}
		for _, outcome := range mediaOutcomes {
			if n := testutil.ToFloat64(r.metrics.media.WithLabelValues("show", outcome)); n > 0 {
				got[outcome] = n
			}
		}
		if series := testutil.CollectAndCount(r.metrics.media); !maps.Equal(got, want) || series != len(mediaOutcomes) {
			return fmt.Errorf("counted %v in %d series, want %v", got, series, want)
		}
		return nil
	})
}

func TestASocketCountsOneAttemptAtVideoWhateverItsPageSays(t *testing.T) {
	r := newRig(t, "puppet", nil)
	r.readyPuppet()
	seat := r.visit(Reservation{})
	tell := func(reports ...string) {
		viewer, _ := r.watch(seat)
		for _, connected := range reports {
			viewer.say(`{"type":"muster.media","connected":` + connected + `}`)
		}
	}
	tell(`"mine"`, "null", "false", "false", "true")
	r.awaitMedia(map[string]float64{"failed": 1})
	tell("true", "true", "false", "true", "false")
	r.awaitMedia(map[string]float64{"failed": 1, "connected": 1, "lost": 1})
}
