package openmatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/nodes/battlemgr/internal/pipeline"
	pb "github.com/muster/muster/proto/openmatch"
)

const (
	// maxMatch keeps a match's acceptance within the exchange's limit on an op.
	maxMatch = 512 << 10
	// maxStream bounds all that one call of a function or an evaluator answers.
	maxStream = 64 << 20
	// No more gRPC connections than this are kept while they are idle.
	maxIdle = 64
)

var errEndless = fmt.Errorf("its answer is over the limit of %d proposals or %d MiB", pipeline.MaxProposals, maxStream>>20)

// remotes calls match functions and evaluators. It uses no proxy and follows no redirect,
// so it reaches only the hosts that it is given.
type remotes struct {
	web *http.Transport

	mu    sync.Mutex // guards conns, and the users of each
	conns map[string]*conn
}

type conn struct {
	*grpc.ClientConn
	users int
}

func newRemotes() *remotes {
	return &remotes{web: &http.Transport{MaxIdleConns: maxIdle, MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute}, conns: map[string]*conn{}}
}

func (r *remotes) close() {
	r.web.CloseIdleConnections()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		_ = c.Close()
	}
	clear(r.conns)
}

// propose runs a match function to its end.
func (r *remotes) propose(ctx context.Context, at Endpoint, profile *pb.MatchProfile) (proposals []*pb.Match, _ error) {
	size, seen := 0, map[string]bool{}
	err := converse(ctx, r, at, contract{"/openmatch.MatchFunction/Run", "/v1/matchfunction:run", false},
		[]proto.Message{&pb.RunRequest{Profile: profile}}, func(response *pb.RunResponse) error {
			m := response.GetProposal()
			own := proto.Size(m)
			switch size += own; {
			case m == nil:
				return errors.New("it sent a response without a proposal")
			case own > maxMatch || proto.Size(m.GetBackfill()) > maxItem:
				return fmt.Errorf("a proposal may take %d KiB, and its backfill %d", maxMatch>>10, maxItem>>10)
			case size > maxStream || len(proposals) == pipeline.MaxProposals:
				return errEndless
			case seen[m.GetMatchId()]:
				return fmt.Errorf("it proposed the match_id %.100q twice", m.GetMatchId())
			}
			proposals, seen[m.GetMatchId()] = append(proposals, m), true
			return nil
		})
	return proposals, err
}

// evaluate returns the ids that an evaluator sends. It stops at one more than there are
// proposals, since one of those must be wrong.
func (r *remotes) evaluate(ctx context.Context, at Endpoint, proposals []*pb.Match) (ids []string, _ error) {
	requests := make([]proto.Message, len(proposals))
	for i, m := range proposals {
		requests[i] = &pb.EvaluateRequest{Match: m}
	}
	enough := errors.New("enough")
	err := converse(ctx, r, at, contract{"/openmatch.Evaluator/Evaluate", "/v1/evaluator/matches:evaluate", true}, requests, func(response *pb.EvaluateResponse) error {
		if ids = append(ids, response.GetMatchId()); len(ids) > len(proposals) {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return ids, err
}

// contract is how a game's service is called, over gRPC and over REST.
type contract struct {
	method, path string
	takesStream  bool
}

// converse sends the requests, and passes each response to take until that fails.
func converse[R proto.Message](ctx context.Context, r *remotes, at Endpoint, c contract, requests []proto.Message, take func(R) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receive := func(read func(proto.Message) error) error {
		for {
			var zero R
			response := zero.ProtoReflect().New().Interface()
			err := read(response)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				err = take(response.(R))
			}
			if err != nil {
				return err
			}
		}
	}
	if at.rest {
		return r.post(ctx, "http://"+at.addr()+c.path, requests, receive)
	}
	return r.using(at.addr(), func(conn *grpc.ClientConn) error {
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: c.takesStream}, c.method)
		if err != nil {
			return err
		}
		go func() { // an evaluator may answer before it has read all
			for _, request := range requests {
				if stream.SendMsg(request) != nil {
					return // the reader learns why
				}
			}
			_ = stream.CloseSend()
		}()
		return receive(func(response proto.Message) error { return stream.RecvMsg(response) })
	})
}

// using lends a connection. One that fails is not kept, or the next call would have to wait out its back-off.
func (r *remotes) using(addr string, use func(*grpc.ClientConn) error) (err error) {
	c, err := r.borrow(addr)
	if err != nil {
		return err
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.conns[addr] == c && (status.Code(err) == codes.Unavailable || len(r.conns) > maxIdle) {
			delete(r.conns, addr)
		}
		if c.users--; c.users == 0 && r.conns[addr] != c {
			_ = c.Close()
		}
	}()
	return use(c.ClientConn)
}

func (r *remotes) borrow(addr string) (*conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns[addr] == nil {
		client, err := grpc.NewClient("dns:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithDisableServiceConfig(), grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`))
		if err != nil {
			return nil, err
		}
		r.conns[addr] = &conn{ClientConn: client}
	}
	r.conns[addr].users++
	return r.conns[addr], nil
}

// post sends the requests as lines of camelCase JSON, and reads a stream of results.
func (r *remotes) post(ctx context.Context, url string, requests []proto.Message, receive func(read func(proto.Message) error) error) error {
	var body []byte
	for _, m := range requests {
		var err error
		if body, err = (protojson.MarshalOptions{}).MarshalAppend(body, m); err != nil {
			return fmt.Errorf("the request has no JSON form: %w", err)
		}
		body = append(body, '\n')
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header["Idempotency-Key"] = nil // so that a kept connection that has just closed is not the call's failure
	response, err := r.web.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	limited := &io.LimitedReader{R: response.Body, N: maxStream}
	lines := json.NewDecoder(limited)
	return receive(func(result proto.Message) error {
		var line struct {
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		switch err := lines.Decode(&line); {
		case line.Error != nil:
			return fmt.Errorf("it answers %q", line.Error.Message)
		case response.StatusCode != http.StatusOK:
			return fmt.Errorf("it answers with HTTP status %d", response.StatusCode)
		case err != nil && limited.N == 0:
			return errEndless
		case err != nil:
			return err
		case line.Result == nil:
			return errors.New(`each line of its answer must be {"result": …} or {"error": …}`)
		}
		return readJSON.Unmarshal(line.Result, result)
	})
}
