package replica

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Describe returns the classes' names and the schemas that a Joined carries. It
// fails for a class that cannot be replicated.
func Describe(classes []*Class) (names []string, schemas []*musterv1.Schema, err error) {
	seen := map[protoreflect.FullName]bool{}
	var queue []protoreflect.MessageDescriptor
	for _, c := range classes {
		names, queue = append(names, string(c.Name())), append(queue, c.Type.Descriptor())
	}
	for ; len(queue) > 0; queue = queue[1:] {
		message := queue[0]
		if seen[message.FullName()] {
			continue
		}
		seen[message.FullName()] = true
		schema := &musterv1.Schema{Name: string(message.FullName()), MapEntry: message.IsMapEntry()}
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			if field.Kind() == protoreflect.GroupKind {
				return nil, nil, fmt.Errorf("%s is encoded as a group, which an entity cannot hold: make it a plain message", field.FullName())
			}
			if field.Message() != nil {
				queue = append(queue, field.Message())
			}
			schema.Fields = append(schema.Fields, describeField(field))
		}
		schemas = append(schemas, schema)
	}
	return names, schemas, nil
}

func describeField(field protoreflect.FieldDescriptor) *musterv1.SchemaField {
	f := &musterv1.SchemaField{
		Number: uint32(field.Number()), Name: field.JSONName(), Type: field.Kind().String(),
		Repeated: field.Cardinality() == protoreflect.Repeated,
	}
	if field.Message() != nil {
		f.Message = string(field.Message().FullName())
	}
	if enum := field.Enum(); enum != nil {
		f.Values = map[int32]string{}
		for i := enum.Values().Len() - 1; i >= 0; i-- { // so that the first alias wins
			f.Values[int32(enum.Values().Get(i).Number())] = string(enum.Values().Get(i).Name())
		}
	}
	return f
}
