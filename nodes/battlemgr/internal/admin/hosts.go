package admin

import (
	"context"
	_ "embed"
	"html/template"
	"net/http"
	"time"

	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	askTimeout = 3 * time.Second
	maxForm    = 4 << 10
)

//go:embed hosts.html
var hostsHTML string

var hostsPage = template.Must(template.New("hosts").Funcs(template.FuncMap{
	"seconds": func(ms int64) int64 { return ms / 1000 },
}).Parse(hostsHTML))

type streams []*app.Desk

type appSummary struct {
	Name    string        `json:"name"`
	Waiting uint32        `json:"waiting"`
	Viewers uint32        `json:"viewers"`
	Free    uint32        `json:"free"`
	Hosts   []hostSummary `json:"hosts"`
}

type hostSummary struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	URL       string `json:"url,omitempty"`
	State     string `json:"state"`
	Viewers   uint32 `json:"viewers"`
	Seats     uint32 `json:"seats"`
	Free      uint32 `json:"free"`
	Drained   bool   `json:"drained"`
	SilentMS  int64  `json:"silent_ms"`
	Timestamp int64  `json:"timestamp,omitempty"`
}

func (s streams) summary(ctx context.Context) ([]appSummary, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	apps := []appSummary{}
	for _, desk := range s {
		list, err := desk.Hosts(ctx)
		if err != nil {
			return nil, err
		}
		a := appSummary{Name: desk.Name, Waiting: list.GetWaiting(), Hosts: []hostSummary{}}
		for _, h := range list.GetHosts() {
			a.Viewers, a.Free = a.Viewers+h.GetViewers(), a.Free+h.GetFree()
			a.Hosts = append(a.Hosts, hostSummary{
				Name: h.GetName(), Kind: h.GetKind(), URL: h.GetUrl(), State: h.GetState(), Drained: h.GetDrained(),
				Viewers: h.GetViewers(), Seats: h.GetSeats(), Free: h.GetFree(), SilentMS: h.GetSilentMs(), Timestamp: h.GetTimestampUnixMs(),
			})
		}
		apps = append(apps, a)
	}
	return apps, nil
}

func (s streams) setDrained(ctx context.Context, name, host string, drained bool) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for _, desk := range s {
		if desk.Name == name {
			return desk.Drain(ctx, host, drained)
		}
	}
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no app %.64q; take the name from the list of hosts", name)
}

// failed answers with err, if there is one.
func failed(w http.ResponseWriter, err error) bool {
	if musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND {
		node.WriteError(w, http.StatusNotFound, err)
	} else if err != nil {
		node.WriteError(w, http.StatusServiceUnavailable, err)
	}
	return err != nil
}

func (s streams) list(w http.ResponseWriter, r *http.Request) {
	if apps, err := s.summary(r.Context()); !failed(w, err) {
		writeJSON(w, map[string]any{"apps": apps})
	}
}

func (s streams) drain(w http.ResponseWriter, r *http.Request) {
	if !failed(w, s.setDrained(r.Context(), r.PathValue("app"), r.PathValue("host"), r.Method == http.MethodPut)) {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s streams) show(w http.ResponseWriter, r *http.Request) {
	if apps, err := s.summary(r.Context()); !failed(w, err) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'")
		_ = hostsPage.Execute(w, apps) // it fails only if the caller has gone
	}
}

func (s streams) submit(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if !failed(w, s.setDrained(r.Context(), r.PostFormValue("app"), r.PostFormValue("host"), r.PostFormValue("action") == "drain")) {
		http.Redirect(w, r, "hosts", http.StatusSeeOther)
	}
}
