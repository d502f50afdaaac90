//go:build real

package newgame

import (
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// A block's file is named just ahead of it: "as `FILE`:" makes one, and "in `FILE`:" quotes or changes one.
var block = regexp.MustCompile("(?s)(?:(as|in) `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")

func TestTheTutorialCompilesPassesItsTestAndPlays(t *testing.T) {
	s, said := newGame(t), ""
	for _, found := range block.FindAllStringSubmatch(newShell(t, testenv.Root(t)).read("docs/tutorial.md"), -1) {
		switch how, file, language, text := found[1], found[2], found[3], found[4]; {
		case language == "sh":
			// Those that start a cluster, or need one, are for the other tests.
			for line := range strings.Lines(text) {
				if strings.HasPrefix(line, "go ") && !strings.HasPrefix(line, "go run") {
					said += s.run(strings.Fields(line)...)
				}
			}
		case how == "as":
			s.write(file, text)
		case how == "in" && language == "diff":
			s.replace(file, side(text, '-'), side(text, '+'))
		case how == "in":
			wantText(t, s.read(file), text)
		default:
			t.Fatalf("this block belongs to no file:\n%s", text)
		}
	}
	wantText(t, said, "throne.pb.go", "ok  \texample.com/mygame")

	c := rig.Dev(t)
	c.Binary = built(s)
	c.StartDev()
	browse(t, playScript, c.Page, "The throne is held by")
}

// side returns what a diff has before or after, by its sign.
func side(diff string, sign byte) (text string) {
	for line := range strings.Lines(diff) {
		if line[0] == sign || line[0] == ' ' {
			text += line[1:]
		}
	}
	return text
}
