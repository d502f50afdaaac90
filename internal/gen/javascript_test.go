//go:build real

package gen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/testenv"
)

func TestJavaScriptFillsInEveryDepthAndPassesTheTypeChecker(t *testing.T) {
	tsc := filepath.Join(testenv.Root(t), "node_modules", ".bin", "tsc")
	files{
		"proto/coins/v1/coins.proto": coin,
		"proto/odd/v1/odd.proto": proto3 + `package odd.v1;
message Coin {}
message class { int32 n = 1 [json_name = "*/ \"%s"]; }
message Object {
  message Leaf { sint64 big = 1; bool on = 2; Shape shape = 3; }
  enum Shape { ROUND = 0; SQUARE = 1; }
  Leaf one = 1;
  repeated Leaf list = 2;
  map<int32, Leaf> by_id = 3;
  optional float maybe = 4;
  oneof either { string word = 5; Object again = 6; }
  bytes raw = 7;
}`,
		"web/use.mjs": `import { Class, Coins_v1_Coin, Object as Thing, Odd_v1_Coin } from "./messages.gen.js";
const thing = Thing.fill({ list: [{ on: true }], byId: { 7: {} }, again: { one: {} } });
/** @type {"ROUND" | "SQUARE" | undefined} */
const shape = thing.again?.one?.shape;
// @ts-expect-error it is a string
thing.raw.toFixed;
Thing.fill().list.push({ big: "1", on: true, shape: "SQUARE" });
console.log(JSON.stringify([thing.list, thing.byId, shape, Thing.fill(), Class.fill(), Coins_v1_Coin.fill(), Odd_v1_Coin.name]));
`,
		"web/package.json": `{"type": "module"}`,
	}.enter(t)
	_, err := gen.Job{To: gen.Targets{NoGo: true, JavaScript: gen.UsualJavaScript}}.Run()
	check(t, err)
	const want = `[[{"big":"0","on":true,"shape":"ROUND"}],{"7":{"big":"0","on":false,"shape":"ROUND"}},"ROUND",{"list":[],"byId":{},"raw":""},` +
		`{"*/ \"%s":0},{"code":"CODE_UNSPECIFIED","worth":{}},"odd.v1.Coin"]` + "\n"
	if out, err := exec.Command("node", "web/use.mjs").CombinedOutput(); err != nil || string(out) != want {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := exec.Command(tsc, strings.Fields("--noEmit --strict --allowJs --checkJs --module nodenext web/use.mjs")...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}

	// From now on the file is one of the outputs.
	check(t, os.Remove("proto/odd/v1/odd.proto"))
	if said, err := (gen.Job{}).Run(); err != nil || !strings.Contains(said, "messages.gen.js") {
		t.Errorf("%q, %v", said, err)
	}
}
