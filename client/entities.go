package client

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/replica"
)

// Entity is a client's copy of one of a battle's entities.
type Entity[T proto.Message] struct {
	ID uint32
	// Owner is a player's id, or empty for the server.
	Owner string
	// State is shared between callers: do not write to it. Later deltas leave it as it is.
	State T
}

type entity struct {
	id    uint32
	class protoreflect.MessageType
	owner string
	input uint32
	// past ends with the present state.
	past []version
}

// version is decoded when it is first asked for.
type version struct {
	tick  uint32
	data  []byte
	state proto.Message
}

// state is nil for a class that this program lacks, which so matches no T.
func (e *entity) state(i int) proto.Message {
	v := &e.past[i]
	if v.state == nil && e.class != nil {
		if m := e.class.New().Interface(); proto.Unmarshal(v.data, m) == nil {
			v.state = m
		}
	}
	return v.state
}

func (e *entity) now() Entity[proto.Message] {
	return Entity[proto.Message]{e.id, e.owner, e.state(len(e.past) - 1)}
}

// ofClass returns a leg's entities of class T, by id.
func ofClass[T proto.Message](l *leg) []*entity {
	var found []*entity
	for _, e := range l.entities {
		if e.class == nil {
			continue
		}
		if _, ok := e.class.Zero().Interface().(T); ok && e.now().State != nil {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entity) int { return cmp.Compare(a.id, b.id) })
	return found
}

// Entities returns the entities of class T that are in view, by id, as of the last Next.
func Entities[T proto.Message](b *Battle) []Entity[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	var found []Entity[T]
	for _, e := range ofClass[T](b.leg) {
		found = append(found, Entity[T]{e.id, e.owner, e.now().State.(T)})
	}
	return found
}

// Own returns the player's oldest entity of class T. Until there is one, it is zero, and its State's getters work.
func Own[T proto.Message](b *Battle) Entity[T] {
	me := b.PlayerID()
	for _, e := range Entities[T](b) {
		if e.Owner == me {
			return e
		}
	}
	return Entity[T]{}
}

// ChangeKind says what happened to an entity.
type ChangeKind int

// A delta's changes are told in this order. An entity that is HandedOver to another
// owner may have a new state too. Spawned and Removed also mean coming into view and
// leaving it.
const (
	HandedOver = ChangeKind(replica.HandedOver)
	Spawned    = ChangeKind(replica.Spawned)
	Changed    = ChangeKind(replica.Changed)
	Removed    = ChangeKind(replica.Removed)
)

// Change is an entity as it is now, or for Removed as it last was.
type Change[T proto.Message] struct {
	Kind ChangeKind
	Entity[T]
	// Before is zero for Spawned.
	Before Entity[T]
}

type (
	change   = Change[proto.Message]
	listener func(change)
)

// OnChange has Next call f for each change to an entity of class T, once the whole
// delta is applied. Entities come only through Next, so a listener added before the
// first misses nothing. It stays through travel.
func OnChange[T proto.Message](b *Battle, f func(Change[T])) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners = append(b.listeners, func(c change) {
		if state, ok := c.State.(T); ok {
			before, _ := c.Before.State.(T)
			f(Change[T]{c.Kind, Entity[T]{c.ID, c.Owner, state}, Entity[T]{c.Before.ID, c.Before.Owner, before}})
		}
	})
}

func notify(listeners []listener, changes []change) {
	for _, c := range changes {
		for _, f := range listeners {
			f(c)
		}
	}
}

// apply returns the changes only if someone listens.
func (l *leg) apply(changes []replica.Change, listening bool) (told []change) {
	for _, c := range changes {
		e, news := l.entities[c.ID], change{Kind: ChangeKind(c.Kind)}
		if e == nil {
			e = &entity{id: c.ID, class: l.classes[c.Class]}
			l.entities[c.ID] = e
		} else if listening {
			news.Before = e.now()
		}
		same := len(e.past) > 0 && slices.Equal(e.past[len(e.past)-1].data, c.State)
		if e.owner, e.input = c.Owner, c.Input; !same {
			e.remember(version{tick: l.tick, data: c.State})
		}
		if c.Kind == replica.Removed {
			delete(l.entities, c.ID)
		}
		if listening && (!same || c.Kind != replica.Changed) {
			news.Entity = e.now()
			told = append(told, news)
		}
	}
	return told
}

func (l *leg) removeAll() (told []change) {
	for _, id := range slices.Sorted(maps.Keys(l.entities)) {
		last := l.entities[id].now()
		told = append(told, change{Removed, last, last})
	}
	return told
}
