package trust

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// rewrite changes what a pass or a token says, and keeps its signature.
func rewrite(t *testing.T, signed, old, replacement string) string {
	t.Helper()
	raw := string(must(base64.RawURLEncoding.DecodeString(signed))(t))
	if !strings.Contains(raw, old) || len(old) != len(replacement) {
		t.Fatalf("cannot put %q for %q in %q", replacement, old, raw)
	}
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(raw, old, replacement, 1)))
}

func withToken(token string) []proto.Message {
	return []proto.Message{
		&musterv1.SignIn{Credential: &musterv1.SignIn_Token{Token: token}},
		&musterv1.RefreshToken{Token: token},
		&musterv1.GetAccount{Token: token},
		&musterv1.LinkAccount{Token: token, Credential: &musterv1.LinkAccount_Password{Password: &musterv1.Password{Name: "Thief", Password: password}}},
		&musterv1.SignOut{Token: token, Everywhere: true},
	}
}

func (s *site) tryLogin(t *testing.T) {
	ann, eve, gone := s.player(t), s.signIn(t, ""), s.signIn(t, "").GetToken().GetToken()
	check(t, s.login(t, "tcp").Ask(&musterv1.SignOut{Token: gone}, nil))
	right := ann.Token().GetToken()
	claims := must(s.keys.VerifyToken(right, time.Now()))(t)
	eves := must(s.keys.VerifyToken(eve.GetToken().GetToken(), time.Now()))(t)
	expired := claims
	expired.Expires = time.Now().Add(-time.Second)
	bad := map[string]string{
		"no token":             "",
		"an expired token":     s.keys.SignToken(expired),
		"a revoked token":      gone,
		"another's, rewritten": rewrite(t, eve.GetToken().GetToken(), eves.Account, claims.Account),
		"another cluster's":    s.foreign.SignToken(claims),
		"a pass":               eve.GetLobby().GetPass(),
		"the admin token":      s.keys.AdminToken(),
		"the account's id":     claims.Account,
	}
	login := s.each(cluster.Login)[0]
	for carrier, door := range s.doors(login) {
		s.try("tcp", door.Addr)
		w := s.login(t, carrier)
		for what, token := range bad {
			for _, request := range withToken(token) {
				s.refused(t, carrier+", "+what+" in "+string(proto.MessageName(request)), w.Ask(request, nil), musterv1.Code_CODE_TOKEN_INVALID)
			}
			_ = w.Ask(&musterv1.SignOut{Token: token}, nil) // whatever it says, Ann's token must stay good
		}
		s.refused(t, "no credential", w.Ask(&musterv1.SignIn{}, nil), musterv1.Code_CODE_INVALID)
		s.refused(t, "no device", w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_Guest{Guest: &musterv1.Guest{}}}, nil), musterv1.Code_CODE_INVALID)
		s.refused(t, "no such provider", w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_External{External: &musterv1.External{Provider: "guest", Proof: "x"}}}, nil), musterv1.Code_CODE_NOT_FOUND, musterv1.Code_CODE_INVALID)
		s.refused(t, "a Lobby's request", w.Ask(&musterv1.GetProfile{}, nil), musterv1.Code_CODE_UNKNOWN_MESSAGE)
		s.tryNodesMessages(t, w)
		for token, owner := range map[string]string{right: claims.Account, eve.GetToken().GetToken(): eves.Account} {
			var account musterv1.Account
			if check(t, w.Ask(&musterv1.GetAccount{Token: token}, &account)); account.GetAccountId() != owner || len(account.GetMethods()) != 1 {
				t.Errorf("the token of %s gave %v", owner, &account)
			}
		}
		s.tryWithoutHello(t, door)
	}
	must(ann.Profile(t.Context()))(t)
	s.tryPasswords(t)

	page := strings.Replace(strings.TrimSuffix(login.WebSocketURL, "/ws"), "ws", "http", 1)
	s.denied(t, "bots for another site", s.call(t, public, "POST "+page+"/bots", `{"mode":"duel"}`, "Origin", "http://other.test"), http.StatusForbidden, "cross-origin")
}

func (s *site) tryPasswords(t *testing.T) {
	w := s.login(t, "tcp")
	signIn := func(name, password string, register bool) error {
		return w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_Password{Password: &musterv1.Password{Name: name, Password: password, Register: register}}}, nil)
	}
	check(t, signIn("Ada", password, true))
	wrong, unknown := signIn("Ada", "another's password", false), signIn("Nobody", password, false)
	s.refused(t, "a wrong password", wrong, musterv1.Code_CODE_WRONG_PASSWORD)
	if wrong == nil || unknown == nil || wrong.Error() != unknown.Error() {
		t.Errorf("a wrong password (%v) can be told from an unknown name (%v)", wrong, unknown)
	}
	check(t, signIn("Ada", password, false))
}

func (s *site) tryWithoutHello(t *testing.T, door rig.Door) {
	w := door.Dial(t)
	s.refused(t, "a request before the Hello", w.Ask(&musterv1.GetProfile{}, nil), musterv1.Code_CODE_BAD_FRAME)
	w.Close()
}
