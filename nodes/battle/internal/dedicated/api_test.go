package dedicated

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// rig is a Server with neither a process nor a host. It counts what its slot is told.
type rig struct {
	*Server
	t                   *testing.T
	handler             http.Handler
	ready, failed, done atomic.Int32
}

type slotOf struct{ *rig }

func (s slotOf) Ready()      { s.ready.Add(1) }
func (s slotOf) Fail(string) { s.failed.Add(1) }
func (s slotOf) Done()       { s.done.Add(1) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func valid() (s Settings) {
	s.Defaults()
	s.Command, s.Teams = []string{"server", "-port={port}"}, []int{2, 2}
	return s
}

func newRig(t *testing.T, change func(*Settings)) *rig {
	s := valid()
	if change != nil {
		change(&s)
	}
	mode, err := NewMode("siege", s, 10*time.Minute)
	check(t, err)
	r := &rig{t: t}
	r.Server = NewServer(mode, slotOf{r})
	r.Launch(Launch{Host: "play.test", Port: 7777, APIPort: 9})
	r.handler = r.Handler()
	return r
}

func someone(id string, team uint32) *musterv1.Participant {
	return &musterv1.Participant{PlayerId: id, Name: strings.ToUpper(id), Team: team, Rating: &musterv1.Rating{Mean: 25}}
}

// begin has a and b play against c.
func (r *rig) begin() *rig {
	keys, err := pass.NewKeys([]string{pass.NewSecret()})
	check(r.t, err)
	p := sim.Params{ID: "b1", Roster: []*musterv1.Participant{someone("a", 0), someone("b", 0), someone("c", 1)}, Shared: map[string]string{"map": "dunes"}}
	check(r.t, r.Begin(p, pass.NewDoor(keys, "door"), func() {}))
	return r
}

// want makes a call such as "GET /v1/battle", with the token if it needs one.
func (r *rig) want(call, body string, status int, text string) string {
	r.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, w := httptest.NewRequest(method, "http://localhost:9"+path, strings.NewReader(body)), httptest.NewRecorder()
	if strings.HasPrefix(path, "/v1/") {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	r.handler.ServeHTTP(w, request)
	answer, _ := io.ReadAll(w.Body)
	if w.Code != status || !strings.Contains(string(answer), text) || !json.Valid(answer) {
		r.t.Errorf("%s %.80s: got %d %s, want %d with %q", call, body, w.Code, answer, status, text)
	}
	return string(answer)
}

func (r *rig) admit(id string) {
	r.t.Helper()
	r.want("POST /v1/admit", fmt.Sprintf(`{"pass":%q}`, r.Pass(id)), http.StatusOK, `"playerId":"`+id)
}

// after lets time go by, and returns the reason for the battle's end, or "".
func (r *rig) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	return r.Step().Result.GetReason()
}

func TestBadCallsAreRefusedAndChangeNothing(t *testing.T) {
	r := newRig(t, nil)
	r.want("POST /v1/result", `{}`, http.StatusConflict, "no battle yet")
	r.want("POST /v1/admit", `{"pass":"p"}`, http.StatusConflict, "no battle yet")
	r.begin()
	for body, text := range map[string]string{
		``: "one JSON object", `null`: "one JSON object", `{} {}`: "one JSON object", strings.Repeat(`{"a":`, 20_000): "one JSON object",
		`{"score":[]}`: "unknown field", `{"scores":{"a":1}}`: "scores cannot be this object", `{"scores":[{"playerId":"a","score":1.5}]}`: "cannot be this number",
		`{"scores":[{"playerId":"a","score":1},{"playerId":"z"}]}`: "no playerId", `{"scores":[{"playerId":"a"},{"playerId":"a"}]}`: "twice",
		`{"ranks":[1]}`: "each of the 2 teams", `{"ranks":[0,1]}`: "from 1 up",
	} {
		r.want("POST /v1/result", body, http.StatusBadRequest, text)
	}
	r.want("POST /v1/result", strings.Repeat(" ", maxBody-1)+"{}", http.StatusRequestEntityTooLarge, "256 KiB")
	r.want("POST /v1/admit", strings.Repeat(" ", maxBody-2)+"{}", http.StatusForbidden, "CODE_PASS_INVALID")
	r.want("POST /v1/leave", `{"playerId":"z"}`, http.StatusBadRequest, "no playerId")
	r.want("POST /v1/backfill", `{}`, http.StatusBadRequest, "true or false")
	r.want("GET /v1/battle?after=x", ``, http.StatusBadRequest, "after is")
	r.want("GET /v1/result", ``, http.StatusNotFound, "no call GET")
	for _, header := range []string{"", "Bearer ", "Bearer " + newRig(t, nil).token, r.token} {
		request, w := httptest.NewRequest("GET", "/v1/battle", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", header)
		if r.handler.ServeHTTP(w, request); w.Code != http.StatusUnauthorized {
			t.Errorf("Authorization %q got %d", header, w.Code)
		}
	}
	r.End(musterv1.Ending_ENDING_SHUTDOWN, ReasonDrain)
	if result := r.Step().Result; result.GetReason() != ReasonDrain || result.GetStandings()[0].GetScore() != 0 {
		t.Errorf("the result is %v", result)
	}
	r.want("POST /v1/result", `{}`, http.StatusConflict, ReasonDrain)
}

func TestTheFirstResultCountsAndIsAnsweredOnceSaved(t *testing.T) {
	for body, winners := range map[string][]string{
		`{"scores":[{"playerId":"a","score":2},{"playerId":"b","score":2},{"playerId":"c","score":3}]}`: {"a", "b"},
		"\uFEFF" + `{"scores":[{"playerId":"a","score":9}],"ranks":[5,2]}` + "\r\n":                     {"c"},
		`{"ranks":[1,1]}`: nil,
		`{}`:              nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil).begin()
			r.want("POST /v1/result", body, http.StatusServiceUnavailable, "still trying")
			go r.want("POST /v1/result", `{"ranks":[2,1]}`, http.StatusOK, `"winners":[`+strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", winners), " ", ","), "[]")+"]")
			synctest.Wait()
			r.Stopped(true)
			result := r.Step().Result
			if result.GetEnding() != musterv1.Ending_ENDING_FINISHED || !slices.Equal(result.GetWinners(), winners) {
				t.Errorf("%s gave %v", body, result)
			}
			if r.Release(result); r.after(9*time.Second) != "" || r.done.Load() != 0 {
				t.Error("the server was not left to linger")
			}
			if r.after(time.Second); r.done.Load() != 1 {
				t.Error("the server was not stopped")
			}
		})
	}
}

func TestAResultThatLostToTheClustersIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil).begin()
		go r.want("POST /v1/result", `{}`, http.StatusConflict, "does not count")
		synctest.Wait()
		r.Release(&musterv1.Result{Ending: musterv1.Ending_ENDING_LOST})
		r.after(time.Minute)
	})
}

func TestDeadlines(t *testing.T) {
	run := func(name string, change func(*Settings), test func(r *rig) (early, late string), want string) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if early, late := test(newRig(t, change)); early != "" || late != want {
					t.Errorf("before the deadline %q, and at it %q", early, late)
				}
			})
		})
	}
	run("each health call puts the hang off", nil, func(r *rig) (_, _ string) {
		time.Sleep(time.Minute) // it counts from ready
		r.want("POST /v1/ready", "", http.StatusOK, "{}")
		r.begin().after(20 * time.Second)
		r.want("POST /v1/health", "", http.StatusOK, "{}")
		early, late := r.after(29*time.Second), r.after(time.Second)
		if r.ready.Load() != 1 || r.failed.Load() != 1 {
			r.t.Errorf("the slot heard %d ready and %d failed", r.ready.Load(), r.failed.Load())
		}
		return early, late
	}, reasonHung)
	run("nobody comes", nil, func(r *rig) (_, _ string) {
		return r.begin().after(59 * time.Second), r.after(time.Second)
	}, reasonNoPlayers)
	run("everyone leaves", nil, func(r *rig) (_, _ string) {
		r.begin().admit("a")
		r.after(5 * time.Minute)
		r.want("POST /v1/leave", `{"playerId":"a"}`, http.StatusOK, "{}")
		return r.after(59 * time.Second), r.after(time.Second)
	}, reasonNoPlayers)
	run("a server that checks no pass has all its time", func(s *Settings) { s.Agones = true }, func(r *rig) (_, _ string) {
		return r.begin().after(10*time.Minute + 9*time.Second), r.after(time.Second)
	}, reasonTimeLimit)
}

func TestTheServerFollowsItsRosterThroughBackfill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		r.want("GET /v1/battle?after=0", "", http.StatusOK, `"version":0,"battleId":""`)
		go r.want("GET /v1/battle?after=0", "", http.StatusOK, `"version":1,"battleId":"b1","mode":"siege","teams":[2,2],"shared":{"map":"dunes"}`)
		synctest.Wait()
		r.begin()
		synctest.Wait()
		stale := r.Pass("b")
		r.admit("a")
		r.admit("c")
		if v := r.Step().Vacancy; v != nil || r.Fill("m", []*musterv1.Participant{someone("d", 1)}) == nil {
			t.Errorf("a battle that wants nobody offers %v, or was filled", v)
		}
		r.want("POST /v1/backfill", `{"wanted":true}`, http.StatusOK, "{}")
		if v := r.Step().Vacancy; len(v.GetHolders()) != 3 {
			t.Errorf("the vacancy is %v", v)
		}
		r.after(sim.PlaceKept)
		r.want("POST /v1/admit", `{"pass":"`+stale+`"}`, http.StatusForbidden, "CODE_PASS_EXPIRED")
		check(t, r.Fill("m", []*musterv1.Participant{someone("d", 0)}))
		check(t, r.Fill("n", []*musterv1.Participant{someone("e", 1)}))
		r.admit("d")
		kicked := r.Pass("c")
		r.Expel("c")
		r.want("POST /v1/admit", `{"pass":"`+kicked+`"}`, http.StatusConflict, "you have left")

		var b briefing
		check(t, json.Unmarshal([]byte(r.want("GET /v1/battle", "", http.StatusOK, "")), &b))
		states := ""
		for _, p := range b.Players {
			states += p.PlayerID + " " + p.State + ", "
		}
		if states != "a present, b left, c left, d present, e expected, " {
			t.Errorf("the players are %s", states)
		}
		r.want("POST /v1/result", `{"scores":[{"playerId":"e","score":5},{"playerId":"d","score":1}]}`, http.StatusServiceUnavailable, "")
		if news := r.Step(); !news.Vacancy.GetClosed() || len(news.Result.GetStandings()) != 4 || !slices.Contains(news.Result.GetWinners(), "d") {
			t.Errorf("the end is %+v", news)
		}
	})
}
