package gate

import (
	"net/http"
	"strings"
	"testing"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (f *fixture) serveBehind(s front.Settings) {
	var err error
	if f.gate.front, err = front.New(s, f.gate.log); err != nil {
		f.Fatal(err)
	}
	f.serve()
}

func TestATrustedProxyNamesTheClientAheadOfPlainFramesOrTLS(t *testing.T) {
	for name, secure := range map[string]bool{"plain": false, "tls": true} {
		t.Run(name, func(t *testing.T) {
			onEachCarrier(t, func(f *fixture) {
				s := front.Settings{TrustedProxies: []string{"127.0.0.0/8"}, ProxyProtocol: true}
				if secure {
					c := testenv.WriteCertificate(f, f.TempDir())
					s.TLS.CertFile, s.TLS.KeyFile, f.tls = c.CertFile, c.KeyFile, c.Client
				}
				f.preamble = "PROXY TCP4 203.0.113.7 192.0.2.1 4711 7100\r\n"
				f.serveBehind(s)
				p, session := f.join()
				if p.wantEcho(); session.link.RemoteAddr() != "203.0.113.7:4711" {
					f.Errorf("the client is %s", session.link.RemoteAddr())
				}
				session.link.Close(nil)
				p.wantClose(musterv1.Code_CODE_LEFT)
				p.wantHangUp()
			})
		})
	}
}

func TestAStrangerCannotPoseAsAProxy(t *testing.T) {
	f := newFixture(t)
	f.serveBehind(front.Settings{TrustedProxies: []string{"192.0.2.1"}, ProxyProtocol: true})
	f.preamble = "PROXY TCP4 203.0.113.7 192.0.2.1 4711 7100\r\n"
	f.dial().wantClose(musterv1.Code_CODE_BAD_FRAME)

	f.web, f.preamble, f.header = true, "", http.Header{"X-Forwarded-For": {"203.0.113.7"}}
	if p, s := f.join(); s.link.RemoteAddr() != p.raw.LocalAddr().String() {
		t.Errorf("the client is %s", s.link.RemoteAddr())
	}
}

func TestATrustedProxyNamesAWebSocketsClientInAHeader(t *testing.T) {
	f := newFixture(t)
	f.serveBehind(front.Settings{TrustedProxies: []string{"127.0.0.1"}})
	f.web, f.header = true, http.Header{"X-Forwarded-For": {"198.51.100.1, 203.0.113.7"}}
	if _, s := f.join(); s.link.RemoteAddr() != "203.0.113.7:0" {
		t.Errorf("the client is %s", s.link.RemoteAddr())
	}
}

func TestAPageOfAnotherOriginIsToldWhichSettingLetsItIn(t *testing.T) {
	f := newFixture(t)
	f.gate.origins = Origins{"https://play.example.com"}
	f.serve()
	f.web, f.header = true, http.Header{"Origin": {"https://other.example.com"}}
	p := f.dial()
	p.hello("")
	if reason := p.wantClose(musterv1.Code_CODE_FORBIDDEN); !strings.Contains(reason.GetMessage(), "node.origins") || f.gate.Links() != 0 {
		t.Errorf("got %v, with %d links", reason, f.gate.Links())
	}
	f.header.Set("Origin", "https://play.example.com")
	f.join()
}

func TestOriginsAllowTheDialledHostTheListedSitesAndClientsWithoutOne(t *testing.T) {
	listed := Origins{"https://Play.example.com", "https://*.portal.example"}
	for origin, want := range map[string]bool{
		"":                                   true,
		"http://login.example.com:7180":      true,
		"https://play.example.com":           true,
		"https://a.b.portal.example":         true,
		"http://play.example.com":            false,
		"https://play.example.com:444":       false,
		"https://notportal.example":          false,
		"https://login.example.com.evil.org": false,
		"http://localhost:5173":              false,
		"null":                               false,
	} {
		if got := listed.Allow(origin, "login.example.com:443"); got != want {
			t.Errorf("%q: allowed is %v", origin, got)
		}
	}
	if !Origins(nil).Allow("http://localhost:5173", "127.0.0.1:7180") {
		t.Error("a developer's own page was refused")
	}
	if listed.Validate() != nil || (Origins{"play.example.com"}).Validate() == nil || (Origins{"https://a.example/"}).Validate() == nil {
		t.Error("Validate does not tell origins from other text")
	}
}
