package openmatch

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/exchange"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

const (
	// maxFetches bounds the FetchMatches calls under way in the cluster.
	maxFetches = 1024
	maxProfile = 1 << 20
	// A Fetch is answered after fetchWait, with or without matches. A call that has sent none
	// for fetchLife has lost its node.
	fetchWait = 3 * time.Second
	fetchLife = time.Minute
	// A Fetched ends once it is this large. One more match still fits a message.
	fetchedBytes = 384 << 10
)

var fetchService = actorsys.Service[*exchangev1.Fetch, *exchangev1.Fetched]{Role: cluster.BattleMgr}

// fetches are the FetchMatches calls, of any node, for which this one runs the cycles.
type fetches struct {
	mu   sync.Mutex // guards byID
	byID map[string]*remoteCall
}

type remoteCall struct {
	cancel  context.CancelFunc
	lapse   *time.Timer
	done    chan struct{} // closed once the rest is set
	matches []*pb.Match   // those that are yet to be fetched
	err     error
}

// endpointOf refuses a function that may not be dialled.
func (a *API) endpointOf(config *pb.FunctionConfig) (Endpoint, error) {
	e := Endpoint{config.GetHost(), int(config.GetPort()), config.GetType() == pb.FunctionConfig_REST}
	if !a.settings.FunctionHosts.Allows(e.host) {
		return e, status.Errorf(codes.PermissionDenied, "the host %.100q is not in openmatch.function_hosts", e.host)
	} else if !e.rest && config.GetType() != pb.FunctionConfig_GRPC {
		return e, unknown("the match function's type %d is not supported", config.GetType())
	}
	return e, nil
}

func (a *API) fetchMatches(ctx context.Context, r *pb.FetchMatchesRequest, send func(*pb.FetchMatchesResponse) error) error {
	if r.GetConfig() == nil || r.GetProfile() == nil {
		return invalid("the request needs a config and a profile")
	} else if proto.Size(r) > maxProfile {
		return invalid("a profile may take %d MiB", maxProfile>>20)
	} else if _, err := a.endpointOf(r.GetConfig()); err != nil {
		return err
	}
	ctx = a.node.Actors.Context(ctx)
	host, err := a.exchangeNode(ctx)
	if err != nil {
		return err
	}
	id, finished := newID(), false
	defer func() {
		if !finished { // if this is lost, the call lapses
			_, _ = fetchService.CallAt(a.node.Context(), a.node.Actors, host, &exchangev1.Fetch{Call: id, Cancel: true})
		}
	}()
	for next := (&exchangev1.Fetch{Call: id, Request: r}); ; next = (&exchangev1.Fetch{Call: id}) {
		fetched, err := fetchService.CallAt(ctx, a.node.Actors, host, next)
		if ctx.Err() != nil {
			return status.FromContextError(ctx.Err()).Err()
		} else if err != nil {
			finished = true // that node would not hear either
			return exchange.Unreachable(err)
		}
		for _, m := range fetched.GetMatches() {
			if err := send(&pb.FetchMatchesResponse{Match: m}); err != nil {
				return err
			}
		}
		if finished = fetched.GetDone(); finished {
			return status.Error(codes.Code(fetched.GetCode()), fetched.GetMessage())
		}
	}
}

// exchangeNode returns the node that has the exchange, once that answers.
func (a *API) exchangeNode(ctx context.Context) (cluster.Entry, error) {
	if _, err := a.exchange.DoAll(ctx, []*exchangev1.Op{getTicket("")}); err != nil {
		return cluster.Entry{}, err
	}
	at, err := kinds.Exchange.Locate(ctx, kinds.ExchangeID)
	host, listed := a.nodeByID(at.Node)
	if err != nil || !listed {
		return host, status.Error(codes.Unavailable, "the tickets are changing hands between BattleMgrs; try again")
	}
	return host, nil
}

func (a *API) nodeByID(id string) (cluster.Entry, bool) {
	nodes := a.node.Member.Nodes()
	if i := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.ID == id && e.Role == cluster.BattleMgr }); i >= 0 {
		return nodes[i], true
	}
	return cluster.Entry{}, false
}

func (a *API) serveFetch(ctx context.Context, m *exchangev1.Fetch) (*exchangev1.Fetched, error) {
	over := func(err error) (*exchangev1.Fetched, error) {
		a.fetches.end(m.GetCall())
		s := status.Convert(err)
		return &exchangev1.Fetched{Done: true, Code: uint32(s.Code()), Message: s.Message()}, nil
	}
	if m.GetCancel() {
		return over(nil)
	} else if m.GetRequest() != nil {
		if err := a.beginFetch(m.GetCall(), m.GetRequest()); err != nil {
			return over(err)
		}
	}
	call := a.fetches.find(m.GetCall())
	if call == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the matches were not taken within %v", fetchLife)
	}
	call.lapse.Reset(fetchLife)
	select {
	case <-call.done:
	case <-time.After(fetchWait):
		return &exchangev1.Fetched{}, nil
	case <-ctx.Done():
		return &exchangev1.Fetched{}, nil
	}
	count := 0
	for size := 0; count < len(call.matches) && size < fetchedBytes; count++ {
		size += proto.Size(call.matches[count]) + 4
	}
	fetched := &exchangev1.Fetched{}
	if count == len(call.matches) {
		fetched, _ = over(call.err)
	}
	fetched.Matches, call.matches = call.matches[:count], call.matches[count:]
	return fetched, nil
}

func (a *API) beginFetch(id string, r *pb.FetchMatchesRequest) error {
	function, err := a.endpointOf(r.GetConfig()) // by the list of the node that dials
	if err != nil {
		return err
	}
	f := &a.fetches
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.byID) >= maxFetches {
		return status.Errorf(codes.ResourceExhausted, "%d FetchMatches calls are under way", maxFetches)
	} else if f.byID == nil {
		f.byID = map[string]*remoteCall{}
	}
	ctx, cancel := context.WithCancel(a.node.Context())
	call := &remoteCall{cancel: cancel, lapse: time.AfterFunc(fetchLife, func() { f.end(id) }), done: make(chan struct{})}
	f.byID[id] = call
	go func() {
		defer close(call.done)
		call.matches, call.err = a.cycles.run(ctx, func(ctx context.Context) ([]*pb.Match, error) {
			return a.remotes.propose(ctx, function, r.GetProfile())
		})
		if call.err != nil && a.node.Draining() { // which breaks off its calls of functions
			call.err = status.Error(codes.Unavailable, "the BattleMgr that ran the cycle is stopping; try again")
		}
	}()
	return nil
}

func (f *fetches) find(id string) *remoteCall {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byID[id]
}

func (f *fetches) end(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if call := f.byID[id]; call != nil {
		call.cancel()
		call.lapse.Stop()
		delete(f.byID, id)
	}
}
