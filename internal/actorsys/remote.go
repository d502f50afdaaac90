package actorsys

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	protoactor "github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	postOffice = "muster"
	// protoactor joins this many batches into one gRPC message and drops them all,
	// unreported, if that is over the receiver's limit. The largest batch is a move.
	batchesPerWrite = 4
	maxWrite        = batchesPerWrite * (maxMovedState + 4*mailboxBytes)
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

// remoteTransport is protoactor's remote layer: gRPC streams under mutual TLS.
type remoteTransport struct {
	system  *protoactor.ActorSystem
	remote  *remote.Remote
	addr    string
	receive atomic.Pointer[func(*nodev1.Batch)]
	dialled sync.Map // addresses
	closed  atomic.Bool
}

// Listen opens the node's port.
func Listen(o ListenOptions) (Transport, error) {
	// protoactor must know its address before it binds, so a free port is found first
	// and may be taken meanwhile.
	var err error
	for range 5 {
		var probe net.Listener
		if probe, err = net.Listen("tcp", net.JoinHostPort(o.Bind, strconv.Itoa(o.Port))); err != nil {
			break
		}
		port := probe.Addr().(*net.TCPAddr).Port
		_ = probe.Close()
		t := &remoteTransport{system: newEngine(), addr: o.Advertise(port)}
		if err = t.start(o, port); err == nil {
			return t, nil
		}
	}
	return nil, err
}

func (o ListenOptions) config(port int) *remote.Config {
	host := o.Bind
	if ip := net.ParseIP(host); ip != nil && ip.To4() == nil {
		host = "[" + host + "]" // protoactor joins host and port with a bare colon
	}
	config := remote.Configure(host, port,
		remote.WithAdvertisedHost(o.Advertise(port)),
		remote.WithEndpointWriterBatchSize(batchesPerWrite),
		remote.WithEndpointWriterQueueSize(16),
		remote.WithEndpointManagerQueueSize(1024),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(&reporting{TransportCredentials: credentials.NewTLS(o.Client), log: o.Log, often: &rate.Sometimes{Interval: 10 * time.Second}}),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second}),
			grpc.WithNoProxy(),
			grpc.WithDisableServiceConfig(),
		),
		remote.WithServerOptions(
			grpc.Creds(credentials.NewTLS(o.Server)),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}),
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
			grpc.ConnectionTimeout(10*time.Second),
			grpc.MaxRecvMsgSize(maxWrite),
			grpc.StaticStreamWindowSize(FlowWindow),
			grpc.StaticConnWindowSize(FlowWindow),
			grpc.StreamInterceptor(survivePanic),
			grpc.UnaryInterceptor(refuseUnary),
		),
	)
	config.MaxRetryCount = 1 // a failed dial costs 2 s; the peer's probes dial again
	return config
}

// starting orders the nodes of one process, since protoactor sets gRPC's global logger for each.
var starting sync.Mutex

func (t *remoteTransport) start(o ListenOptions, port int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	t.system.ProcessRegistry.Add(t, postOffice)
	t.remote = remote.NewRemote(t.system, o.config(port))
	starting.Lock()
	defer starting.Unlock()
	t.remote.Start()
	return nil
}

// reporting logs a failed handshake, which protoactor would retry in silence.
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

// survivePanic ends only the stream when protoactor meets a type that it does not know.
func survivePanic(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "%v", cause)
		}
	}()
	return handle(srv, stream)
}

// refuseUnary shuts protoactor's diagnostic calls, which panic.
func refuseUnary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "not served")
}

func (t *remoteTransport) Addr() string                      { return t.addr }
func (t *remoteTransport) engine() *protoactor.ActorSystem   { return t.system }
func (t *remoteTransport) serve(receive func(*nodev1.Batch)) { t.receive.Store(&receive) }

// Close avoids protoactor's graceful shutdown, which races with senders and flushes nothing.
func (t *remoteTransport) Close() {
	if t.closed.Swap(true) {
		return
	}
	t.remote.Shutdown(false)
	t.dialled.Range(func(addr, _ any) bool {
		t.hangUp(addr.(string))
		return true
	})
}

func (t *remoteTransport) hangUp(addr string) {
	t.dialled.Delete(addr)
	t.system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: addr})
}

// SendUserMessage makes the transport a protoactor process without a mailbox, so a
// batch is taken in on the connection's own goroutine.
func (t *remoteTransport) SendUserMessage(_ *protoactor.PID, message any) {
	if b, ok := message.(*nodev1.Batch); ok {
		if receive := t.receive.Load(); receive != nil {
			(*receive)(b)
		}
	}
}

// SendSystemMessage implements protoactor's Process.
func (t *remoteTransport) SendSystemMessage(*protoactor.PID, any) {}

// Stop implements protoactor's Process.
func (t *remoteTransport) Stop(*protoactor.PID) {}

func (t *remoteTransport) dial(addr string, pull func() *nodev1.Batch) line {
	t.dialled.Store(addr, nil)
	return &remoteLine{t, protoactor.NewPID(addr, postOffice), pull}
}

// remoteLine sends itself. protoactor turns it into a batch at the moment of writing,
// so its unbounded queue holds only these tokens and never our messages.
type remoteLine struct {
	transport *remoteTransport
	to        *protoactor.PID
	pull      func() *nodev1.Batch
}

func (l *remoteLine) kick() {
	// A dead node's address may now be this node's own.
	if !l.transport.closed.Load() && l.to.Address != l.transport.addr {
		l.transport.remote.SendMessage(l.to, nil, l, nil, remote.DefaultSerializerID)
	}
}

func (l *remoteLine) hangUp() { l.transport.hangUp(l.to.Address) }

var errNothingToSend = errors.New("nothing to send")

// Serialize implements remote.RootSerializable.
func (l *remoteLine) Serialize() (remote.RootSerialized, error) {
	if b := l.pull(); b != nil {
		return outgoing{b}, nil
	}
	return nil, errNothingToSend
}

// outgoing goes on the wire as the Batch that it is.
type outgoing struct{ *nodev1.Batch }

// Deserialize implements remote.RootSerialized. Receivers see a plain Batch.
func (outgoing) Deserialize() (remote.RootSerializable, error) { return nil, errors.ErrUnsupported }
