package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// javaScriptHead makes the SDK's MessageType without importing it, since where the SDK is differs
// between a page and a package. Its names have a $, which none from a .proto file can.
const javaScriptHead = `
/**
 * @template T
 * @typedef {{ name: string, fill(fields?: object): T }} $Type
 */

/**
 * @param {string} name
 * @param {() => object} zero makes the values that JSON leaves out
 * @param {{ [field: string]: (value: any) => unknown }} inner fills in the fields that hold messages
 * @returns {$Type<any>}
 */
const $type = (name, zero, inner = {}) => ({
  name,
  fill(fields) {
    /** @type {{ [field: string]: unknown }} */
    const message = { ...zero(), ...fields };
    for (const field in inner) if (message[field]) message[field] = inner[field]?.(message[field]);
    return message;
  },
});
`

// JavaScript returns an ES module with a MessageType for each message, and its type in JSDoc.
func JavaScript(files []protoreflect.FileDescriptor) []byte {
	var all []protoreflect.MessageDescriptor
	var collect func(protoreflect.MessageDescriptors)
	collect = func(list protoreflect.MessageDescriptors) {
		for i := range list.Len() {
			if m := list.Get(i); !m.IsMapEntry() {
				all = append(all, m)
				collect(m.Messages())
			}
		}
	}
	for _, f := range files {
		collect(f.Messages())
	}
	names := nameInJavaScript(all)
	b := bytes.NewBufferString(Header + "\n" + javaScriptHead)
	for _, m := range all {
		names.write(b, m)
	}
	return b.Bytes()
}

// javaScriptNames has the export of each of the game's own messages.
type javaScriptNames map[protoreflect.FullName]string

// nameInJavaScript gives Outer_Inner, with the package in front if two would be alike. The capital keeps it from being a keyword.
func nameInJavaScript(all []protoreflect.MessageDescriptor) javaScriptNames {
	join := func(name string) string { return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], ".", "_") }
	short := func(m protoreflect.MessageDescriptor) string {
		return join(strings.TrimPrefix(string(m.FullName()), string(m.ParentFile().Package())+"."))
	}
	names, uses, taken := javaScriptNames{}, map[string]int{}, map[string]bool{}
	for _, m := range all {
		uses[short(m)]++
	}
	for _, m := range all {
		name := short(m)
		if uses[name] > 1 {
			name = join(string(m.FullName()))
		}
		for taken[name] {
			name += "_"
		}
		names[m.FullName()], taken[name] = name, true
	}
	return names
}

func (names javaScriptNames) write(b *bytes.Buffer, m protoreflect.MessageDescriptor) {
	var types, zeros, inner []string
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		key, value := jsonText(f.JSONName()), f
		if f.IsMap() {
			value = f.MapValue()
		}
		kind, zero := names.describe(value)
		fill := "(value) => %s.fill(value)"
		switch {
		case f.IsMap():
			kind, zero = "{ [key: string]: "+kind+" }", "{}"
			fill = "(map) => globalThis.Object.fromEntries(globalThis.Object.entries(map).map(([key, value]) => [key, %s.fill(value)]))"
		case f.IsList():
			kind, zero, fill = "("+kind+")[]", "[]", "(list) => list.map(%s.fill)"
		}
		if f.HasPresence() {
			types = append(types, key+"?: "+kind)
		} else {
			types, zeros = append(types, key+": "+kind), append(zeros, key+": "+zero)
		}
		if value.Message() != nil && names[value.Message().FullName()] != "" {
			inner = append(inner, fmt.Sprintf("\n  %s: %s,", key, fmt.Sprintf(fill, names[value.Message().FullName()])))
		}
	}
	name, more := names[m.FullName()], ""
	if len(inner) > 0 {
		more = ", {" + strings.Join(inner, "") + "\n}"
	}
	fmt.Fprintf(b, "\n/** @typedef {{%s}} %s */\n/** @type {$Type<%[2]s>} */\n", strings.Join(types, ", "), name)
	fmt.Fprintf(b, "export const %s = $type(%q, () => ({%s})%s);\n", name, m.FullName(), strings.Join(zeros, ", "), more)
}

// describe returns the type and the zero value that one value of a field has in protobuf's JSON.
func (names javaScriptNames) describe(f protoreflect.FieldDescriptor) (kind, zero string) {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if name := names[f.Message().FullName()]; name != "" {
			return name, ""
		}
		return "unknown", ""
	case protoreflect.EnumKind:
		var values []string
		for i := range f.Enum().Values().Len() {
			values = append(values, jsonText(string(f.Enum().Values().Get(i).Name())))
		}
		return strings.Join(values, " | "), values[0]
	case protoreflect.BoolKind:
		return "boolean", "false"
	case protoreflect.StringKind, protoreflect.BytesKind:
		return "string", `""`
	case protoreflect.Int64Kind, protoreflect.Uint64Kind, protoreflect.Sint64Kind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return "string", `"0"`
	default:
		return "number", "0"
	}
}

// jsonText quotes a name for code and for a comment alike, since json_name may be anything.
func jsonText(name string) string {
	quoted, _ := json.Marshal(name) // a string cannot fail
	return strings.ReplaceAll(string(quoted), "/", `\/`)
}
