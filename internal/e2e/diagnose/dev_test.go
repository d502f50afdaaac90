package diagnose

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/doctor"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/internal/trace"
)

// collector keeps, for each session and each of its traces, the "service step" of its spans.
type collector struct {
	mu    sync.Mutex // guards spans
	spans map[string]map[string][]string
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorv1.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, from := range request.GetResourceSpans() {
		service := ""
		for _, a := range from.GetResource().GetAttributes() {
			if a.GetKey() == "service.name" {
				service = a.GetValue().GetStringValue()
			}
		}
		for _, span := range from.GetScopeSpans()[0].GetSpans() {
			for _, a := range span.GetAttributes() {
				if session, id := a.GetValue().GetStringValue(), string(span.GetTraceId()); a.GetKey() == "muster.session" {
					if c.spans[session] == nil {
						c.spans[session] = map[string][]string{}
					}
					c.spans[session][id] = append(c.spans[session][id], service+" "+span.GetName())
				}
			}
		}
	}
}

func (c *collector) hasOneTrace(session string, spans ...string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, have := range c.spans[session] {
		if len(c.spans[session]) == 1 && !slices.ContainsFunc(spans, func(s string) bool { return !slices.Contains(have, s) }) {
			return nil
		}
	}
	return fmt.Errorf("the traces of session %s are %q", session, c.spans[session])
}

func TestInDev(t *testing.T) {
	spans := &collector{spans: map[string]map[string][]string{}}
	server := httptest.NewServer(spans)
	t.Cleanup(server.Close)
	c := rig.Dev(t, "trace.otlp.endpoint="+server.URL, "modes.duel.time_limit=10m")
	dev := c.StartDev()

	t.Run("a healthy cluster passes, with a battle or with a stream", func(t *testing.T) {
		examine(t, doctorCommand(c)).fails().says("addresses", doctor.OK, "5 TCP", "2 UDP", "5 WebSocket", "3 HTTP").
			says("journey", doctor.OK, "of duel", "result was saved")
		examine(t, doctorCommand(c, "--mode", "standin")).fails().says("journey", doctor.OK, "took a seat of standin")
		examine(t, doctorCommand(c, "--mode", "chess")).fails("journey").says("journey", doctor.Fail, `no mode "chess"`, "duel")
		text := c.Command([]string{"doctor", "--timeout", "30s", "--login", "ws" + strings.TrimPrefix(c.Page, "http")}).Start(t).Succeed(rig.Patience)
		if !strings.HasPrefix(text, "ok    stores ") || !strings.Contains(text, "\nok    journey ") {
			t.Errorf("it printed:\n%s", text)
		}
	})

	t.Run("each id has the whole journey, and one trace joins it", func(t *testing.T) {
		d := startDuel(t, c)
		timeline(t, c, d.id, trace.Join, trace.Join)
		c.Command([]string{"drain", d.worker}).Start(t).Succeed(rig.Patience)
		testenv.Eventually(t, rig.Patience, func() error {
			if d.battles[0].Hop().GetNodeId() == d.worker || d.battles[0].LinkStats().Suspended {
				return errors.New("the client has not followed its battle")
			}
			return nil
		})
		d.battles[0].Close()
		d.battles[1].Close()
		own, other := d.sessions[0], d.sessions[1].PlayerID()
		for id, kind := range map[string]string{own.PlayerID(): "player", own.SessionID(): "session", d.id: "battle"} {
			found := timeline(t, c, id, trace.Login, trace.Lobby, trace.Queue, trace.Match, trace.Placement, trace.Join, trace.Move, trace.Result, trace.Reward)
			if shown := slices.ContainsFunc(found.Events, func(e trace.Event) bool { return e.Player == other }); found.Kind != kind || shown != (kind == "battle") {
				t.Errorf("the timeline of the %s is %+v", kind, found)
			}
		}
		text := c.Command([]string{"trace", d.id}).Start(t).Succeed(rig.Patience)
		if t.Log("\n" + text); !strings.Contains(text, d.worker) || strings.Contains(dev.Log(), "step=") {
			t.Errorf("the drained worker is not in the timeline, or steps are in a log of warnings:\n%s", dev.Log())
		}
		for _, s := range d.sessions {
			testenv.Eventually(t, rig.Patience, func() error {
				return spans.hasOneTrace(s.SessionID(), "muster-login login", "muster-lobby lobby", "muster-lobby queue", "muster-battlemgr match",
					"muster-battlemgr placement", "muster-battle join", "muster-battle move", "muster-battle result", "muster-lobby reward")
			})
		}
	})

	t.Run("bad ids and tokens are refused", func(t *testing.T) {
		for id, want := range map[string]string{"nobody@main": "nothing is recorded", "a\n\x1b[2Jb": `"a\n\x1b[2Jb" is no PlayerId`} {
			if p := c.Command([]string{"trace", id}).Start(t); p.Wait(rig.Patience) != 1 || !strings.Contains(p.Log(), want) {
				t.Errorf("for %q it said %q", id, p.Log())
			}
		}
		ops := "http://" + c.Status()[0].OpsAddr // Login's
		for _, route := range []string{"GET /trace/nobody@main", "GET /diagnosis", "POST /diagnosis/players?count=1"} {
			for _, shown := range []string{"", "Bearer ", "Bearer " + c.Secret} {
				method, path, _ := strings.Cut(route, " ")
				request, err := http.NewRequest(method, ops+path, http.NoBody)
				must(t, err)
				request.Header.Set("Authorization", shown)
				response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
				must(t, err)
				if _ = response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
					t.Errorf("%s answered %s to a wrong token", route, response.Status)
				}
			}
		}
	})
}

func TestTheDoctorPlaysOverTLSWithoutGuestsAndNamesAnUntrustedCertificate(t *testing.T) {
	certificate := testenv.WriteCertificate(t, t.TempDir())
	c := rig.Dev(t, "node.tls.cert_file="+certificate.CertFile, "node.tls.key_file="+certificate.KeyFile, "login.guests=false")
	c.StartDev()
	examine(t, doctorCommand(c)).fails("certificates", "journey").says("certificates", doctor.Fail, "not trusted", "SSL_CERT_FILE")
	trusting := doctorCommand(c)
	trusting.Env = append(trusting.Env, "SSL_CERT_FILE="+certificate.CertFile)
	examine(t, trusting).fails().says("certificates", doctor.Warn, "expires at").says("journey", doctor.OK)
}
