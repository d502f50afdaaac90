//go:build real

package stores

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// rotate follows docs/stores.md. In each round a machine with the next secrets serves beside
// one with the last, so that passes and calls between nodes cross from one to the other.
func (s *site) rotate(t *testing.T) {
	old, next := s.secret, pass.NewSecret()
	last := s.startMachine(t)
	bots := s.gather(t)
	adminTokens := map[string]string{}
	accountTokens := map[string]string{}
	learnTokens := func(by client.Credential) {
		adminTokens[s.secret] = strings.TrimSpace(rig.Configured(t, s.config).Command([]string{"token"}).Start(t).Succeed(rig.Patience))
		token, err := s.signIn(t, by)
		check(t, err)
		accountTokens[s.secret] = token
	}
	learnTokens(client.Guest(client.NewDeviceID(), ""))

	for _, secrets := range [][]string{{old, next}, {next, old}, {next}} {
		s.setSecrets(t, secrets[0], secrets[1:]...)
		m := s.startMachine(t)
		bots.playOn(t, 2)
		last.Stop()
		last = m
		if accountTokens[s.secret] == "" {
			learnTokens(client.FromToken(accountTokens[old]))
		}
		for secret, token := range accountTokens {
			listed := slices.Contains(secrets, secret)
			if _, err := s.signIn(t, client.FromToken(token)); listed && err != nil || !listed && musterv1.CodeOf(err) != musterv1.Code_CODE_TOKEN_INVALID {
				t.Errorf("an account's token, whose secret is listed: %t, gave %v", listed, err)
			}
			if api, drain := s.admits(t, m, adminTokens[secret]); api != listed || drain != listed {
				t.Errorf("an admin token, whose secret is listed: %t, opens the API: %t, and a node's drain: %t", listed, api, drain)
			}
		}
	}
	bots.playOn(t, 1)
	bots.disperse(t)
	last.Stop()
}

func (s *site) signIn(t *testing.T, by client.Credential) (token string, err error) {
	addr, err := s.login(t.Context())
	check(t, err)
	session, err := client.Login(t.Context(), addr, by)
	if err != nil {
		return "", err
	}
	defer session.Close()
	return session.Token().GetToken(), nil
}

func (s *site) admits(t *testing.T, m machine, token string) (api, drain bool) {
	code, _ := rig.Get(t, m.admin+"/v1/nodes", "Authorization", "Bearer "+token)
	nodes, err := s.nodes(t.Context())
	check(t, err)
	request, err := http.NewRequest(http.MethodPost, "http://"+nodes[0].OpsAddr+"/drain?node=another", http.NoBody)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	return code == http.StatusOK, response.StatusCode == http.StatusNotFound
}
