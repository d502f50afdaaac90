package gen_test

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/gen/protos"
	"github.com/muster/muster/internal/testenv"
)

const (
	proto3 = "syntax = \"proto3\";\n"
	coin   = proto3 + `package coins.v1;
import "google/protobuf/timestamp.proto";
import "muster/v1/error.proto";
// A coin
// in €.
message Coin {
  muster.v1.Code code = 1;
  google.protobuf.Timestamp found = 2;
  map<string, int32> worth = 3;
}
`
)

// enter makes a game's module the working folder.
func (f files) enter(t *testing.T) {
	t.Helper()
	t.Chdir(f.writeTo(t, files{"go.mod": "// A game.\nmodule example.com/game\n"}.writeTo(t, t.TempDir())))
}

func tree(t *testing.T) files {
	t.Helper()
	all := files{}
	check(t, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(name)
			all[filepath.ToSlash(name)] = string(data)
		}
		return err
	}))
	return all
}

var withCSharp = gen.Job{To: gen.Targets{CSharp: "cs"}}

func expectRun(t *testing.T, job gen.Job, want string) {
	t.Helper()
	if got, err := job.Run(); err != nil || filepath.ToSlash(got) != want {
		t.Fatalf("got %q, %v\nwant %q", got, err, want)
	}
}

func expectRefusal(t *testing.T, job gen.Job, want string) {
	t.Helper()
	before := tree(t)
	if _, err := job.Run(); err == nil || !strings.Contains(filepath.ToSlash(err.Error()), want) {
		t.Errorf("got %v\nwant %s", err, want)
	}
	if !maps.Equal(before, tree(t)) {
		t.Error("a run that failed has changed files")
	}
}

// The files that are compared come from buf, which `make lint-generated` holds them to.
func TestGoIsWhatBufWrites(t *testing.T) {
	for _, dir := range []string{"examples/arena/proto", "proto"} {
		dir = filepath.Join(testenv.Root(t), dir)
		set, err := protos.Compile(dir)
		check(t, err)
		stale, err := gen.StaleMessages(set, gen.Targets{})
		check(t, err)
		if len(set.Files) < 2 {
			t.Errorf("%s has %d files", dir, len(set.Files))
		}
		for _, o := range stale {
			t.Errorf("%s differs", o.Path)
		}
	}
}

func TestMessagesFollowTheirSources(t *testing.T) {
	files{"proto/coins/v1/coin.proto": coin, "proto/mine.pb.go": "package mine", "cs/mine.pb.cs": "class Mine {}"}.enter(t)
	checking := withCSharp
	checking.Check = true
	expectRefusal(t, checking, "out of date: proto/coins/v1/coin.pb.go, cs/coins.v1.coin.pb.cs")
	expectRun(t, withCSharp, "wrote proto/coins/v1/coin.pb.go, cs/coins.v1.coin.pb.cs (.proto files: 1)")
	written := tree(t)
	if !strings.Contains(written["proto/coins/v1/coin.pb.go"], "\npackage coinsv1\n") {
		t.Errorf("the package is not named for its folder:\n%s", written["proto/coins/v1/coin.pb.go"])
	}
	for _, saved := range []string{"\r\n", "\r"} {
		files{"proto/coins/v1/coin.proto": "\ufeff" + strings.ReplaceAll(coin, "\n", saved)}.writeTo(t, ".")
		expectRun(t, checking, "up to date (.proto files: 1)")
	}
	files{
		"cs/coins.v1.coin.pb.cs":      "\ufeff" + strings.ReplaceAll(written["cs/coins.v1.coin.pb.cs"], "\n", "\r\n"),
		"proto/muster/v1/error.proto": "a copy for an editor",
		"proto/.#coin.proto":          "an editor's lock",
	}.writeTo(t, ".")
	expectRun(t, checking, "up to date (.proto files: 1)")

	check(t, os.Rename("proto/coins/v1/coin.proto", "proto/gold.proto"))
	expectRefusal(t, checking, "coin.pb.go (its source is gone)")
	expectRun(t, withCSharp, "wrote proto/gold.pb.go, cs/gold.pb.cs; removed proto/coins/v1/coin.pb.go, cs/coins.v1.coin.pb.cs (.proto files: 1)")

	// What another tool has generated of sources elsewhere stays.
	code := written["proto/coins/v1/coin.pb.go"]
	files{"proto/api/coin.pb.go": code, "proto/coins/v1/coin.pb.go": strings.Replace(code, "(unknown)", "v5.29.3", 1)}.writeTo(t, ".")
	expectRun(t, checking, "up to date (.proto files: 1)")
	files{"generated/coins/v1/coin.pb.go": code}.writeTo(t, ".")
	expectRun(t, gen.Job{Proto: "generated"}, "up to date (.proto files: 0)")

	files{"proto/mine.proto": proto3}.writeTo(t, ".")
	expectRefusal(t, gen.Job{}, "proto/mine.pb.go was not written by")
	expectRefusal(t, gen.Job{To: gen.Targets{NoGo: true, CSharp: "cs"}}, "cs/mine.pb.cs was not written by")
}

