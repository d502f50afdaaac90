package cirrus

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/muster/muster/internal/seat"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	connect54 = `{"type":"connect","address":"127.0.0.1","https":false,"port":20001,"ready":false,"playerConnected":false}`
	post      = `{"serverId":"gpu-1","publicIp":"10.0.0.7","httpPort":8080,"status":"IDLE","currentConnections":0,"maxConnections":2,"timestamp":1700000000000}`
)

// total reads a cirrus's stream to its end, and returns what it then says.
func total(stream io.Reader, template string) (*nodev1.Server, error) {
	events, t := newDecoder(stream), tally{settings: seat.Servers{PublicURL: template}}
	for {
		e, err := events.next()
		if errors.Is(err, io.EOF) {
			return t.server(1), nil
		} else if err == nil {
			_, err = t.apply(e)
		}
		if err != nil {
			return nil, err
		}
	}
}

func events(types ...string) (text string) {
	for _, name := range types {
		text += `{"type":"` + name + `"}`
	}
	return text
}

func TestReportsAreUnderstoodJoinedOrSplit(t *testing.T) {
	stream := connect54 + events("streamerConnected", "clientConnected") + strings.Repeat(events("ping"), 2000) + events("clientConnected")
	for name, r := range map[string]io.Reader{"joined": strings.NewReader(stream), "split": iotest.OneByteReader(strings.NewReader(stream))} {
		if s, err := total(r, ""); err != nil || s.GetState() != "active" || s.GetViewers() != 2 || s.GetUrl() != "http://127.0.0.1:20001" {
			t.Errorf("%s: %v, %v", name, s, err)
		}
	}
}

func TestACirrusIsIdleWithAnEngineAndNoViewer(t *testing.T) {
	const redial = `{"type":"connect","address":"gpu","port":"80","ready":true,"playerConnected":true}`
	for stream, want := range map[string]string{
		`{"type":"connect","address":"gpu","port":"80","ready":null}`: "starting",
		redial: "active",
		redial + events("clientDisconnected", "clientDisconnected"):                          "idle",
		redial + events("clientDisconnected", "clientDisconnected", "clientConnected"):       "active",
		connect54 + events("streamerConnected", "streamerConnected", "streamerDisconnected"): "idle",
		connect54 + events("streamerDisconnected", "streamerConnected", "somethingNew"):      "idle",
		connect54 + events("streamerConnected", "streamerDisconnected"):                      "starting",
	} {
		if s, err := total(strings.NewReader(stream), ""); s.GetState() != want {
			t.Errorf("%s: got %v, %v; want %s", stream, s, err, want)
		}
	}
}

func TestAServersURLFollowsTheTemplate(t *testing.T) {
	const stream = `{"type":"connect","address":"fd00::7","port":443,"https":true}`
	for template, want := range map[string]string{
		"":                              "https://[fd00::7]:443",
		"http://nat.test:{port}":        "http://nat.test:443",
		"https://play.test/s/{id}/":     "https://play.test/s/fd00--7-443",
		"{scheme}://play.test/s/{port}": "https://play.test/s/443",
	} {
		if s, err := total(strings.NewReader(stream), template); s.GetUrl() != want {
			t.Errorf("%s: got %v, %v; want %s", template, s, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte(" "), len(p))), nil }

var badStreams = map[string]string{
	`null`: "with a type", `[]`: "array", `{"type":"ping"}`: "before connect", `{"type":"connect"`: "EOF",
	`{"type":"connect","port":80}`:                                        "the address",
	`{"type":"connect","address":7,"port":80}`:                            "address",
	`{"type":"connect","address":"a\r\nSet-Cookie: x","port":80}`:         "the address",
	`{"type":"connect","address":"evil.test/<script>","port":80}`:         "the address",
	`{"type":"connect","address":"fe80::1%\"><b>","port":80}`:             "the address",
	`{"type":"connect","address":"0.0.0.0","port":80}`:                    "the address",
	`{"type":"connect","address":"gpu"}`:                                  "port",
	`{"type":"connect","address":"gpu","port":65536}`:                     "port",
	`{"type":"connect","address":"gpu","port":"80/x"}`:                    "whole number",
	connect54 + `{"type":"connect","address":"other","port":80}`:          "one server",
	connect54 + `{"type":"ping","x":"` + strings.Repeat("x", maxReport+1): "at most",
}

func TestABadStreamIsNamed(t *testing.T) {
	for stream, want := range badStreams {
		if _, err := total(strings.NewReader(stream), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", stream, err, want)
		}
	}
	for _, start := range []string{"", `{"type":`, `{"type":"`} {
		if _, err := total(io.MultiReader(strings.NewReader(start), endless{}), ""); !errors.Is(err, errTooLarge) {
			t.Errorf("%s and no end: got %v", start, err)
		}
	}
}

func TestAHeartbeatIsReadOrItsFaultNamed(t *testing.T) {
	s, err := heartbeat([]byte(post), seat.Servers{})
	if err != nil || s.GetUrl()+"/"+s.GetPage() != "http://10.0.0.7:8080/player.html" || s.GetState() != "idle" || s.GetSeats() != 2 || s.GetTimestampUnixMs() != 1700000000000 {
		t.Fatalf("got %v, %v", s, err)
	}
	for _, c := range [][3]string{
		{post, "null", "serverId"}, {post, post + post, "one JSON object"}, {`"gpu-1"`, "7", "serverId"}, {"gpu-1", "../x", "serverId"}, {"gpu-1", "a/../b", "goes into a URL"},
		{"10.0.0.7", "", "publicIp"}, {"10.0.0.7", "a@b", "publicIp"}, {"8080", "0", "httpPort"}, {"IDLE", "asleep", "status"}, {":0,", ":-1,", "below zero"},
	} {
		body := strings.Replace(post, c[0], c[1], 1)
		if _, err := heartbeat([]byte(body), seat.Servers{PublicURL: "https://play.test/{id}"}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", body, err, c[2])
		}
	}
}

func FuzzReports(f *testing.F) {
	f.Add(post)
	f.Add(connect54 + events("streamerConnected", "clientDisconnected"))
	for stream := range badStreams {
		f.Add(stream[:min(len(stream), 300)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, template := range []string{"", "https://play.test/{id}/{port}"} {
			whole, _ := total(strings.NewReader(text), template)
			if split, _ := total(iotest.OneByteReader(strings.NewReader(text)), template); split.String() != whole.String() {
				t.Fatalf("whole it says %v, and split %v", whole, split)
			}
			posted, _ := heartbeat([]byte(text), seat.Servers{PublicURL: template})
			for _, s := range []*nodev1.Server{whole, posted} {
				u, err := url.Parse(s.GetUrl())
				if err != nil || u.String() != s.GetUrl() || strings.ContainsAny(s.GetUrl(), "<>\"'\\@?#% ") || strings.Contains(u.Path, "/../") ||
					template == "" && u.Path != "" || max(s.GetViewers(), s.GetSeats()) > maxSeats {
					t.Fatalf("accepted %v: %v", s, err)
				}
			}
		}
	})
}
