//go:build real

package migrate

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

const secret = "the secret of the kept databases, and of nothing else"

// site is the game in one process: `muster dev`, or every role on real stores.
type site struct {
	*rig.Cluster
	t    *testing.T
	keys *pass.Keys
	data string // the folder of `muster dev`
}

// eachSite runs test on a site of each kind that has not started.
func eachSite(t *testing.T, test func(*site)) {
	set := []string{"cluster.zone=main", "modes.duel.time_limit=5m", "lobby.request_rate=1000"}
	for _, kind := range []string{"sqlite", "mariadb"} {
		t.Run(kind, func(t *testing.T) {
			s := &site{t: t, keys: must(pass.NewKeys([]string{secret}))(t)}
			if kind == "mariadb" {
				s.Cluster = rig.Stores(t, set...)
			} else {
				s.Cluster = rig.Dev(t, set...)
				args := s.Command(nil).Args
				s.data = args[slices.Index(args, "--data")+1]
			}
			s.Binary, s.Secret = must(os.Executable())(t), secret
			test(s)
		})
	}
}

func (s *site) kind() string { return s.t.Name()[strings.LastIndexByte(s.t.Name(), '/')+1:] }

// command goes by the present s.Shards.
func (s *site) command(args ...string) *rig.Process {
	if s.data != "" {
		return s.Command(args).Start(s.t)
	}
	return s.Command(args, "mysql.shards="+strings.Join(s.Shards, ",")).Start(s.t)
}

func (s *site) start() *rig.Process {
	if s.data != "" {
		return s.StartDev()
	}
	s.Redis.Wipe() // so that nothing it remembers hides a lost row
	p := s.command("run", "battlemgr", "login", "playermgr", "lobby", "lobby", "battle")
	s.Ready(p)
	testenv.Eventually(s.t, rig.Patience, func() error {
		if code, body := rig.Get(s.t, s.Admin+"/readyz"); code != http.StatusOK {
			return fmt.Errorf("not ready: %s", body)
		}
		return nil
	})
	return p
}

// databases opens them for the caller to close.
func (s *site) databases() *shard.Set {
	if s.data != "" {
		return must(shard.OpenSQLite(s.ctx(), s.data, 2, nil))(s.t)
	}
	return must(shard.OpenMySQL(s.ctx(), shard.Settings{Shards: s.Shards}, nil))(s.t)
}

func (s *site) ctx() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	s.t.Cleanup(cancel)
	return ctx
}

func (s *site) signIn(c client.Credential) *client.Session {
	s.t.Helper()
	session := must(client.Login(s.ctx(), s.Login, c))(s.t)
	s.t.Cleanup(session.Close)
	return session
}

// admin repeats a request until it is answered with this code.
func (s *site) admin(method, path, body string, code int) (answer []byte) {
	s.t.Helper()
	testenv.Eventually(s.t, rig.Patience, func() error {
		request := must(http.NewRequestWithContext(s.t.Context(), method, s.Admin+path, strings.NewReader(body)))(s.t)
		request.Header.Set("Authorization", "Bearer "+s.keys.AdminToken())
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		check(s.t, err)
		defer response.Body.Close()
		if answer = must(io.ReadAll(response.Body))(s.t); response.StatusCode == code {
			return nil
		}
		if err = fmt.Errorf("%s %s: %s %s", path, body, response.Status, answer); response.StatusCode/100 == 4 {
			s.t.Fatal(err)
		}
		return err
	})
	return answer
}

func (s *site) task(id, format string, args ...any) {
	s.t.Helper()
	s.admin(http.MethodPost, "/v1/tasks", fmt.Sprintf(`{"id":%q,%s}`, id, fmt.Sprintf(format, args...)), http.StatusOK)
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
