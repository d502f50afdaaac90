package openmatch

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/memory"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

const patience = time.Minute

// role is a BattleMgr that has only this API.
type role struct {
	settings Settings
	api      *API
}

func (*role) Name() cluster.Role { return cluster.BattleMgr }
func (r *role) Open(n *node.Node) (err error) {
	r.api, err = Open(n, r.settings)
	return err
}
func (r *role) Serve(*node.Node) error { return r.api.Serve(nil) }
func (r *role) Drain(context.Context)  { r.api.Close() }

// site is two nodes, of which the first has the exchange. Its helpers write through the
// second and read through the first.
type site struct {
	*testing.T
	ctx              context.Context
	rest             bool
	near, far        *outside.Client
	farREST, farGRPC outside.Addrs
	api              *API     // the second's
	stops            []func() // of each node
	redis            *directory.Embedded
	env              node.Env
}

// overBoth runs a test over gRPC and over REST, with these keys under `openmatch`.
func overBoth(t *testing.T, test func(*site), set ...string) {
	t.Run("gRPC", func(t *testing.T) { test(newSite(t, false, set...)) })
	t.Run("REST", func(t *testing.T) { test(newSite(t, true, set...)) })
}

func newSite(t *testing.T, rest bool, set ...string) *site {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, rest: rest}
	env := node.Env{Log: slog.New(slog.DiscardHandler), Registry: memory.New(10 * time.Second), Game: new(spec.Game)}
	env.Cluster.Defaults()
	env.Settings.Defaults()
	env.Settings.Bind = "127.0.0.1"
	var err error
	env.Keys, err = pass.NewKeys([]string{pass.NewSecret()})
	s.must(err)
	s.redis, err = directory.Embed()
	s.must(err)
	t.Cleanup(s.redis.Close)
	env.Directory, err = directory.Dial(s.redis.Settings(), "test")
	s.must(err)
	t.Cleanup(func() { _ = env.Directory.Close() })
	s.env = env
	s.near, s.far = s.start(set), s.start(set)
	return s
}

func (s *site) start(set []string) *outside.Client {
	var loaded struct {
		OpenMatch Settings `yaml:"openmatch"`
	}
	loaded.OpenMatch.Defaults()
	var keys []string
	keys, s.farGRPC, s.farREST = outside.Ports(s)
	for _, key := range append([]string{"enabled=true", "allow=127.0.0.1", "function_hosts=127.0.0.1", "registration_interval=5ms"}, set...) {
		keys = append(keys, "openmatch."+key)
	}
	s.must(config.Load(&loaded, config.Sources{Set: keys}))
	r := &role{settings: loaded.OpenMatch}
	n, err := node.Start(s.ctx, s.env, r)
	s.must(err)
	s.api = r.api
	s.stops = append(s.stops, sync.OnceFunc(func() { n.Stop(context.Background()) }))
	s.Cleanup(s.stops[len(s.stops)-1])
	testenv.Eventually(s, patience, func() error {
		_, err := r.api.exchangeNode(n.Context())
		return err
	})
	c, err := outside.Dial(map[bool]outside.Addrs{false: s.farGRPC, true: s.farREST}[s.rest])
	s.must(err)
	s.Cleanup(c.Close)
	return c
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) wantCode(err error, want codes.Code, text string) {
	s.Helper()
	if status.Code(err) != want || !strings.Contains(status.Convert(err).Message(), text) {
		s.Fatalf("got %v, want %v with %q", err, want, text)
	}
}

func ask[R proto.Message](s *site, c *outside.Client, request proto.Message) R {
	s.Helper()
	reply, err := outside.Call[R](s.ctx, c, request)
	s.must(err)
	return reply
}

// try makes any call that is expected to fail, or whose answer is empty.
func (s *site) try(request proto.Message) (err error) {
	if name := string(proto.MessageName(request).Name()); strings.HasPrefix(name, "Query") || strings.HasPrefix(name, "Watch") || strings.HasPrefix(name, "Fetch") {
		_, err = outside.All[*emptypb.Empty](s.ctx, s.far, request)
	} else {
		_, err = outside.Call[*emptypb.Empty](s.ctx, s.far, request)
	}
	return err
}

func (s *site) tickets(count int) (tickets []*pb.Ticket) {
	s.Helper()
	for range count {
		tickets = append(tickets, ask[*pb.Ticket](s, s.far, &pb.CreateTicketRequest{Ticket: &pb.Ticket{}}))
	}
	return tickets
}

func idsOf(tickets ...*pb.Ticket) (ids []string) {
	for _, t := range tickets {
		ids = append(ids, t.GetId())
	}
	slices.Sort(ids)
	return ids
}

func (s *site) active() (ids []string) {
	s.Helper()
	pages, err := outside.All[*pb.QueryTicketIdsResponse](s.ctx, s.near, &pb.QueryTicketIdsRequest{Pool: &pb.Pool{}})
	s.must(err)
	for _, page := range pages {
		ids = append(ids, page.GetIds()...)
	}
	slices.Sort(ids)
	return ids
}

func (s *site) wantActive(tickets ...*pb.Ticket) {
	s.Helper()
	if got := s.active(); !slices.Equal(got, idsOf(tickets...)) {
		s.Fatalf("the active tickets are %v, want %v", got, idsOf(tickets...))
	}
}

func (s *site) connectionOf(t *pb.Ticket) string {
	s.Helper()
	return ask[*pb.Ticket](s, s.near, &pb.GetTicketRequest{TicketId: t.GetId()}).GetAssignment().GetConnection()
}

func assignment(connection string, ids ...string) *pb.AssignmentGroup {
	return &pb.AssignmentGroup{TicketIds: ids, Assignment: &pb.Assignment{Connection: connection}}
}

func assigning(groups ...*pb.AssignmentGroup) *pb.AssignTicketsRequest {
	return &pb.AssignTicketsRequest{Assignments: groups}
}

func (s *site) serve(f outside.Function) *pb.FunctionConfig {
	at, stop, err := outside.Serve(s.rest, f, nil)
	s.must(err)
	s.Cleanup(stop)
	return at
}

func proposing(proposals ...*pb.Match) outside.Function {
	return func(_ context.Context, _ *pb.MatchProfile, propose func(*pb.Match) error) error {
		for _, m := range proposals {
			if err := propose(m); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *site) fetchFrom(c *outside.Client, function *pb.FunctionConfig) (matches []*pb.Match, _ error) {
	responses, err := outside.All[*pb.FetchMatchesResponse](s.ctx, c, &pb.FetchMatchesRequest{Config: function, Profile: &pb.MatchProfile{Name: "p"}})
	for _, r := range responses {
		matches = append(matches, r.GetMatch())
	}
	return matches, err
}

// fetch returns what becomes of these proposals.
func (s *site) fetch(proposals ...*pb.Match) []*pb.Match {
	s.Helper()
	matches, err := s.fetchFrom(s.far, s.serve(proposing(proposals...)))
	s.must(err)
	return matches
}

func extension(name string, m proto.Message) map[string]*anypb.Any {
	packed, err := anypb.New(m)
	if err != nil {
		panic(err)
	}
	return map[string]*anypb.Any{name: packed}
}
