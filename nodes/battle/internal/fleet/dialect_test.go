package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/seat"
)

// A transcript is played on a dial-in app with two seats, open to viewers without a
// pass. Peers whose names start with S are streamers, and the others players.
//
//	NAME dials [QUERY]   NAME > what it sends   NAME < what it must get next
//	NAME leaves          NAME closed STATUS
func TestEachDialectFollowsItsTranscript(t *testing.T) {
	for _, version := range []string{"4.27", "5.0", "5.2", "5.5"} {
		t.Run(version, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("testdata", "dialect-"+version+".txt"))
			r := newRig(t, "dial-in", func(a *seat.App) {
				a.Viewers, err = 2, errors.Join(err, a.Dialect.UnmarshalText([]byte(version)))
			})
			if err != nil {
				t.Fatal(err)
			}
			peers := map[string]*peer{}
			for i, line := range strings.Split(string(text), "\n") {
				if line == "" || line[0] == '#' {
					continue
				}
				if got, want := r.play(peers, line); got != want {
					t.Fatalf("line %d: %s\ngot %s", i+1, line, got)
				}
			}
		})
	}
}

func (r *rig) play(peers map[string]*peer, line string) (got, want string) {
	name, rest, _ := strings.Cut(line, " ")
	verb, text, _ := strings.Cut(rest, " ")
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	switch p := peers[name]; verb {
	case "dials":
		if name[0] == 'S' {
			peers[name] = r.dial(r.streamerURL)
		} else {
			peers[name] = r.dial(r.playerURL + "/any/path" + text)
		}
		return "", ""
	case ">":
		return fmt.Sprint(p.Write(ctx, websocket.MessageText, []byte(text))), "<nil>"
	case "leaves":
		return fmt.Sprint(p.CloseNow()), "<nil>"
	default:
		_, data, err := p.Read(ctx)
		if err != nil {
			return fmt.Sprintf("closed %d", websocket.CloseStatus(err)), rest
		}
		return "< " + string(data), rest
	}
}
