package main

import (
	"log/slog"
	"time"

	protoactor "github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/muster/muster/internal/actorsys"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/pass"
)

// bare is protoactor alone, with its own defaults and a node's TLS and gRPC windows.
type bare struct {
	system *protoactor.ActorSystem
	sink   *protoactor.PID
}

var bareSink = protoactor.PropsFromProducer(func() protoactor.Actor { return new(bareCounter) })

type bareCounter struct{ tally pb.Tally }

func (b *bareCounter) Receive(c protoactor.Context) {
	switch c.Message().(type) {
	case *pb.Numbered:
		b.tally.Value++
	case *pb.Note:
		b.tally.Value++
		c.Respond(&pb.Add{Amount: b.tally.Value})
	}
}

func startBare(r *run, secret string, port int) bare {
	keys, err := pass.NewKeys([]string{secret})
	r.check(err)
	server, client := keys.TLS()
	system := protoactor.NewActorSystem(protoactor.WithLoggerFactory(func(*protoactor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	remote.NewRemote(system, remote.Configure("127.0.0.1", port,
		remote.WithEndpointWriterQueueSize(1024),
		remote.WithDialOptions(grpc.WithTransportCredentials(credentials.NewTLS(client))),
		remote.WithServerOptions(grpc.Creds(credentials.NewTLS(server)),
			grpc.StaticStreamWindowSize(actorsys.FlowWindow), grpc.StaticConnWindowSize(actorsys.FlowWindow)),
	)).Start()
	sink, err := system.Root.SpawnNamed(bareSink, "sink")
	r.check(err)
	return bare{system, sink}
}

// at returns the same system, aimed at the sink of another process.
func (b bare) at(addr string) bare { return bare{b.system, protoactor.NewPID(addr, "sink")} }

func (b bare) tell() error {
	b.system.Root.Send(b.sink, told)
	return nil
}

func (b bare) ask() (int64, error) {
	reply, err := b.system.Root.RequestFuture(b.sink, asked, 10*time.Second).Result()
	count, _ := reply.(*pb.Add)
	return count.GetAmount(), err
}
