package accounts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/argon2"

	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/shard/shardtest"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	device   = "device-0123456789"
	password = "correct horse"
)

var home = Caller{Addr: "192.0.2.1:4000"}

func from(i int) Caller { return Caller{Addr: fmt.Sprintf("198.51.%d.%d:4000", i/256, i%256)} }

func TestMain(m *testing.M) { shardtest.Main(m) }

// each runs test on a store that hashes with little memory, to be quick.
func each(t *testing.T, test func(*testing.T, *Store)) {
	t.Helper()
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := New(shards)
		s.hasher.idKey = func(password, salt []byte, passes, _ uint32, lanes uint8, size uint32) []byte {
			return argon2.IDKey(password, salt, passes, 8, lanes, size)
		}
		test(t, s)
	})
}

func wantCode(t *testing.T, what string, err error, want musterv1.Code) {
	t.Helper()
	if musterv1.CodeOf(err) != want {
		t.Errorf("%.40q: got %v, want %s", what, err, want.Name())
	}
}

func register(t *testing.T, s *Store, name, password string) (Account, error) {
	t.Helper()
	return s.Password(t.Context(), home, &musterv1.Password{Name: name, Password: password, Register: true})
}

func signIn(t *testing.T, s *Store, name, password string) (Account, error) {
	t.Helper()
	return s.Password(t.Context(), home, &musterv1.Password{Name: name, Password: password})
}

func TestAGuestReturnsToItsAccount(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		first, err := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device, Name: "  Ann   <b>"})
		if !regexp.MustCompile(`^[a-z2-7]{16}$`).MatchString(first.ID) || first.Name != "Ann <b>" {
			t.Fatalf("got %+v, %v", first, err)
		}
		if again, err := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device, Name: "not\x00read"}); again != first {
			t.Errorf("came back as %+v, %v", again, err)
		}
		other, err := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: strings.ToUpper(device)})
		if other.ID == first.ID || !regexp.MustCompile(`^Guest-[A-Z2-7]{4}$`).MatchString(other.Name) {
			t.Errorf("another device got %+v, %v", other, err)
		}
	})
}

func TestRacingFirstSignInsMakeOneAccount(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		guests, members := make([]Account, 8), make([]Account, 8)
		var wg sync.WaitGroup
		for i := range guests {
			wg.Go(func() {
				var err error
				if guests[i], err = s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device}); err != nil {
					t.Error(err)
				}
			})
			wg.Go(func() {
				var err error
				if members[i], err = register(t, s, "ann", fmt.Sprint(password, i)); err != nil {
					wantCode(t, "a loser", err, musterv1.Code_CODE_NAME_TAKEN)
				}
			})
		}
		wg.Wait()
		if len(slices.Compact(guests)) != 1 {
			t.Errorf("guests: %v", guests)
		}
		winners := 0
		for i, member := range members {
			if got, _ := s.Password(t.Context(), from(i), &musterv1.Password{Name: "ann", Password: fmt.Sprint(password, i)}); got != member {
				t.Errorf("registered %+v and signed in as %+v", member, got)
			} else if got.ID != "" {
				winners++
			}
		}
		if winners != 1 {
			t.Errorf("members: %v", members)
		}
	})
}

func TestNamesMatchAlikeInAnyScript(t *testing.T) {
	// The names in a row are the same, and no two rows are.
	rows := [][]string{
		{"Ann Lee", "ann lee", " ANN\u3000 LEE ", "Ａｎｎ Ｌｅｅ"},
		{"AnnLee"}, {"Rene"}, {"René", "RENE\u0301"}, {"Straße", "STRASSE"}, {"Οδυσσεύς", "ΟΔΥΣΣΕΎΣ"}, {"Иван", "иВАН"},
		{"李雷"}, {"ガンダム", "ｶﾞﾝﾀﾞﾑ"}, {"カンタム"}, {"한글", "\u1112\u1161\u11ab글"}, {"علی\u200cرضا", "علیرضا"}, {"अर्जुन"}, {"שרה 7"},
		{"🐱"}, {"🐶"}, {"❤", "❤\ufe0f"}, {"'; DROP TABLE x; --"}, {"%"}, {strings.Repeat("𠮷", maxName)},
	}
	each(t, func(t *testing.T, s *Store) {
		for _, names := range rows {
			account, err := register(t, s, names[0], password)
			if account.Name != names[0] {
				t.Errorf("%q registered as %+v, %v", names[0], account, err)
			}
			for _, name := range names {
				_, err := register(t, s, name, password)
				wantCode(t, name, err, musterv1.Code_CODE_NAME_TAKEN)
				if got, err := signIn(t, s, name, password); got != account {
					t.Errorf("%q signed in as %+v, %v", name, got, err)
				}
			}
		}
	})
}

