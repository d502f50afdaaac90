// Package outside is a client, a director, a match function and an evaluator that know only
// the Open Match API, for tests and benchmarks.
package outside

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Addrs has the HOST:PORT of each service, all for gRPC or all for REST.
type Addrs struct {
	Frontend, Backend, Query string
	REST                     bool
}

type route struct{ service, verb, path string }

var routes = map[string]route{
	"CreateTicket":        {"Frontend", "POST", "/tickets"},
	"DeleteTicket":        {"Frontend", "DELETE", "/tickets/{}"},
	"GetTicket":           {"Frontend", "GET", "/tickets/{}"},
	"WatchAssignments":    {"Frontend", "GET", "/tickets/{}/assignments"},
	"CreateBackfill":      {"Frontend", "POST", "/backfills"},
	"GetBackfill":         {"Frontend", "GET", "/backfills/{}"},
	"UpdateBackfill":      {"Frontend", "PATCH", "/backfills"},
	"DeleteBackfill":      {"Frontend", "DELETE", "/backfills/{}"},
	"AcknowledgeBackfill": {"Frontend", "POST", "/backfills/{}/acknowledge"},
	"FetchMatches":        {"Backend", "POST", "/matches:fetch"},
	"AssignTickets":       {"Backend", "POST", "/tickets:assign"},
	"ReleaseTickets":      {"Backend", "POST", "/tickets:release"},
	"ReleaseAllTickets":   {"Backend", "POST", "/tickets:releaseall"},
	"QueryTickets":        {"Query", "POST", "/tickets:query"},
	"QueryTicketIds":      {"Query", "POST", "/ticketids:query"},
	"QueryBackfills":      {"Query", "POST", "/backfills:query"},
}

// Client calls one server. Its errors are gRPC's, also over REST.
type Client struct {
	addrs map[string]string
	conns map[string]*grpc.ClientConn // nil for REST
	web   http.Transport
}

// Dial connects on first use.
func Dial(a Addrs) (c *Client, err error) {
	c = &Client{addrs: map[string]string{"Frontend": a.Frontend, "Backend": a.Backend, "Query": a.Query}}
	if !a.REST {
		c.conns = map[string]*grpc.ClientConn{}
		for service, addr := range c.addrs {
			if c.conns[service], err = grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// Close drops the connections.
func (c *Client) Close() {
	c.web.CloseIdleConnections()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

// methodOf finds a call by the type of its request.
func methodOf(request proto.Message) (r route, fullName string) {
	name := strings.TrimSuffix(string(proto.MessageName(request).Name()), "Request")
	return routes[name], "/openmatch." + routes[name].service + "Service/" + name
}

func fresh[R proto.Message]() R {
	var zero R
	return zero.ProtoReflect().New().Interface().(R)
}

// Call makes the unary call whose request this is.
func Call[R proto.Message](ctx context.Context, c *Client, request proto.Message) (R, error) {
	reply := fresh[R]()
	r, name := methodOf(request)
	if c.conns != nil {
		return reply, c.conns[r.service].Invoke(ctx, name, request, reply)
	}
	return reply, c.fetch(ctx, r, request, func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		} else if response.StatusCode != http.StatusOK {
			return failure(body)
		}
		return protojson.Unmarshal(body, reply)
	})
}

// Stream makes the streaming call whose request this is, for as long as each returns true.
func Stream[R proto.Message](ctx context.Context, c *Client, request proto.Message, each func(R) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receive := func(read func(R) error) error {
		for {
			reply := fresh[R]()
			if err := read(reply); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil || !each(reply) {
				return err
			}
		}
	}
	r, name := methodOf(request)
	if c.conns != nil {
		stream, err := c.conns[r.service].NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, name)
		if err != nil {
			return err
		}
		_, _ = stream.SendMsg(request), stream.CloseSend() // the reader learns of a failure
		return receive(func(reply R) error { return stream.RecvMsg(reply) })
	}
	return c.fetch(ctx, r, request, func(response *http.Response) error {
		lines := json.NewDecoder(response.Body)
		return receive(func(reply R) error {
			var line struct{ Result, Error json.RawMessage }
			if err := lines.Decode(&line); err != nil {
				return err
			} else if line.Error != nil {
				return failure(line.Error)
			}
			return protojson.Unmarshal(line.Result, reply)
		})
	})
}

// All returns what a stream sends, and how it ends.
func All[R proto.Message](ctx context.Context, c *Client, request proto.Message) (all []R, _ error) {
	err := Stream(ctx, c, request, func(reply R) bool {
		all = append(all, reply)
		return true
	})
	return all, err
}

func (c *Client) fetch(ctx context.Context, r route, request proto.Message, read func(*http.Response) error) error {
	body, err := protojson.Marshal(request)
	if err != nil {
		return err
	}
	if m := request.ProtoReflect(); strings.Contains(r.path, "{}") {
		r.path = strings.Replace(r.path, "{}", url.PathEscape(m.Get(m.Descriptor().Fields().ByNumber(protoreflect.FieldNumber(1))).String()), 1)
	}
	if r.verb == http.MethodGet || r.verb == http.MethodDelete {
		body = nil
	}
	call, err := http.NewRequestWithContext(ctx, r.verb, fmt.Sprintf("http://%s/v1/%sservice%s", c.addrs[r.service], strings.ToLower(r.service), r.path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.web.RoundTrip(call)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	defer func() { _ = response.Body.Close() }()
	return read(response)
}

func failure(body []byte) error {
	var s struct {
		Code    uint32
		Message string
	}
	if err := json.Unmarshal(body, &s); err != nil || s.Code == 0 {
		return fmt.Errorf("not an error's JSON: %s", body)
	}
	return status.Error(codes.Code(s.Code), s.Message)
}
