package openmatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/gate/front"
)

const (
	// maxRequest is also what a gRPC client takes unless it is told otherwise.
	maxRequest = 4 << 20
	// maxDepth limits the nesting of JSON. Each Any reads all that it holds to find its type,
	// so without it a request could cost thousands of times its size.
	maxDepth = 64
	// sendTimeout is how long an HTTP caller may leave a message unread.
	sendTimeout = 30 * time.Second
)

func (a *API) grpcServer(s service) *grpc.Server {
	caller := func(ctx context.Context) (from netip.Addr) {
		if p, ok := peer.FromContext(ctx); ok {
			if tcp, ok := p.Addr.(*net.TCPAddr); ok {
				from = tcp.AddrPort().Addr()
			}
		}
		return from
	}
	desc := grpc.ServiceDesc{ServiceName: "openmatch." + s.name}
	for _, m := range s.methods {
		if m.streams {
			desc.Streams = append(desc.Streams, grpc.StreamDesc{StreamName: m.name, ServerStreams: true, Handler: func(_ any, s grpc.ServerStream) error {
				return a.call(s.Context(), m, caller(s.Context()), func(r proto.Message) error { return s.RecvMsg(r) }, func(r proto.Message) error { return s.SendMsg(r) })
			}})
			continue
		}
		desc.Methods = append(desc.Methods, grpc.MethodDesc{MethodName: m.name, Handler: func(_ any, ctx context.Context, read func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
			err = a.call(ctx, m, caller(ctx), func(r proto.Message) error { return read(r) }, func(r proto.Message) error {
				reply = r
				return nil
			})
			return reply, err
		}})
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequest), grpc.MaxHeaderListSize(front.MaxHeaderBytes),
		// This comes before gRPC buffers a stranger's request.
		grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) { return ctx, a.admit(caller(ctx)) }),
		// Open Match's own clients ping an idle connection more often than gRPC allows by default.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}))
	server.RegisterService(&desc, nil)
	return server
}

var (
	readJSON  = protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}
	writeJSON = protojson.MarshalOptions{UseProtoNames: true}
)

func (a *API) httpHandler(s service) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		(&answer{w: w}).fail(status.Errorf(codes.NotFound, "%s has no %.10q %.100q", s.name, r.Method, r.URL.Path))
	})
	for _, m := range s.methods {
		mux.HandleFunc(strings.Replace(m.route, " ", " /v1/"+strings.ToLower(s.name), 1), func(w http.ResponseWriter, r *http.Request) {
			from, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address is in no list
			out := &answer{w: w, streams: m.streams}
			if err := a.call(r.Context(), m, from.Addr(), func(request proto.Message) error { return readRequest(w, r, request) }, out.send); err != nil {
				out.fail(err)
			}
		})
	}
	// A browser on an allowed machine must not call for the sites that it visits.
	return http.NewCrossOriginProtection().Handler(mux)
}

func readRequest(w http.ResponseWriter, r *http.Request, request proto.Message) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return status.Errorf(codes.ResourceExhausted, "a request may take %d MiB", maxRequest>>20)
	}
	if err == nil && len(body) > 0 && (r.Method == http.MethodPost || r.Method == http.MethodPatch) {
		err = readJSON.Unmarshal(body, request)
	}
	if err != nil {
		return invalid("cannot read the request: %.300s", strings.ToValidUTF8(err.Error(), "?"))
	}
	for _, name := range []protoreflect.Name{"ticket_id", "backfill_id"} {
		if id := r.PathValue(string(name)); id != "" {
			m := request.ProtoReflect()
			m.Set(m.Descriptor().Fields().ByName(name), protoreflect.ValueOfString(strings.ToValidUTF8(id, "?")))
		}
	}
	return nil
}

// answer writes one reply, or a stream with a line for each.
type answer struct {
	w              http.ResponseWriter
	streams, begun bool
}

func (a *answer) send(reply proto.Message) error {
	body, err := writeJSON.Marshal(reply)
	if err != nil {
		return status.Errorf(codes.Internal, "the answer has no JSON form; use gRPC for extensions of a type that the server lacks: %v", err)
	}
	return a.write(http.StatusOK, "result", body)
}

func (a *answer) fail(err error) {
	s := status.Convert(err)
	body, _ := writeJSON.Marshal(status.New(s.Code(), strings.ToValidUTF8(s.Message(), "?")).Proto())
	_ = a.write(httpStatus(s.Code()), "error", body) // it fails only if the caller has gone
}

func (a *answer) write(code int, key string, body []byte) error {
	control := http.NewResponseController(a.w)
	_ = control.SetWriteDeadline(time.Now().Add(sendTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", "application/json")
		a.w.WriteHeader(code)
	}
	if !a.streams {
		_, err := a.w.Write(body)
		return err
	}
	if _, err := fmt.Fprintf(a.w, "{%q:%s}\n", key, body); err != nil {
		return err
	}
	return control.Flush()
}

func httpStatus(code codes.Code) int {
	if known, ok := map[codes.Code]int{
		codes.InvalidArgument: http.StatusBadRequest, codes.NotFound: http.StatusNotFound, codes.PermissionDenied: http.StatusForbidden,
		codes.Aborted: http.StatusConflict, codes.ResourceExhausted: http.StatusTooManyRequests, codes.Unimplemented: http.StatusNotImplemented,
		codes.Unavailable: http.StatusServiceUnavailable, codes.DeadlineExceeded: http.StatusGatewayTimeout,
	}[code]; ok {
		return known
	}
	return http.StatusInternalServerError
}