func TestCredentialsNeverChange(t *testing.T) {
	const want = "name:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // SHA-256 of "abc"
	if got := credential("name", foldName("ABC")); got != want {
		t.Errorf("got %s", got)
	}
}

func TestBadInputIsRefusedByName(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		for _, name := range []string{strings.Repeat("a", maxName+1), strings.Repeat("a", 1<<20), "ﷺﷺ", "a\nb", "a\x00", "a\u202eb", "a\u200bb", "\u3164", "\ufe0f", "a\xff"} {
			_, err := register(t, s, name, password)
			wantCode(t, name, err, musterv1.Code_CODE_INVALID)
			_, err = s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device, Name: name})
			wantCode(t, name, err, musterv1.Code_CODE_INVALID)
		}
		for _, bad := range []string{"", "1234567", strings.Repeat("p", maxPassword+1)} {
			_, err := register(t, s, "ann", bad)
			wantCode(t, bad, err, musterv1.Code_CODE_INVALID)
		}
		for _, bad := range []string{"", device[:minDeviceID-1], strings.Repeat("d", maxDeviceID+1)} {
			_, err := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: bad})
			wantCode(t, bad, err, musterv1.Code_CODE_INVALID)
		}
		_, err := s.Password(t.Context(), home, nil)
		wantCode(t, "no credential", err, musterv1.Code_CODE_INVALID)
	})
}

func TestAnUnknownNameLooksAndCostsLikeAWrongPassword(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		if _, err := register(t, s, "ann", password); err != nil {
			t.Fatal(err)
		}
		var work []string
		s.hasher.idKey = func(_, salt []byte, passes, memory uint32, lanes uint8, size uint32) []byte {
			work = append(work, fmt.Sprint(len(salt), passes, memory, lanes, size))
			return make([]byte, size) // even a match with the decoy must not sign in
		}
		_, wrong := signIn(t, s, "ann", "short")
		_, unknown := signIn(t, s, "bob", "short")
		wantCode(t, "ann", wrong, musterv1.Code_CODE_WRONG_PASSWORD)
		if fmt.Sprint(wrong) != fmt.Sprint(unknown) || len(work) != 2 || work[0] != work[1] {
			t.Errorf("%v and %v, after hashing %q", wrong, unknown, work)
		}
	})
}

func TestOnlyHashesOfSecretsAreStored(t *testing.T) {
	shardtest.Each(t, func(t *testing.T, shards *shard.Set) {
		s := New(shards)
		_, _ = s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device})
		account, _ := register(t, s, "ann", password+" é")
		if got, err := signIn(t, s, "ann", password+" e\u0301"); err != nil || got != account {
			t.Errorf("the same password from another keyboard: %+v, %v", got, err)
		}
		var all []credentialRow
		for _, db := range shards.All() {
			var rows []credentialRow
			if err := db.Find(&rows).Error; err != nil {
				t.Fatal(err)
			}
			all = append(all, rows...)
		}
		dump := fmt.Sprint(all)
		if len(all) != 2 || strings.Contains(dump, device) || strings.Contains(dump, password) || !strings.Contains(dump, "$argon2id$v=19$m=19456,t=2,p=1$") {
			t.Errorf("rows: %s", dump)
		}
		for _, r := range all {
			if r.Bucket != shard.Bucket(r.Credential) {
				t.Errorf("wrong bucket: %+v", r)
			}
		}
	})
}

func TestAFailingStoreShowsItsCauseOnlyToTheLog(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		_ = s.shards.Close()
		_, guestErr := s.Guest(t.Context(), home, &musterv1.Guest{DeviceId: device})
		_, passwordErr := signIn(t, s, "ann", password)
		for _, err := range []error{guestErr, passwordErr} {
			wantCode(t, "closed", err, musterv1.Code_CODE_UNAVAILABLE)
			if !strings.Contains(fmt.Sprint(err), "closed") || strings.Contains(musterv1.Public(err).Error(), "closed") {
				t.Errorf("log: %v; client: %v", err, musterv1.Public(err))
			}
		}
	})
}

func TestNewIDsLieInTheirBucketAndNoneComesTwice(t *testing.T) {
	seen := map[string]bool{}
	for i := range 5000 {
		bucket := i * i % shard.Buckets
		id := newID(bucket)
		if !IsID(id) || shard.Bucket(id) != bucket || seen[id] {
			t.Fatalf("bucket %d got %s", bucket, id)
		}
		seen[id] = true
	}
}
