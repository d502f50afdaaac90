package openmatch

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

func TestATicketGetsANewIDAndItsTimeAndKeepsTheRest(t *testing.T) {
	overBoth(t, func(s *site) {
		given := &pb.Ticket{
			Id: "mine", SearchFields: &pb.SearchFields{DoubleArgs: map[string]float64{"x": math.NaN()}, Tags: []string{"mode.demo"}},
			Extensions: extension("e", wrapperspb.Int32(1)), PersistentField: extension("p", wrapperspb.Bool(true)),
		}
		request := &pb.CreateTicketRequest{Ticket: given}
		first, second := ask[*pb.Ticket](s, s.far, request), ask[*pb.Ticket](s, s.far, request)
		if len(first.GetId()) != 20 || first.GetId() == second.GetId() || time.Since(first.GetCreateTime().AsTime()).Abs() > patience {
			s.Fatalf("got %v and %v", first, second)
		}
		given.Id, given.CreateTime = first.GetId(), first.GetCreateTime()
		if got := ask[*pb.Ticket](s, s.near, &pb.GetTicketRequest{TicketId: first.GetId()}); !proto.Equal(got, given) || !proto.Equal(first, given) {
			s.Fatalf("got %v, want %v", got, given)
		}
		for range 2 {
			s.must(s.try(&pb.DeleteTicketRequest{TicketId: first.GetId()}))
			s.wantActive(second)
		}
	})
}

func TestAssignmentsOverwriteAndMissingTicketsDoNotStopTheRest(t *testing.T) {
	overBoth(t, func(s *site) {
		all := s.tickets(3)
		a, b, gone := all[0].GetId(), all[1].GetId(), strings.Repeat("z", idLength)
		s.must(s.try(assigning()))
		s.wantCode(s.try(assigning(assignment("x", a), &pb.AssignmentGroup{TicketIds: []string{b}})), codes.InvalidArgument, "assignment")
		s.wantCode(s.try(assigning(assignment("x", a, b), assignment("y", a))), codes.InvalidArgument, "twice")
		s.wantCode(s.try(assigning(assignment("x"), assignment("y"))), codes.InvalidArgument, "id")
		s.wantActive(all...)

		s.must(s.try(assigning(assignment("first", a), assignment("nobody"))))
		var failed []string
		for _, f := range ask[*pb.AssignTicketsResponse](s, s.far, assigning(assignment("second", "short", a, gone, b))).GetFailures() {
			failed = append(failed, f.GetTicketId()+" "+f.GetCause().String())
		}
		if !slices.Equal(failed, []string{"short TICKET_NOT_FOUND", gone + " TICKET_NOT_FOUND"}) || s.connectionOf(all[0])+s.connectionOf(all[1]) != "secondsecond" {
			s.Fatalf("the failures are %v", failed)
		}
		s.must(errors.Join(s.try(&pb.ReleaseTicketsRequest{}), s.try(&pb.ReleaseTicketsRequest{TicketIds: []string{a, gone, ""}}), s.try(&pb.ReleaseAllTicketsRequest{})))
		s.wantActive(all[2])
	})
}

// watch returns each connection that a watcher hears, and last the code that ends it.
func (s *site) watch(c *outside.Client, t *pb.Ticket) (hear func(string)) {
	heard := make(chan string, 10)
	go func() {
		heard <- status.Code(outside.Stream(s.ctx, c, &pb.WatchAssignmentsRequest{TicketId: t.GetId()}, func(r *pb.WatchAssignmentsResponse) bool {
			heard <- r.GetAssignment().GetConnection()
			return true
		})).String()
	}()
	return func(want string) {
		s.Helper()
		if got := <-heard; got != want {
			s.Fatalf("the watcher heard %q, want %q", got, want)
		}
	}
}

