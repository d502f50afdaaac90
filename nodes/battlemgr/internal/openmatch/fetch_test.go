package openmatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

func TestAcceptedMatchesArePassedOnUncheckedAndUnchangedAndTheirTicketsArePending(t *testing.T) {
	overBoth(t, func(s *site) {
		all := s.tickets(4)
		s.must(s.try(&pb.DeleteTicketRequest{TicketId: all[1].GetId()}))
		proposals := []*pb.Match{
			{MatchId: "with a deleted ticket", Tickets: all[:2], AllocateGameserver: true},
			{MatchId: "with none", MatchProfile: "mine", MatchFunction: "mine"},
			{MatchId: "with a stranger", Tickets: []*pb.Ticket{{Id: "stranger"}, all[2]}},
		}
		for range 2 { // the second time its tickets are not active
			if got := s.fetch(proposals...); !slices.EqualFunc(got, proposals, func(a, b *pb.Match) bool { return proto.Equal(a, b) }) {
				s.Fatalf("got %v", got)
			}
			s.wantActive(all[3])
		}
		if s.connectionOf(all[0]) != "" {
			s.Fatal("a pending ticket has an assignment")
		}
		s.must(s.try(&pb.ReleaseTicketsRequest{TicketIds: idsOf(all[0])}))
		s.wantActive(all[0], all[3])
		s.must(s.try(&pb.ReleaseAllTicketsRequest{}))
		s.wantActive(all[0], all[2], all[3])
	})
}

func TestAPendingTicketTurnsActiveByItself(t *testing.T) {
	s := newSite(t, false, "pending_release_timeout=50ms")
	s.fetch(&pb.Match{MatchId: "m", Tickets: s.tickets(1)})
	testenv.Eventually(t, patience, func() error {
		if len(s.active()) == 0 {
			return errors.New("it is pending")
		}
		return nil
	})
}

// fetchAll calls the functions at once, through both nodes in turn.
func (s *site) fetchAll(functions ...outside.Function) ([][]*pb.Match, []error) {
	matches, errs := make([][]*pb.Match, len(functions)), make([]error, len(functions))
	var calls sync.WaitGroup
	for i, f := range functions {
		at := s.serve(f)
		calls.Go(func() { matches[i], errs[i] = s.fetchFrom([]*outside.Client{s.near, s.far}[i%2], at) })
	}
	calls.Wait()
	return matches, errs
}

func TestCallsThroughAllNodesShareACycleAndABrokenFunctionFailsOnlyItsOwn(t *testing.T) {
	overBoth(t, func(s *site) {
		all, cancelled := s.tickets(3), make(chan struct{})
		matches, errs := s.fetchAll(
			proposing(scored("low", 1, all[0].GetId(), all[1].GetId())), proposing(scored("high", 2, all[1].GetId())),
			func(ctx context.Context, _ *pb.MatchProfile, _ func(*pb.Match) error) error {
				<-ctx.Done()
				close(cancelled)
				return nil
			},
			func(_ context.Context, _ *pb.MatchProfile, propose func(*pb.Match) error) error {
				return errors.Join(propose(scored("failed", 3, all[1].GetId())), errors.New("out of ideas"))
			},
			proposing(scored("same", 3, all[2].GetId()), scored("same", 3)),
		)
		if s.must(errors.Join(errs[:2]...)); len(matches[0]) != 0 || len(matches[1]) != 1 {
			s.Fatalf("the matches are %v", matches)
		}
		s.wantCode(errs[2], codes.Unknown, "proposal_collection_interval")
		s.wantCode(errs[3], codes.Unknown, "out of ideas")
		s.wantCode(errs[4], codes.Unknown, "twice")
		s.wantActive(all[0], all[2])
		<-cancelled
	}, "registration_interval=2s", "proposal_collection_interval=2s")
}

func TestEndlessAndOversizedProposalsFailTheirCall(t *testing.T) {
	overBoth(t, func(s *site) {
		for limit, size := range map[string]int{"MiB": maxMatch - 100, "KiB": maxMatch} {
			_, err := s.fetchFrom(s.far, s.serve(func(_ context.Context, _ *pb.MatchProfile, propose func(*pb.Match) error) (err error) {
				for i, filler := 0, strings.Repeat("x", size); err == nil; i++ {
					err = propose(&pb.Match{MatchId: fmt.Sprint(i), MatchProfile: filler})
				}
				return err
			}))
			s.wantCode(err, codes.Unknown, limit)
		}
	}, "proposal_collection_interval=1m")
	s := newSite(t, false, "proposal_collection_interval=1m")
	_, err := s.fetchFrom(s.far, s.serve(func(_ context.Context, _ *pb.MatchProfile, propose func(*pb.Match) error) (err error) {
		for i := 0; err == nil; i++ {
			err = propose(&pb.Match{MatchId: fmt.Sprint(i)})
		}
		return err
	}))
	s.wantCode(err, codes.Unknown, "100000 proposals")
}

func TestACallerThatGoesCancelsItsFunction(t *testing.T) {
	s := newSite(t, false, "proposal_collection_interval=1h")
	ctx, cancel := context.WithCancel(s.ctx)
	at := s.serve(func(own context.Context, _ *pb.MatchProfile, _ func(*pb.Match) error) error {
		cancel()
		<-own.Done()
		return nil
	})
	_, err := outside.All[*pb.FetchMatchesResponse](ctx, s.far, &pb.FetchMatchesRequest{Config: at, Profile: &pb.MatchProfile{}})
	s.wantCode(err, codes.Canceled, "")
	s.fetch() // the next cycle need not wait for it
}

