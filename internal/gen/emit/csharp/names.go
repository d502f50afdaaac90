// Package csharp writes protobuf messages, tables and maps as C# for the SDK in client/unity.
//
// A public name starts with a capital or an underscore, so none is a keyword. Private ones start with a small letter,
// and types are named from global::, so nothing that a game declares can hide them.
package csharp

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

const runtime = "global::Muster.Protobuf."

// WellKnown lists Google's files whose classes the SDK has, in the namespace Muster.Protobuf.
var WellKnown = []string{
	"google/protobuf/any.proto", "google/protobuf/duration.proto", "google/protobuf/empty.proto", "google/protobuf/field_mask.proto",
	"google/protobuf/struct.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto",
}

var (
	// objectMembers lists what every class inherits.
	objectMembers = strings.Fields("Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString")
	// members lists what every message's class has.
	members = append(strings.Fields("Clear ClearField CopyFrom Decode FullName MergeFrom ToByteArray TypeName Types WriteTo"), objectMembers...)

	namespaceForm = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
)

// scope holds the names that are taken.
type scope map[string]bool

func newScope(taken ...string) scope {
	s := scope{}
	for _, name := range taken {
		s[name] = true
	}
	return s
}

// claim adds underscores to a name until it is free.
func (s scope) claim(name string) string {
	for s[name] {
		name += "_"
	}
	s[name] = true
	return name
}

// pascal follows protoc: max_hp gives MaxHp, and pos2d gives Pos2D.
func pascal[S ~string](name S) string {
	var b strings.Builder
	upper := true
	for _, r := range string(name) {
		if upper {
			r = unicode.ToUpper(r)
		}
		if upper = r == '_' || unicode.IsDigit(r); r != '_' {
			b.WriteRune(r)
		}
	}
	if b.Len() == 0 || unicode.IsDigit(rune(b.String()[0])) {
		return "_" + b.String()
	}
	return b.String()
}

// valueName leaves out the enum's name, so that CODE_BAD_FRAME is Code.BadFrame.
func valueName(v protoreflect.EnumValueDescriptor) string {
	name, enum := string(v.Name()), strings.ReplaceAll(string(v.Parent().Name()), "_", "")
	for i, r := range name {
		if r == '_' && strings.EqualFold(strings.ReplaceAll(name[:i], "_", ""), enum) && strings.Trim(name[i:], "_") != "" {
			name = name[i:]
			break
		}
	}
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	return pascal(name)
}

func namespaceOption(f protoreflect.FileDescriptor) string {
	options, _ := f.Options().(*descriptorpb.FileOptions)
	return options.GetCsharpNamespace()
}

// namespace is empty for a file with no package.
func namespace(f protoreflect.FileDescriptor) string {
	if slices.Contains(WellKnown, f.Path()) {
		return "Muster.Protobuf"
	}
	option := namespaceOption(f)
	if option == "" && f.Package() == "" {
		return ""
	}
	parts := strings.Split(option, ".")
	if option == "" {
		parts = strings.Split(string(f.Package()), ".")
	}
	for i, part := range parts {
		if option == "" {
			parts[i] = pascal(part)
		} else if part == strings.ToLower(part) {
			parts[i] = "@" + part // it may be a keyword
		}
	}
	return strings.Join(parts, ".")
}

// typeName is the name of a message or an enum in its own scope.
func typeName(d protoreflect.Descriptor) string {
	name := string(d.Name())
	if !unicode.IsUpper(rune(name[0])) {
		name = pascal(name)
	}
	if slices.Contains(members, name) {
		name += "_" // a class cannot have a member of its own name
	}
	return name
}

// qualified puts nested types in a class Types, as protoc does, so that a field may share a name with its type.
func qualified(d protoreflect.Descriptor) string {
	if outer, nested := d.Parent().(protoreflect.MessageDescriptor); nested {
		return qualified(outer) + ".Types." + typeName(d)
	}
	return "global::" + strings.TrimPrefix(namespace(d.ParentFile())+"."+typeName(d), ".")
}
