package scaffold

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents lists all that is below dir, with the text of each plain file.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		found[path] = string(text)
		return err
	}))
	return found
}

func TestARefusalNamesItsCauseAndChangesNothing(t *testing.T) {
	file := func(name string) func(*testing.T, *Job) {
		return func(t *testing.T, j *Job) { check(t, tree{name: []byte("mine")}.create(filepath.Dir(j.Dir))) }
	}
	for name, c := range map[string]struct {
		prepare func(*testing.T, *Job)
		says    string
	}{
		"a file of the game":       {file("game/web/page.js"), "already has web/page.js"},
		"a file that tidy writes":  {file("game/go.sum"), "already has go.sum"},
		"a generated file":         {file("game/proto/game/v1/game.pb.go"), "game.pb.go"},
		"a file for the folder":    {file("game"), "is a file"},
		"a file for an inner one":  {file("game/web"), "nothing was written"},
		"a bad module":             {func(_ *testing.T, j *Job) { j.Module = "my game\nreplace" }, "--module"},
		"Muster's module":          {func(_ *testing.T, j *Job) { j.Module = muster }, "Muster's own"},
		"no copy of Muster":        {func(_ *testing.T, j *Job) { j.Replace = j.Dir }, "no copy of Muster"},
		"a copy of another module": {func(_ *testing.T, j *Job) { j.Replace = "../../tools/bench/actors" }, "its go.mod is that of"},
		"no Go":                    {func(t *testing.T, _ *Job) { t.Setenv("PATH", "") }, "no `go` on the PATH"},
		"no modules to be had": {func(t *testing.T, _ *Job) {
			t.Setenv("GOMODCACHE", t.TempDir())
			t.Setenv("GOPROXY", "off")
		}, "GOPROXY=off"},
		"a link that leads nowhere": {func(t *testing.T, j *Job) {
			check(t, os.Mkdir(j.Dir, 0o700))
			check(t, os.Symlink("../elsewhere", filepath.Join(j.Dir, "main.go")))
		}, "already has main.go"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			j := Job{Dir: filepath.Join(root, "game"), Replace: "../..", Progress: io.Discard}
			c.prepare(t, &j)
			before := contents(t, root)
			if err := j.Run(t.Context()); err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v", err)
			}
			if after := contents(t, root); !maps.Equal(before, after) {
				t.Errorf("%q became %q", before, after)
			}
		})
	}
}

func TestAFileThatAppearsMeanwhileStaysAndTheRestGoes(t *testing.T) {
	dir := t.TempDir()
	check(t, tree{"z": []byte("mine")}.create(dir))
	before := contents(t, dir)
	if err := (tree{"a/b/c": nil, "z": nil}).create(dir); err == nil || !maps.Equal(before, contents(t, dir)) {
		t.Errorf("after %v there is %q", err, contents(t, dir))
	}
}

func TestAnyFolderGivesAModule(t *testing.T) {
	for dir, want := range map[string]string{
		"mygame": "mygame", "a/My Game (2)/": "my-game-2", "log": "log", "ゲーム": "game", "con": "game", "v2": "game", "/": "game", ".": "scaffold",
	} {
		if got, err := modulePath("", dir); got != "example.com/"+want || err != nil {
			t.Errorf("%q gives %q, %v", dir, got, err)
		}
	}
	if got := programName("github.com/studio/cards/v2"); got != "cards" {
		t.Errorf("the program is %q", got)
	}
}

func TestGoModHoldsAnyFolderAndAsksForMustersGo(t *testing.T) {
	own, err := os.ReadFile("../../go.mod")
	check(t, err)
	ours, err := modfile.Parse("go.mod", own, nil)
	check(t, err)
	const folder = `/home/Ada "L"/my (muster) // copy`
	text, err := source{folder: folder}.goMod("example.com/game")
	check(t, err)
	made, err := modfile.Parse("go.mod", text, nil)
	check(t, err)
	if made.Replace[0].New.Path != folder || made.Go.Version != ours.Go.Version {
		t.Errorf("go.mod is:\n%s", text)
	}
	dockerfile, err := starter.ReadFile("starter/Dockerfile")
	if check(t, err); !strings.Contains(string(dockerfile), "golang:"+goVersion[:strings.LastIndex(goVersion, ".")]+" ") {
		t.Errorf("the Dockerfile's Go is not %s", goVersion)
	}
	if len(ours.Replace) > 0 {
		t.Error("Muster's go.mod has a replacement, so `go install` refuses it")
	}
}
