package actorsys

import (
	"context"
	"runtime/debug"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Service is a request that any node of a role answers, outside any actor and so
// in no order. A role has one for each type M.
type Service[M, R proto.Message] struct{ Role cluster.Role }

// Serve answers the requests that reach s, each on its own goroutine.
func (Service[M, R]) Serve(s *System, handle func(context.Context, M) (R, error)) {
	serve(s, handle)
}

// Call asks a node picked by load, in this node's zone if there is one.
func (v Service[M, R]) Call(ctx context.Context, s *System, m M) (R, error) {
	node, err := s.Pick(cluster.Query{Role: v.Role, Zone: s.zone})
	if err != nil {
		if node, err = s.Pick(cluster.Query{Role: v.Role}); err != nil {
			var none R
			return none, err
		}
	}
	defer s.member.Unpick(node.ID) // a request is load only while it lasts
	return callNode[R](ctx, s, node, m)
}

// CallAt asks one node.
func (Service[M, R]) CallAt(ctx context.Context, s *System, node cluster.Entry, m M) (R, error) {
	return callNode[R](ctx, s, node, m)
}

type service struct {
	request protoreflect.MessageType
	handle  func(ctx context.Context, m proto.Message) (proto.Message, error)
}

func serve[M, R proto.Message](s *System, handle func(context.Context, M) (R, error)) {
	var zero M
	s.services[string(proto.MessageName(zero))] = service{
		request: zero.ProtoReflect().Type(),
		handle: func(ctx context.Context, m proto.Message) (proto.Message, error) {
			return handle(ctx, m.(M))
		},
	}
}

// serveOwn registers what nodes ask of one another about actors.
func (s *System) serveOwn() {
	serve(s, func(ctx context.Context, m *nodev1.Open) (*nodev1.Opened, error) {
		opened, _, err := s.open(ctx, m)
		return opened, err
	})
	serve(s, func(ctx context.Context, m *nodev1.Move) (*emptypb.Empty, error) {
		return nil, s.moveHere(ctx, m)
	})
	serve(s, func(ctx context.Context, m *nodev1.Adopt) (*emptypb.Empty, error) {
		return nil, s.adopt(ctx, m)
	})
	serve(s, s.awaitHere)
	serve(s, s.chaseHere)
}

func callNode[R proto.Message](ctx context.Context, s *System, node cluster.Entry, m proto.Message) (R, error) {
	at := place{node: s.id}
	if node.ID != s.id {
		var err error
		if at.peer, err = s.peer(node.Name(), node.Addr); err != nil {
			var none R
			return none, err
		}
	}
	return callAt[R](ctx, s, at, m)
}

// callAt sends a request to the node of a place, which may be this one.
func callAt[R proto.Message](ctx context.Context, s *System, at place, m proto.Message) (R, error) {
	if at.peer != nil {
		return callPeer[R](ctx, at.peer, m)
	}
	reply, err := s.services[string(proto.MessageName(m))].handle(ctx, m)
	typed, _ := reply.(R)
	return typed, err
}

func callPeer[R proto.Message](ctx context.Context, p *peer, m proto.Message) (R, error) {
	var none R
	name := string(proto.MessageName(m))
	body, err := marshal(m, maxMovedState+3*mailboxBytes)
	if err != nil {
		return none, err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	trace := newTrace()
	if from := spec.OriginOf(ctx); from != nil && from.Trace != 0 {
		trace = from.Trace
	}
	c := p.sys.calls.begin()
	defer p.sys.calls.end(c)
	c.holder.Store(p)
	if !p.post(&nodev1.Run{Type: name, Body: body, Trace: trace, Terms: &nodev1.Terms{Call: c.id}}) {
		return none, passing("node " + p.name + " takes no requests")
	}
	deadline, _ := ctx.Deadline()
	body, answered, err := p.sys.wait(ctx, c, deadline)
	if !answered {
		return none, because(err, outcomeUnknown, "node %s did not answer in time", p.name)
	}
	if err != nil {
		return none, err
	}
	reply, err := decode(none.ProtoReflect().Type(), body)
	if err != nil {
		return none, err
	}
	return reply.(R), nil
}

// landRequest fails a request that the other node refused.
func (p *peer) landRequest(run *nodev1.Run, verdict musterv1.Code) {
	if verdict != accepted && verdict != outcomeUnknown && run.GetTerms() != nil {
		err := musterv1.Errorf(verdict, "node %s does not take %s now", p.name, run.GetType())
		p.sys.calls.find(run.GetTerms().GetCall()).complete(nil, err)
	}
}

func (s *System) takeRequest(p *peer, run *nodev1.Run) musterv1.Code {
	v, ok := s.services[run.GetType()]
	if !ok {
		return unknownMessage
	}
	count, limit := &s.serving, int32(maxServing)
	if _, watch := v.request.Zero().Interface().(*nodev1.Await); watch {
		count, limit = &s.awaiting, maxAwaiting
	}
	if count.Add(1) > limit {
		count.Add(-1)
		return unavailable
	}
	go func() {
		defer count.Add(-1)
		body, err := s.serveRequest(v, run)
		s.answer(&terms{call: run.GetTerms().GetCall(), caller: p}, body, err)
	}()
	return accepted
}

func (s *System) serveRequest(v service, run *nodev1.Run) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("request panicked", "message", run.GetType(), "panic", cause, "stack", string(debug.Stack()))
			err = musterv1.Errorf(musterv1.Code_CODE_PANIC, "%s panicked on node %s", run.GetType(), s.id)
		}
	}()
	m, err := decode(v.request, run.GetBody())
	if err != nil {
		return nil, err
	}
	ctx, cancel := bounded(spec.WithOrigin(s.ctx, spec.Origin{Runtime: s, Trace: run.GetTrace()}))
	defer cancel()
	reply, err := v.handle(ctx, m)
	if err != nil {
		return nil, err
	}
	return marshal(reply, MaxMessage)
}
