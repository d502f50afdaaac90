package outside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/muster/muster/proto/openmatch"
)

// Function is a match function.
type Function func(ctx context.Context, profile *pb.MatchProfile, propose func(*pb.Match) error) error

// Evaluator returns the ids of the proposals to accept.
type Evaluator func(proposals []*pb.Match) ([]string, error)

// Serve serves a function and an evaluator on a free loopback port until stop.
func Serve(rest bool, f Function, e Evaluator) (at *pb.FunctionConfig, stop func(), _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	at = &pb.FunctionConfig{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}
	run := func(ctx context.Context, read, send func(proto.Message) error) error {
		request := new(pb.RunRequest)
		if err := read(request); err != nil {
			return err
		}
		return f(ctx, request.GetProfile(), func(m *pb.Match) error { return send(&pb.RunResponse{Proposal: m}) })
	}
	evaluate := func(_ context.Context, read, send func(proto.Message) error) error {
		var proposals []*pb.Match
		for {
			request := new(pb.EvaluateRequest)
			if err := read(request); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			proposals = append(proposals, request.GetMatch())
		}
		ids, err := e(proposals)
		for _, id := range ids {
			err = errors.Join(err, send(&pb.EvaluateResponse{MatchId: id}))
		}
		return err
	}
	if rest {
		mux := http.NewServeMux()
		mux.Handle("POST /v1/matchfunction:run", handler(run))
		mux.Handle("POST /v1/evaluator/matches:evaluate", handler(evaluate))
		server := &http.Server{Handler: mux}
		go func() { _ = server.Serve(listener) }()
		at.Type = pb.FunctionConfig_REST
		return at, func() { _ = server.Close() }, nil
	}
	server := grpc.NewServer()
	server.RegisterService(handler(run).service("openmatch.MatchFunction", "Run", false), nil)
	server.RegisterService(handler(evaluate).service("openmatch.Evaluator", "Evaluate", true), nil)
	go func() { _ = server.Serve(listener) }()
	return at, server.Stop, nil
}

// URL is how Muster's settings name what is served there.
func URL(at *pb.FunctionConfig) string {
	return fmt.Sprintf("%s://%s:%d", []string{"grpc", "http"}[at.GetType()], at.GetHost(), at.GetPort())
}

type handler func(ctx context.Context, read, send func(proto.Message) error) error

func (h handler) service(name, method string, takesStream bool) *grpc.ServiceDesc {
	return &grpc.ServiceDesc{ServiceName: name, Streams: []grpc.StreamDesc{{
		StreamName: method, ServerStreams: true, ClientStreams: takesStream, Handler: func(_ any, s grpc.ServerStream) error {
			return h(s.Context(), func(m proto.Message) error { return s.RecvMsg(m) }, func(m proto.Message) error { return s.SendMsg(m) })
		},
	}}}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lines := json.NewDecoder(r.Body)
	err := h(r.Context(), func(m proto.Message) error {
		var line json.RawMessage
		if err := lines.Decode(&line); err != nil {
			return err
		}
		return protojson.Unmarshal(line, m)
	}, func(m proto.Message) error {
		_, err := fmt.Fprintf(w, "{\"result\":%s}\n", protojson.MarshalOptions{UseProtoNames: true}.Format(m))
		return err
	})
	if err != nil {
		_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"code": 2, "message": err.Error()}})
	}
}

// Pairs is the function that matches each pool's tickets one against one.
func Pairs(c *Client) Function {
	return func(ctx context.Context, profile *pb.MatchProfile, propose func(*pb.Match) error) error {
		for _, pool := range profile.GetPools() {
			pages, err := All[*pb.QueryTicketsResponse](ctx, c, &pb.QueryTicketsRequest{Pool: pool})
			var tickets []*pb.Ticket
			for _, page := range pages {
				tickets = append(tickets, page.GetTickets()...)
			}
			for pair := range slices.Chunk(tickets, 2) {
				if err == nil && len(pair) == 2 {
					err = propose(&pb.Match{MatchId: profile.GetName() + "-" + pair[0].GetId(), MatchProfile: profile.GetName(), MatchFunction: "pairs", Tickets: pair})
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Direct is one turn of a director: it fetches matches, and assigns each to a connection named as the match is.
func Direct(ctx context.Context, c *Client, function *pb.FunctionConfig, profile *pb.MatchProfile) error {
	assign := new(pb.AssignTicketsRequest)
	err := Stream(ctx, c, &pb.FetchMatchesRequest{Config: function, Profile: profile}, func(r *pb.FetchMatchesResponse) bool {
		group := &pb.AssignmentGroup{Assignment: &pb.Assignment{Connection: r.GetMatch().GetMatchId()}}
		for _, t := range r.GetMatch().GetTickets() {
			group.TicketIds = append(group.TicketIds, t.GetId())
		}
		assign.Assignments = append(assign.Assignments, group)
		return true
	})
	_, unassigned := Call[*pb.AssignTicketsResponse](ctx, c, assign)
	return errors.Join(err, unassigned)
}

// Assignment waits for a ticket's first.
func Assignment(ctx context.Context, c *Client, id string) (a *pb.Assignment, _ error) {
	err := Stream(ctx, c, &pb.WatchAssignmentsRequest{TicketId: id}, func(r *pb.WatchAssignmentsResponse) bool {
		a = r.GetAssignment()
		return false
	})
	if a == nil && err == nil {
		err = errors.New("the watch ended without an assignment")
	}
	return a, err
}
