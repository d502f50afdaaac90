//go:build real

package accounts

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/client"
	"github.com/muster/muster/examples/arena"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const password = "correct horse"

// studio accepts "signed:NAME".
var studio = account.Provider("studio", func(_ context.Context, proof string) (account.Identity, error) {
	name, ok := strings.CutPrefix(proof, "signed:")
	if !ok {
		return account.Identity{}, account.ErrRefused
	}
	return account.Identity{Subject: "user/" + name, Name: name}, nil
})

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		muster.Main(studio, arena.Game())
	}
	os.Exit(m.Run())
}

// world is a running cluster. In `muster dev` its two Logins are one node's two doors.
type world struct {
	*rig.Cluster
	logins [2]string
}

func self(t *testing.T, c *rig.Cluster) *rig.Cluster {
	var err error
	c.Binary, err = os.Executable()
	check(t, err)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, want musterv1.Code) *musterv1.Error {
	t.Helper()
	if musterv1.CodeOf(err) != want {
		t.Fatalf("got %v, want %s", err, want.Name())
	}
	return musterv1.Public(err)
}

func second[T any](_ T, err error) error { return err }

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// try signs in at one of the two Logins.
func (w *world) try(t *testing.T, login int, c client.Credential, opts ...client.Option) (*client.Session, error) {
	s, err := client.Login(patient(t), w.logins[login], c, opts...)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func (w *world) signIn(t *testing.T, login int, c client.Credential, opts ...client.Option) *client.Session {
	t.Helper()
	s, err := w.try(t, login, c, opts...)
	check(t, err)
	return s
}

func (w *world) refused(t *testing.T, login int, c client.Credential, want musterv1.Code, opts ...client.Option) *musterv1.Error {
	t.Helper()
	return wantCode(t, second(w.try(t, login, c, opts...)), want)
}

func wantEnd(t *testing.T, s *client.Session, want musterv1.Code) {
	t.Helper()
	select {
	case <-s.Done():
	case <-patient(t).Done():
	}
	_ = wantCode(t, s.Err(), want)
}

func token(s *client.Session) string { return s.Token().GetToken() }

func accountID(s *client.Session) string {
	id, _, _ := strings.Cut(s.PlayerID(), "@")
	return id
}

// task has an operator's task done.
func (w *world) task(t *testing.T, format string, args ...any) {
	t.Helper()
	keys, err := pass.NewKeys([]string{w.Secret})
	check(t, err)
	body := fmt.Sprintf(`{"id":%q,%s}`, client.NewDeviceID(), fmt.Sprintf(format, args...))
	testenv.Eventually(t, rig.Patience, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.Admin+"/v1/tasks", strings.NewReader(body))
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+keys.AdminToken())
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s %s", body, response.Status, answer)
		}
		if response.StatusCode/100 == 4 {
			t.Fatal(err)
		}
		return err
	})
}
