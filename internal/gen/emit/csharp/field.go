package csharp

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// value is the type of a field, an element or a key.
type value struct {
	// kind ends the names of the methods of Reader and Writer.
	kind, csharp string
	wire         protowire.Type
	enum         bool
}

var scalars = map[protoreflect.Kind]value{
	protoreflect.BoolKind:     {kind: "Bool", csharp: "bool"},
	protoreflect.Int32Kind:    {kind: "Int32", csharp: "int"},
	protoreflect.Int64Kind:    {kind: "Int64", csharp: "long"},
	protoreflect.Uint32Kind:   {kind: "UInt32", csharp: "uint"},
	protoreflect.Uint64Kind:   {kind: "UInt64", csharp: "ulong"},
	protoreflect.Sint32Kind:   {kind: "SInt32", csharp: "int"},
	protoreflect.Sint64Kind:   {kind: "SInt64", csharp: "long"},
	protoreflect.Fixed32Kind:  {kind: "Fixed32", csharp: "uint", wire: protowire.Fixed32Type},
	protoreflect.Fixed64Kind:  {kind: "Fixed64", csharp: "ulong", wire: protowire.Fixed64Type},
	protoreflect.Sfixed32Kind: {kind: "SFixed32", csharp: "int", wire: protowire.Fixed32Type},
	protoreflect.Sfixed64Kind: {kind: "SFixed64", csharp: "long", wire: protowire.Fixed64Type},
	protoreflect.FloatKind:    {kind: "Float", csharp: "float", wire: protowire.Fixed32Type},
	protoreflect.DoubleKind:   {kind: "Double", csharp: "double", wire: protowire.Fixed64Type},
	protoreflect.StringKind:   {kind: "String", csharp: "string", wire: protowire.BytesType},
	protoreflect.BytesKind:    {kind: "Bytes", csharp: runtime + "Bytes", wire: protowire.BytesType},
}

func valueOf(f protoreflect.FieldDescriptor) value {
	switch {
	case f.Enum() != nil:
		return value{kind: "Int32", csharp: qualified(f.Enum()), enum: true}
	case f.Message() != nil:
		return value{kind: "Message", csharp: qualified(f.Message()), wire: protowire.BytesType}
	}
	return scalars[f.Kind()]
}

// object says that a value is read into an object, which is kept for the next time.
func (v value) object() bool { return v.kind == "Message" || v.kind == "Bytes" }

func (v value) text() bool { return v.kind == "String" }

func (v value) zero() string {
	switch {
	case v.object():
		return "null"
	case v.text():
		return `""`
	case v.kind == "Bool":
		return "false"
	}
	return "0"
}

// read returns an expression for a value that is no object. A string is an element at this place among spares.
func (v value) read(reader, spares, place string) string {
	switch {
	case v.text():
		return fmt.Sprintf("%s.Read(ref %s, %s)", spares, reader, place)
	case v.enum:
		return fmt.Sprintf("(%s)%s.ReadInt32()", v.csharp, reader)
	}
	return fmt.Sprintf("%s.Read%s()", reader, v.kind)
}

func (v value) write(expression string) string {
	if v.enum {
		expression = "(int)" + expression
	}
	return fmt.Sprintf("Write%s(%s);", v.kind, expression)
}

func (v value) tag(number protowire.Number) uint64 { return protowire.EncodeTag(number, v.wire) }

// field writes the code for one field. Its private members are named by its number.
type field struct {
	protoreflect.FieldDescriptor
	value, key value
	name       string
	// maker names the method that returns an object to fill; has and unset name those of an optional scalar.
	maker, has, unset string
	store, spare      string
	oneof             *oneof
	label             string // in the oneof's enum
}

func newField(d protoreflect.FieldDescriptor) *field {
	f := &field{FieldDescriptor: d, value: valueOf(d), store: fmt.Sprint("value", d.Number()), spare: fmt.Sprint("spare", d.Number())}
	if d.IsMap() {
		f.key, f.value = valueOf(d.MapKey()), valueOf(d.MapValue())
	}
	return f
}

