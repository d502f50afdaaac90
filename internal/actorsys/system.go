package actorsys

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	protoactor "github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/spec"
)

// Store keeps durable actors behind the fence. *shard.Set is the real one.
type Store interface {
	Create(ctx context.Context, kind, id string, state []byte) (created bool, err error)
	Acquire(ctx context.Context, kind, id string, epoch uint64, create bool) (fence uint64, state []byte, err error)
	Save(ctx context.Context, kind, id string, fence uint64, state []byte, operation string, reply []byte, writes ...shard.Write) error
	Recall(ctx context.Context, kind, id, operation string) (reply []byte, done bool, err error)
}

// Options are what a System stands on. It closes only the transport.
type Options struct {
	Member    *cluster.Member
	Directory *directory.Directory
	Transport Transport
	// Store is nil on a node without MySQL.
	Store Store
	// Game's kinds are hosted if they name this node's role.
	Game *spec.Game
	// OneHost, for tests, has this role host every kind.
	OneHost cluster.Role
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// System is one node's share of the actors. It implements spec.Runtime.
type System struct {
	member    *cluster.Member
	directory *directory.Directory
	transport Transport
	store     Store
	engine    *protoactor.ActorSystem
	props     *protoactor.Props
	log       *slog.Logger
	metrics   *metrics
	id        string
	role      cluster.Role
	oneHost   cluster.Role
	zone      string

	// Fixed at Start.
	hosted       map[string]*hosted
	gameMethods  map[key]bool
	services     map[string]service
	onDeadLetter []spec.DeadLetterFunc

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	background sync.WaitGroup
	draining   atomic.Bool
	serving    atomic.Int32 // requests from other nodes
	awaiting   atomic.Int32 // and their watches
	jobs       atomic.Int32 // slow work, also of actors that have left

	cells  table[*cell]
	routes table[*route]
	calls  calls
	peers  peers
	keeper keeper
	strays strays
}

// New returns a system that does nothing until Start.
func New(o Options) (*System, error) {
	self := o.Member.Self()
	s := &System{
		member: o.Member, directory: o.Directory, transport: o.Transport, store: o.Store,
		engine: newEngine(), props: protoactor.PropsFromFunc(runCell), log: o.Log, metrics: newMetrics(o.Metrics),
		id: self.ID, role: self.Role, oneHost: o.OneHost, zone: self.Zone,
		hosted: map[string]*hosted{}, gameMethods: map[key]bool{}, services: map[string]service{},
		onDeadLetter: spec.All[spec.DeadLetterFunc](o.Game),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.keeper.nudge = make(chan struct{}, 1)
	s.peers.self = self.Name()
	s.serveOwn()
	return s, s.bind(o.Game)
}

// newEngine returns a silent protoactor system: it would log payloads, and every
// failure that matters is reported above it.
func newEngine() *protoactor.ActorSystem {
	silent := slog.New(slog.DiscardHandler)
	return protoactor.NewActorSystem(
		protoactor.WithLoggerFactory(func(*protoactor.ActorSystem) *slog.Logger { return silent }),
		protoactor.WithDeadLetterThrottleCount(0),
	)
}

// Start takes mail from other nodes. Host, Limit, Carry, KeepAwake and Serve come before it.
func (s *System) Start() {
	s.transport.serve(s.receive)
	s.background.Go(s.keepDirectory)
	s.background.Go(s.watchMembers)
	s.background.Go(s.tidy)
	s.background.Go(s.keepAwake)
}

// Context returns a context with which any goroutine can send.
func (s *System) Context(ctx context.Context) context.Context {
	return spec.WithOrigin(ctx, spec.Origin{Runtime: s})
}

// Name is that of the node's present incarnation.
func (s *System) Name() string {
	name, _ := s.member.Lease()
	return name
}

// Done is closed as soon as Close begins.
func (s *System) Done() <-chan struct{} { return s.ctx.Done() }

// Ready returns why actors cannot be activated or handle mail now, or nil.
func (s *System) Ready() error {
	name, held := s.member.Lease()
	if !held {
		return errNoLease
	}
	return s.keeper.ready(name)
}

// Close stops at once, as a crash would, except that waiting mail is reported.
func (s *System) Close() {
	s.cancel()
	s.transport.Close()
	s.background.Wait()
	for _, p := range s.peers.all() {
		p.kill()
	}
	cells := s.cells.all()
	for _, c := range cells {
		c.order(func() { c.finish(errClosed, false) })
	}
	// A stuck handler must not keep the node from stopping.
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	for _, c := range cells {
		_ = c.await(ctx, c.isGone)
	}
}

// backoff paces a retry loop, from 200 µs up to 200 ms.
type backoff time.Duration

func newBackoff() backoff { return backoff(200 * time.Microsecond) }

func (b *backoff) wait(ctx context.Context) error {
	timer := time.NewTimer(time.Duration(*b))
	defer timer.Stop()
	*b = min(*b*2, backoff(200*time.Millisecond))
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// bounded gives ctx the default deadline if it has none.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, defaultTimeout)
}
