package providers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type verify = func(context.Context, string) (account.Identity, error)

func accept(_ context.Context, proof string) (account.Identity, error) {
	return account.Identity{Subject: proof}, nil
}

func set(t *testing.T, log *bytes.Buffer, f verify) *Set {
	t.Helper()
	game, err := spec.Assemble(account.Provider("studio", f), account.Provider("other", accept))
	if err != nil {
		t.Fatal(err)
	}
	return New(game, slog.New(slog.NewTextHandler(log, nil)))
}

func failing(err error) verify {
	return func(context.Context, string) (account.Identity, error) { return account.Identity{Subject: "x"}, err }
}

func TestAProvidersFailureIsNamedAndKeepsTheProofOutOfTheLog(t *testing.T) {
	const proof = "hunter2 +/"
	for want, f := range map[string]verify{
		"wrong_password": failing(fmt.Errorf("%s: %w", proof, account.ErrRefused)),
		"no_licence":     failing(actor.Reject("no_licence")),
		"unavailable":    failing(errors.New("GET /?ticket=" + url.QueryEscape(proof))),
		"internal":       func(context.Context, string) (none account.Identity, _ error) { return none, nil },
		"panic":          func(_ context.Context, proof string) (account.Identity, error) { panic(proof) },
		"panic: the":     func(context.Context, string) (none account.Identity, _ error) { runtime.Goexit(); return none, nil },
	} {
		var log bytes.Buffer
		_, err := set(t, &log, f).Verify(t.Context(), &musterv1.External{Provider: "studio", Proof: proof})
		if err == nil || !strings.HasPrefix(musterv1.Public(err).Error(), want) || strings.Contains(err.Error()+log.String(), "hunter2") {
			t.Errorf("want %s, got %v and the log %q", want, err, &log)
		}
	}
}

func TestAProviderThatHangsUsesUpOnlyItsOwnPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		s := set(t, new(bytes.Buffer), func(ctx context.Context, proof string) (account.Identity, error) {
			<-release
			return accept(ctx, proof)
		})
		ask := func(provider string, want musterv1.Code, after time.Duration) {
			began := time.Now()
			if _, err := s.Verify(t.Context(), &musterv1.External{Provider: provider, Proof: "x"}); musterv1.CodeOf(err) != want || time.Since(began) != after {
				t.Fatalf("%s: %v after %v", provider, err, time.Since(began))
			}
		}
		for range maxCalls {
			ask("studio", musterv1.Code_CODE_UNAVAILABLE, timeLimit)
		}
		ask("studio", musterv1.Code_CODE_UNAVAILABLE, 0)
		ask("other", musterv1.Code_CODE_UNSPECIFIED, 0)
		close(release)
		synctest.Wait()
		ask("studio", musterv1.Code_CODE_UNSPECIFIED, 0)
	})
}

func TestBadRequestsAndBadProvidersAreRefused(t *testing.T) {
	s := set(t, new(bytes.Buffer), accept)
	for want, m := range map[string]*musterv1.External{
		"no identity provider": {Provider: "nobody", Proof: "x"},
		"not 0":                {Provider: "studio"},
		"not 16385":            {Provider: "studio", Proof: strings.Repeat("x", maxProof+1)},
	} {
		if _, err := s.Verify(t.Context(), m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, part := range []spec.Part{account.Provider("", accept), account.Provider("guest", accept), account.Provider("a:b", accept), account.Provider("nil", nil)} {
		if _, err := spec.Assemble(part); err == nil || !strings.Contains(err.Error(), "providers_test.go") {
			t.Errorf("got %v", err)
		}
	}
}
