package admin

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/muster/muster/internal/node"
)

//go:embed openapi.yaml
var openAPISource []byte

const schemaPrefix = "#/components/schemas/"

type object = map[string]any

// openAPI is openapi.yaml with a schema for each protobuf message that it refers to by its full name.
var openAPI = sync.OnceValues(func() (object, error) {
	var document object
	if err := yaml.Unmarshal(openAPISource, &document); err != nil {
		return nil, err
	}
	return document, schemas(document["components"].(object)["schemas"].(object)).complete(document["paths"])
})

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	if document, err := openAPI(); err != nil {
		node.WriteError(w, http.StatusInternalServerError, err)
	} else {
		writeJSON(w, document)
	}
}

type schemas object

// complete adds the messages that this part of the document refers to, and those that they do.
func (s schemas) complete(part any) error {
	var below []any
	switch part := part.(type) {
	case []any:
		below = part
	case object:
		for _, value := range part {
			below = append(below, value)
		}
	case string:
		name, isSchema := strings.CutPrefix(part, schemaPrefix)
		if !isSchema || s[name] != nil {
			return nil
		}
		message, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
		if err != nil {
			return fmt.Errorf("the schema %s: %w", name, err)
		}
		s[name] = messageSchema(message.Descriptor())
		below = []any{s[name]}
	}
	for _, next := range below {
		if err := s.complete(next); err != nil {
			return err
		}
	}
	return nil
}

// messageSchema describes what protojson writes with the fields' own names and their default values.
func messageSchema(m protoreflect.MessageDescriptor) object {
	properties, required := object{}, []string{}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		schema := valueSchema(f)
		if f.IsMap() {
			schema = object{"type": "object", "additionalProperties": valueSchema(f.MapValue())}
		} else if f.IsList() {
			schema = object{"type": "array", "items": schema}
		}
		if properties[string(f.Name())] = schema; !f.HasPresence() {
			required = append(required, string(f.Name()))
		}
	}
	schema := object{"type": "object", "properties": properties}
	// A job is also a request, which may leave any field out.
	if len(required) > 0 && !strings.HasPrefix(string(m.FullName()), "node.v1.Job") {
		schema["required"] = required
	}
	return schema
}

func valueSchema(f protoreflect.FieldDescriptor) object {
	switch f.Kind() {
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.StringKind:
		return object{"type": "string"}
	case protoreflect.BytesKind:
		return object{"type": "string", "format": "byte"}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return object{"type": "number"}
	case protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.Sint64Kind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return object{"type": "string", "pattern": "^-?[0-9]+$"}
	case protoreflect.EnumKind:
		var names []string
		for i := range f.Enum().Values().Len() {
			names = append(names, string(f.Enum().Values().Get(i).Name()))
		}
		return object{"type": "string", "enum": names}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		switch name := string(f.Message().FullName()); name {
		case "google.protobuf.Timestamp":
			return object{"type": "string", "format": "date-time"}
		case "google.protobuf.Struct", "google.protobuf.Any":
			return object{"type": "object", "additionalProperties": true}
		default:
			return object{"$ref": schemaPrefix + name}
		}
	}
	return object{"type": "integer"}
}
