package dedicated

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// gameServer has what the two plug-ins read, in the types that Agones's swagger gives.
// A pointer is a field without which the Unity plug-in throws.
type gameServer struct {
	Meta struct {
		Name, Namespace, UID *string
		Version              *string `json:"resource_version"`
		Generation           *int32  `json:"generation,string"`
		Created              *int64  `json:"creation_timestamp,string"`
		Labels, Annotations  map[string]string
	} `json:"object_meta"`
	Spec struct {
		Health struct {
			Disabled  bool
			Period    *int `json:"period_seconds"`
			Threshold *int `json:"failure_threshold"`
			Delay     *int `json:"initial_delay_seconds"`
		}
	}
	Status struct {
		State, Address string
		Addresses      []struct{ Type, Address *string }
		Ports          []struct {
			Name string
			Port int
		}
	}
}

func withAgones(s *Settings) { s.Agones, s.HealthTimeout = true, time.Hour }

func TestAPlugInsCallsTakeAServerFromStartToShutdown(t *testing.T) {
	r := newRig(t, withAgones)
	api := httptest.NewServer(r.handler)
	defer api.Close()
	defer r.Exited()

	// Unity sends a body with its GETs, and reads lines. Unreal opens a WebSocket.
	request, _ := http.NewRequest("GET", api.URL+"/watch/gameserver", strings.NewReader("{}"))
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	lines := json.NewDecoder(response.Body)
	//nolint:bodyclose // the library closes it
	socket, _, err := websocket.Dial(t.Context(), api.URL+"/watch/gameserver", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"http://127.0.0.1"}}})
	check(t, err)
	defer func() { _ = socket.CloseNow() }()
	next := func(state string) gameServer {
		t.Helper()
		var line, message struct{ Result gameServer }
		check(t, lines.Decode(&line))
		check(t, wsjson.Read(t.Context(), socket, &message))
		if line.Result.Status.State != state || message.Result.Status.State != state {
			t.Fatalf("the watches say %q and %q, want %q", line.Result.Status.State, message.Result.Status.State, state)
		}
		return line.Result
	}

	var first gameServer
	answer := r.want("GET /gameserver", "{}", http.StatusOK, `"address":"play.test"`)
	check(t, json.Unmarshal([]byte(answer), &first))
	if strings.Contains(answer, "disabled") {
		t.Errorf("an older Unity plug-in would throw at %s", answer)
	}
	if text, _ := json.Marshal(first); strings.Contains(string(text), "null") || fmt.Sprint(first.Status.Ports) != "[{default 7777}]" {
		t.Errorf("the GameServer reads as %s", text)
	}
	next("Scheduled")
	r.want("POST /health", "{}", http.StatusOK, "{}")
	r.want("POST /ready", "{}", http.StatusOK, "{}")
	next("Ready")
	r.want("PUT /metadata/label", "{\r\n\t\"key\": \"map\",\r\n\t\"value\": \"dunes\"\r\n}", http.StatusOK, "{}")
	if labels := next("Ready").Meta.Labels; labels["agones.dev/sdk-map"] != "dunes" {
		t.Errorf("the labels are %v", labels)
	}
	r.want("PUT /metadata/label", `{"key":"map","value":"dunes"}`, http.StatusOK, "{}") // which is no change
	r.begin()
	var b briefing
	check(t, json.Unmarshal([]byte(next("Allocated").Meta.Annotations["muster/battle"]), &b))
	if b.BattleID != "b1" || len(b.Players) != 3 {
		t.Errorf("the battle is %+v", b)
	}
	r.want("POST /ready", "{}", http.StatusOK, "{}")
	r.want("PUT /metadata/annotation", `{"key":"note","value":"a\nb"}`, http.StatusOK, "{}")
	if notes := next("Allocated").Meta.Annotations; notes["agones.dev/sdk-note"] != "a\nb" {
		t.Errorf("the annotations are %v", notes)
	}
	r.want("POST /shutdown", "{}", http.StatusOK, "{}")
	next("Shutdown")
	if reason := r.Step().Result.GetReason(); reason != reasonShutdown || r.done.Load() != 1 || r.failed.Load() != 0 {
		t.Errorf("the reason is %q, and the slot heard %d done and %d failed", reason, r.done.Load(), r.failed.Load())
	}
}

func TestAgonesCallsHaveLimits(t *testing.T) {
	off := newRig(t, nil)
	if off.want("POST /ready", "{}", http.StatusForbidden, "modes.siege.server.agones"); off.ready.Load() != 0 {
		t.Error("a call without a token has counted")
	}

	r := newRig(t, withAgones)
	r.want("POST /reserve", `{"seconds":5}`, http.StatusNotImplemented, `"code":12`)
	r.want("PUT /metadata/label", `{"value":"v"}`, http.StatusBadRequest, `"code":3`)
	r.want("PUT /metadata/label", `{"key":"k","value":"`+strings.Repeat("v", maxValue+1)+`"}`, http.StatusBadRequest, "16 KiB")
	r.want("PUT /metadata/annotation", `{"key":"`+strings.Repeat("k", maxKey+1)+`"}`, http.StatusBadRequest, "1 to 256 bytes")
	r.want("PUT /metadata/annotation", `{"key":"`+strings.Repeat("k", maxKey)+`","value":"`+strings.Repeat("v", maxValue)+`"}`, http.StatusOK, "{}")
	for i := range maxEntries {
		r.want("PUT /metadata/label", `{"key":"`+strconv.Itoa(i)+`"}`, http.StatusOK, "{}")
	}
	r.want("PUT /metadata/label", `{"key":"more"}`, http.StatusBadRequest, "256 keys")
	r.want("PUT /metadata/label", `{"key":"0","value":"again"}`, http.StatusOK, "{}")
	for range maxWaiting {
		_, err := r.wait()
		check(t, err)
	}
	r.want("GET /watch/gameserver", "", http.StatusTooManyRequests, `"code":8`)
	r.want("GET /v1/battle?after=0", "", http.StatusTooManyRequests, "CODE_RATE_LIMITED")

	for host, origin := range map[string]string{"127.0.0.1:9": "https://page.test", "localhost:9": "null", "page.test:9": ""} {
		request, w := httptest.NewRequest("POST", "http://"+host+"/shutdown", nil), httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		if r.handler.ServeHTTP(w, request); w.Code != http.StatusForbidden {
			t.Errorf("a page of %q at %s got %d", origin, host, w.Code)
		}
	}
	if r.want("POST /shutdown", "{}", http.StatusOK, "{}"); r.failed.Load() != 1 {
		t.Error("a server that quits before its battle gets no back-off")
	}
}