func TestAWatcherOnAnyNodeHearsEachChangeUntilTheTicketIsDeleted(t *testing.T) {
	overBoth(t, func(s *site) {
		ticket := s.tickets(1)[0]
		watchers := []func(string){s.watch(s.near, ticket), s.watch(s.far, ticket)}
		for _, connection := range []string{"first", "second"} {
			for range 2 { // the same again is no change
				s.must(s.try(assigning(assignment(connection, ticket.GetId()))))
			}
			for _, hear := range watchers {
				hear(connection)
			}
		}
		watchers = append(watchers, s.watch(s.far, ticket))
		watchers[2]("second")
		s.must(s.try(&pb.DeleteTicketRequest{TicketId: ticket.GetId()}))
		for _, hear := range watchers {
			hear("NotFound")
		}
	})
}

func TestAWatchEndsWhenItsTicketExpiresOrRedisForgets(t *testing.T) {
	s := newSite(t, false, "assigned_delete_timeout=2s")
	all := s.tickets(2)
	expires, forgotten := s.watch(s.far, all[0]), s.watch(s.far, all[1])
	s.must(s.try(assigning(assignment("game", all[0].GetId()))))
	expires("game")
	expires("NotFound")
	s.redis.Wipe()
	forgotten("NotFound")
	s.wantActive(s.tickets(1)...)
}

func TestAWatchWhoseCallerGoesIsAbortedOnTheServer(t *testing.T) {
	s := newSite(t, false)
	id := s.tickets(1)[0].GetId()
	s.must(s.try(assigning(assignment("game", id))))
	request := &pb.WatchAssignmentsRequest{TicketId: id}
	s.wantCode(s.api.watchAssignments(s.ctx, request, func(*pb.WatchAssignmentsResponse) error { return io.ErrClosedPipe }), codes.Aborted, "sent")
	ctx, cancel := context.WithCancel(s.ctx)
	s.wantCode(s.api.watchAssignments(ctx, request, func(*pb.WatchAssignmentsResponse) error { cancel(); return nil }), codes.Aborted, "stopped")
}

func TestQueriesComeInPagesAndAnEmptyOneHasNoMessage(t *testing.T) {
	overBoth(t, func(s *site) {
		pages := func() (sizes []int) {
			tickets, err := outside.All[*pb.QueryTicketsResponse](s.ctx, s.far, &pb.QueryTicketsRequest{Pool: &pb.Pool{}})
			s.must(err)
			for _, page := range tickets {
				sizes = append(sizes, len(page.GetTickets()))
			}
			return sizes
		}
		if got := pages(); got != nil {
			s.Fatalf("with no tickets: %v", got)
		}
		if s.wantActive(s.tickets(21)...); !slices.Equal(pages(), []int{10, 10, 1}) {
			s.Fatalf("the pages have %v", pages())
		}
	}, "query_page_size=1")
}

func TestLargeTicketsPassBetweenNodesAndToADefaultClient(t *testing.T) {
	s := newSite(t, false)
	large := &pb.Ticket{Extensions: extension("e", wrapperspb.Bytes(make([]byte, maxItem-200)))}
	var matches []*pb.Match
	for range 80 {
		ticket := ask[*pb.Ticket](s, s.far, &pb.CreateTicketRequest{Ticket: large})
		matches = append(matches, &pb.Match{MatchId: ticket.GetId(), Tickets: []*pb.Ticket{ticket}})
	}
	pages, err := outside.All[*pb.QueryTicketsResponse](s.ctx, s.far, &pb.QueryTicketsRequest{Pool: &pb.Pool{}})
	if err != nil || len(pages) != 2 || len(pages[0].GetTickets())+len(pages[1].GetTickets()) != 80 || len(s.fetch(matches...)) != 80 {
		t.Fatalf("%d pages: %v", len(pages), err)
	}
}

