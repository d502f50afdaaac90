package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

const (
	// The clients share their connections, which makes the baseline as fast as it can be.
	apiClients, apiConnections = 4000, 8
	apiRounds                  = 3
	apiWarmUp, apiRound        = time.Second, 5 * time.Second
)

func init() {
	// A ticket waits for about two cycles, so at the default interval these clients could not
	// pass about 8,000 a second. Both are measured.
	parts = append(parts,
		part{"openmatch", "api", func(r *run) { apiRatio(r, "", 25*time.Millisecond) }},
		part{"openmatch", "default-interval", func(r *run) { apiRatio(r, "default_interval_", 250*time.Millisecond) }})
	children["bare-frontend"], children["director"] = serveBareFrontend, direct
}

// apiRatio runs a BattleMgr with this registration interval on real ZooKeeper and Redis, and
// puts the prefix before its figures.
func apiRatio(r *run, prefix string, registration time.Duration) {
	r.needStores()
	set, api, _ := outside.Ports(r)
	rig.StreamStores(r, "open-match.yaml", append(set, fmt.Sprint("openmatch.registration_interval=", registration))...).Run(cluster.BattleMgr)
	bare := outside.Addrs{Frontend: fmt.Sprint("127.0.0.1:", testenv.FreePort(r))}
	testenv.Spawn(r, r.child("bare-frontend", bare.Frontend))
	testenv.Eventually(r, rig.Patience, func() error {
		c, err := net.Dial("tcp", bare.Frontend)
		if err != nil {
			return err
		}
		return c.Close()
	})

	var ours, theirs []float64
	for range apiRounds {
		theirs = append(theirs, assignedPerSecond(r, bare))
		// The director runs only now, since even its empty cycles would slow the baseline.
		director := r.child("director", api.Backend, api.Query)
		exited := testenv.Spawn(r, director)
		ours = append(ours, assignedPerSecond(r, api))
		r.check(director.Process.Kill())
		<-exited
	}
	rate, baseline := percentile(ours, 0.5), percentile(theirs, 0.5)
	r.figures[prefix+"assigned_per_s"], r.figures[prefix+"bare_per_s"] = math.Round(rate), math.Round(baseline)
	r.figures[prefix+"api_ratio"] = math.Round(100*rate/baseline) / 100
}

// assignedPerSecond has each client create a ticket and watch it until it is assigned, over and over.
func assignedPerSecond(r *run, at outside.Addrs) float64 {
	ctx, stop := context.WithCancel(context.Background())
	var (
		assigned atomic.Int64
		clients  sync.WaitGroup
		faults   = make([]error, apiClients)
	)
	at.Backend, at.Query = at.Frontend, at.Frontend // never called
	for connection := range apiConnections {
		c, err := outside.Dial(at)
		r.check(err)
		defer c.Close()
		for i := connection; i < apiClients; i += apiConnections {
			clients.Go(func() {
				request := &pb.CreateTicketRequest{Ticket: &pb.Ticket{SearchFields: &pb.SearchFields{Tags: []string{"ranked"}, DoubleArgs: map[string]float64{"skill": float64(i)}}}}
				for {
					t, err := outside.Call[*pb.Ticket](ctx, c, request)
					if err == nil {
						_, err = outside.Assignment(ctx, c, t.GetId())
					}
					if ctx.Err() != nil {
						return
					} else if faults[i] = err; err != nil {
						return
					}
					assigned.Add(1)
				}
			})
		}
	}
	time.Sleep(apiWarmUp)
	before, began := assigned.Load(), time.Now()
	time.Sleep(apiRound)
	rate := float64(assigned.Load()-before) / time.Since(began).Seconds()
	stop()
	clients.Wait()
	for _, err := range faults {
		r.check(err)
	}
	return rate
}

// direct is a director that fetches without a pause, and its 1v1 function.
func direct(args []string) {
	c, err := outside.Dial(outside.Addrs{Frontend: args[0], Backend: args[0], Query: args[1]})
	var function *pb.FunctionConfig
	if err == nil {
		function, _, err = outside.Serve(false, outside.Pairs(c), nil)
	}
	profile := &pb.MatchProfile{Name: "1v1", Pools: []*pb.Pool{{Name: "ranked", TagPresentFilters: []*pb.TagPresentFilter{{Tag: "ranked"}}}}}
	for err == nil {
		err = outside.Direct(context.Background(), c, function, profile)
	}
	fmt.Fprintln(os.Stderr, "director:", err)
}

// serveBareFrontend answers the clients' two calls at once, and does nothing.
func serveBareFrontend(args []string) {
	const id = "0123456789abcdefghij"
	server, created := grpc.NewServer(), timestamppb.Now()
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "openmatch.FrontendService",
		Methods: []grpc.MethodDesc{{MethodName: "CreateTicket", Handler: func(_ any, _ context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			request := new(pb.CreateTicketRequest)
			err := read(request)
			return &pb.Ticket{Id: id, SearchFields: request.GetTicket().GetSearchFields(), CreateTime: created}, err
		}}},
		Streams: []grpc.StreamDesc{{StreamName: "WatchAssignments", ServerStreams: true, Handler: func(_ any, s grpc.ServerStream) error {
			return errors.Join(s.RecvMsg(new(pb.WatchAssignmentsRequest)), s.SendMsg(&pb.WatchAssignmentsResponse{Assignment: &pb.Assignment{Connection: "1v1-" + id}}))
		}}},
	}, nil)
	listener, err := net.Listen("tcp", args[0])
	if err == nil {
		err = server.Serve(listener)
	}
	fmt.Fprintln(os.Stderr, "bare frontend:", err)
}
