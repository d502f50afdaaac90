package driver

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// noPod is the environment of every test, so that no driver finds a cluster of its own.
func noPod(string) string { return "" }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// mockKube serves one workload, with a page for each pod, and records what is changed.
type mockKube struct {
	settings KubernetesSettings
	refusal  int // the status for a change

	mu      sync.Mutex // guards changes
	changes []string
}

// newMockKube takes pods as NAME, or NAME:TRAIT:TRAIT.
func newMockKube(t *testing.T, kind string, replicas int, pods string) *mockKube {
	m, mux, dir := new(mockKube), http.NewServeMux(), t.TempDir()
	scalePath := "/apis/apps/v1/namespaces/game/" + strings.ToLower(kind) + "s/w/scale"
	mux.HandleFunc("GET "+scalePath, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"metadata":{"resourceVersion":"7"},"spec":{"replicas":%d},"status":{"selector":"app=w"}}`, replicas)
	})
	mux.HandleFunc("GET /api/v1/namespaces/game/pods", func(w http.ResponseWriter, r *http.Request) {
		all, items, next := strings.Fields(pods), []pod{}, ""
		if i, _ := strconv.Atoi(r.FormValue("continue")); i < len(all) && r.FormValue("labelSelector") == "app=w" {
			items, next = []pod{podOf(all[i])}, strconv.Itoa(i+1)
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"items": items, "metadata": map[string]string{"continue": next}})
	})
	mux.HandleFunc("PUT "+scalePath, func(w http.ResponseWriter, r *http.Request) {
		var s scale
		if _ = json.NewDecoder(r.Body).Decode(&s); s.Metadata.ResourceVersion != "7" {
			t.Error("the scale is set whatever it has become")
		}
		m.change(w, strconv.Itoa(s.Spec.Replicas))
	})
	mux.HandleFunc("PATCH /api/v1/namespaces/game/pods/{pod}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verb := map[string]string{`{"metadata":{"annotations":{"` + costKey + `":null}}}`: "unmark:", `{"metadata":{"annotations":{"` + costKey + `":"` + lowestCost + `"}}}`: "mark:"}
		m.change(w, verb[string(body)]+r.PathValue("pod"))
	})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" {
			http.Error(w, `{"message":"Unauthorized"}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.settings = KubernetesSettings{
		Kind: kind, Name: "w", Namespace: "game", Server: server.URL, TokenFile: write(t, filepath.Join(dir, "token"), "good\n"),
		CAFile: write(t, filepath.Join(dir, "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))),
	}
	return m
}

func (m *mockKube) change(w http.ResponseWriter, what string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.refusal != 0 {
		http.Error(w, `{"message":"not for you"}`, m.refusal)
		return
	}
	m.changes = append(m.changes, what)
	_, _ = w.Write([]byte("{}"))
}

func podOf(text string) (p pod) {
	traits := strings.Split(text, ":")
	p.Metadata.Name, p.Status.Phase, p.Status.Conditions = traits[0], "Running", []condition{{"Ready", "True"}}
	for _, trait := range traits[1:] {
		switch trait {
		case "Pending", "Failed":
			p.Status.Phase, p.Status.Conditions = trait, nil
		case "unready":
			p.Status.Conditions = []condition{{"Ready", "False"}}
		case "marked":
			p.Metadata.Annotations = map[string]string{costKey: lowestCost}
		case "new":
			p.Metadata.Labels = map[string]string{"pod-template-hash": "new"}
		case "deleted":
			p.Metadata.DeletionTimestamp = "2026-01-01T00:00:00Z"
		}
	}
	return p
}

func mustDial(t *testing.T, s KubernetesSettings) *Kubernetes {
	t.Helper()
	k, err := NewKubernetes(s, noPod)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.api.client.CloseIdleConnections)
	return k
}

func TestKubernetesLowersTheReplicasOnlyWhenNoBusyPodCanGo(t *testing.T) {
	busy := func(pod string) policy.Worker { return worker(pod, policy.Open, 1) }
	closed := func(pod string) policy.Worker { return worker(pod, policy.Closed, 0) }
	draining := func(pod string, battles int) policy.Worker { return worker(pod, policy.Leaving, battles) }
	for _, c := range []struct {
		name, kind string
		replicas   int
		pods       string
		order      Order
		want, note string
	}{
		{"grows", Deployment, 1, "a", order(4, busy("a")), "4", ""},
		{"counts pods that start", Deployment, 3, "a b:Pending", order(3, busy("a")), "", ""},
		{"replaces a pod that drains", Deployment, 1, "a", order(1, draining("a", 1)), "2", ""},
		{"but not beyond max", Deployment, 4, "a b", order(5, draining("a", 1), draining("b", 1)), "5", ""},
		{"nor one that is deleted", Deployment, 1, "a:deleted b:Pending c:Failed", order(1, draining("a", 1)), "", ""},
		{"marks first", Deployment, 2, "a b", order(1, busy("a"), closed("b")), "mark:b", ""},
		{"then lowers", Deployment, 2, "a b:marked", order(1, busy("a"), closed("b")), "1 drain:on-b", ""},
		{"unmarks a pod that is open again", Deployment, 3, "a:marked b:marked c", order(2, busy("a"), closed("b"), busy("c")), "unmark:a", ""},
		{"waits for an unready busy pod", Deployment, 2, "a:unready b:marked", order(1, busy("a"), closed("b")), "", "pod a is not ready"},
		{"until the cost decides", Deployment, 2, "a:unready b:marked:unready", order(1, busy("a"), closed("b")), "1 drain:on-b", ""},
		{"waits for a rollout", Deployment, 2, "a:new b:marked", order(1, busy("a"), closed("b")), "", "rollout"},
		{"does not lower twice", Deployment, 1, "a b:marked", order(1, busy("a"), draining("b", 0)), "", "last change"},
		{"waits for a wanted pod to start", Deployment, 2, "a:marked b:Pending", order(1, draining("a", 0)), "", "starting"},
		{"cancels unwanted pods", Deployment, 4, "a b:Pending", order(2, busy("a")), "2", ""},
		{"but none that runs unlisted", Deployment, 2, "a b:unready", order(1, busy("a")), "", ""},
		{"nor one that serves", Deployment, 2, "a b", order(1, busy("a"), worker("b", policy.Standby, 0)), "", ""},
		{"names a worker without a pod", Deployment, 1, "a", order(1, busy("host")), "", "battle.machine"},

		{"removes the top", StatefulSet, 4, "w-0 w-1 w-2 w-3", order(2, busy("w-0"), busy("w-1"), closed("w-2"), closed("w-3")), "2 drain:on-w-3 drain:on-w-2", ""},
		{"and no lower one", StatefulSet, 2, "w-0 w-1", order(1, draining("w-0", 0), busy("w-1")), "", "higher ordinal"},
		{"nor one that runs unlisted", StatefulSet, 3, "w-0 w-1 w-2", order(1, busy("w-0"), closed("w-1")), "", "higher ordinal"},
		{"cancels unwanted pods", StatefulSet, 4, "w-0 w-1:Pending w-2:Pending", order(2, busy("w-0")), "2", ""},
		{"grows only when the drained pod has gone", StatefulSet, 1, "w-0 w-1", order(3, busy("w-0"), draining("w-1", 0)), "", "yet to go"},
		{"distrusts other ordinals", StatefulSet, 2, "w-5 w-6", order(1, busy("w-5"), busy("w-6")), "", "ordinals from 0"},
	} {
		t.Run(c.kind+" "+c.name, func(t *testing.T) {
			m := newMockKube(t, c.kind, c.replicas, c.pods)
			outcome, err := mustDial(t, m.settings).Apply(t.Context(), c.order)
			m.mu.Lock()
			defer m.mu.Unlock()
			for _, id := range outcome.Drain {
				m.changes = append(m.changes, "drain:"+id)
			}
			if got := strings.Join(m.changes, " "); err != nil || got != c.want || !strings.Contains(outcome.Note, c.note) || (c.note == "") != (outcome.Note == "") {
				t.Errorf("did %q with note %q and error %v; want %q and %q", got, outcome.Note, err, c.want, c.note)
			}
		})
	}
}

func TestKubernetesSaysWhatWasRefusedAndReadsTheTokenAnew(t *testing.T) {
	m := newMockKube(t, Deployment, 2, "a b:marked")
	k := mustDial(t, m.settings)
	try := func(refusal int, token, want string) {
		t.Helper()
		m.mu.Lock()
		m.refusal = refusal
		m.mu.Unlock()
		write(t, m.settings.TokenFile, token)
		outcome, err := k.Apply(t.Context(), order(1, worker("a", policy.Open, 0), worker("b", policy.Closed, 0)))
		if fmt.Sprint(err) != want || outcome.Drain != nil || err == nil && !outcome.Again {
			t.Errorf("got %+v and %v, want %s", outcome, err, want)
		}
	}
	try(0, "expired", "read the scale of Deployment game/w: the API server answered 401: Unauthorized")
	try(http.StatusForbidden, "good", "set the scale of Deployment game/w: the API server answered 403: not for you")
	try(http.StatusConflict, "good", "<nil>")
}

func TestKubernetesGuessesNoServerAndTrustsNoOther(t *testing.T) {
	m := newMockKube(t, Deployment, 1, "")
	s := m.settings
	s.Server = ""
	if _, err := NewKubernetes(s, noPod); err == nil || !strings.Contains(err.Error(), "kubernetes.server") {
		t.Errorf("outside a pod: %v", err)
	}
	host, port, _ := strings.Cut(strings.TrimPrefix(m.settings.Server, "https://"), ":")
	inPod, err := NewKubernetes(s, func(name string) string {
		return map[string]string{"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}[name]
	})
	if err != nil || inPod.api.server != m.settings.Server {
		t.Errorf("inside a pod: %+v, %v", inPod.api, err)
	}

	s = m.settings
	s.CAFile = testenv.WriteCertificate(t, t.TempDir()).CertFile
	if _, err := mustDial(t, s).Apply(t.Context(), order(1)); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with another's certificate: %v", err)
	}
	s.CAFile = s.TokenFile
	if _, err := NewKubernetes(s, noPod); err == nil || !strings.Contains(err.Error(), "ca_file") {
		t.Errorf("with no certificate: %v", err)
	}
}