func TestACycleThatItsNodeLeavesBehindIsUnavailableAndHoldsNoTicket(t *testing.T) {
	overBoth(t, func(s *site) {
		all := s.tickets(2)
		_, err := s.fetchFrom(s.far, s.serve(func(ctx context.Context, _ *pb.MatchProfile, propose func(*pb.Match) error) error {
			go s.stops[0]()
			node.WaitUntil(ctx, func() bool {
				host, _ := s.api.exchangeNode(s.api.node.Context())
				return host.ID == s.api.node.Entry.ID
			})
			return propose(&pb.Match{MatchId: "late", Tickets: all})
		}))
		s.wantCode(err, codes.Unavailable, "")
		s.stops[0]()
		s.near = s.far
		testenv.Eventually(s, patience, func() error { return s.try(&pb.ReleaseTicketsRequest{TicketIds: []string{newID()}}) })
		s.wantActive(all...)
	})
}

func TestAnEvaluatorServedOutsideDecides(t *testing.T) {
	for _, rest := range []bool{false, true} {
		at, stop, err := outside.Serve(rest, nil, func(proposals []*pb.Match) ([]string, error) {
			if len(proposals) == 0 {
				return nil, errors.New("nothing to do")
			}
			return strings.Fields(proposals[0].GetMatchProfile()), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer stop()
		s := newSite(t, rest, "evaluator="+outside.URL(at))
		ticket := s.tickets(1)
		propose := func(choice string) ([]*pb.Match, error) {
			return s.fetchFrom(s.far, s.serve(proposing(&pb.Match{MatchId: "a", MatchProfile: choice}, &pb.Match{MatchId: "b", Tickets: ticket}, &pb.Match{MatchId: "c", Tickets: ticket})))
		}
		for choice, text := range map[string]string{"b x": "nobody proposed", "a b c a a a": "twice"} {
			_, err = propose(choice)
			s.wantCode(err, codes.Unknown, text)
		}
		_, err = s.fetchFrom(s.far, s.serve(proposing()))
		s.wantCode(err, codes.Unknown, "nothing to do")
		s.wantActive(ticket...)
		if got, err := propose("c b"); err != nil || len(got) != 2 { // only the evaluator prevents overlap
			t.Fatalf("got %v, %v", got, err)
		}
	}
}

func restFunction(t *testing.T, handler http.HandlerFunc) *pb.FunctionConfig {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	at := netip.MustParseAddrPort(server.Listener.Addr().String())
	return &pb.FunctionConfig{Host: at.Addr().String(), Port: int32(at.Port()), Type: pb.FunctionConfig_REST}
}

func TestARESTFunctionGetsCamelCaseAndMayBeSlowAndSendUnknownFields(t *testing.T) {
	s := newSite(t, false)
	at := restFunction(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/matchfunction:run" || !strings.Contains(string(body), `"tagPresentFilters"`) {
			t.Errorf("%s got %s", r.URL, body)
		}
		time.Sleep(fetchWait + 200*time.Millisecond)
		_, _ = io.WriteString(w, `{"result":{"proposal":{"match_id":"a","later":1}},"more":2}`+"\n"+`{"result":{"proposal":{"matchId":"b"}}}`)
	})
	profile := &pb.MatchProfile{Pools: []*pb.Pool{{TagPresentFilters: []*pb.TagPresentFilter{{Tag: "t"}}}}}
	if got, err := outside.All[*pb.FetchMatchesResponse](s.ctx, s.far, &pb.FetchMatchesRequest{Config: at, Profile: profile}); err != nil || len(got) != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestOnlyListedHostsAreDialled(t *testing.T) {
	var calls atomic.Int32
	elsewhere := restFunction(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) })
	s := newSite(t, false, "function_hosts=[localhost, 127.0.0.2]")
	_, err := s.fetchFrom(s.far, elsewhere)
	s.wantCode(err, codes.PermissionDenied, "function_hosts")
	s = newSite(t, false)
	_, err = s.fetchFrom(s.far, restFunction(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, outside.URL(elsewhere), http.StatusTemporaryRedirect)
	}))
	if s.wantCode(err, codes.Unknown, "307"); calls.Load() > 0 {
		t.Error("the other function was called")
	}

	hosts := make(Hosts, 4)
	for i, text := range []string{"Mmf.example", "*.svc.example", "10.0.0.0/8", "::1"} {
		s.must(hosts[i].UnmarshalText([]byte(text)))
	}
	for host, want := range map[string]bool{
		"mmf.EXAMPLE": true, "a.b.svc.example": true, "10.1.2.3": true, "::1": true,
		"": false, "svc.example": false, "xsvc.example": false, "x/.svc.example": false, "x@a.svc.example": false, "unix:a.svc.example": false, "11.0.0.1": false, "::1%x": false,
		"\u0130.svc.example": false, "\u212a.svc.example": false,
	} {
		if hosts.Allows(host) != want {
			t.Errorf("%q is allowed: %v", host, !want)
		}
	}
}

func TestSoManyFetchesMayBeUnderWay(t *testing.T) {
	s := newSite(t, false)
	request := &pb.FetchMatchesRequest{Config: &pb.FunctionConfig{Host: "127.0.0.1", Port: int32(testenv.FreePort(t))}, Profile: &pb.MatchProfile{}}
	s.api.fetches.mu.Lock()
	s.api.fetches.byID = map[string]*remoteCall{}
	for i := range maxFetches - 1 {
		s.api.fetches.byID[fmt.Sprint(i)] = nil
	}
	s.api.fetches.mu.Unlock()
	s.must(s.api.beginFetch("last", request))
	s.wantCode(s.api.beginFetch("over", request), codes.ResourceExhausted, "under way")
}
