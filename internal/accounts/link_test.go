package accounts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var steam = Identity{Provider: "steam", Subject: "7656", Name: "Ann on Steam"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func guest(t *testing.T, s *Store, n int) Account {
	t.Helper()
	a, err := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: fmt.Sprint(device, n)})
	must(t, err)
	return a
}

func link(t *testing.T, s *Store, a Account, name, password string) error {
	t.Helper()
	return s.LinkPassword(t.Context(), home, a.ID, &musterv1.Password{Name: name, Password: password})
}

// rowsIn counts the rows of these tables on all shards.
func rowsIn(t *testing.T, s *Store, tables ...string) (total int64) {
	t.Helper()
	for _, db := range s.shards.All() {
		for _, table := range tables {
			var n int64
			must(t, db.Table("muster_"+table).Count(&n).Error)
			total += n
		}
	}
	return total
}

// cutShort does a link's first steps, as a Login that then dies would.
func cutShort(t *testing.T, s *Store, a Account, name string, steps int) {
	t.Helper()
	hash, err := s.hash(t.Context(), password)
	must(t, err)
	c := credentialRow{Credential: nameKey(name), AccountID: a.ID, Method: methodPassword, Name: name, PasswordHash: hash}
	must(t, s.claim(t.Context(), c))
	if steps > 1 {
		must(t, s.enter(t.Context(), &c))
	}
}

func TestAGuestLinksANameAndAnIdentityAndKeepsItsAccount(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		for n := range 6 { // so that some credentials lie on another shard than their account
			a, name, who := guest(t, s, n), fmt.Sprint("Ann ", n), Identity{Provider: "steam", Subject: fmt.Sprint(n)}
			for range 2 {
				must(t, link(t, s, a, name, password))
				must(t, s.LinkExternal(t.Context(), a.ID, who))
			}
			a.Name = name
			byName, _ := signIn(t, s, strings.ToUpper(name), password)
			byProvider, _ := s.External(t.Context(), home, who)
			if byDevice := guest(t, s, n); byName != a || byProvider != a || byDevice != a {
				t.Errorf("%+v signs in as %+v, %+v and %+v", a, byName, byProvider, byDevice)
			}
			if got, err := s.Named(t.Context(), name); !slices.Equal(got.GetMethods(), []string{"guest", "password", "steam"}) {
				t.Errorf("%v, %v", got, err)
			}
		}
	})
}

func TestALinkTakesNothingFromAnyone(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		ann, bob := guest(t, s, 1), guest(t, s, 2)
		must(t, link(t, s, ann, "ann", password))
		must(t, s.LinkExternal(t.Context(), ann.ID, steam))
		wantCode(t, "another's name", link(t, s, bob, "ANN", password), musterv1.Code_CODE_NAME_TAKEN)
		wantCode(t, "another's identity", s.LinkExternal(t.Context(), bob.ID, steam), musterv1.Code_CODE_NAME_TAKEN)
		wantCode(t, "a second name", link(t, s, ann, "anna", password), musterv1.Code_CODE_CONFLICT)
		wantCode(t, "a second password", link(t, s, ann, "ann", "another password"), musterv1.Code_CODE_CONFLICT)
		wantCode(t, "a short password", link(t, s, bob, "bob", "short"), musterv1.Code_CODE_INVALID)
		must(t, link(t, s, bob, "anna", password))
	})
}

func TestIdentitiesAreToldApartByProviderAndSubject(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		seen := map[string]bool{}
		for _, who := range []Identity{steam, {"epic", "7656", "bad\x00name"}, {"steam", "7656 ", ""}, {"name", "ann", ""}} {
			a, err := s.External(t.Context(), home, who)
			if err != nil || seen[a.ID] || (who == steam) == strings.HasPrefix(a.Name, "Player-") {
				t.Errorf("%+v is %+v, %v", who, a, err)
			}
			seen[a.ID] = true
		}
		_, err := register(t, s, "ann", password)
		must(t, err)
	})
}

func TestALinkThatWasCutShortIsFinishedByWhoeverMeetsIt(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		for steps := 1; steps <= 2; steps++ {
			for i, meet := range []func(a Account, name string) error{
				func(a Account, name string) error { return link(t, s, a, name, password) },
				func(_ Account, name string) error { return second(signIn(t, s, name, password)) },
				func(_ Account, name string) error {
					wantCode(t, name, second(register(t, s, name, password)), musterv1.Code_CODE_NAME_TAKEN)
					return nil
				},
			} {
				a, name := guest(t, s, 10*steps+i), fmt.Sprint("ann", steps, i)
				cutShort(t, s, a, name, steps)
				must(t, meet(a, name))
				if got, err := s.Get(t.Context(), a.ID); got.GetName() != name || len(got.GetMethods()) != 2 {
					t.Errorf("%s: %v, %v", name, got, err)
				}
			}
		}
	})
}

