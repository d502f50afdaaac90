package actorsys

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/spec"
)

// hosted is a kind that this node runs. All but the count is fixed at Start.
type hosted struct {
	*spec.Kind
	handlers map[string]*spec.Handler // by message name
	start    *spec.Handler            // nil without OnStart
	awake    []string
	unpack   Unpacker // nil without Carry
	capacity int      // 0 for no limit
	report   func(active int)

	mu     sync.Mutex // guards the counts, and orders the reports
	active int
	// unproven counts those among them whose rows may not exist. They take a place, and are not reported as load.
	unproven int
}

// Host runs the handlers among parts on this node.
func (s *System) Host(parts ...spec.Part) error {
	game, err := spec.Assemble(parts...)
	if err != nil {
		return err
	}
	return s.bind(game)
}

// Limit refuses activations of a hosted kind past capacity, and reports each change
// of their number. report must not block.
func (s *System) Limit(kind string, capacity int, report func(active int)) {
	s.hosted[kind].capacity, s.hosted[kind].report = capacity, report
}

// KeepAwake adds ids to those of a hosted kind that stay active.
func (s *System) KeepAwake(kind string, ids ...string) {
	s.hosted[kind].awake = append(s.hosted[kind].awake, ids...)
}

// Active returns the ids of a kind's actors on this node.
func (s *System) Active(kind string) []string {
	var ids []string
	for _, c := range s.cells.all() {
		if c.kind.Name == kind {
			ids = append(ids, c.id)
		}
	}
	return ids
}

// Located returns those of ids whose actors the directory lists, on any node. That is a
// hint: some may have stopped, or died with their node.
func (s *System) Located(ctx context.Context, kind string, ids []string) ([]string, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = key{kind, id}.String()
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	listed, err := s.directory.Lists(ctx, keys)
	if err != nil {
		return nil, because(err, unavailable, "Redis cannot be reached; try again")
	}
	var found []string
	for i, is := range listed {
		if is {
			found = append(found, ids[i])
		}
	}
	return found, nil
}

func (s *System) bind(game *spec.Game) error {
	middleware := spec.All[spec.Middleware](game)
	for _, h := range spec.All[spec.Handler](game) {
		kind := h.Method.Kind
		if !kind.Builtin {
			s.gameMethods[key{kind.Name, h.Method.Name}] = true
			for _, wrap := range slices.Backward(middleware) {
				h.Func = wrap(h.Func)
			}
		}
		if err := s.host(kind, func(k *hosted) { k.handlers[h.Method.Name] = &h }); err != nil {
			return err
		}
	}
	for _, starter := range spec.All[spec.Starter](game) {
		start := &spec.Handler{Method: &spec.Method{Kind: starter.Kind, Name: "OnStart"}, Func: starter.Func}
		if err := s.host(starter.Kind, func(k *hosted) { k.start = start }); err != nil {
			return err
		}
	}
	return nil
}

func (s *System) hostOf(kind *spec.Kind) cluster.Role {
	return cmp.Or(s.oneHost, cluster.Role(kind.Role))
}

// host passes kind's record to add, if this node's role runs the kind.
func (s *System) host(kind *spec.Kind, add func(*hosted)) error {
	if s.hostOf(kind) != s.role {
		return nil
	}
	k := s.hosted[kind.Name]
	switch {
	case kind.Durable && s.store == nil:
		return fmt.Errorf("kind %q is durable, so a %s node needs mysql.shards", kind.Name, s.role)
	case k == nil:
		k = &hosted{Kind: kind, handlers: map[string]*spec.Handler{}, awake: slices.Clone(kind.Awake)}
		s.hosted[kind.Name] = k
	case k.Kind != kind:
		return fmt.Errorf("two kinds are named %q; rename one", kind.Name)
	}
	add(k)
	return nil
}

// admit counts one more activation, if there is room.
func (k *hosted) admit(unproven bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.capacity > 0 && k.active >= k.capacity {
		return false
	}
	k.count(+1, unproven)
	return true
}

func (k *hosted) dismiss(unproven bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.count(-1, unproven)
}

func (k *hosted) prove() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.unproven--
	k.count(0, false)
}

func (k *hosted) count(change int, unproven bool) {
	if k.active += change; unproven {
		k.unproven += change
	} else if k.report != nil {
		k.report(k.active - k.unproven)
	}
}

// decode finds the handler of a message that came as bytes.
func (k *hosted) decode(name string, body []byte) (*spec.Method, proto.Message, error) {
	h := k.handlers[name]
	if h == nil {
		return nil, nil, errNoHandler(k.Name, name)
	}
	msg, err := decode(h.Method.Message, body)
	return h.Method, msg, err
}
