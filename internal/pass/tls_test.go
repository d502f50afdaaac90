package pass

import (
	"crypto/tls"
	"errors"
	"io"
	"testing"
	"time"
)

// exchange sends a byte each way over a loopback socket and returns each end's error.
func exchange(t *testing.T, server, client *tls.Config) (serverErr, clientErr error) {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			_, err = io.CopyN(conn, conn, 1)
		}
		served <- err
	}()
	conn, err := (&tls.Dialer{Config: client}).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err == nil {
		defer conn.Close()
		if _, err = conn.Write([]byte{1}); err == nil {
			_, err = io.ReadFull(conn, make([]byte, 1))
		}
	}
	return <-served, err
}

func configs(t *testing.T, serverSecrets, clientSecrets []string) (server, client *tls.Config) {
	t.Helper()
	server, _ = keys(t, serverSecrets...).TLS()
	_, client = keys(t, clientSecrets...).TLS()
	return server, client
}

func TestNodesTalkAtEveryStepOfARotation(t *testing.T) {
	steps := [][]string{{oldSecret}, {oldSecret}, {oldSecret, newSecret}, {newSecret, oldSecret}, {newSecret}}
	for i := range len(steps) - 1 {
		for _, pair := range [][2]int{{i, i + 1}, {i + 1, i}} {
			server, client := configs(t, steps[pair[0]], steps[pair[1]])
			if err := errors.Join(exchange(t, server, client)); err != nil {
				t.Errorf("steps %v: %v", pair, err)
			}
		}
	}
}

func TestHostNamesAndClocksPlayNoPart(t *testing.T) {
	server, client := configs(t, []string{oldSecret}, []string{oldSecret})
	client.ServerName = "anything.example"
	client.Time = func() time.Time { return noon.AddDate(-30, 0, 0) }
	server.Time = func() time.Time { return noon.AddDate(30, 0, 0) }
	if err := errors.Join(exchange(t, server, client)); err != nil {
		t.Error(err)
	}
}

func TestEitherEndRefusesAnotherSecret(t *testing.T) {
	server, client := configs(t, []string{oldSecret}, []string{newSecret, oldSecret})
	if serverErr, clientErr := exchange(t, server, client); !errors.Is(serverErr, ErrStranger) || clientErr == nil {
		t.Errorf("a strange client: %v and %v", serverErr, clientErr)
	}
	server, client = configs(t, []string{newSecret, oldSecret}, []string{oldSecret})
	if serverErr, clientErr := exchange(t, server, client); !errors.Is(clientErr, ErrStranger) || serverErr == nil {
		t.Errorf("a strange server: %v and %v", serverErr, clientErr)
	}
}

func TestAClientWithoutItsOwnCertificateOrTLS13IsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*tls.Config){
		"no certificate":       func(c *tls.Config) { c.Certificates = nil },
		"a copied certificate": func(c *tls.Config) { c.Certificates[0].PrivateKey = keys(t, newSecret).certificate.PrivateKey },
		"TLS 1.2":              func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS12 },
	} {
		server, client := configs(t, []string{oldSecret}, []string{oldSecret})
		spoil(client)
		if serverErr, clientErr := exchange(t, server, client); serverErr == nil || clientErr == nil {
			t.Errorf("%s: %v and %v", name, serverErr, clientErr)
		}
	}
}