func (f *field) many() bool { return f.IsList() || f.IsMap() }

// plainBytes says that the field is never null, and so needs no spare.
func (f *field) plainBytes() bool { return f.value.kind == "Bytes" && !f.many() && !f.HasPresence() }

func (f *field) nameHelpers(names scope) {
	switch {
	case f.IsMap() || f.plainBytes():
	case f.IsList() && f.value.object():
		f.maker = names.claim("Add" + f.name)
	case f.value.object():
		f.maker = names.claim("Mutable" + f.name)
	case f.HasPresence() && f.oneof == nil:
		f.has, f.unset = names.claim("Has"+f.name), names.claim("Clear"+f.name)
	}
}

func (f *field) declare(c *code) {
	if f.many() {
		f.declareMany(c)
		return
	}
	kind, zero := f.value.csharp, f.value.zero()
	switch {
	case f.plainBytes():
		c.line("public %s %s { get { return %s; } set { %[3]s.Set(value); } }", kind, f.name, f.store)
		c.line("readonly %s %s = new %[1]s();", kind, f.store)
	case f.oneof != nil:
		set := fmt.Sprintf("%s = %d;", f.oneof.store, f.Number())
		if f.value.object() {
			set = fmt.Sprintf("if (value != null) %s else %s", set, f.clear())
		}
		c.open("public %s %s", kind, f.name)
		c.line("get { return %s ? %s : %s; }", f.isSet(), f.store, zero)
		c.line("set { %s = value; %s }", f.store, set)
		c.close()
		c.line("%s %s;", kind, f.store)
	case f.has != "":
		c.line("public %s %s { get { return %s ? %s : %s; } set { %[4]s = value; %[3]s = true; } }", kind, f.name, f.has, f.store, zero)
		c.line("public bool %s { get; private set; }", f.has)
		c.line("public void %s() { %s }", f.unset, f.clear())
		c.line("%s %s;", kind, f.store)
	case f.value.text():
		c.line(`public string %s = "";`, f.name)
	default:
		c.line("public %s %s;", kind, f.name)
	}
	if f.maker != "" {
		c.open("public %s %s()", kind, f.maker)
		c.line("if (%s == null) (%[1]s = %s ?? (%[2]s = new %s())).Clear();", f.name, f.spare, kind)
		c.line("return %s;", f.name)
		c.close()
	}
	if f.maker != "" || f.value.text() {
		c.line("%s %s;", kind, f.spare)
	}
}

func (f *field) declareMany(c *code) {
	kind := fmt.Sprintf("global::System.Collections.Generic.List<%s>", f.value.csharp)
	if f.IsMap() {
		kind = fmt.Sprintf("global::System.Collections.Generic.Dictionary<%s, %s>", f.key.csharp, f.value.csharp)
	}
	c.line("public readonly %s %s = new %[1]s();", kind, f.name)
	if f.maker != "" {
		c.open("public %s %s()", f.value.csharp, f.maker)
		f.takeSpare(c)
		c.line("%s.Add(item);", f.name)
		c.line("return item;")
		c.close()
	}
	if f.key.text() {
		c.line("%sSpareStrings %sKeys;", runtime, f.spare)
	}
	if f.value.text() {
		c.line("%sSpareStrings %s;", runtime, f.spare)
	} else if f.value.object() {
		c.line("%sSpares<%s> %s;", runtime, f.value.csharp, f.spare)
	}
}

func (f *field) takeSpare(c *code) {
	c.line("var item = %s.Next(%s.Count, () => new %s());", f.spare, f.name, f.value.csharp)
	c.line("item.Clear();")
}

// clear returns a statement.
func (f *field) clear() string {
	switch {
	case f.many() || f.plainBytes():
		return f.name + ".Clear();"
	case f.oneof != nil:
		return fmt.Sprintf("if (%s) %s = 0;", f.isSet(), f.oneof.store)
	case f.has != "":
		return f.has + " = false;"
	}
	return fmt.Sprintf("%s = %s;", f.name, f.value.zero())
}

