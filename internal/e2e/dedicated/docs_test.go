//go:build linux

package dedicated

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/muster/muster/client"
	guess "github.com/muster/muster/examples/dedicated"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// asClient has the test's own program play at an address with a pass.
const asClient = "as-client"

func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != asClient {
		m.Run()
	} else if err := guess.Play(context.Background(), placeAt(os.Args[2], os.Args[3])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func placeAt(addr, pass string) *musterv1.Assigned {
	return &musterv1.Assigned{Battle: &musterv1.Hop{PublicAddr: addr, Pass: pass}}
}

func webLogin(c *rig.Cluster) string { return strings.Replace(c.Page, "http", "ws", 1) + "/ws" }

// reader is a client that knows only what docs/dedicated-servers.md says.
type reader struct {
	t      *testing.T
	values map[string]string // of the words in capitals
	socket *websocket.Conn
	seq    any
	unread []object
}

func playTheDocs(t *testing.T, c *rig.Cluster) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs/dedicated-servers.md"))
	check(t, err)
	blocks := regexp.MustCompile("(?s)```frames\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != 3 {
		t.Fatalf("the page has %d blocks of frames", len(blocks))
	}
	r, opponent := &reader{t: t, values: map[string]string{"DEVICE_ID": client.NewDeviceID()}}, signIn(t, c)
	r.open(webLogin(c))
	r.play(blocks[0][1])
	_ = r.socket.CloseNow()

	check(t, opponent.Queue(patient(t), guess.Mode))
	r.open(r.values["LOBBY_URL"])
	r.play(blocks[1][1])
	opponent.awaitPlace()
	playGuess(opponent, &player{t: t, place: placeAt(r.values["SERVER"], r.values["PASS"])})
	r.play(blocks[2][1])
	if won := r.values["WINNER"] == r.values["PLAYER"]; r.values["COINS"] != map[bool]string{true: "25", false: "10"}[won] {
		t.Errorf("the values are %v", r.values)
	}
}

func (r *reader) open(url string) {
	var err error
	//nolint:bodyclose // the library closes it
	r.socket, _, err = websocket.Dial(patient(r.t), url, &websocket.DialOptions{Subprotocols: []string{"muster.v1.json"}})
	check(r.t, err)
	socket := r.socket
	r.t.Cleanup(func() { _ = socket.CloseNow() })
	r.seq, r.unread = "0", nil
}

func (r *reader) play(block string) {
	for line := range strings.Lines(block) {
		arrow, text, _ := strings.Cut(line, " ")
		for name, value := range r.values {
			text = strings.ReplaceAll(text, `"`+name+`"`, fmt.Sprintf("%q", value))
		}
		if arrow == "→" {
			check(r.t, r.socket.Write(patient(r.t), websocket.MessageText, []byte(text)))
			continue
		}
		var want any
		check(r.t, json.Unmarshal([]byte(text), &want))
		for !slices.ContainsFunc(r.unread, func(frame object) bool { return r.fits(want, frame) }) {
			r.read(text)
		}
	}
}

func (r *reader) read(wanted string) {
	var frame object
	if err := wsjson.Read(patient(r.t), r.socket, &frame); err != nil {
		r.t.Fatalf("waiting for %s: %v; there came %v", wanted, err, r.unread)
	}
	if r.unread = append(r.unread, frame); frame["seq"] != nil {
		r.seq = frame["seq"]
	}
	if ping, ok := frame["ping"].(object); ok {
		check(r.t, wsjson.Write(patient(r.t), r.socket, object{"ack": r.seq, "pong": object{"token": ping["token"]}}))
	}
}

var variable = regexp.MustCompile(`^[A-Z_]+$`)

// fits tells whether got has all of want, and notes what stood for the words in capitals.
func (r *reader) fits(want, got any) bool {
	switch want := want.(type) {
	case object:
		fields, ok := got.(object)
		for name, value := range want {
			ok = ok && r.fits(value, fields[name])
		}
		return ok
	case []any:
		items, _ := got.([]any)
		return len(items) > 0 && r.fits(want[0], items[0])
	case string:
		if text, ok := got.(string); ok && variable.MatchString(want) && !strings.HasPrefix(want, "ENDING_") {
			r.values[want] = text
			return true
		}
	}
	return want == got
}