func TestEachBadRequestHasItsCode(t *testing.T) {
	overBoth(t, func(s *site) {
		now, big := timestamppb.Now(), &pb.SearchFields{Tags: []string{strings.Repeat("x", maxItem)}}
		function := &pb.FunctionConfig{Host: "127.0.0.1", Port: int32(testenv.FreePort(s))}
		invalid := []proto.Message{
			&pb.CreateTicketRequest{}, &pb.CreateTicketRequest{Ticket: &pb.Ticket{Assignment: &pb.Assignment{}}}, &pb.CreateTicketRequest{Ticket: &pb.Ticket{CreateTime: now}},
			&pb.CreateBackfillRequest{}, &pb.CreateBackfillRequest{Backfill: &pb.Backfill{CreateTime: now}},
			&pb.UpdateBackfillRequest{}, &pb.UpdateBackfillRequest{Backfill: &pb.Backfill{}}, &pb.AcknowledgeBackfillRequest{BackfillId: "b"},
			&pb.QueryTicketsRequest{}, &pb.QueryTicketIdsRequest{}, &pb.QueryBackfillsRequest{},
			&pb.FetchMatchesRequest{Profile: &pb.MatchProfile{}}, &pb.FetchMatchesRequest{Config: function},

			&pb.CreateTicketRequest{Ticket: &pb.Ticket{SearchFields: big}}, &pb.CreateBackfillRequest{Backfill: &pb.Backfill{SearchFields: big}},
			&pb.UpdateBackfillRequest{Backfill: &pb.Backfill{Id: "b", SearchFields: big}}, assigning(assignment(big.GetTags()[0], "t")),
			&pb.QueryTicketsRequest{Pool: &pb.Pool{TagPresentFilters: slices.Repeat([]*pb.TagPresentFilter{{}}, maxFilters+1)}},
			&pb.FetchMatchesRequest{Config: function, Profile: &pb.MatchProfile{Name: strings.Repeat("x", maxProfile)}},
		}
		if !s.rest { // these have no path or no JSON
			invalid = append(invalid, &pb.DeleteBackfillRequest{}, &pb.AcknowledgeBackfillRequest{Assignment: &pb.Assignment{}},
				&pb.QueryTicketsRequest{Pool: &pb.Pool{CreatedBefore: &timestamppb.Timestamp{Nanos: -1}}},
				&pb.QueryBackfillsRequest{Pool: &pb.Pool{CreatedAfter: &timestamppb.Timestamp{Seconds: math.MaxInt64}}})
		}
		s.tickets(2)
		for code, requests := range map[codes.Code][]proto.Message{
			codes.InvalidArgument: invalid,
			codes.NotFound: {
				&pb.GetTicketRequest{TicketId: "t"}, &pb.GetTicketRequest{TicketId: strings.Repeat("é", 2000)}, &pb.WatchAssignmentsRequest{TicketId: "t"}, &pb.GetBackfillRequest{BackfillId: "b"},
				&pb.UpdateBackfillRequest{Backfill: &pb.Backfill{Id: "b"}}, &pb.AcknowledgeBackfillRequest{BackfillId: "b", Assignment: &pb.Assignment{}},
			},
			codes.Unknown: {
				&pb.FetchMatchesRequest{Config: function, Profile: &pb.MatchProfile{}},
				&pb.FetchMatchesRequest{Config: &pb.FunctionConfig{Host: "127.0.0.1", Port: function.GetPort(), Type: 7}, Profile: &pb.MatchProfile{}},
			},
			codes.ResourceExhausted: {
				&pb.CreateTicketRequest{Ticket: &pb.Ticket{}}, &pb.CreateBackfillRequest{Backfill: &pb.Backfill{}},
				&pb.ReleaseTicketsRequest{TicketIds: []string{strings.Repeat("x", maxRequest)}},
			},
		} {
			for _, request := range requests {
				if err := s.try(request); status.Code(err) != code {
					s.Errorf("%T %.80v: got %v, want %v", request, request, err, code)
				}
			}
		}
	}, "max_tickets=2")
}

func TestAStoreThatRefusesIsInternalAndOneThatIsAwayUnavailable(t *testing.T) {
	overBoth(t, func(s *site) {
		create := &pb.CreateTicketRequest{Ticket: &pb.Ticket{}}
		redis, prefix := directory.Client(s.env.Directory), s.env.Directory.Prefix()
		s.must(redis.Set(s.ctx, prefix+"openmatch:v1", "not a hash", 0).Err())
		s.wantCode(s.try(create), codes.Internal, "Redis")
		s.redis.Close()
		testenv.Eventually(s, patience, func() error {
			if err := s.try(create); status.Code(err) != codes.Unavailable {
				return errors.Join(errors.New("not Unavailable"), err)
			}
			return nil
		})
	})
}

