package exchange

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
)

const (
	// One node takes this many calls at once, and this many watchers.
	maxCalls    = 100_000
	maxWatchers = 100_000
	askTimeout  = 5 * time.Second
)

// Client is one node's way to the exchange. It sends the ops that gather while one batch
// is under way as the next. It is safe for concurrent use, and its errors are gRPC's.
type Client struct {
	node *node.Node
	wake chan struct{}

	mu    sync.Mutex // guards calls
	calls []*call

	watching sync.Mutex // guards the rest
	watchers map[string][]chan struct{}
	watches  int
}

type call struct {
	ctx     context.Context
	ops     []*exchangev1.Op
	results []*exchangev1.Result
	err     error
	done    chan struct{}
}

func newClient(n *node.Node) *Client {
	c := &Client{node: n, wake: make(chan struct{}, 1), watchers: map[string][]chan struct{}{}}
	go c.run(n.Context())
	go newJournal(n).Listen(n.Context(), c.notice)
	return c
}

// Do applies one op. A refusal is its error.
func (c *Client) Do(ctx context.Context, op *exchangev1.Op) (*exchangev1.Result, error) {
	results, err := c.DoAll(ctx, []*exchangev1.Op{op})
	if err != nil {
		return nil, err
	}
	return results[0], Refusal(results[0])
}

// Refusal returns the error that a result stands for, or nil.
func Refusal(r *exchangev1.Result) error {
	return status.Error(codes.Code(r.GetCode()), r.GetMessage())
}

// DoAll applies ops of up to 600 KiB each in order, with others' between them. After an
// error any of them may have been applied.
func (c *Client) DoAll(ctx context.Context, ops []*exchangev1.Op) ([]*exchangev1.Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	own := &call{ctx: ctx, ops: ops, done: make(chan struct{})}
	c.mu.Lock()
	busy := len(c.calls) >= maxCalls
	if !busy {
		c.calls = append(c.calls, own)
	}
	c.mu.Unlock()
	if busy {
		return nil, status.Errorf(codes.ResourceExhausted, "%d calls are waiting on this node", maxCalls)
	}
	signal(c.wake)
	select {
	case <-own.done:
		return own.results, own.err
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (c *Client) run(ctx context.Context) {
	for {
		select {
		case <-c.wake:
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		calls := c.calls
		c.calls = nil
		c.mu.Unlock()
		for len(calls) > 0 {
			calls = c.send(ctx, calls)
		}
	}
}

// send asks for the first ops of these calls, and returns the calls that have more.
func (c *Client) send(ctx context.Context, calls []*call) []*call {
	calls = slices.DeleteFunc(calls, func(own *call) bool { return own.ctx.Err() != nil })
	batch, size := new(exchangev1.Batch), 0
	for i := 0; i < len(calls) && size < batchBytes; i++ {
		for ops := calls[i].ops[len(calls[i].results):]; len(ops) > 0 && size < batchBytes; ops = ops[1:] {
			batch.Ops, size = append(batch.Ops, ops[0]), size+proto.Size(ops[0])+4
		}
	}
	if size == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := applyBatch.Ask(ctx, kinds.ExchangeID, batch)
	if err != nil {
		for _, own := range calls { // the rest would only wait as long again
			own.err = Unreachable(err)
			close(own.done)
		}
		return nil
	}
	for _, result := range answer.GetResults() {
		own := calls[0]
		if own.results = append(own.results, result); len(own.results) == len(own.ops) {
			close(own.done)
			calls = calls[1:]
		}
	}
	return calls
}

// Unreachable turns the failure of a call between nodes into gRPC's.
func Unreachable(err error) error {
	if musterv1.CodeOf(err) == musterv1.Code_CODE_INTERNAL {
		return status.Error(codes.Internal, musterv1.Public(err).GetMessage())
	}
	return status.Error(codes.Unavailable, musterv1.Public(err).GetMessage())
}

// Watch returns a channel that gets a token whenever the ticket may have been assigned or
// deleted, until stop is called.
func (c *Client) Watch(id string) (changed <-chan struct{}, stop func(), _ error) {
	c.watching.Lock()
	defer c.watching.Unlock()
	if c.watches >= maxWatchers {
		return nil, nil, status.Errorf(codes.ResourceExhausted, "this node has %d watchers; use another BattleMgr", maxWatchers)
	}
	own := make(chan struct{}, 1)
	c.watchers[id], c.watches = append(c.watchers[id], own), c.watches+1
	return own, func() {
		c.watching.Lock()
		defer c.watching.Unlock()
		c.watches--
		if c.watchers[id] = slices.DeleteFunc(c.watchers[id], func(other chan struct{}) bool { return other == own }); len(c.watchers[id]) == 0 {
			delete(c.watchers, id)
		}
	}, nil
}

func (c *Client) notice(text string) {
	c.watching.Lock()
	defer c.watching.Unlock()
	wake := func(watchers []chan struct{}) {
		for _, w := range watchers {
			signal(w)
		}
	}
	if text == "" || text == everyTicket {
		for _, watchers := range c.watchers {
			wake(watchers)
		}
		return
	}
	for id := range strings.SplitSeq(text, " ") {
		wake(c.watchers[id])
	}
}
