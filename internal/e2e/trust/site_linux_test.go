package trust

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// All three are this machine. The allow-lists name the first, and not the stranger.
const (
	public   = "127.0.0.1"
	stranger = "127.0.0.2"
	private  = "127.0.0.3"
)

const (
	linkSecret = "the-secret-that-signs-the-links-of-streams"
	turnSecret = "the-secret-that-is-shared-with-turn"
	password   = "correct horse battery"
)

// The test is the engine of "show": each process only writes down what it was given.
const settings = `
log: {level: debug}
node: {private_bind: %[1]s, private_host: %[1]s, resume_grace: 1s}
battle: {join_timeout: 10m}
lobby: {request_rate: 1000}
modes: {duel: {time_limit: 1h, queue: {interval: 100ms}}}
openmatch: {enabled: true, allow: [%[2]s], function_hosts: [%[2]s]}
stream:
  default_app: show
  link_secret: %[3]s
  silence_timeout: 10m
  ice: {urls: ["turn:%[2]s:3478"], secret: %[4]s}
  apps:
    show:
      command: [sh, -c, 'echo "$@" > "$0/.$$" && mv "$0/.$$" "$0/engine$$" && exec sleep 3600', %[5]q, "{streamer_url}", "{result_url}", "{streamer_port}"]
      slots: 1
      viewers: 4
      start_timeout: 1h
      connect_timeout: 1h
      reconnect_grace: 1h
    dial: {allow: [%[2]s], require_pass: false, allow_viewers: [%[2]s]}
    outer: {external: {allow: [%[2]s], heartbeat_timeout: 1h}}
`

// site is a running cluster with every port turned on.
type site struct {
	*rig.Cluster
	process *rig.Process
	dir     string
	tls     *tls.Config    // nil if the public ports are plain
	ports   map[string]int // by setting
	nodes   []cluster.Entry
	// keys are the cluster's. foreign are another's, or those of a secret that it has dropped.
	keys, foreign *pass.Keys

	tried map[string]bool // sockets, such as "tcp 127.0.0.1:7100"
	// secrets must be in no refusal and no log, and personal in no refusal.
	secrets, personal []string
}

func start(t *testing.T, secure bool) *site {
	s := &site{dir: t.TempDir(), ports: map[string]int{}, tried: map[string]bool{}}
	set := []string{"stream.access=link"}
	if secure {
		c := testenv.WriteCertificate(t, s.dir)
		hash := must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))(t)
		s.tls, set = c.Client, []string{"node.tls.cert_file=" + c.CertFile, "node.tls.key_file=" + c.KeyFile, "stream.access=login", "stream.passwords.ada=" + string(hash)}
	}
	keys := []string{"stream.apps.dial.streamer_port", "stream.apps.dial.player_port", "stream.apps.outer.external.port"}
	for _, service := range []string{"frontend", "backend", "query"} {
		keys = append(keys, "openmatch.ports."+service, "openmatch.ports."+service+"_http")
	}
	for _, key := range keys {
		s.ports[key] = testenv.FreePort(t)
		set = append(set, fmt.Sprintf("%s=%d", key, s.ports[key]))
	}
	file := filepath.Join(s.dir, "muster.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, settings, private, public, linkSecret, turnSecret, s.dir), 0o600))
	s.Cluster = rig.Dev(t, set...)
	s.Admin = strings.Replace(s.Admin, public, private, 1)
	s.Entrance = strings.Replace(s.Entrance, "http", s.scheme("http"), 1)
	s.keys, s.foreign = must(pass.NewKeys([]string{s.Secret}))(t), must(pass.NewKeys([]string{pass.NewSecret()}))(t)
	s.secrets = []string{s.Secret, s.keys.AdminToken(), linkSecret, turnSecret, password}
	s.process = s.StartDev("--config", file)
	for _, n := range s.status(t) {
		s.nodes = append(s.nodes, s.diagnosis(t, n.OpsAddr).Entry)
	}
	return s
}

func (s *site) status(t *testing.T) []node.Summary {
	var status node.Status
	s.call(t, public, "GET "+s.Admin+"/v1/nodes", "", "Authorization", "Bearer "+s.keys.AdminToken()).decode(t, &status)
	return status.Nodes
}

func (s *site) diagnosis(t *testing.T, opsAddr string) (d node.Diagnosis) {
	check(t, node.Ask(t.Context(), http.MethodGet, opsAddr, "/diagnosis", s.keys.AdminToken(), &d))
	return d
}

