package csharp

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Reporter takes a problem with d, or with the part of the file d that has this path.
type Reporter func(d protoreflect.Descriptor, text string, path ...int32)

// Check reports what has no form in C#. Emit only files that pass.
func Check(files []protoreflect.FileDescriptor, report Reporter) {
	c := checker{report, map[string]string{"global::Muster": "the SDK's namespace", "global::System": "a namespace of .NET"}}
	for _, f := range files {
		for name := namespace(f); name != ""; name = name[:max(0, strings.LastIndex(name, "."))] {
			c.taken["global::"+name] = "the namespace of " + f.Path()
		}
	}
	for _, f := range files {
		switch option := namespaceOption(f); {
		case f.Syntax() != protoreflect.Proto3:
			report(f, `C# is generated only for proto3; start the file with: syntax = "proto3";`)
		case option != "" && !namespaceForm.MatchString(option):
			report(f, fmt.Sprintf("the csharp_namespace %q is not names with dots between them", option), 8, 37) // the option's field numbers
		default:
			c.types(f)
		}
	}
}

// container is a file or a message.
type container interface {
	Enums() protoreflect.EnumDescriptors
	Messages() protoreflect.MessageDescriptors
}

// declared returns the enums and messages directly in c, without the entries of maps.
func declared(c container) (types []protoreflect.Descriptor) {
	for i := range c.Enums().Len() {
		types = append(types, c.Enums().Get(i))
	}
	for i := range c.Messages().Len() {
		if m := c.Messages().Get(i); !m.IsMapEntry() {
			types = append(types, m)
		}
	}
	return types
}

type checker struct {
	report Reporter
	// taken says what has each qualified name.
	taken map[string]string
}

func (c *checker) types(in container) {
	for _, d := range declared(in) {
		name := qualified(d)
		if other, taken := c.taken[name]; taken {
			c.report(d, fmt.Sprintf("%s would be %s in C#, and so is %s; rename one", d.FullName(), strings.TrimPrefix(name, "global::"), other))
			continue
		}
		c.taken[name] = string(d.FullName())
		if m, ok := d.(protoreflect.MessageDescriptor); ok {
			for i := range m.Fields().Len() {
				c.field(m.Fields().Get(i))
			}
			c.types(m)
		}
	}
}

func (c *checker) field(f protoreflect.FieldDescriptor) {
	value := f
	if f.IsMap() {
		value = f.MapValue()
	}
	var of protoreflect.Descriptor
	switch {
	case value.Message() != nil:
		of = value.Message()
	case value.Enum() != nil:
		of = value.Enum()
	default:
		return
	}
	if path := of.ParentFile().Path(); strings.HasPrefix(path, "google/protobuf/") && !slices.Contains(WellKnown, path) {
		c.report(f, fmt.Sprintf("the C# SDK has no %s; of Google's types it has Any, Duration, Empty, FieldMask, Struct, Timestamp and the wrappers", of.FullName()))
	}
}
