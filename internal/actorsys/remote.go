package actorsys

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	redial "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// The one method of a node's port takes a stream of batches, and never answers:
	// acknowledgements ride on the batches that go the other way.
	postService, postMethod = "muster.node.v1.Post", "Carry"
	// The largest batch is a move.
	maxBatch = 2 * (maxMovedState + 4*mailboxBytes)
	// FlowWindow is fixed, which spares the ping with which gRPC would measure each exchange.
	FlowWindow = 4 << 20
)

// ListenOptions say where and how a node takes mail from others.
type ListenOptions struct {
	Bind string
	// Port 0 takes any.
	Port int
	// Advertise returns the HOST:PORT at which others reach the bound port.
	Advertise      func(port int) string
	Server, Client *tls.Config
	Log            *slog.Logger
}

// remoteTransport is a gRPC stream to each peer, under mutual TLS.
type remoteTransport struct {
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	addr    string
	server  *grpc.Server
	dialing []grpc.DialOption
	log     *slog.Logger
	often   *rate.Sometimes
	receive atomic.Pointer[func(*nodev1.Batch)]
}

// Listen opens the node's port.
func Listen(o ListenOptions) (Transport, error) {
	port, err := net.Listen("tcp", net.JoinHostPort(o.Bind, strconv.Itoa(o.Port)))
	if err != nil {
		return nil, err
	}
	t := &remoteTransport{addr: o.Advertise(port.Addr().(*net.TCPAddr).Port), log: o.Log, often: &rate.Sometimes{Interval: 10 * time.Second}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.dialing = []grpc.DialOption{
		grpc.WithTransportCredentials(&reporting{credentials.NewTLS(o.Client), o.Log, t.often}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           redial.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithNoProxy(),
		grpc.WithDisableServiceConfig(),
	}
	t.server = grpc.NewServer(
		grpc.Creds(credentials.NewTLS(o.Server)),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.MaxRecvMsgSize(maxBatch),
		grpc.StaticStreamWindowSize(FlowWindow),
		grpc.StaticConnWindowSize(FlowWindow),
	)
	t.server.RegisterService(&grpc.ServiceDesc{
		ServiceName: postService,
		Streams:     []grpc.StreamDesc{{StreamName: postMethod, ClientStreams: true, Handler: t.takeIn}},
	}, nil)
	go func() {
		if err := t.server.Serve(port); err != nil && t.ctx.Err() == nil {
			o.Log.Error("the port for other nodes has closed", "error", err)
		}
	}()
	return t, nil
}

func (t *remoteTransport) Addr() string                      { return t.addr }
func (t *remoteTransport) serve(receive func(*nodev1.Batch)) { t.receive.Store(&receive) }

// Close flushes nothing.
func (t *remoteTransport) Close() {
	t.cancel()
	t.server.Stop()
}

// takeIn hands over batches on the stream's own goroutine.
func (t *remoteTransport) takeIn(_ any, stream grpc.ServerStream) error {
	for {
		b := new(nodev1.Batch)
		if err := stream.RecvMsg(b); err != nil {
			return err
		}
		if receive := t.receive.Load(); receive != nil {
			(*receive)(b)
		}
	}
}

func (t *remoteTransport) dial(addr string, pull func() *nodev1.Batch) line {
	l := &remoteLine{transport: t, addr: addr, pull: pull, kicks: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancel(t.ctx)
	return l
}

// remoteLine queues nothing: it pulls a batch at the moment when it can write one.
type remoteLine struct {
	transport *remoteTransport
	addr      string
	pull      func() *nodev1.Batch
	ctx       context.Context
	cancel    context.CancelFunc
	kicks     chan struct{}
	start     sync.Once
}

func (l *remoteLine) hangUp() { l.cancel() }

func (l *remoteLine) kick() {
	l.start.Do(func() { go l.run() })
	select {
	case l.kicks <- struct{}{}:
	default:
	}
}

func (l *remoteLine) run() {
	conn, err := grpc.NewClient("passthrough:///"+l.addr, l.transport.dialing...)
	if err != nil {
		l.transport.log.Error("another node's address cannot be dialled", "addr", l.addr, "error", err)
		return
	}
	defer conn.Close()
	// A kick or a batch that goes down with its stream is made up for by the peer's probes.
	for l.kicked(l.ctx) {
		l.write(conn)
	}
}

// write opens a stream, and feeds it until it breaks.
func (l *remoteLine) write(conn *grpc.ClientConn) {
	ctx, broken := context.WithCancel(l.ctx)
	defer broken()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, "/"+postService+"/"+postMethod,
		grpc.WaitForReady(true), grpc.MaxRetryRPCBufferSize(0))
	if err != nil {
		return
	}
	go func() {
		// This returns only at the stream's end. A cut connection is no news.
		if err := stream.RecvMsg(new(nodev1.Batch)); status.Code(err) != codes.Canceled && status.Code(err) != codes.Unavailable {
			l.transport.often.Do(func() { l.transport.log.Warn("another node refuses this one's mail", "addr", l.addr, "error", err) })
		}
		broken()
	}()
	for more := true; more; more = l.kicked(ctx) {
		if b := l.pull(); b != nil && stream.SendMsg(b) != nil {
			return
		}
	}
}

// kicked waits for a kick, and is false if ctx ends first.
func (l *remoteLine) kicked(ctx context.Context) bool {
	select {
	case <-l.kicks:
		return true
	case <-ctx.Done():
		return false
	}
}

// reporting logs a failed handshake, which gRPC would retry in silence.
type reporting struct {
	credentials.TransportCredentials
	log   *slog.Logger
	often *rate.Sometimes
}

func (r *reporting) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := r.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err != nil && ctx.Err() == nil {
		r.often.Do(func() {
			r.log.Warn("no secure connection to another node; if this lasts, check that both have the same cluster.secret", "addr", authority, "error", err)
		})
	}
	return conn, info, err
}

func (r *reporting) Clone() credentials.TransportCredentials {
	return &reporting{r.TransportCredentials.Clone(), r.log, r.often}
}
