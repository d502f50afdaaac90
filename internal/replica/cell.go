package replica

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// stamp numbers a world's commits from 1.
type stamp uint64

// cell is the unit of change: a field, an element of a list or an entry of a map.
// A message is its cells in the order of compareCells.
type cell struct {
	field protowire.Number
	wire  protowire.Type
	index uint16 // in a list
	gone  bool
	// private is set on the owner-only fields of an entity.
	private bool
	key     []byte // in a map
	// value is what follows the tag, without any length. A message has cells too.
	value   []byte
	message protoreflect.MessageDescriptor
	cells   []cell
	changed stamp
}

func compareCells(a, b *cell) int {
	if a.field != b.field {
		return int(a.field - b.field)
	}
	return cmp.Or(int(a.index)-int(b.index), compareKeys(a.key, b.key))
}

func compareKeys(a, b []byte) int { return cmp.Or(len(a)-len(b), bytes.Compare(a, b)) }

// differ brings cells up to date with an encoding.
type differ struct {
	now stamp
	// graves counts the cells that it has deleted.
	graves int
	// found is a stack of the cells of the messages being compared.
	found []cell
}

var errTooDeep = fmt.Errorf("its messages nest deeper than %d", MaxDepth)

// diff stamps the cells that differ from data. Deleted cells stay, so that the
// deletion can be sent.
func (d *differ) diff(cells []cell, message protoreflect.MessageDescriptor, data []byte, depth int) ([]cell, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	start := len(d.found)
	if err := d.split(message.Fields(), data); err != nil {
		return nil, err
	}
	found, at := d.found[start:], 0
	for i := range found {
		now := &found[i]
		for ; at < len(cells) && compareCells(&cells[at], now) < 0; at++ {
			d.bury(&cells[at])
		}
		if at == len(cells) || compareCells(&cells[at], now) > 0 {
			cells = slices.Insert(cells, at, *now)
			cells[at].gone = true
		}
		c := &cells[at]
		at++
		if c.gone || !bytes.Equal(c.value, now.value) {
			c.gone, c.changed = false, d.now
			if c.message != nil {
				var err error
				if c.cells, err = d.diff(c.cells, c.message, now.value, depth+1); err != nil {
					return nil, err
				}
			}
		}
		c.key, c.value = now.key, now.value // lets go of the older encoding
	}
	for ; at < len(cells); at++ {
		d.bury(&cells[at])
	}
	d.found = d.found[:start]
	return cells, nil
}

func (d *differ) bury(c *cell) {
	if c.gone {
		return
	}
	d.graves++
	c.gone, c.changed, c.key, c.value = true, d.now, bytes.Clone(c.key), nil
	for i := range c.cells {
		d.bury(&c.cells[i])
	}
}

var errEncoding = errors.New("its encoding is malformed")

// split pushes a message's cells, in order. Unknown fields are left out.
func (d *differ) split(fields protoreflect.FieldDescriptors, data []byte) error {
	start, sorted := len(d.found), true
	for len(data) > 0 {
		number, wire, value, rest, ok := cutRecord(data)
		if !ok {
			return errEncoding
		}
		data = rest
		field := fields.ByNumber(number)
		if field == nil {
			continue
		}
		c := cell{field: number, wire: wire, value: value}
		if wire == protowire.BytesType {
			c.message = field.Message()
			if field.IsPacked() {
				sorted = false
				d.unpack(number, wireOf(field.Kind()), value)
				continue
			}
			if field.IsMap() {
				_, _, c.key, _, _ = cutRecord(value)
			}
		}
		if len(d.found) > start {
			last := &d.found[len(d.found)-1]
			if last.field == number && field.IsList() {
				c.index = last.index + 1
			}
			sorted = sorted && compareCells(last, &c) < 0
		}
		d.found = append(d.found, c)
	}
	if !sorted {
		slices.SortFunc(d.found[start:], func(a, b cell) int { return compareCells(&a, &b) })
	}
	return nil
}

func (d *differ) unpack(field protowire.Number, wire protowire.Type, packed []byte) {
	for index := uint16(0); ; index++ {
		n := protowire.ConsumeFieldValue(field, wire, packed)
		if n < 0 {
			return
		}
		d.found = append(d.found, cell{field: field, wire: wire, index: index, value: packed[:n]})
		packed = packed[n:]
	}
}

func wireOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	default:
		return protowire.VarintType
	}
}

// cutRecord takes one protobuf record, which is not a group, off the front of data.
func cutRecord(data []byte) (field protowire.Number, wire protowire.Type, value, rest []byte, ok bool) {
	field, wire, n := protowire.ConsumeTag(data)
	if n < 0 || wire == protowire.StartGroupType {
		return 0, 0, nil, nil, false
	}
	data = data[n:]
	if wire == protowire.BytesType {
		value, n = protowire.ConsumeBytes(data)
	} else if n = protowire.ConsumeFieldValue(field, wire, data); n >= 0 {
		value = data[:n]
	}
	if n < 0 {
		return 0, 0, nil, nil, false
	}
	return field, wire, value, data[n:], true
}

func appendRecord(dst []byte, field protowire.Number, wire protowire.Type, value []byte) []byte {
	dst = protowire.AppendTag(dst, field, wire)
	if wire == protowire.BytesType {
		return protowire.AppendBytes(dst, value)
	}
	return append(dst, value...)
}

// appendPatch writes the cells that changed after since; with zero, those that exist.
func appendPatch(dst []byte, cells []cell, since stamp, owner bool) []byte {
	for i := range cells {
		switch c := &cells[i]; {
		case c.changed <= since || c.private && !owner || c.gone && since == 0:
		case c.gone:
			dst = c.appendKey(dst, opDelete)
		case c.message != nil:
			dst = c.appendKey(dst, opEnter)
			dst = withLength(appendPatch(append(dst, 0), c.cells, since, owner), len(dst))
		case c.index > 0:
			dst = appendRecord(c.appendKey(dst, opSet), c.field, c.wire, c.value)
		default:
			dst = appendRecord(dst, c.field, c.wire, c.value)
		}
	}
	return dst
}

func (c *cell) appendKey(dst []byte, op protowire.Type) []byte {
	dst = protowire.AppendTag(dst, c.field, op)
	switch {
	case c.index > 0xff:
		return append(dst, 2, byte(c.index>>8), byte(c.index))
	case c.index > 0:
		return append(dst, 1, byte(c.index))
	}
	return protowire.AppendBytes(dst, c.key)
}

// withLength replaces the byte dst[at] with the varint length of what follows it.
func withLength(dst []byte, at int) []byte {
	size := len(dst) - at - 1
	if size < 0x80 {
		dst[at] = byte(size)
		return dst
	}
	return slices.Replace(dst, at, at+1, protowire.AppendVarint(nil, uint64(size))...)
}

// sweep drops the deleted cells.
func sweep(cells []cell) []cell {
	cells = slices.DeleteFunc(cells, func(c cell) bool { return c.gone })
	for i := range cells {
		cells[i].cells = sweep(cells[i].cells)
	}
	return cells
}

// census counts the cells that exist, and the deleted ones.
func census(cells []cell) (live, gone int) {
	for i := range cells {
		l, g := census(cells[i].cells)
		if cells[i].gone {
			g++
		} else {
			l++
		}
		live, gone = live+l, gone+g
	}
	return live, gone
}
