package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battle/internal/supervise"
)

const (
	probeEvery   = 500 * time.Millisecond
	probeTimeout = 10 * time.Second
)

// process is the part of an instance that only a supervised one has.
type process struct {
	token string
	stop  context.CancelFunc
	// identified closes when the readiness probe may begin. It is nil without one.
	identified chan struct{}
}

// tokenHash lets a map find a token without its timing telling anything about it.
type tokenHash [sha256.Size]byte

func hashOf(token string) tokenHash { return sha256.Sum256([]byte(token)) }

func (a *app) start(action seat.Action) {
	f, settings := a.fleet, a.settings
	in := &instance{app: a, slot: action.Slot, process: &process{token: rand.Text()}}
	if len(settings.ReadyProbe) > 0 {
		in.process.identified = make(chan struct{})
	}
	a.slots[in.slot].instance, f.tokens[hashOf(in.process.token)] = in, in
	in.process.stop = a.launch(in.slot, func(ctx context.Context, log *slog.Logger) (*os.ProcessState, error) {
		return in.run(ctx, settings, action, log)
	}, nil)
}

func (in *instance) run(ctx context.Context, settings seat.App, action seat.Action, log *slog.Logger) (*os.ProcessState, error) {
	f, token := in.app.fleet, in.process.token
	values := seat.Values{
		Share: action.Share, Self: f.self, Slot: in.slot,
		StreamerURL: "ws://" + f.inside + "/streamer/" + token, ResultURL: "http://" + f.inside + "/result/" + token,
	}
	if settings.NeedsOwnPort() {
		server, addr, err := f.serve(new(front.Front), loopback, 0, http.HandlerFunc(in.serveSupervised))
		if err != nil {
			return nil, err
		}
		defer func() { _ = server.Close() }()
		values.StreamerPort = addr.Port
	}
	if in.process.identified != nil {
		probe := supervise.Process{Args: values.Expand(settings.ReadyProbe), Secret: token, Grace: time.Second, Log: log.With("probe", true)}
		f.running.Go(func() { in.probe(ctx, probe) })
	}
	return supervise.Run(ctx, supervise.Process{
		Args: append(values.Expand(settings.Command), action.Args...), Env: f.environment(), Secret: token, Grace: stopGrace, Log: log,
		Started: func(pid int) { log.Info("instance started", "pid", pid, "gpu", values.GPU) },
	})
}

// probe tries until the instance is ready or, as at its start_timeout, stopped.
func (in *instance) probe(ctx context.Context, probe supervise.Process) {
	select {
	case <-in.process.identified:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, probeTimeout)
		state, _ := supervise.Run(attempt, probe)
		cancel()
		if state != nil && state.Success() {
			in.app.fleet.do(in.ready)
			return
		}
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
		}
	}
}

// environment is what instances get beyond the worker's own variables.
func (f *Fleet) environment() []string {
	host := f.door.Hostname()
	if addr, err := netip.ParseAddr(host); host == "localhost" || err == nil && addr.IsLoopback() {
		return []string{seat.LoopbackVariable + "=1"}
	}
	return nil
}
