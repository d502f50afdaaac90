package accounts

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/pass"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func tokensOf(t *testing.T, s *Store, lifetime time.Duration) *Tokens {
	t.Helper()
	keys, err := pass.NewKeys([]string{pass.NewSecret()})
	must(t, err)
	return s.Tokens(keys, lifetime)
}

// stopClock returns what moves the store's time on.
func stopClock(s *Store) (advance func(time.Duration)) {
	now := time.Unix(1_800_000_000, 0)
	s.now = func() time.Time { return now }
	return func(d time.Duration) { now = now.Add(d) }
}

func refresh(t *testing.T, tokens *Tokens, token string) string {
	t.Helper()
	a, err := tokens.Check(t.Context(), token)
	must(t, err)
	return tokens.Issue(a).GetToken()
}

func wantInvalid(t *testing.T, tokens *Tokens, all ...string) {
	t.Helper()
	for i, token := range all {
		wantCode(t, fmt.Sprint("token ", i), second(tokens.Check(t.Context(), token)), musterv1.Code_CODE_TOKEN_INVALID)
	}
}

func TestATokenLivesForItsLifetimeFromEachRefresh(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		advance, tokens := stopClock(s), tokensOf(t, s, time.Hour)
		first := tokens.Issue(guest(t, s, 1)).GetToken()
		advance(time.Hour - time.Millisecond)
		next := refresh(t, tokens, first)
		advance(time.Millisecond)
		wantInvalid(t, tokens, first)
		refresh(t, tokens, next)
	})
}

func TestOnlyThisClustersTokensAreTokens(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		a, tokens := guest(t, s, 1), tokensOf(t, s, time.Hour)
		good := tokens.Issue(a).GetToken()
		aPass := tokens.keys.Sign(pass.Claims{Door: "0", Player: a.ID, Subject: "x", Expires: time.Now().Add(time.Hour)})
		wantInvalid(t, tokens, "", good[1:], good+"A", strings.Repeat("A", 1<<20), aPass, tokensOf(t, s, time.Hour).Issue(a).GetToken())
		wantCode(t, "a token as a pass", second(tokens.keys.Verify(good, "0", time.Now())), musterv1.Code_CODE_PASS_INVALID)
	})
}

func TestSigningOutRevokesOneFamilyOrAll(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		tokens := tokensOf(t, s, time.Hour)
		phone, desk, other := tokens.Issue(guest(t, s, 1)).GetToken(), tokens.Issue(guest(t, s, 1)).GetToken(), tokens.Issue(guest(t, s, 2)).GetToken()
		middle := refresh(t, tokens, phone)
		last := refresh(t, tokens, middle)
		must(t, errors.Join(tokens.Revoke(t.Context(), middle), tokens.Revoke(t.Context(), middle)))
		wantInvalid(t, tokens, phone, middle, last)
		wantCode(t, "by a revoked token", second(tokens.RevokeAll(t.Context(), last)), musterv1.Code_CODE_TOKEN_INVALID)

		must(t, second(tokens.RevokeAll(t.Context(), refresh(t, tokens, desk))))
		wantInvalid(t, tokens, phone, desk)
		refresh(t, tokens, other)
		refresh(t, tokens, tokens.Issue(guest(t, s, 1)).GetToken())
	})
}

func TestAnAccountsRevocationsAreBounded(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		a, tokens := guest(t, s, 1), tokensOf(t, s, time.Hour)
		db, bucket := s.shards.For(a.ID)
		var rows []revocationRow
		for i := range maxRevocations {
			rows = append(rows, revocationRow{a.ID, fmt.Sprint(i), bucket, forever})
		}
		must(t, db.CreateInBatches(rows, 100).Error)
		token := tokens.Issue(a).GetToken()
		must(t, tokens.Revoke(t.Context(), token))
		wantInvalid(t, tokens, token)
		if n := rowsIn(t, s, "revocations"); n != 0 {
			t.Errorf("%d rows", n)
		}
	})
}

func TestABanStopsEveryWayInUntilItEndsOrIsLifted(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		ctx, advance, tokens, a := t.Context(), stopClock(s), tokensOf(t, s, 9*time.Hour), guest(t, s, 1)
		must(t, errors.Join(link(t, s, a, "ann", password), s.LinkExternal(ctx, a.ID, steam)))
		token := tokens.Issue(a).GetToken()
		want := func(code musterv1.Code, retry time.Duration) {
			t.Helper()
			for i, err := range []error{
				second(s.Guest(ctx, home, &musterv1.Guest{DeviceId: device + "1"})), second(signIn(t, s, "ann", password)),
				second(s.External(ctx, home, steam)), second(tokens.Check(ctx, token)), s.Standing(ctx, a.ID),
			} {
				wantCode(t, fmt.Sprint("way ", i), err, code)
				if got := musterv1.Public(err); err != nil && (got.GetRetryAfterMs() != uint64(retry.Milliseconds()) || !strings.HasSuffix(got.GetMessage(), ": <b>作弊</b>")) {
					t.Errorf("way %d: %v after %d ms", i, got, got.GetRetryAfterMs())
				}
			}
		}
		must(t, s.Ban(ctx, a.ID, "<b>作弊</b>", s.now().Add(time.Hour)))
		want(musterv1.Code_CODE_BANNED, time.Hour)
		wantCode(t, "a stranger learns nothing", second(signIn(t, s, "ann", "wrong")), musterv1.Code_CODE_WRONG_PASSWORD)
		advance(time.Hour)
		want(musterv1.Code_CODE_UNSPECIFIED, 0)
		must(t, s.Ban(ctx, a.ID, "<b>作弊</b>", time.Time{}))
		want(musterv1.Code_CODE_BANNED, 0)
		must(t, s.Unban(ctx, a.ID))
		want(musterv1.Code_CODE_UNSPECIFIED, 0)

		must(t, s.Ban(ctx, a.ID, strings.Repeat("𠮷", maxNotice), time.Time{}))
		wantCode(t, "too long", s.Ban(ctx, a.ID, strings.Repeat("x", maxNotice+1), time.Time{}), musterv1.Code_CODE_INVALID)
		wantCode(t, "nobody", s.Ban(ctx, "nobody", "", time.Time{}), musterv1.Code_CODE_NOT_FOUND)
	})
}

func TestMaintenanceIsSeenOnceSetAndOutlastsItsShard(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		closures, a := s.Closures(), guest(t, s, 1)
		if closed, err := closures.Get(); err != nil || len(closed) != 0 {
			t.Fatalf("%v, %v", closed, err)
		}
		wantCode(t, "a player's id", s.SetMaintenance(t.Context(), "eu", &Maintenance{Allow: []string{a.ID + "@eu"}}), musterv1.Code_CODE_INVALID)
		must(t, s.SetMaintenance(t.Context(), "eu", &Maintenance{"Back at 9", []string{a.ID}}))
		for range 2 {
			if closed, err := closures.Get(); err != nil || fmt.Sprint(closed["eu"]) != "&{Back at 9 ["+a.ID+"]}" {
				t.Errorf("%v, %v", closed["eu"], err)
			}
			_ = s.shards.Close()
			stopClock(s)(20 * 365 * 24 * time.Hour)
		}
		wantCode(t, "never read", second(s.Closures().Get()), musterv1.Code_CODE_UNAVAILABLE)
	})
}
