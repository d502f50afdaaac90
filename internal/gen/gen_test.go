package gen_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/gen/emit"
	"github.com/muster/muster/internal/testenv"
)

// game has "secret" in all that is server-only.
func game() files {
	return files{
		"weapons.csv": "id,名称,kind:enum(S+|a\u2028*/`\\b),levels:int[],secret_note server,secret_kind:enum(secret_a)=secret_a SERVER\n" +
			"rifle,\"two\nlines\",S+,1|2,secret 1,\n",
		"class.csv":              "id:int,weapon:ref(weapons)?\n1,rifle\n",
		"道具.csv":                 "id\n剑\n",
		"Server/secret_loot.csv": "id\nsecret 2\n",
		"server/secret.bin":      "secret 3",
		"server/secret_map.tmj":  tiledMap("", ""),
		"nav/town.bin":           "\x00\x01",
		"trap.tj":                `{"object":{"name":"secret 4",` + hide + `}}`,
		"field.tmj": tiledMap(`{"firstgid":1,"tiles":[{"id":0,`+hide+`}]}`,
			objects(`{"name":"door"},{"name":"secret 5",`+hide+`},{"template":"trap.tj"},{"name":"secret 6","gid":1}`)+
				`,{"type":"group","name":"secret 7",`+hide+`,"layers":[`+objects(`{"name":"secret 8"}`)+`]}`),
	}
}

// generate does what the command does, and returns how many files it wrote.
func generate(dir string, to gen.Targets) (int, error) {
	result, err := gen.Build(dir)
	if err != nil {
		return 0, err
	}
	stale, err := gen.Stale(result, dir, to)
	if err != nil {
		return 0, err
	}
	return len(stale), gen.Write(stale)
}

func TestClientsGetNothingServerOnly(t *testing.T) {
	result := game().build(t)
	client, err := bundle.ForClients(open(t, result.Bundle))
	check(t, err)
	for n := '1'; n <= '8'; n++ {
		if !bytes.Contains(result.Bundle, []byte("secret "+string(n))) {
			t.Errorf("the server lacks secret %c", n)
		}
	}
	for _, got := range [][]byte{client, emit.TypeScript(&result.Schema)} {
		if bytes.Contains(bytes.ToLower(got), []byte("secret")) || !bytes.Contains(got, []byte("levels")) {
			t.Errorf("clients get %s", got)
		}
	}
	if file, _ := open(t, client).File("nav/town.bin"); string(file) != "\x00\x01" || !bytes.Contains(client, []byte("door")) {
		t.Errorf("clients lack a file or an object: %s", client)
	}
}

func TestFolderThatOnlySeemsHiddenIsRefused(t *testing.T) {
	files{"maps/Server/a.bin": "", "server_only/t.csv": "id", "server/server/b.bin": "", "servers/c.bin": ""}.expect(t,
		`maps/Server/a.bin: the folder "Server" hides nothing`+"\n"+`the folder "server_only" hides nothing`)
}

func TestLineEndingsAndLitterChangeNoByte(t *testing.T) {
	messy := game()
	for name, text := range messy {
		messy[name] = strings.ReplaceAll(text, "\n", "\r\n")
	}
	for _, name := range []string{"~$a.xlsx", ".~lock.a.csv#", ".git/a.csv", "nav/Thumbs.db", "desktop.ini", "a.TMP", "a.csv.bak", "7A3F10C0"} {
		messy[name] = "litter"
	}
	if a, b := game().build(t), messy.build(t); !bytes.Equal(a.Bundle, b.Bundle) || !bytes.Equal(emit.TypeScript(&a.Schema), emit.TypeScript(&b.Schema)) {
		t.Errorf("the outputs differ:\n%q\n%q", a.Bundle, b.Bundle)
	}
}

func TestFingerprintFollowsWhatBuildReads(t *testing.T) {
	dir := game().write(t)
	after := func(change files) string {
		sum, err := gen.Fingerprint(change.writeTo(t, dir))
		check(t, err)
		return sum
	}
	if first := after(nil); after(files{"~$a.xlsx": "lock"}) != first || after(files{"trap.tj": "{}"}) == first {
		t.Error("a lock file must not change it, and a saved template must")
	}
}

