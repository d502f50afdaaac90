package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battle/internal/dedicated"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// newServerRig starts a fleet whose mode "siege" has one slot and no spare. Its servers are
// puppets, whose URL is that of their API.
func newServerRig(t *testing.T, startTimeout time.Duration) *rig {
	t.Parallel()
	r := &rig{t: t, puppets: t.TempDir()}
	var s dedicated.Settings
	s.Defaults()
	s.Command, s.Teams = []string{"{self}", "puppet", r.puppets, "http://127.0.0.1:{api_port}", "{port}"}, []int{1}
	s.Slots, s.Warm, s.Agones, s.StartTimeout, s.HealthTimeout = 1, 0, true, startTimeout, 0
	mode, err := dedicated.NewMode("siege", s, 0)
	if err != nil {
		t.Fatal(err)
	}
	o := Options{
		Servers: []*dedicated.Mode{mode}, Bind: loopback, PrivateBind: loopback, PublicHost: loopback, Front: new(front.Front),
		URL: "http://" + loopback, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	o.Settings.Defaults()
	o.ServerPorts.Defaults()
	if r.Fleet, err = Start(o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := r.Close(ctx); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) awaitServer(state seat.State) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		if counts := r.ServerCounts("siege"); counts[state] != 1 {
			return fmt.Errorf("the slots are %v, want one %v", counts, state)
		}
		return nil
	})
}

// wantFull has a Hire fail, and say whether a server could be started.
func (r *rig) wantFull(wait time.Duration, startable bool) {
	r.t.Helper()
	_, err := r.Hire("siege", wait)
	if musterv1.CodeOf(err) != musterv1.Code_CODE_FULL || musterv1.Public(err).GetRetryAfterMs() > 0 != startable {
		r.t.Fatalf("got %v, want it full with startable %v", err, startable)
	}
}

func TestAServerThatIsTooSlowForOneBattleGetsTheNext(t *testing.T) {
	r := newServerRig(t, time.Hour)
	r.wantFull(0, true)
	r.awaitServer(seat.Cold)
	r.wantFull(time.Millisecond, true)
	_, api := r.nextPuppet()
	r.request("POST", api+"/ready", "{}", http.StatusOK, "{}")
	server, err := r.Hire("siege", 0)
	if err != nil {
		t.Fatal(err)
	}
	r.wantFull(time.Hour, false)

	if r.Drain(); r.Empty() || r.Pause() {
		t.Error("a worker with a hired server counts as empty")
	}
	r.awaitServer(seat.Active)
	server.Release(nil)
	r.awaitServer(seat.Cold)
	if failures := testutil.ToFloat64(r.metrics.serverFailures); !r.Empty() || failures != 0 {
		t.Errorf("after the battle, empty is %v, with %v failures", r.Empty(), failures)
	}
}

func TestAServerThatIsNeverReadyIsStoppedAndFreesItsSlot(t *testing.T) {
	r := newServerRig(t, 100*time.Millisecond)
	if _, err := r.Hire("siege", time.Hour); musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE {
		t.Fatalf("got %v", err)
	}
	r.awaitLog("not ready within start_timeout")
	r.awaitServer(seat.Cold)
	if failures := testutil.ToFloat64(r.metrics.serverFailures); failures != 1 {
		t.Errorf("%v failures are counted", failures)
	}
}
