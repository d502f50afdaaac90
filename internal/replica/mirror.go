package replica

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Kind says what happened to an entity. A delta's changes come in this order.
type Kind int

// The kinds of change. An entity that is HandedOver may have a new state too.
const (
	HandedOver Kind = iota + 1
	Spawned
	Changed
	Removed
)

// Change is an entity as a delta left it; for Removed, as it last was.
type Change struct {
	Kind  Kind
	ID    uint32
	Class int
	Owner string
	// Input is the number of the viewer's last input that State includes.
	Input uint32
	// State is a protobuf encoding. It is never written again.
	State []byte
}

// ErrMalformed is a delta that breaks the format. The mirror is then of no use.
var ErrMalformed = errors.New("a delta is malformed")

// Mirror is a client's copy of the entities in its view.
type Mirror struct {
	// Received counts the records of each class.
	Received []Traffic

	entities map[uint32]*held
	// graves holds the serial at which an entity was removed, for as long as a
	// reliable delta that was overtaken could bring it back.
	graves map[uint32]uint32
	// newest, earlier and reliable are what a Report says. awaited is the highest
	// Delta.reliable so far.
	newest, earlier, reliable, awaited uint32
}

type held struct {
	Change
	serial uint32
	parts  []part
}

// part is a cell as a client knows it.
type part struct {
	field protowire.Number
	key   []byte
	// A message has parts and no record.
	record []byte
	parts  []part
}

// NewMirror returns an empty mirror for a world of so many classes.
func NewMirror(classes int) *Mirror {
	return &Mirror{Received: make([]Traffic, classes), entities: map[uint32]*held{}, graves: map[uint32]uint32{}}
}

// Report acknowledges what has been applied.
func (m *Mirror) Report() *musterv1.Report {
	return &musterv1.Report{Delta: m.newest, Earlier: m.earlier, Reliable: m.reliable}
}

// Stale reports whether Apply would ignore d, as its events must then be.
func (m *Mirror) Stale(d *musterv1.Delta, reliable bool) bool {
	return !reliable && d.GetSerial() <= m.newest
}

// Apply returns what d changed. It keeps d's bytes.
func (m *Mirror) Apply(d *musterv1.Delta, reliable bool) ([]Change, error) {
	if m.Stale(d, reliable) {
		return nil, nil
	}
	serial := d.GetSerial()
	if serial > m.newest {
		m.earlier, m.newest = (m.earlier<<1|1)<<(serial-m.newest-1), serial
	}
	m.awaited = max(m.awaited, d.GetReliable())

	var changes []Change
	for in := (reader{rest: d.GetChanges()}); len(in.rest) > 0; {
		change, err := m.apply(&in, serial)
		if err != nil {
			return nil, err
		}
		if change.Kind != 0 {
			changes = append(changes, change)
		}
	}
	if reliable {
		m.reliable = serial
	}
	if m.reliable >= m.awaited {
		clear(m.graves)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return int(a.Kind - b.Kind) })
	return changes, nil
}

// apply takes one record. The change has no kind if there was none.
func (m *Mirror) apply(in *reader, serial uint32) (Change, error) {
	size := len(in.rest)
	head := in.varint(math.MaxUint32<<3 | 7)
	id, kind := uint32(head>>3), head&3
	e := m.entities[id]
	var was Change
	if e != nil {
		was = e.Change
	}
	now := Change{Kind: Changed, ID: id, Class: was.Class, Owner: was.Owner}
	if kind == recordWhole {
		now.Class, now.Owner = int(in.varint(math.MaxInt32)), string(in.bytes())
	}
	if head&hasInput != 0 {
		now.Input = uint32(in.varint(math.MaxUint32))
	}
	var patch []byte
	if kind != recordRemoved {
		patch = in.bytes()
	}
	if in.failed || kind > recordWhole || now.Class >= len(m.Received) || e != nil && now.Class != was.Class {
		return Change{}, ErrMalformed
	}
	if e != nil || kind == recordWhole {
		m.Received[now.Class].Add(size - len(in.rest))
	}

	switch {
	case m.graves[id] > serial || e != nil && e.serial > serial:
		return Change{}, nil
	case kind == recordRemoved:
		delete(m.entities, id)
		if m.graves[id] = serial; e != nil {
			was.Kind = Removed
		}
		return was, nil
	case e == nil && kind == recordPatch:
		return Change{}, ErrMalformed
	case e == nil:
		e, now.Kind = &held{}, Spawned
		m.entities[id] = e
	case now.Owner != was.Owner:
		now.Kind = HandedOver
	}
	if kind == recordWhole {
		e.parts = nil
	}
	var ok bool
	if e.parts, ok = applyPatch(e.parts, patch, 1); !ok {
		return Change{}, ErrMalformed
	}
	now.State = appendParts(make([]byte, 0, len(was.State)+16), e.parts)
	e.Change, e.serial = now, serial
	if now.Kind == Changed && now.Input == was.Input && bytes.Equal(now.State, was.State) {
		return Change{}, nil
	}
	return now, nil
}

func applyPatch(parts []part, patch []byte, depth int) (_ []part, ok bool) {
	for in := (reader{rest: patch}); len(in.rest) > 0; {
		field, op, n := protowire.ConsumeTag(in.rest)
		if n < 0 || depth > MaxDepth {
			return nil, false
		}
		now := part{field: field}
		if op == opEnter || op == opDelete || op == opSet {
			in.rest = in.rest[n:]
			now.key = in.bytes()
		}
		at, found := slices.BinarySearchFunc(parts, &now, func(p part, now *part) int {
			if p.field != now.field {
				return int(p.field - now.field)
			}
			return compareKeys(p.key, now.key)
		})
		if !found {
			parts = slices.Insert(parts, at, now)
		}
		switch op {
		case opDelete:
			parts, ok = slices.Delete(parts, at, at+1), true
		case opEnter:
			now.parts, ok = applyPatch(parts[at].parts, in.bytes(), depth+1)
			parts[at] = now
		default:
			var rest []byte
			_, _, _, rest, ok = cutRecord(in.rest)
			now.record, in.rest = in.rest[:len(in.rest)-len(rest)], rest
			parts[at] = now
		}
		if !ok || in.failed {
			return nil, false
		}
	}
	return parts, true
}

func appendParts(dst []byte, parts []part) []byte {
	for i := range parts {
		if p := &parts[i]; p.record != nil {
			dst = append(dst, p.record...)
		} else {
			dst = protowire.AppendTag(dst, p.field, protowire.BytesType)
			dst = withLength(appendParts(append(dst, 0), p.parts), len(dst))
		}
	}
	return dst
}

// reader yields zero values once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) varint(most uint64) uint64 {
	v, n := protowire.ConsumeVarint(r.rest)
	if n < 0 || v > most {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) bytes() []byte {
	v, n := protowire.ConsumeBytes(r.rest)
	if n < 0 {
		*r = reader{failed: true}
		return nil
	}
	r.rest = r.rest[n:]
	return v
}