func TestLinkIsNotFollowed(t *testing.T) {
	dir := game().write(t)
	check(t, os.Symlink("server/secret.bin", filepath.Join(dir, "open.bin")))
	if _, err := gen.Build(dir); err == nil || !strings.Contains(err.Error(), "open.bin: it is a link") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyStaleOutputsAreWrittenAndAFailedRunWritesNone(t *testing.T) {
	dir := files{"t.csv": clean, "../mine.ts": "let mine;"}.write(t)
	ts, packed := filepath.Join(dir, "../data.ts"), filepath.Join(dir, "../gamedata/bundle.bin")
	for _, step := range []struct {
		table string
		wrote int
	}{{clean, 3}, {clean, 0}, {clean + "axe,Axe,1,1", 1}} {
		if wrote, err := generate(files{"t.csv": step.table}.writeTo(t, dir), gen.Targets{TypeScript: ts}); err != nil || wrote != step.wrote {
			t.Fatalf("wrote %d, want %d: %v", wrote, step.wrote, err)
		}
	}
	good, err := os.ReadFile(packed)
	check(t, err)
	for want, c := range map[string][2]string{
		"not a number":           {clean + "axe,Axe,x,1", ts},
		"was not written by":     {clean, filepath.Join(dir, "../mine.ts")},
		"inside the data folder": {clean, filepath.Join(dir, "data.ts")},
	} {
		_, err := generate(files{"t.csv": c[0]}.writeTo(t, dir), gen.Targets{TypeScript: c[1]})
		if now, _ := os.ReadFile(packed); err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(now, good) {
			t.Errorf("want %q and the last bundle, got %v", want, err)
		}
	}
	err = gen.Write([]gen.Output{{Path: packed}, {Path: filepath.Join(ts, "under-a-file")}})
	left, _ := os.ReadDir(filepath.Dir(packed))
	if now, _ := os.ReadFile(packed); err == nil || !bytes.Equal(now, good) || len(left) != 2 {
		t.Errorf("a failed write (%v) has changed the bundle, or left %v", err, left)
	}
}

func TestGeneratedCodeCompilesAndReadsTheRows(t *testing.T) {
	root := testenv.Root(t)
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	check(t, err)
	mod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	check(t, err)
	const muster = "github.com/muster/muster"
	dir := files{
		"go.sum": string(sums),
		"go.mod": strings.NewReplacer("module "+muster, "module game", "=> ./", "=> "+root+"/").Replace(string(mod)) +
			"require " + muster + " v0.0.0\nreplace " + muster + " => " + root + "\n",
		"use.ts": `import { classTable, fieldMap, weapons, 道具 } from "./data";
			export const used: unknown[] = [weapons.row?.levels[0], weapons.row?.kind === "S+", classTable, fieldMap, 道具];`,
		"design/proto/coins/v1/coin.proto": coin,
		"design/proto/purse.proto":         proto3 + `import "coins/v1/coin.proto"; message Purse { coins.v1.Coin coin = 1; }`,
		"main.go": `package main
			import ("fmt"; data "game/design/gamedata"; pb "game/design/proto")
			func main() {
				d := data.Bundle().Data()
				class, _ := data.Class.Get(d, 1)
				w, _ := data.Weapons.Get(d, class.Weapon)
				fmt.Println(w.X名称, w.Kind == data.WeaponsKindSPlus, w.Levels, w.SecretNote, data.X道具.All(d)[0].ID, data.FieldMap.Of(d).Width, new(pb.Purse).GetCoin().GetCode())
			}`,
		"client/main.go": `package main
			import ("fmt"; data "game/design/gamedata")
			func main() { fmt.Println(data.Weapons.Err(nil)) }`,
	}.writeTo(t, t.TempDir())
	_, err = gen.Job{Data: game().writeTo(t, filepath.Join(dir, "design/data")), To: gen.Targets{TypeScript: filepath.Join(dir, "data.ts")}}.Run()
	check(t, err)
	for want, cmd := range map[string]*exec.Cmd{
		"two\nlines true [1 2] secret 1 剑 2 CODE_UNSPECIFIED\n": exec.Command("go", "run", "."),
		"": exec.Command("node", filepath.Join(root, "node_modules/typescript/bin/tsc"), "--strict", "--noEmit", "--lib", "es5", "use.ts"),
	} {
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
			t.Errorf("%v: %v\n%s", cmd, err, out)
		}
	}
	build := exec.Command("go", "build", "-o", "bin/", ".", "./client")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for program, want := range map[string]bool{"game": true, "client": false} {
		if binary, err := os.ReadFile(filepath.Join(dir, "bin", program)); err != nil || bytes.Contains(binary, []byte("secret 1")) != want {
			t.Errorf("whether the %s holds a server-only value should be %t (%v)", program, want, err)
		}
	}
	if code, _ := os.ReadFile(filepath.Join(dir, "design/gamedata/data.gen.go")); !bytes.Contains(code, []byte(`NewBundle(packed, "design/data", `)) {
		t.Errorf("the source folder is not from the module's root:\n%s", code)
	}
}

func TestDamagedFilesGiveAProblemOrUsableOutput(t *testing.T) {
	const seed = 11
	random := rand.New(rand.NewPCG(seed, 0))
	damage := func(text string) string {
		const alphabet = "\"',;:|()[]{}<>/=#-.019Az \n\x00\xff"
		at := random.IntN(len(text))
		return []string{text[:at], text[:at] + text[at+1:], text[:at] + string(alphabet[random.IntN(len(alphabet))]) + text[at+1:]}[random.IntN(3)]
	}
	book := workbook(t, nil)
	for range testenv.Size(1000) {
		for name, text := range (files{
			"t.csv": damage(game()["weapons.csv"]), "m.tmj": damage(game()["field.tmj"]),
			"a.xlsx": damage(book), "b.xlsx": rezip(t, book, []string{"sheet1.xml", "workbook.xml", "styles.xml", "Strings.xml", ".rels"}[random.IntN(5)], damage),
		}) {
			result, err := gen.Build(files{name: text, "trap.tj": game()["trap.tj"]}.write(t))
			if err == nil {
				_, err = emit.Go(&result.Schema, "gamedata", "data")
			} else if strings.HasPrefix(err.Error(), name) && !strings.Contains(err.Error(), "reading it failed") { // which is a caught panic
				continue
			}
			if err != nil {
				t.Fatalf("seed %d, %s %q: %v", seed, name, text, err)
			}
		}
	}
}
