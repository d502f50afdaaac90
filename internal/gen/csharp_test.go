//go:build real

package gen_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/gen/protos"
	"github.com/muster/muster/internal/testenv"
)

const wireSeed = 12

// compileCSharp builds sources, and these files of testdata/csharp, with the SDK's messages and the runner.
func compileCSharp(t *testing.T, drivers string, sources ...string) testenv.CSharp {
	t.Helper()
	for name := range strings.FieldsSeq(drivers) {
		sources = append(sources, "internal/gen/testdata/csharp/"+name+".cs")
	}
	return testenv.CompileCSharp(t, append(sources, "client/unity/Runtime/Protobuf", "client/unity/Runtime/Generated", "client/unity/Tests~/Runner.cs")...)
}

func lines(out []byte) []string { return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n") }

func messagesIn(in protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range in.Len() {
		if m := in.Get(i); !m.IsMapEntry() {
			all = append(append(all, m), messagesIn(m.Messages())...)
		}
	}
	return all
}

func TestCSharpMessages(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	_, err := gen.Job{Proto: "testdata/proto", To: gen.Targets{NoGo: true, CSharp: out}}.Run()
	check(t, err)
	program := compileCSharp(t, "Dump Wire Use", out, "-doc:"+filepath.Join(out, "doc.xml"), "-nowarn:1591") // only a missing comment

	every, err := protos.Compile("testdata/proto")
	check(t, err)
	sdk, err := protos.CompileSDK(filepath.Join(testenv.Root(t), "proto"))
	check(t, err)
	var types []protoreflect.MessageDescriptor
	for _, f := range slices.Concat(every.Files, sdk.Files) {
		types = append(types, messagesIn(f.Messages())...)
	}
	random := rand.New(rand.NewPCG(wireSeed, 0))
	var clean, damaged []sample
	for _, of := range types {
		for range 4 + 3*of.Fields().Len() {
			s := sample{of, randomBytes(t, random, of)}
			// Two messages on end are one, in which the second is merged.
			clean, damaged = append(clean, s), append(damaged, s.damage(random), s.damage(random), sample{of, append(randomBytes(t, random, of), s.data...)})
		}
	}
	// Either form of a list is read as the other.
	for _, s := range slices.Clone(clean) {
		if twin, ok := map[protoreflect.Name]protoreflect.Name{"Lists": "Unpacked", "Unpacked": "Lists"}[s.of.Name()]; ok {
			damaged = append(damaged, sample{s.of.ParentFile().Messages().ByName(twin), s.data})
		}
	}

	t.Run("they read as a game expects", func(t *testing.T) { program.Run(t, nil, "Use") })
	t.Run("Go's come back the same, with nothing allocated once warm", func(t *testing.T) {
		if refused := echo(t, program, clean, true); refused != 0 {
			t.Errorf("%d were refused", refused)
		}
	})
	t.Run("damaged bytes read as in Go, or throw MalformedException", func(t *testing.T) {
		if refused := echo(t, program, damaged, false); refused < len(damaged)/10 {
			t.Errorf("only %d of %d were refused", refused, len(damaged))
		}
	})
	t.Run("Go reads what C# has made", func(t *testing.T) {
		const each = 20
		made := lines(program.Run(t, nil, "Wire.Invent", strconv.Itoa(wireSeed), strconv.Itoa(each)))
		if len(made) != each*len(types) {
			t.Fatalf("got %d messages for %d types; run make generate", len(made), len(types))
		}
		for _, line := range made {
			words := strings.Split(line, " ")
			of := types[slices.IndexFunc(types, func(m protoreflect.MessageDescriptor) bool { return string(m.FullName()) == words[0] })]
			if got := decodeHex(t, of, words[2]); dump(got) != words[1] {
				t.Fatalf("C# wrote %s\nGo reads %s", line, dump(got))
			}
		}
	})
}

type sample struct {
	of   protoreflect.MessageDescriptor
	data []byte
}

func (s sample) damage(random *rand.Rand) sample {
	at, other := random.IntN(len(s.data)+1), []byte{byte(random.Uint32())}
	before, after := s.data[:at], s.data[min(at+1, len(s.data)):]
	return sample{s.of, [][]byte{before, slices.Concat(before, after), slices.Concat(before, other, after), slices.Concat(before, other, s.data[at:])}[random.IntN(4)]}
}

func decodeHex(t *testing.T, of protoreflect.MessageDescriptor, text string) *dynamicpb.Message {
	t.Helper()
	data, err := hex.DecodeString(text)
	check(t, err)
	m := dynamicpb.NewMessage(of)
	check(t, proto.Unmarshal(data, m))
	return m
}

// echo wants C# to judge and read each sample as Go does, and to write it back.
func echo(t *testing.T, program testenv.CSharp, samples []sample, allocationFree bool) (refused int) {
	t.Helper()
	var input bytes.Buffer
	for _, s := range samples {
		fmt.Fprintf(&input, "%s %x\n", s.of.FullName(), s.data)
	}
	answers := lines(program.Run(t, input.Bytes(), "Wire.Echo"))
	for i, s := range samples {
		want, words := dynamicpb.NewMessage(s.of), strings.Split(answers[i], " ")
		err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(s.data, want)
		switch {
		case (err != nil) != (answers[i] == "malformed"):
			t.Fatalf("%s %x: Go says %v, and C# %s", s.of.FullName(), s.data, err, answers[i])
		case err != nil:
			refused++
		case words[0] != dump(want) || !proto.Equal(decodeHex(t, s.of, words[1]), want):
			t.Fatalf("%s %x:\nGo reads %s\nC# gives %s", s.of.FullName(), s.data, dump(want), answers[i])
		case allocationFree && words[2] != "0":
			t.Fatalf("%s %x: a second time allocates %s bytes", s.of.FullName(), s.data, words[2])
		}
	}
	return refused
}

func randomBytes(t *testing.T, random *rand.Rand, of protoreflect.MessageDescriptor) []byte {
	t.Helper()
	m := dynamicpb.NewMessage(of)
	fill(random, m, 0)
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	check(t, err)
	return data
}

func fill(random *rand.Rand, m protoreflect.Message, depth int) {
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		if depth == 3 || random.IntN(2+depth) > 0 {
			continue
		}
		switch {
		case f.IsMap():
			for entries, n := m.Mutable(f).Map(), random.IntN(4); n > 0; n-- {
				entries.Set(randomValue(random, f.MapKey(), depth).MapKey(), randomValue(random, f.MapValue(), depth))
			}
		case f.IsList():
			for list, n := m.Mutable(f).List(), random.IntN(6-2*depth); n > 0; n-- {
				list.Append(randomValue(random, f, depth))
			}
		default:
			m.Set(f, randomValue(random, f, depth))
		}
	}
}

func randomValue(random *rand.Rand, f protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	bits := []uint64{0, 1 << 31, 1 << 63, math.MaxUint64, random.Uint64(), random.Uint64() >> random.IntN(64), -random.Uint64N(300)}[random.IntN(7)]
	var text string
	for range []int{0, 1, 2, 3, 5, 70}[random.IntN(6)] {
		text += string([]rune("a\x00\x7f\u0080\u07ff\u0800剑\ufeff\ufffd😀\U0010ffff")[random.IntN(11)])
	}
	switch f.Kind() {
	case protoreflect.MessageKind:
		m := dynamicpb.NewMessage(f.Message())
		fill(random, m, depth+1)
		return protoreflect.ValueOf(m)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(bits))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(bits&1 == 1)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(int32(bits))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOf(int64(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(bits))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(math.Float32frombits(uint32(bits)))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(math.Float64frombits(bits))
	case protoreflect.StringKind:
		return protoreflect.ValueOf(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(text)[min(1, len(text)):]) // seldom UTF-8
	default:
		return protoreflect.ValueOf(bits)
	}
}
