package trust

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	_ "github.com/muster/muster/proto/openmatch" // for its services
)

// open are the only routes of the ops and admin ports that need no token.
var open = []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /{$}", "GET /console/{file...}"}

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// tryRoutes goes through the routes that a port lists, and returns those that need the token.
func (s *site) tryRoutes(t *testing.T, base, token string, wrong map[string]string) (guarded []string) {
	s.try("tcp", base)
	list := func(path string) []string {
		var answer struct{ Routes []string }
		s.call(t, public, "GET "+base+path, "", "Authorization", "Bearer "+token).decode(t, &answer)
		return answer.Routes
	}
	routes := list("/routes")
	if i := slices.Index(routes, "/v1/"); i >= 0 {
		routes = slices.Replace(routes, i, i+1, append(list("/v1/routes"), "GET /v1/none")...)
	}
	for _, pattern := range routes {
		route := wildcard.ReplaceAllString(strings.Replace(pattern, "{$}", "", 1), "x")
		target := strings.Replace(route, " ", " "+base, 1)
		if slices.Contains(open, pattern) {
			s.discreet(t, pattern, s.call(t, public, target, "").String())
			continue
		}
		guarded = append(guarded, route)
		scheme, reason := func(token string) string { return "Bearer " + token }, "FORBIDDEN"
		if strings.HasSuffix(pattern, " /hosts") {
			scheme, reason = func(token string) string { return basic("ann", token) }, "admin token"
		}
		s.denied(t, pattern, s.call(t, public, target+"?token="+token, "{}", "Cookie", "token="+token), http.StatusUnauthorized, reason)
		for what, shown := range wrong {
			a := s.call(t, public, target, "{}", "Authorization", scheme(shown))
			if s.denied(t, what+" at "+pattern, a, http.StatusUnauthorized, reason); a.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s does not say how to sign in", pattern)
			}
		}
		// No node, task or player is called x, so nothing changes.
		if a := s.call(t, public, target, "{}", "Authorization", scheme(token)); a.status == http.StatusUnauthorized || a.status == http.StatusForbidden {
			t.Errorf("%s refuses the right token: %.300v", pattern, a)
		}
	}
	return guarded
}

func (s *site) tryOperatorPorts(t *testing.T) {
	in, token := s.signIn(t, ""), s.keys.AdminToken()
	wrong := map[string]string{
		"an empty token": "", "a player's token": in.GetToken().GetToken(), "a player's pass": in.GetLobby().GetPass(),
		"the token of a dropped secret": s.foreign.AdminToken(), "the secret itself": s.Secret,
	}
	guarded := s.tryRoutes(t, s.Admin, token, wrong)
	for _, e := range s.nodes {
		guarded = append(guarded, s.tryRoutes(t, "http://"+e.OpsAddr, token, wrong)...)
	}
	slices.Sort(guarded)
	guarded = append(slices.Compact(guarded), "GET /metrics")

	// A public port has none of them, even for the token.
	bases := []string{s.Entrance, s.scheme("http") + "://" + s.addr(public, "stream.apps.dial.player_port")}
	for _, e := range s.nodes {
		if e.WebSocketURL != "" {
			bases = append(bases, "http"+strings.TrimSuffix(e.WebSocketURL, "/ws")[2:])
		}
	}
	for _, base := range bases {
		for _, route := range guarded {
			if strings.Contains(route, " /v1/") && route != "GET /v1/nodes" { // one stands for that mux
				continue
			}
			if a := s.call(t, public, strings.Replace(route, " ", " "+base, 1), "", "Authorization", "Bearer "+token); a.status != http.StatusNotFound && a.status != http.StatusMethodNotAllowed {
				t.Errorf("%s answers %s with %.200v", base, route, a)
			}
		}
	}
	for _, n := range s.status(t) {
		if n.State != "serving" {
			t.Errorf("%s is %s", n.ID, n.State)
		}
	}
}

// A node's certificate has no end of its own: it expires when its secret is dropped.
func (s *site) tryNodePorts(t *testing.T) {
	_, right := s.keys.TLS()
	_, foreign := s.foreign.TLS()
	foreign.VerifyConnection = nil // so that it is the node that refuses
	none, borrowed, web := foreign.Clone(), foreign.Clone(), foreign.Clone()
	none.Certificates = nil
	borrowed.Certificates = []tls.Certificate{{Certificate: right.Certificates[0].Certificate, PrivateKey: foreign.Certificates[0].PrivateKey}}
	files := testenv.WriteCertificate(t, t.TempDir())
	web.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(files.CertFile, files.KeyFile))(t)}
	for _, e := range s.nodes {
		s.try("tcp", e.Addr)
		// greet returns nil once the node has begun to speak HTTP/2.
		greet := func(config *tls.Config) error {
			conn := must(dialerFrom(public).Dial("tcp", e.Addr))(t)
			defer conn.Close()
			check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
			if config == nil {
				must(io.WriteString(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))(t)
			} else {
				config = config.Clone()
				config.NextProtos = []string{"h2"}
				conn = tls.Client(conn, config)
			}
			return second(io.ReadFull(conn, make([]byte, 9)))
		}
		for what, c := range map[string]struct {
			config *tls.Config
			alert  string
		}{
			"no TLS": {nil, ""}, "no certificate": {none, "certificate required"}, "another cluster's": {foreign, "bad certificate"},
			"a web server's": {web, "bad certificate"}, "a node's without its key": {borrowed, "remote error"},
		} {
			if err := greet(c.config); err == nil || !strings.Contains(err.Error(), c.alert) || strings.Contains(err.Error(), "timeout") {
				t.Errorf("%s at %s: got %v, want %q", what, e.ID, err, c.alert)
			}
		}
		check(t, greet(right))
	}
}