func second[T any](_ T, err error) error { return err }

func TestANameWhoseLinkCanNoLongerFinishIsFree(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		ann := guest(t, s, 1)
		cutShort(t, s, ann, "first choice", 1)
		must(t, link(t, s, ann, "second choice", password))
		wantCode(t, "the first", second(signIn(t, s, "first choice", password)), musterv1.Code_CODE_WRONG_PASSWORD)
		must(t, second(register(t, s, "first choice", password)))

		bob := guest(t, s, 2)
		must(t, second(s.Delete(t.Context(), bob.ID)))
		cutShort(t, s, bob, "bob", 1)
		if a, err := register(t, s, "bob", password); err != nil || a.ID == bob.ID {
			t.Errorf("%+v, %v", a, err)
		}
	})
}

func TestRacingLinksGiveANameOneAccountAndAnAccountOneName(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		const size = 5
		var (
			wg  sync.WaitGroup
			won [size][size]bool
		)
		guests := make([]Account, size)
		for i := range guests {
			guests[i] = guest(t, s, i)
		}
		for i := range size * size {
			wg.Go(func() {
				err := link(t, s, guests[i/size], fmt.Sprint("name", i%size), password)
				if won[i/size][i%size] = err == nil; err != nil && !is(err, musterv1.Code_CODE_NAME_TAKEN) && !is(err, musterv1.Code_CODE_CONFLICT) {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		links := 0
		for i := range size * size {
			a, name := guests[i/size], fmt.Sprint("name", i%size)
			owner, _ := s.Named(t.Context(), name)
			if holds := owner.GetAccountId() == a.ID; holds != won[i/size][i%size] || holds && owner.GetName() != name {
				t.Errorf("%s was told %v about %s, which is %v", a.ID, won[i/size][i%size], name, owner)
			} else if holds {
				links++
			}
		}
		if n := rowsIn(t, s, "credentials"); links == 0 || n != int64(size+links) {
			t.Errorf("%d credentials for %d links", n, links)
		}
	})
}

func TestADeletedAccountLeavesNoRow(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		ctx, a, tokens := t.Context(), guest(t, s, 1), tokensOf(t, s, time.Hour)
		must(t, errors.Join(link(t, s, a, "ann", password), s.AddCharacter(ctx, a.ID, "us"), s.AddCharacter(ctx, a.ID, "eu"), s.AddCharacter(ctx, a.ID, "eu")))
		must(t, errors.Join(tokens.Revoke(ctx, tokens.Issue(a).GetToken()), s.claim(ctx, credentialRow{Credential: "unsettled", AccountID: a.ID})))
		must(t, s.Purge(ctx, a.ID))
		must(t, s.Standing(ctx, a.ID))
		for range 2 {
			if zones, err := s.Delete(ctx, a.ID); err != nil || !slices.Equal(zones, []string{"eu", "us"}) {
				t.Fatalf("%v, %v", zones, err)
			}
		}
		wantCode(t, "a new character", s.AddCharacter(ctx, a.ID, "asia"), musterv1.Code_CODE_NOT_FOUND)
		if ids, err := s.Deleting(ctx, 10); !slices.Equal(ids, []string{a.ID}) {
			t.Errorf("%v, %v", ids, err)
		}
		must(t, errors.Join(s.Purge(ctx, a.ID), second(s.Delete(ctx, a.ID)), s.Purge(ctx, a.ID)))
		if n := rowsIn(t, s, "accounts", "credentials", "methods", "characters", "revocations", "guesses"); n != 0 {
			t.Errorf("%d rows are left", n)
		}
	})
}

func TestNothingSignsInAfterADeletionsFirstWrite(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		a, tokens := guest(t, s, 1), tokensOf(t, s, time.Hour)
		must(t, errors.Join(link(t, s, a, "ann", password), s.LinkExternal(t.Context(), a.ID, steam)))
		db, _ := s.shards.For(a.ID)
		must(t, living(db, a.ID).Update("deleted_ms", 1).Error)

		wantCode(t, "token", second(tokens.Check(t.Context(), tokens.Issue(a).GetToken())), musterv1.Code_CODE_TOKEN_INVALID)
		wantCode(t, "password", second(signIn(t, s, "ann", password)), musterv1.Code_CODE_WRONG_PASSWORD)
		fresh, err := s.External(t.Context(), home, steam)
		if again := guest(t, s, 1); err != nil || fresh.ID == a.ID || again.ID == a.ID {
			t.Fatalf("came back as %+v and %+v, %v", again, fresh, err)
		}
		must(t, second(s.Delete(t.Context(), a.ID)))
		if kept, _ := s.External(t.Context(), home, steam); kept != fresh {
			t.Error("the rest of the deletion took the new account's credential")
		}
	})
}
