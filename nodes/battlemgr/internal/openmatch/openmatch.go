// Package openmatch serves the API of Open Match 1.8 over gRPC and HTTP, and calls the match
// functions and evaluators that were written for it.
//
// Any BattleMgr takes any call. The tickets are the exchange's, and FetchMatches cycles run
// on the node that has it. Where Open Match has a quirk, so does this package.
package openmatch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/exchange"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// API is one node's share of the API.
type API struct {
	node     *node.Node
	settings Settings
	// listeners are in the order of services, each one's gRPC before its HTTP.
	listeners []net.Listener
	stops     []func()

	exchange    *exchange.Client
	checkTicket func(*nodev1.Ticket) error
	remotes     *remotes
	cycles      *cycles
	fetches     fetches
	rounds      sync.Map // the []*pb.Ticket of each mode's round that is calling a function, by its id
	calls       *prometheus.CounterVec
	// ballast is never touched. Calls make much garbage beside a small heap, and with it the
	// collector lets that much more gather before it scans every watcher's stack again.
	ballast []byte
}

const ballastBytes = 256 << 20

// Open binds the ports, which close with the node.
func Open(n *node.Node, s Settings) (*API, error) {
	a := &API{node: n, settings: s, remotes: newRemotes()}
	n.OnClose(func(context.Context) { a.Close() })
	for _, p := range []struct {
		key  string
		port node.Port
	}{
		{"frontend", s.Ports.Frontend}, {"frontend_http", s.Ports.FrontendHTTP}, {"backend", s.Ports.Backend},
		{"backend_http", s.Ports.BackendHTTP}, {"query", s.Ports.Query}, {"query_http", s.Ports.QueryHTTP},
	} {
		listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(n.Settings.PrivateBind, n.Settings.Bind), strconv.Itoa(int(p.port))))
		if err != nil {
			return nil, fmt.Errorf("%w; stop what holds that port, or choose another with --set openmatch.ports.%s=PORT", err, p.key)
		}
		a.listeners = append(a.listeners, listener)
	}
	return a, nil
}

// Serve starts answering. checkTicket says why a mode's queue would refuse a ticket.
func (a *API) Serve(checkTicket func(*nodev1.Ticket) error) (err error) {
	n := a.node
	if a.exchange, err = exchange.Serve(n, a.settings.Settings); err != nil {
		return err
	}
	a.checkTicket, a.ballast = checkTicket, make([]byte, ballastBytes)
	a.cycles = &cycles{
		life: n.Context(), node: n.Entry.ID, registration: a.settings.RegistrationInterval, collection: a.settings.ProposalCollectionInterval,
		evaluate: a.evaluate, apply: a.exchange.DoAll,
	}
	a.calls = promauto.With(n.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_openmatch_calls_total", Help: "Calls of the Open Match API that have ended.",
	}, []string{"method", "code"})
	fetchService.Serve(n.Actors, a.serveFetch)
	roundService.Serve(n.Actors, a.serveRound)
	for i, s := range a.services() {
		rpc, web := a.grpcServer(s), &http.Server{Handler: a.httpHandler(s), ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: front.MaxHeaderBytes}
		a.stops = append(a.stops, rpc.Stop, func() { _ = web.Close() })
		go func() { _ = rpc.Serve(a.listeners[2*i]) }() // both end with Close
		go func() { _ = web.Serve(a.listeners[2*i+1]) }()
	}
	return nil
}

// Close frees the ports and breaks off the calls under way. It may be repeated.
func (a *API) Close() {
	for _, stop := range a.stops {
		stop()
	}
	for _, l := range a.listeners {
		_ = l.Close()
	}
	a.remotes.close()
}

type service struct {
	name    string
	methods []method
}

// method is one call, for both carriers.
type method struct {
	name string
	// route is the HTTP method and the path after the service's prefix.
	route   string
	streams bool
	request func() proto.Message
	run     func(ctx context.Context, request proto.Message, send func(proto.Message) error) error
}

func unary[Q, R proto.Message](name, route string, run func(context.Context, Q) (R, error)) method {
	m := stream(name, route, func(ctx context.Context, request Q, send func(R) error) error {
		reply, err := run(ctx, request)
		if err != nil {
			return err
		}
		return send(reply)
	})
	m.streams = false
	return m
}

func stream[Q, R proto.Message](name, route string, run func(context.Context, Q, func(R) error) error) method {
	var zero Q
	return method{name, route, true, func() proto.Message { return zero.ProtoReflect().New().Interface() },
		func(ctx context.Context, request proto.Message, send func(proto.Message) error) error {
			return run(ctx, request.(Q), func(reply R) error { return send(reply) })
		}}
}

func (a *API) services() []service {
	return []service{
		{"FrontendService", []method{
			unary("CreateTicket", "POST /tickets", a.createTicket),
			unary("DeleteTicket", "DELETE /tickets/{ticket_id}", a.deleteTicket),
			unary("GetTicket", "GET /tickets/{ticket_id}", a.getTicket),
			stream("WatchAssignments", "GET /tickets/{ticket_id}/assignments", a.watchAssignments),
			unary("CreateBackfill", "POST /backfills", a.createBackfill),
			unary("GetBackfill", "GET /backfills/{backfill_id}", a.getBackfill),
			unary("UpdateBackfill", "PATCH /backfills", a.updateBackfill),
			unary("DeleteBackfill", "DELETE /backfills/{backfill_id}", a.deleteBackfill),
			unary("AcknowledgeBackfill", "POST /backfills/{backfill_id}/acknowledge", a.acknowledgeBackfill),
		}},
		{"BackendService", []method{
			stream("FetchMatches", "POST /matches:fetch", a.fetchMatches),
			unary("AssignTickets", "POST /tickets:assign", a.assignTickets),
			unary("ReleaseTickets", "POST /tickets:release", a.releaseTickets),
			unary("ReleaseAllTickets", "POST /tickets:releaseall", a.releaseAllTickets),
		}},
		{"QueryService", []method{
			stream("QueryTickets", "POST /tickets:query", a.queryTickets),
			stream("QueryTicketIds", "POST /ticketids:query", a.queryTicketIDs),
			stream("QueryBackfills", "POST /backfills:query", a.queryBackfills),
		}},
	}
}

func (a *API) admit(from netip.Addr) error {
	if !a.settings.Allow.Allows(from) {
		return status.Errorf(codes.PermissionDenied, "%s is not in openmatch.allow", from)
	}
	return nil
}

// call answers one request from this address. read fills the request in, once the caller is known to be allowed.
func (a *API) call(ctx context.Context, m method, from netip.Addr, read, send func(proto.Message) error) (err error) {
	defer func() { a.calls.WithLabelValues(m.name, status.Code(err).String()).Inc() }()
	if err := a.admit(from); err != nil {
		return err
	}
	request := m.request()
	if err := read(request); err != nil {
		return err
	}
	return m.run(ctx, request, send)
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// unknown is the code of all that goes wrong with a match function or an evaluator.
func unknown(format string, args ...any) error {
	const most = 2000
	text := fmt.Sprintf(format, args...)
	return status.Error(codes.Unknown, strings.ToValidUTF8(text[:min(len(text), most)], "?"))
}
