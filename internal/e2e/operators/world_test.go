package operators

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const token = "the-operators-token-of-this-test"

var settings = []string{"admin.token=" + token, "lobby.request_rate=1000"}

// world is a cluster of this package's game, as one test sees it.
type world struct {
	*rig.Cluster
	t *testing.T
	// zones has the Login's own first.
	zones []string
}

func newWorld(t *testing.T, c *rig.Cluster, zones ...string) world {
	c.Binary = must(os.Executable())(t)
	return world{c, t, zones}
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

func (w world) ctx() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), rig.Patience)
	w.t.Cleanup(cancel)
	return ctx
}

func (w world) eventually(check func() error) {
	w.t.Helper()
	testenv.Eventually(w.t, rig.Patience, check)
}

func (w world) wantCode(err error, want musterv1.Code, words string) {
	w.t.Helper()
	if musterv1.CodeOf(err) != want || !strings.Contains(err.Error(), words) {
		w.t.Fatalf("got %v, want %s with %q", err, want.Name(), words)
	}
}

// request makes one of the admin API, given as "METHOD PATH".
func (w world) request(line, body string) (status int, answer string) {
	w.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r := must(http.NewRequestWithContext(w.ctx(), method, w.Admin+path, strings.NewReader(body)))(w.t)
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Muster-Operator", "ann")
	response, err := http.DefaultClient.Do(r)
	check(w.t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(w.t))
}

// ask repeats a request while it gets 503, as the manual says, and decodes the answer.
func ask[M proto.Message](w world, into M, line, body string) M {
	w.t.Helper()
	w.eventually(func() error {
		status, answer := w.request(line, body)
		if status == http.StatusServiceUnavailable {
			return errors.New(answer)
		}
		if err := protojson.Unmarshal([]byte(answer), into); err != nil || status >= 300 && status != http.StatusUnprocessableEntity {
			w.t.Fatalf("%s %s: %d %s", line, body, status, answer)
		}
		return nil
	})
	return into
}

// post submits a job, given as the fields of its JSON after the id.
func (w world) post(id, fields string, args ...any) *nodev1.Task {
	w.t.Helper()
	return ask(w, &nodev1.Task{}, "POST /v1/tasks", fmt.Sprintf(`{"id":%q,%s}`, id, fmt.Sprintf(fields, args...)))
}

func (w world) task(id string) *nodev1.Task {
	w.t.Helper()
	return ask(w, &nodev1.Task{}, "GET /v1/tasks/"+id, "")
}

func (w world) await(id string, holds func(*nodev1.Task) bool) (task *nodev1.Task) {
	w.t.Helper()
	w.eventually(func() error {
		if task = w.task(id); !holds(task) {
			return fmt.Errorf("the task is %v", task)
		}
		return nil
	})
	return task
}

func ended(task *nodev1.Task) bool {
	return task.GetState() != "scheduled" && task.GetState() != "running"
}

// do has a job done, and checks its audit.
func (w world) do(id, fields string, args ...any) *nodev1.Task {
	w.t.Helper()
	w.post(id, fields, args...)
	task := w.await(id, ended)
	if events := w.audit("task_id=" + id); task.GetState() != "done" || events != "ann:submitted ann:done" {
		w.t.Fatalf("the task is %v, and its audit %q", task, events)
	}
	return task
}

// audit lists who did what, oldest first.
func (w world) audit(query string) (events string) {
	w.t.Helper()
	for _, row := range ask(w, &nodev1.Audit{}, "GET /v1/audit?limit=200&"+query, "").GetRows() {
		events = row.GetBy().GetName() + ":" + row.GetEvent() + " " + events
	}
	return strings.TrimSpace(events)
}

type player struct {
	*client.Session
	credential client.Credential
}

func (p player) account() string {
	id, _, _ := strings.Cut(p.PlayerID(), "@")
	return id
}

func (w world) login(c client.Credential, zone string) (p player) {
	w.t.Helper()
	w.eventually(func() error {
		s, err := client.Login(w.ctx(), w.Login, c, client.InZone(zone))
		p = player{s, c}
		return err
	})
	w.t.Cleanup(p.Close)
	return p
}

func (w world) guest() player {
	w.t.Helper()
	return w.login(client.Guest(client.NewDeviceID(), ""), w.zones[0])
}

// pair returns two new players on different Lobbies.
func (w world) pair() (a, b player) {
	w.t.Helper()
	a = w.guest()
	for range 50 {
		if b = w.guest(); b.Lobby().GetNodeId() != a.Lobby().GetNodeId() {
			return a, b
		}
	}
	w.t.Fatal("everyone is sent to one Lobby")
	return a, b
}

// next returns the player's next event of this type.
func next[M proto.Message](w world, p player) M {
	w.t.Helper()
	for ctx := w.ctx(); ; {
		if m, ok := must(p.Next(ctx))(w.t).(M); ok {
			return m
		}
	}
}

func (w world) wantClosed(p player, code musterv1.Code, words string) {
	w.t.Helper()
	select {
	case <-p.Done():
	case <-w.ctx().Done():
	}
	w.wantCode(p.Err(), code, words)
}

func (w world) wantRefused(c client.Credential, code musterv1.Code, words string) {
	w.t.Helper()
	_, err := client.Login(w.ctx(), w.Login, c)
	w.wantCode(err, code, words)
}

func (w world) gold(p player) int64 {
	w.t.Helper()
	return must(p.Profile(w.ctx()))(w.t).GetWallet()["gold"]
}

// wantRanking waits until reader sees these players at the top of the board "best", with these scores.
func (w world) wantRanking(reader player, season uint32, playersAndScores ...any) {
	w.t.Helper()
	w.eventually(func() error {
		r, err := reader.Ranking(w.ctx(), &musterv1.GetRanking{Board: "best", Season: season})
		var got []any
		for _, e := range r.GetEntries() {
			got = append(got, e.GetPlayerId(), e.GetScore())
		}
		if err == nil && fmt.Sprintln(got...) != fmt.Sprintln(playersAndScores...) {
			err = fmt.Errorf("the board has %v, want %v", got, playersAndScores)
		}
		return err
	})
}