func (s *site) tryOpenMatch(t *testing.T) {
	for name, route := range map[string]string{"Frontend": "tickets", "Backend": "tickets:release", "Query": "tickets:query"} {
		key := "openmatch.ports." + strings.ToLower(name)
		s.try("tcp", s.addr(private, key))
		service := must(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("openmatch." + name + "Service")))(t).(protoreflect.ServiceDescriptor)
		for _, host := range []string{stranger, public} {
			conn := must(grpc.NewClient("passthrough:///"+s.addr(private, key), grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
					return dialerFrom(host).DialContext(ctx, "tcp", addr)
				})))(t)
			for i := range service.Methods().Len() {
				method := fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(i).Name())
				ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
				err := conn.Invoke(ctx, method, &emptypb.Empty{}, &emptypb.Empty{}, grpc.WaitForReady(true))
				cancel()
				if refused := status.Code(err) == codes.PermissionDenied && strings.Contains(err.Error(), "openmatch.allow"); refused != (host == stranger) || status.Code(err) == codes.DeadlineExceeded {
					t.Errorf("%s from %s: %v", method, host, err)
				}
			}
			check(t, conn.Close())
		}
		s.try("tcp", s.addr(private, key+"_http"))
		route = fmt.Sprintf("POST http://%s/v1/%sservice/%s", s.addr(private, key+"_http"), strings.ToLower(name), route)
		const body = `{"ticket": {}, "pool": {}}`
		s.denied(t, route, s.call(t, stranger, route, body, "X-Forwarded-For", public), http.StatusForbidden, "openmatch.allow")
		s.denied(t, "a web page", s.call(t, public, route, body, "Origin", "http://other.test"), http.StatusForbidden, "cross-origin")
		if a := s.call(t, public, route, body); a.status != http.StatusOK {
			t.Errorf("%s from an allowed address: %v", route, a)
		}
	}
}

// tryRedis finds the store of `muster dev`, whose port and password only its process knows.
func (s *site) tryRedis(t *testing.T, sockets []string) {
	for _, socket := range sockets {
		addr, isTCP := strings.CutPrefix(socket, "tcp ")
		if s.tried[socket] || !isTCP {
			continue
		}
		conn := must(dialerFrom(public).Dial("tcp", addr))(t)
		t.Cleanup(func() { _ = conn.Close() })
		check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
		answers := bufio.NewReader(conn)
		ask := func(command, argument string) string {
			_, _ = fmt.Fprintf(conn, "*2\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(command), command, len(argument), argument) // the answer tells
			line, _ := answers.ReadString('\n')
			return line
		}
		if !strings.HasPrefix(ask("KEYS", "*"), "-NOAUTH") {
			continue
		}
		s.try("tcp", addr)
		for _, wrong := range []string{"", s.Secret, s.keys.AdminToken()} {
			if answer := ask("AUTH", wrong); !strings.HasPrefix(answer, "-WRONGPASS") {
				t.Errorf("a wrong password got %q", answer)
			}
		}
		return
	}
	t.Error("no socket asks for a password as Redis does")
}

func TestTheMatchmakersPortsRefuseToo(t *testing.T) {
	t.Parallel()
	token := pass.NewSecret()
	s := &site{tried: map[string]bool{}, ports: map[string]int{}, secrets: []string{token, linkSecret}}
	args := []string{"matchmaker", "--Bind", public, "--Allow", public, "--Access", "link", "--LinkSecret", linkSecret, "--AdminToken", token, "--HeartbeatTimeout", "3600000"}
	for _, flag := range []string{"HttpPort", "MatchmakerPort", "AdminPort"} {
		s.ports[flag] = testenv.FreePort(t)
		args = append(args, "--"+flag, fmt.Sprint(s.ports[flag]))
	}
	s.process = rig.Command{Args: args}.Start(t)
	testenv.Eventually(t, rig.Patience, func() error {
		if !strings.Contains(s.process.Output(), "Hosts") {
			return fmt.Errorf("%s has not printed its URLs", s.process)
		}
		return nil
	})
	admin, entrance := "http://"+s.addr(public, "AdminPort"), "http://"+s.addr(public, "HttpPort")
	s.tryRoutes(t, admin, token, map[string]string{"an empty token": "", "that of an earlier run": pass.NewSecret(), "the links' secret": linkSecret})
	s.tryCirrus(t, s.addr(public, "MatchmakerPort"), admin, token)
	if a := s.call(t, public, "GET "+entrance+"/?link="+s.tryLinks(t, entrance, "default", http.StatusForbidden), ""); a.status != http.StatusFound {
		t.Errorf("the right link got %.300v", a)
	}
	s.wantTried(t, listening(t, s.process))
	s.wantDiscreetLog(t)
}