// isSet returns a condition, for a single value.
func (f *field) isSet() string {
	switch {
	case f.oneof != nil:
		return fmt.Sprintf("%s == %d", f.oneof.store, f.Number())
	case f.has != "":
		return f.has
	case f.plainBytes():
		return f.name + ".Length != 0"
	case f.value.text():
		return "!string.IsNullOrEmpty(" + f.name + ")"
	case f.value.kind == "Bool":
		return f.name
	case f.value.kind == "Float" || f.value.kind == "Double":
		return "!" + runtime + "Writer.IsZero(" + f.name + ")"
	}
	return f.name + " != " + f.value.zero()
}

func (f *field) delimitedTag() uint64 { return protowire.EncodeTag(f.Number(), protowire.BytesType) }

// read writes the field's cases of a switch on the tag.
func (f *field) read(c *code) {
	tag := f.value.tag(f.Number())
	switch {
	case f.IsMap():
		f.readEntry(c)
	case f.plainBytes():
		c.line("case %d: r.ReadBytes(%s); break;", tag, f.name)
	case f.value.object():
		c.line("case %d: r.Read%s(%s()); break;", tag, f.value.kind, f.maker)
	case f.IsList():
		c.line("case %d: %s.Add(%s); break;", tag, f.name, f.value.read("r", f.spare, f.name+".Count"))
		if !f.value.text() { // either form is accepted, whichever is declared
			c.line("case %d: for (var packed = r.ReadDelimited(); !packed.AtEnd;) %s.Add(%s); break;", f.delimitedTag(), f.name, f.value.read("packed", "", ""))
		}
	case f.value.text():
		c.line("case %d: %s = %s = r.ReadString(%[3]s); break;", tag, f.name, f.spare)
	default:
		c.line("case %d: %s = %s; break;", tag, f.name, f.value.read("r", "", ""))
	}
}

func (f *field) readEntry(c *code) {
	place := f.name + ".Count"
	c.open("case %d:", f.delimitedTag())
	c.line("%s key = %s;", f.key.csharp, f.key.zero())
	readItem := fmt.Sprintf("entry.Read%s(item)", f.value.kind)
	if f.value.object() {
		f.takeSpare(c)
	} else {
		c.line("%s item = %s;", f.value.csharp, f.value.zero())
		readItem = "item = " + f.value.read("entry", f.spare, place)
	}
	c.open("for (var entry = r.ReadNested(); !entry.AtEnd;)")
	c.line("tag = entry.ReadTag();")
	c.line("if (tag == %d) key = %s;", f.key.tag(1), f.key.read("entry", f.spare+"Keys", place))
	c.line("else if (tag == %d) %s;", f.value.tag(2), readItem)
	c.line("else entry.Skip(tag);")
	c.close()
	c.line("%s[key] = item;", f.name)
	c.line("break;")
	c.close()
}

func (f *field) write(c *code) {
	switch {
	case f.IsMap():
		c.open("foreach (var entry in %s)", f.name)
		c.line("int start = w.Tag(%d).BeginNested();", f.delimitedTag())
		c.line("w.Tag(%d).%s", f.key.tag(1), f.key.write("entry.Key"))
		c.line("w.Tag(%d).%s", f.value.tag(2), f.value.write("entry.Value"))
		c.line("w.EndNested(start);")
		c.close()
	case f.IsPacked():
		c.open("if (%s.Count != 0)", f.name)
		c.line("int start = w.Tag(%d).BeginDelimited();", f.delimitedTag())
		c.line("foreach (var item in %s) w.%s", f.name, f.value.write("item"))
		c.line("w.EndDelimited(start);")
		c.close()
	case f.IsList():
		c.line("foreach (var item in %s) w.Tag(%d).%s", f.name, f.value.tag(f.Number()), f.value.write("item"))
	default:
		c.line("if (%s) w.Tag(%d).%s", f.isSet(), f.value.tag(f.Number()), f.value.write(f.name))
	}
}
