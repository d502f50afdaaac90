//go:build real && deploy

package metrics

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// install copies deploy/monitoring to a folder with a token, as an operator would.
// edits are pairs of old and new text for prometheus.yml.
func install(t *testing.T, edits ...string) (dir string) {
	dir = t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(rig.Config(t, "monitoring"))))
	config := strings.NewReplacer(edits...).Replace(string(read(t, "deploy/monitoring/prometheus.yml")))
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "admin-token"), []byte(token+"\n"), 0o600))
	return dir
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.DeployTool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestDeployPromtoolTakesTheFilesAndTheAlertsFireAsTheirCasesSay(t *testing.T) {
	dir := install(t)
	promtool(t, "", "check", "config", filepath.Join(dir, "prometheus.yml"))
	promtool(t, "", "check", "rules", filepath.Join(dir, "alerts.yml"))
	promtool(t, "", "test", "rules", filepath.Join(dir, "alerts_test.yml"))
}

// prometheus is a real one that runs from deploy/monitoring.
type prometheus struct {
	t   *testing.T
	url string
}

func startPrometheus(w world) prometheus {
	t := w.t
	dir := install(t, "http://battlemgr:7190", w.Admin, "15s", "1s")
	addr := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	server := rig.Command{Binary: testenv.DeployTool(t, "prometheus"), Args: []string{
		"--config.file=" + filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path=" + filepath.Join(dir, "data"), "--web.listen-address=" + addr,
	}}.Start(t)
	testenv.Eventually(t, rig.Patience, func() error {
		if log := server.Log(); !strings.Contains(log, "Server is ready") {
			return fmt.Errorf("its log is: %s", log)
		}
		return nil
	})
	return prometheus{t, "http://" + addr + "/api/v1/"}
}

func (p prometheus) get(path string, data any) {
	p.t.Helper()
	if code, body := rig.Get(p.t, p.url+path); code != http.StatusOK || json.Unmarshal([]byte(body), &struct{ Data any }{data}) != nil {
		p.t.Fatalf("%s answers %d: %s", path, code, body)
	}
}

// numbers returns the series for which expr is a number now.
func (p prometheus) numbers(expr string) (found []series) {
	p.t.Helper()
	var data struct {
		Result []struct {
			Metric series
			Value  [2]any
		}
	}
	p.get("query?query="+url.QueryEscape(expr), &data)
	for _, r := range data.Result {
		if r.Value[1] != "NaN" {
			found = append(found, r.Metric)
		}
	}
	return found
}

func (p prometheus) await(count int, expr string) {
	p.t.Helper()
	testenv.Eventually(p.t, rig.Patience, func() error {
		if found := p.numbers(expr); len(found) != count {
			return fmt.Errorf("%s gives %v, want %d series", expr, found, count)
		}
		return nil
	})
}

func TestDeployPrometheusDiscoversAClusterAndFillsEveryPanel(t *testing.T) {
	w := start(t)
	p, nodes := startPrometheus(w), len(cluster.Roles())
	p.await(nodes, `up{job="muster", cluster="example", zone="eu-1"} == 1`)
	w.playUntil(func() (problems []string) {
		p.await(nodes, fmt.Sprintf("timestamp(up) > %d", time.Now().Unix()+2)) // two more scrapes, for the rates
		for _, u := range dashboard(t) {
			found := p.numbers(u.expr)
			if len(found) == 0 {
				problems = append(problems, fmt.Sprintf("%s: %s gives no number", u.where, u.expr))
			}
			for _, label := range u.shown {
				if !slices.ContainsFunc(found, func(s series) bool { return s[label] != "" }) {
					problems = append(problems, fmt.Sprintf("%s: its legend has no %s to show", u.where, label))
				}
			}
		}
		return problems
	})
	p.await(0, `{exported_role!=""} or ALERTS{severity="critical"}`)
	for _, g := range w.discover() {
		promtool(t, w.page(g), "check", "metrics")
	}

	w.Redis.Stop()
	p.await(1, `ALERTS{alertname="MusterStoreDown", store="redis"}`)
	var rules struct {
		Groups []struct {
			Rules []struct {
				Name, Health, LastError string
				Alerts                  []struct{ Annotations map[string]string }
			}
		}
	}
	p.get("rules", &rules)
	if !strings.Contains(fmt.Sprint(rules), "No node of example reaches redis.") {
		t.Errorf("no alert names the outage: %v", rules)
	}
	for _, g := range rules.Groups {
		for _, r := range g.Rules {
			if r.Health != "ok" {
				t.Errorf("%s is %s: %s", r.Name, r.Health, r.LastError)
			}
		}
	}
}
