package metrics

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
)

const token = "the-admin-token-of-this-test"

var bearer = []string{"Authorization", "Bearer " + token}

// world is a running cluster, as one test sees it.
type world struct {
	*rig.Cluster
	t *testing.T
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// read returns a file of the repository.
func read(t *testing.T, path string) []byte {
	t.Helper()
	return must(os.ReadFile(filepath.Join(testenv.Root(t), path)))(t)
}

func (w world) ctx() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), rig.Patience)
	w.t.Cleanup(cancel)
	return ctx
}

func (w world) discover() (groups []node.TargetGroup) {
	w.t.Helper()
	if code, body := rig.Get(w.t, w.Admin+"/v1/discovery", bearer...); code != http.StatusOK || json.Unmarshal([]byte(body), &groups) != nil {
		w.t.Fatalf("discovery answers %d: %s", code, body)
	}
	return groups
}

// series is a sample's labels, with its name as __name__.
type series map[string]string

type sample struct {
	series
	value string
}

var (
	sampleLine = regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? (\S+)$`)
	labelPair  = regexp.MustCompile(`(\w+)\s*(=~|!~|!=|=)\s*"((?:[^"\\]|\\.)*)"`)
)

func parseSamples(text string) (samples []sample) {
	for _, line := range sampleLine.FindAllStringSubmatch(text, -1) {
		s := series{"__name__": line[1]}
		for _, pair := range labelPair.FindAllStringSubmatch(line[2], -1) {
			s[pair[1]] = pair[3]
		}
		samples = append(samples, sample{s, line[3]})
	}
	return samples
}

func (w world) page(g node.TargetGroup) string {
	w.t.Helper()
	code, text := rig.Get(w.t, "http://"+g.Targets[0]+"/metrics")
	if code != http.StatusOK {
		w.t.Fatalf("%s answers %d: %s", g.Labels["instance"], code, text)
	}
	return text
}

// scrape returns what Prometheus would store of every node that discovery lists.
func (w world) scrape() (all []sample) {
	w.t.Helper()
	for _, g := range w.discover() {
		for _, s := range parseSamples(w.page(g) + "up 1\n") {
			labelled := series{"job": "muster"}
			maps.Copy(labelled, g.Labels)
			maps.Copy(labelled, s.series)
			all = append(all, sample{labelled, s.value})
		}
	}
	return all
}

// await waits until this many series match a selector and have this value.
func (w world) await(count int, text, value string) {
	w.t.Helper()
	want := parseQuery(text).selectors[0]
	testenv.Eventually(w.t, rig.Patience, func() error {
		var equal, others []sample
		for _, s := range w.scrape() {
			if want.matches(s.series) && s.value == value {
				equal = append(equal, s)
			} else if want.matches(s.series) {
				others = append(others, s)
			}
		}
		if len(equal) != count {
			return fmt.Errorf("%d series of %s are %s, want %d; the others are %v", len(equal), text, value, count, others)
		}
		return nil
	})
}

// converse sends texts on a WebSocket, and closes it at the first answer that holds until.
func (w world) converse(url, subprotocol, until string, texts ...string) {
	w.t.Helper()
	ctx := w.ctx()
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: strings.Fields(subprotocol)}) //nolint:bodyclose // Dial closes it.
	check(w.t, err)
	defer func() { _ = socket.Close(websocket.StatusNormalClosure, "") }()
	for _, text := range texts {
		check(w.t, socket.Write(ctx, websocket.MessageText, []byte(text)))
	}
	for {
		_, answer, err := socket.Read(ctx)
		if check(w.t, err); strings.Contains(string(answer), until) {
			return
		}
	}
}

// watch takes a seat at the stream, and says on its socket what a page would.
func (w world) watch(reports ...string) {
	w.t.Helper()
	var place struct{ Token, WebSocketURL string }
	response, err := http.Post(w.Entrance+"/api/queue", "", http.NoBody)
	check(w.t, err)
	defer response.Body.Close()
	check(w.t, json.NewDecoder(response.Body).Decode(&place))
	testenv.Eventually(w.t, rig.Patience, func() error {
		if code, body := rig.Get(w.t, w.Entrance+"/api/queue/"+place.Token); json.Unmarshal([]byte(body), &place) != nil || place.WebSocketURL == "" {
			return fmt.Errorf("the entrance answers %d: %s", code, body)
		}
		return nil
	})
	w.converse(place.WebSocketURL, "", "pong", append(reports, `{"type":"ping"}`)...)
}