func TestDataAndMessagesAreWrittenTogetherOrNotAtAll(t *testing.T) {
	files{}.enter(t)
	expectRefusal(t, gen.Job{}, "no folder data or proto")
	expectRefusal(t, gen.Job{Proto: "pb"}, "pb is no folder")
	files{"data/t.csv": clean, "proto/a.proto": proto3 + "message {"}.writeTo(t, ".")
	expectRefusal(t, gen.Job{}, "proto/a.proto:2:9: ")
	expectRefusal(t, gen.Job{NoProto: true, Check: true}, "out of date: gamedata/data.gen.go, gamedata/bundle.bin;")
	files{"data/t.csv": clean + "axe,Axe,x,1", "proto/a.proto": proto3}.writeTo(t, ".")
	expectRefusal(t, gen.Job{}, "not a number")
	files{"data/t.csv": clean}.writeTo(t, ".")
	expectRefusal(t, gen.Job{To: gen.Targets{CSharp: "data/cs"}}, "inside the data folder")
	expectRefusal(t, gen.Job{To: gen.Targets{NoGo: true}}, "nothing to write")
	check(t, os.Remove("go.mod"))
	expectRefusal(t, gen.Job{}, "in no Go module")
	expectRun(t, gen.Job{To: gen.Targets{NoGo: true, CSharp: "cs"}}, "wrote cs/data.gen.cs, cs/a.pb.cs (tables: 1, maps: 0, files: 0, .proto files: 1)")
}

func TestAProblemInAProtoFileNamesItsPlace(t *testing.T) {
	for want, source := range map[string]string{
		"a.proto:3:3: field A.x: unknown type Vector":                  proto3 + "message A {\n  Vector x = 1;\n}",
		"a.proto:3:13: field A.y: unknown type Second":                 proto3 + "message A { First x = 1;\n            Second y = 2; }",
		`a.proto:2:8: there is no "b.proto"; an import is a path`:      proto3 + `import "b.proto";`,
		`a.proto:2:8: there is no "../go.mod" in the folder`:           proto3 + `import "../go.mod";`,
		`a.proto:2:8: there is no "node/v1/door.proto"`:                proto3 + `import "node/v1/door.proto";`,
		"a.proto:2:8: cycle found":                                     proto3 + `import "a.proto";`,
		`a.proto:2:1: the Go code goes beside this file`:               proto3 + `option go_package = "./pb";`,
		"a.proto:1:1: the file is not UTF-8":                           "\xff\xfes\x00",
		"a.proto:2:5: the file is not UTF-8":                           proto3 + "// é\xe9",
		"a.proto:1:10: '“' (U+201C) may stand only in a comment":       "syntax = “proto3”;",
		"a.proto:1:1: the file is over 4 MiB":                          strings.Repeat(" ", 4<<20+1),
		"a.proto:102:11: brackets nest more than 100 deep":             proto3 + strings.Repeat("message A {\n", 1000),
		"a.proto:1:1: C# is generated only for proto3":                 `syntax = "proto2"; message A { optional int32 x = 1; }`,
		`a.proto:2:1: the csharp_namespace "A {"`:                      proto3 + `option csharp_namespace = "A {";`,
		"a.proto:3:1: Clear_ would be Clear_ in C#, and so is Clear":   proto3 + "message Clear {}\nmessage Clear_ {}",
		"a.proto:2:1: Sub would be Sub in C#, and so is the namespace": proto3 + "message Sub {}",
		"a.proto:2:1: Muster would be Muster in C#":                    proto3 + "message Muster {}",
		"a.proto:3:13: the C# SDK has no google.protobuf.Api":          proto3 + "import \"google/protobuf/api.proto\";\nmessage A { google.protobuf.Api x = 1; }",
		"a.proto:2:1: the package muster.v1 is Muster's own":           proto3 + "package muster.v1;",
		"a.proto:3:1: A_B would be A_B in Go, and so is A.B":           proto3 + "message A { message B {} }\nmessage A_B {}",
		"sub/b.proto:1:33: sub.B would be B in Go, and so is":          "",
	} {
		t.Run(want, func(t *testing.T) {
			f := files{"proto/a.proto": source, "proto/sub/b.proto": `syntax = "proto3"; package sub; message B {}`}
			if source == "" {
				f["proto/sub/a.proto"] = proto3 + "package other; message B {}"
			}
			f.enter(t)
			expectRefusal(t, withCSharp, "\nproto/"+want)
		})
	}
}

func TestADamagedProtoFileGivesAPlaceOrCode(t *testing.T) {
	const seed, alphabet = 12, "\"'\\;=(){}<>[]/*.-_09Az \n"
	files{"proto/a.proto": ""}.enter(t)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 200 {
		at := random.IntN(len(coin))
		other := []byte{alphabet[random.IntN(len(alphabet))]}
		source := slices.Concat([]byte(coin[:at]), bytes.Repeat(other, random.IntN(2)), []byte(coin[at+1:]))
		check(t, os.WriteFile("proto/a.proto", source, 0o600))
		_, err := gen.Job{To: withCSharp.To, Check: true}.Run()
		if err == nil || !strings.HasPrefix(err.Error(), "out of date") && !strings.Contains(err.Error(), "a.proto:") {
			t.Fatalf("%v for\n%s", err, source)
		}
	}
}