func TestACallerOutsideAllowIsRefused(t *testing.T) {
	overBoth(t, func(s *site) {
		for _, request := range []proto.Message{&pb.CreateTicketRequest{Ticket: &pb.Ticket{}}, &pb.ReleaseAllTicketsRequest{}, &pb.QueryTicketsRequest{Pool: &pb.Pool{}}} {
			s.wantCode(s.try(request), codes.PermissionDenied, "openmatch.allow")
		}
	}, "allow=127.0.0.2")
}

func TestTheJSONIsOpenMatchs(t *testing.T) {
	s := newSite(t, true)
	want := func(method, addr, path, body string, code int, parts ...string) {
		t.Helper()
		request, err := http.NewRequestWithContext(s.ctx, method, "http://"+addr+path, strings.NewReader(body))
		s.must(err)
		if code == http.StatusForbidden {
			request.Header.Set("Sec-Fetch-Site", "cross-site")
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		s.must(err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		s.must(err)
		got := strings.ReplaceAll(string(text), " ", "") // which protojson scatters
		if response.StatusCode != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("%s %s: got %d %s, want %d with %q", method, path, response.StatusCode, text, code, parts)
		}
	}
	const tickets = "/v1/frontendservice/tickets"
	at := s.farREST
	packed := func(url, value string) string {
		return `{"ticket":{"extensions":{"e":{"@type":"type.googleapis.com/` + url + `","value":` + value + `}}}}`
	}
	want("POST", at.Frontend, tickets, `{"ticket":{"searchFields":{"doubleArgs":{"x":"NaN"}},"later":1}}`, 200, `"search_fields":{"double_args":{"x":"NaN"}},"create_time":"`)
	want("POST", at.Frontend, tickets, packed("google.protobuf.Struct", `{"a":1}`), 200, `"value":{"a":1}`)
	want("POST", at.Frontend, tickets, packed("google.protobuf.Int64Value", `"7"`), 200, `"value":"7"`)
	want("POST", at.Frontend, tickets, packed("game.Unknown", `1`), 400, `{"code":3,"message":"`)
	want("POST", at.Frontend, tickets, `{"ticket":`, 400)
	want("POST", at.Frontend, tickets, `{"ticket":{}}`, 403)
	want("POST", at.Frontend, "/v1/frontendservice/backfills", `{"backfill":{}}`, 200, `"generation":"1"`)
	want("GET", at.Frontend, tickets+"/%ff", "", 404, `{"code":5,`)
	want("GET", at.Frontend, tickets+"/none/assignments", "", 404, `{"error":{"code":5,`)
	want("POST", at.Query, "/v1/queryservice/ticketids:query", `{"pool":{}}`, 200, `{"result":{"ids":["`, "\"]}}\n")
	want("POST", at.Backend, "/v1/backendservice/tickets:releaseall", "", 200, "{}")
	want("POST", at.Backend, "/v1/backendservice/matches:fetch", `{"config":{"host":"127.0.0.1","type":7},"profile":{}}`, 500, `{"error":{"code":2,`)
	for _, addr := range []string{at.Frontend, at.Backend, at.Query} {
		want("GET", addr, "/healthz", "", 200)
	}

	// Over gRPC the server need not know an extension's type.
	c, err := outside.Dial(s.farGRPC)
	s.must(err)
	defer c.Close()
	own := ask[*pb.Ticket](s, c, &pb.CreateTicketRequest{Ticket: &pb.Ticket{Extensions: map[string]*anypb.Any{"e": {TypeUrl: "type.googleapis.com/game.Unknown"}}}})
	want("GET", at.Frontend, tickets+"/"+own.GetId(), "", 500, "gRPC")
}