func (s *site) scheme(plain string) string {
	if s.tls != nil {
		return plain + "s"
	}
	return plain
}

func (s *site) addr(host, setting string) string { return fmt.Sprintf("%s:%d", host, s.ports[setting]) }

func (s *site) each(role cluster.Role) []cluster.Entry {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(e cluster.Entry) bool { return e.Role != role })
}

// try notes that a socket, given by its address or a URL, is being shown bad credentials.
func (s *site) try(network, addr string) {
	if u, err := url.Parse(addr); err == nil && u.Host != "" {
		addr = u.Host
	}
	s.tried[network+" "+addr] = true
}

func (s *site) doors(e cluster.Entry) map[string]rig.Door {
	return rig.Doors(&musterv1.Hop{PublicAddr: e.PublicAddr, WebsocketUrl: e.WebSocketURL}, s.tls)
}

// player is a new guest with a session of the SDK.
func (s *site) player(t *testing.T) *client.Session {
	t.Helper()
	addr := node.ClientAddr(s.Login, s.tls != nil)
	p := must(client.Login(t.Context(), addr, client.Guest(client.NewDeviceID(), ""), client.WithTLS(s.tls), client.WithRelogin(rig.Patience)))(t)
	t.Cleanup(p.Close)
	s.secrets, s.personal = append(s.secrets, p.Token().GetToken()), append(s.personal, p.PlayerID(), p.SessionID())
	return p
}

// login returns a link to Login.
func (s *site) login(t *testing.T, carrier string) *rig.Wire {
	t.Helper()
	w := s.doors(s.each(cluster.Login)[0])[carrier].Dial(t)
	must(w.Hello(&musterv1.Hello{}))(t)
	return w
}

// signIn leaves the pass unused. It makes a new guest if token is empty.
func (s *site) signIn(t *testing.T, token string) *musterv1.SignedIn {
	t.Helper()
	request, in := &musterv1.SignIn{Credential: &musterv1.SignIn_Token{Token: token}}, new(musterv1.SignedIn)
	if token == "" {
		request.Credential = &musterv1.SignIn_Guest{Guest: &musterv1.Guest{DeviceId: client.NewDeviceID()}}
	}
	w := s.login(t, "tcp")
	defer w.Close()
	check(t, w.Ask(request, in))
	s.secrets = append(s.secrets, in.GetToken().GetToken(), in.GetLobby().GetPass())
	s.personal = append(s.personal, in.GetPlayerId(), in.GetSessionId())
	return in
}

// refused requires one of these codes, with an explanation that gives nothing away.
func (s *site) refused(t *testing.T, what string, err error, codes ...musterv1.Code) {
	t.Helper()
	if err == nil || !slices.Contains(codes, musterv1.CodeOf(err)) || musterv1.Public(err).GetMessage() == "" {
		t.Errorf("%s: got %v, want %v with a reason", what, err, codes)
		return
	}
	s.discreet(t, what, err.Error())
}

func (s *site) discreet(t *testing.T, what, answer string) {
	t.Helper()
	for _, hidden := range slices.Concat(s.secrets, s.personal) {
		if strings.Contains(answer, hidden) {
			t.Errorf("%s: the answer gives away %q: %.300s", what, hidden, answer)
		}
	}
}

func dialerFrom(host string) *net.Dialer {
	return &net.Dialer{Timeout: rig.Patience, LocalAddr: &net.TCPAddr{IP: net.ParseIP(host)}}
}

// from returns a client with this address, which follows no redirect.
func (s *site) from(host string) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DialContext: dialerFrom(host).DialContext, TLSClientConfig: s.tls, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) String() string { return fmt.Sprint(a.status, a.header, a.body) }

func (a answer) decode(t *testing.T, into any) {
	t.Helper()
	if a.status != http.StatusOK || json.Unmarshal([]byte(a.body), into) != nil {
		t.Fatalf("not the expected JSON: %.500v", a)
	}
}

// call sends "METHOD URL" from host. header holds names and values in turn.
func (s *site) call(t *testing.T, host, route, body string, header ...string) answer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	method, target, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(ctx, method, target, strings.NewReader(body)))(t)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := s.from(host).Do(request)
	check(t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body))(t))}
}

// denied requires this status, and a reason that gives nothing away.
func (s *site) denied(t *testing.T, what string, a answer, status int, reason string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, reason) {
		t.Errorf("%s: got %.300v, want %d and %q", what, a, status, reason)
	}
	s.discreet(t, what, a.String())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}
