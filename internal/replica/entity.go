package replica

import (
	"bytes"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// spareGraves is how many more deleted cells than live ones an entity may keep.
// Past that it forgets them and is sent whole.
const spareGraves = 64

// Entity is one replicated object. Only a World's methods change its fields.
type Entity struct {
	ID    uint32
	Class *Class
	// Owner is a player's id, or empty for the server.
	Owner string
	State proto.Message
	// Input is the number of the owner's last input on it.
	Input uint32

	group           *group
	marked, removed bool

	// The rest is as last committed, and can be worked out again from the above.
	owner, formerOwner string
	input              uint32
	at                 point
	placed             bool // State is Positioned
	cells              []cell
	buried             int // since the last census
	// whole is the stamp before which a patch will not do. changed is that of the
	// last change that everyone is sent, and ownChanged that the owner is.
	whole, changed, ownChanged stamp
	// past ends with the present encoding.
	past    []Version
	records []record
	scratch []byte // holds the records
}

// Version is an entity's encoding from a tick on.
type Version struct {
	Tick uint32
	Data []byte
}

// record takes a viewer from a stamp to the entity's present state.
type record struct {
	since stamp
	owner bool
	data  []byte
}

// Removed reports whether the entity has left its world.
func (e *Entity) Removed() bool { return e.removed }

// At returns a copy of the state as it was committed for a tick, or false if the
// entity did not exist then. The tick must be within the world's memory.
func (e *Entity) At(tick uint32) (proto.Message, bool) {
	for _, v := range slices.Backward(e.past) {
		if v.Tick <= tick {
			m := e.Class.Type.New().Interface()
			return m, proto.Unmarshal(v.Data, m) == nil
		}
	}
	return nil, false
}

func (e *Entity) encoding() []byte {
	if len(e.past) == 0 {
		return nil
	}
	return e.past[len(e.past)-1].Data
}

func (e *Entity) encode(dst []byte) ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, e.State)
	if err != nil {
		return nil, fmt.Errorf("encode entity %d, a %s: %w", e.ID, e.Class.Name(), err)
	}
	if len(data) > MaxEntityBytes {
		return nil, fmt.Errorf("entity %d, a %s, takes %d bytes and the limit is %d: split it", e.ID, e.Class.Name(), len(data), MaxEntityBytes)
	}
	return data, nil
}

// commit reports whether anything has changed.
func (e *Entity) commit(w *World, tick uint32) (_ bool, err error) {
	if w.scratch, err = e.encode(w.scratch[:0]); err != nil {
		return false, err
	}
	now := w.differ.now
	if e.formerOwner = e.owner; e.whole == 0 || e.owner != e.Owner {
		e.whole, e.owner = now, e.Owner
	}
	if e.input != e.Input {
		e.input, e.ownChanged = e.Input, now
	}
	if len(e.past) == 0 || !bytes.Equal(w.scratch, e.encoding()) {
		e.remember(Version{tick, bytes.Clone(w.scratch)}, w.memory)
		if err := e.diff(&w.differ); err != nil {
			return false, fmt.Errorf("entity %d, a %s: %w", e.ID, e.Class.Name(), err)
		}
	}
	e.changed = max(e.changed, e.whole)
	if e.ownChanged = max(e.ownChanged, e.changed); e.ownChanged != now {
		return false, nil
	}
	e.records, e.scratch = e.records[:0], e.scratch[:0]
	return true, nil
}

func (e *Entity) remember(v Version, memory uint32) {
	if last := len(e.past) - 1; last >= 0 && e.past[last].Tick == v.Tick {
		e.past = e.past[:last]
	}
	e.past = append(e.past, v)
	old := 0
	for old+1 < len(e.past) && e.past[old+1].Tick+memory+1 <= v.Tick {
		old++
	}
	e.past = slices.Delete(e.past, 0, old)
}

func (e *Entity) diff(d *differ) (err error) {
	d.graves = 0
	if e.cells, err = d.diff(e.cells, e.Class.Type.Descriptor(), e.encoding(), 1); err != nil {
		return err
	}
	for i := range e.cells {
		if c := &e.cells[i]; c.changed == d.now {
			e.ownChanged = d.now
			if c.private = slices.Contains(e.group.private, c.field); !c.private {
				e.changed = d.now
			}
		}
	}
	if e.buried += d.graves; e.buried > spareGraves {
		e.buried = 0
		if live, gone := census(e.cells); gone > live+spareGraves {
			e.cells, e.whole = sweep(e.cells), d.now
		}
	}
	return nil
}

// record is valid until the next commit.
func (e *Entity) record(since stamp, owner bool) []byte {
	if since < e.whole {
		since = 0
	}
	for _, r := range e.records {
		if r.since == since && r.owner == owner {
			return r.data
		}
	}
	head := uint64(e.ID)<<3 | recordPatch
	if since == 0 {
		head = uint64(e.ID)<<3 | recordWhole
	}
	if owner && e.input != 0 {
		head |= hasInput
	}
	out := protowire.AppendVarint(e.scratch, head)
	if since == 0 {
		out = protowire.AppendString(protowire.AppendVarint(out, uint64(e.group.index)), e.owner)
	}
	if head&hasInput != 0 {
		out = protowire.AppendVarint(out, uint64(e.input))
	}
	out = withLength(appendPatch(append(out, 0), e.cells, since, owner), len(out))
	data := out[len(e.scratch):]
	e.records, e.scratch = append(e.records, record{since, owner, data}), out
	return data
}
