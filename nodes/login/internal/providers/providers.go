// Package providers calls a game's identity providers so that none can harm Login:
// a call is bounded in time, a panic fails one request, and a provider that hangs
// uses up only its own places.
package providers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/muster/muster/game/account"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	timeLimit = 5 * time.Second
	// maxCalls bounds one provider's calls that have not returned, late ones too.
	maxCalls = 1024

	// In bytes.
	maxProof   = 16 << 10
	maxSubject = 1024
)

// Set is a game's providers. It is safe for concurrent use.
type Set struct {
	byName map[string]provider
	log    *slog.Logger
}

type provider struct {
	spec.Provider
	calls chan struct{} // a token for each call in progress
}

// New returns the providers that a game brings.
func New(game *spec.Game, log *slog.Logger) *Set {
	s := &Set{map[string]provider{}, log}
	for _, p := range spec.All[spec.Provider](game) {
		s.byName[p.Name] = provider{p, make(chan struct{}, maxCalls)}
	}
	return s
}

type answer struct {
	who accounts.Identity
	err error
}

// Verify asks the provider that m names whom its proof stands for.
func (s *Set) Verify(ctx context.Context, m *musterv1.External) (accounts.Identity, error) {
	p, ok := s.byName[m.GetProvider()]
	if !ok {
		return accounts.Identity{}, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the game has no identity provider %.64q", m.GetProvider())
	}
	if n := len(m.GetProof()); n == 0 || n > maxProof {
		return accounts.Identity{}, musterv1.Errorf(musterv1.Code_CODE_INVALID, "a proof must have 1 to %d bytes, not %d", maxProof, n)
	}
	select {
	case p.calls <- struct{}{}:
	default:
		return accounts.Identity{}, p.unavailable(fmt.Sprintf("%d calls have not returned", maxCalls))
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	answered := make(chan answer, 1)
	go func() {
		a := answer{err: musterv1.Errorf(musterv1.Code_CODE_PANIC, "the identity provider %s failed; the server's log says why", p.Name)}
		defer func() {
			if fault := recover(); fault != nil {
				s.log.Error("an identity provider panicked", "provider", p.Name, "panic", redact(fault, m.GetProof()), "stack", string(debug.Stack()))
			}
			<-p.calls
			answered <- a
		}()
		a.who, a.err = p.ask(ctx, m.GetProof())
	}()
	select {
	case a := <-answered:
		return a.who, a.err
	case <-ctx.Done():
		return accounts.Identity{}, p.unavailable(ctx.Err().Error())
	}
}

func (p provider) ask(ctx context.Context, proof string) (accounts.Identity, error) {
	subject, name, err := p.Verify(ctx, proof)
	switch {
	case errors.Is(err, account.ErrRefused) || musterv1.CodeOf(err) == musterv1.Code_CODE_REJECTED:
		return accounts.Identity{}, musterv1.Public(err)
	case err != nil:
		return accounts.Identity{}, p.unavailable(redact(err, proof))
	case subject == "" || len(subject) > maxSubject:
		return accounts.Identity{}, fmt.Errorf("the identity provider %s gave a subject of %d bytes; it must have 1 to %d", p.Name, len(subject), maxSubject)
	}
	return accounts.Identity{Provider: p.Name, Subject: subject, Name: name}, nil
}

func (p provider) unavailable(cause string) error {
	return fmt.Errorf("%w (%s)", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the identity provider %s did not answer; try again", p.Name), cause)
}

// redact keeps the proof out of the log. An HTTP client's error, for one, quotes its URL.
func redact(fault any, proof string) string {
	return strings.NewReplacer(proof, "[proof]", url.QueryEscape(proof), "[proof]").Replace(fmt.Sprint(fault))
}
