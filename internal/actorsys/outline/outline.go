// Package outline turns an actor's state into JSON for an operator's eyes. The result is
// bounded whatever the state's size, shares no memory with it, and leaves out what would
// let its reader act as a player.
package outline

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
)

const (
	// MaxItems is how much of one list or map is shown.
	MaxItems = 100
	maxText  = 2000
	maxDepth = 16
	// budget bounds the encoded size, give or take the last value.
	budget    = 256 << 10
	valueCost = 24

	// Cut begins the text that stands for what was left out.
	Cut    = "…"
	hidden = "(hidden)"
)

// Writer outlines one state. The zero value is ready to use.
type Writer struct {
	// Embedded gives the type of the message in a field of bytes, by the field's full name.
	Embedded map[protoreflect.FullName]protoreflect.MessageType

	spent, depth int
}

// Message outlines the fields of m that are set. m may be nil.
func (w *Writer) Message(m proto.Message) *structpb.Value {
	if m == nil {
		return structpb.NewNullValue()
	}
	if w.depth >= maxDepth {
		return w.text(Cut)
	}
	w.depth++
	defer func() { w.depth-- }()
	if packed, ok := m.(*anypb.Any); ok {
		if inner, err := packed.UnmarshalNew(); err == nil {
			return Object(map[string]*structpb.Value{string(packed.MessageName()): w.Message(inner)})
		}
	}
	fields, message := map[string]*structpb.Value{}, m.ProtoReflect()
	all := message.Descriptor().Fields()
	for i := range all.Len() {
		f := all.Get(i)
		if !message.Has(f) {
			continue
		}
		if w.spent >= budget {
			fields[Cut] = w.text("more fields")
			break
		}
		w.spent += len(f.Name()) + valueCost
		fields[string(f.Name())] = w.field(f, message.Get(f))
	}
	return Object(fields)
}

// Object is a JSON object.
func Object(fields map[string]*structpb.Value) *structpb.Value {
	return structpb.NewStructValue(&structpb.Struct{Fields: fields})
}

// List outlines the first of n items.
func (w *Writer) List(n int, item func(i int) *structpb.Value) *structpb.Value {
	list := &structpb.ListValue{}
	for i := range n {
		if i >= MaxItems || w.spent >= budget {
			list.Values = append(list.Values, w.text(fmt.Sprintf("%s %d more", Cut, n-i)))
			break
		}
		w.spent += valueCost
		list.Values = append(list.Values, item(i))
	}
	return structpb.NewListValue(list)
}

func isSecret(f protoreflect.FieldDescriptor) bool {
	if options, ok := f.Options().(*descriptorpb.FieldOptions); ok && options.GetDebugRedact() {
		return true
	}
	name := string(f.Name())
	switch name[strings.LastIndexByte(name, '_')+1:] {
	case "pass", "password", "secret", "token", "credential":
		return f.Kind() == protoreflect.StringKind || f.Kind() == protoreflect.BytesKind
	}
	return name == "stream_url" || name == "websocket_url" // a seat's pass is in them
}

func (w *Writer) field(f protoreflect.FieldDescriptor, v protoreflect.Value) *structpb.Value {
	switch {
	case isSecret(f):
		return w.text(hidden)
	case f.IsList():
		return w.List(v.List().Len(), func(i int) *structpb.Value { return w.single(f, v.List().Get(i)) })
	case !f.IsMap():
		return w.single(f, v)
	}
	entries, fields := map[string]protoreflect.Value{}, map[string]*structpb.Value{}
	v.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
		entries[key.String()] = entry
		return true
	})
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		if i >= MaxItems || w.spent >= budget {
			fields[Cut] = w.text(fmt.Sprintf("%d more", len(entries)-i))
			break
		}
		w.spent += valueCost
		fields[w.text(key).GetStringValue()] = w.single(f.MapValue(), entries[key])
	}
	return Object(fields)
}

func (w *Writer) single(f protoreflect.FieldDescriptor, v protoreflect.Value) *structpb.Value {
	switch value := v.Interface().(type) {
	case protoreflect.Message:
		return w.Message(value.Interface())
	case bool:
		return structpb.NewBoolValue(value)
	case string:
		return w.text(value)
	case []byte:
		if t := w.Embedded[f.FullName()]; t != nil {
			if inner := t.New().Interface(); proto.Unmarshal(value, inner) == nil {
				return w.Message(inner)
			}
		}
		return w.text(fmt.Sprintf("(%d bytes)", len(value)))
	case protoreflect.EnumNumber:
		if named := f.Enum().Values().ByNumber(value); named != nil {
			return w.text(string(named.Name()))
		}
	}
	// By way of its text, so that a float32 keeps its few digits. What JSON cannot hold exactly stays text.
	digits := fmt.Sprint(v.Interface())
	if number, err := strconv.ParseFloat(digits, 64); err == nil && math.Abs(number) < 1<<53 {
		return structpb.NewNumberValue(number)
	}
	return w.text(digits)
}

func (w *Writer) text(s string) *structpb.Value {
	if len(s) > maxText {
		s = strings.ToValidUTF8(s[:maxText], "") + Cut
	}
	w.spent += len(s)
	return structpb.NewStringValue(strings.ToValidUTF8(s, "\uFFFD"))
}
