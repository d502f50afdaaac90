package pass

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var (
	oldSecret = strings.Repeat("o", MinSecret)
	newSecret = strings.Repeat("n", MinSecret)
	noon      = time.UnixMilli(1_800_000_000_250)
)

func keys(t *testing.T, secrets ...string) *Keys {
	t.Helper()
	k, err := NewKeys(secrets)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func admit(t *testing.T, d *Door, pass string, now time.Time, want musterv1.Code) {
	t.Helper()
	if _, err := d.Admit(pass, now); musterv1.CodeOf(err) != want {
		t.Errorf("%.200q: got %v, want %s", pass, err, want.Name())
	}
}

const admitted = musterv1.Code_CODE_UNSPECIFIED

func TestAMissingOrShortSecretIsRefusedWithoutShowingIt(t *testing.T) {
	for _, c := range []struct {
		secrets []string
		want    error
	}{
		{nil, ErrNoSecret},
		{[]string{""}, ErrNoSecret},
		{[]string{oldSecret[1:]}, ErrShortSecret},
		{[]string{strings.Repeat("鍵", MinSecret-1)}, ErrShortSecret},
		{[]string{oldSecret, "oooo"}, ErrShortSecret},
	} {
		_, err := NewKeys(c.secrets)
		if !errors.Is(err, c.want) || strings.Contains(err.Error(), "ooo") || !strings.Contains(err.Error(), "MUSTER_CLUSTER_SECRET") {
			t.Errorf("%q: %v", c.secrets, err)
		}
	}
	if a, b := keys(t, NewSecret()), keys(t, NewSecret()); a.AdminToken() == b.AdminToken() {
		t.Error("two new secrets are alike")
	}
}

// Nodes of different versions share these. They were computed with another
// implementation of HKDF and Ed25519.
func TestDerivedKeysNeverChange(t *testing.T) {
	k := keys(t, oldSecret, newSecret)
	for got, want := range map[string]string{
		k.AdminToken():                      "GPjDtMFUY-7wpITInyGyRArFoheGVb8gaoaQ4nYjcEo",
		fmt.Sprintf("%x", k.passKeys[0]):    "cf6b8e18d62b889f454d142fad23cff02bb5161fb4096344ed5e6cb4129f7171",
		fmt.Sprintf("%x", k.authorities[0]): "c01939e0935cbaaa327de9641c2debd5a56ec2b80137946ff7db2ded25588c40",
		fmt.Sprintf("%+v", k):               "keys of 2 secrets",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASeatsPassMayBeShownAgainUntilItExpires(t *testing.T) {
	k := keys(t, oldSecret)
	for _, want := range []Claims{{"battle-1", "", "", noon}, {"battle-1", "名\x00前", strings.Repeat("s", 300), noon}} {
		pass := k.Sign(want)
		if url.QueryEscape(pass) != pass || pass == k.Sign(want) {
			t.Errorf("%q needs escaping or is not unique", pass)
		}
		for range 2 {
			if got, err := k.Verify(pass, "battle-1", noon.Add(-time.Millisecond)); got != want {
				t.Errorf("got %+v, %v", got, err)
			}
		}
		if _, err := k.Verify(pass, "battle-1", noon); musterv1.CodeOf(err) != musterv1.Code_CODE_PASS_EXPIRED {
			t.Errorf("at its expiry: %v", err)
		}
	}
}

func TestAPassOpensOnlyItsOwnDoor(t *testing.T) {
	k := keys(t, oldSecret)
	door := NewDoor(k, "lobby-1")
	pass := door.Issue("ann", "session", noon)
	admit(t, NewDoor(k, "lobby-2"), pass, noon, musterv1.Code_CODE_PASS_INVALID)
	admit(t, NewDoor(keys(t, newSecret), "lobby-1"), pass, noon, musterv1.Code_CODE_PASS_INVALID)
	admit(t, door, pass, noon.Add(Lifetime), musterv1.Code_CODE_PASS_EXPIRED)
	if got, err := door.Admit(pass, noon); got != (Claims{"lobby-1", "ann", "session", noon.Add(Lifetime)}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPassesSurviveARotation(t *testing.T) {
	pass := NewDoor(keys(t, oldSecret, newSecret), "d").Issue("ann", "", noon)
	admit(t, NewDoor(keys(t, oldSecret), "d"), pass, noon, admitted)
	admit(t, NewDoor(keys(t, newSecret, oldSecret), "d"), pass, noon, admitted)
	admit(t, NewDoor(keys(t, newSecret), "d"), pass, noon, musterv1.Code_CODE_PASS_INVALID)
}

func TestNoOtherSpellingOfAUsedPassOpensTheDoor(t *testing.T) {
	door := NewDoor(keys(t, oldSecret), "d")
	for _, player := range []string{"a", "ab", "abc"} { // each number of spare bits
		pass := door.Issue(player, "", noon)
		admit(t, door, pass, noon, admitted)
		variants := []string{pass + "=", pass + "==", pass + "A", " " + pass, strings.Repeat("A", 1<<20)}
		for i := range pass {
			variants = append(variants, pass[:i], pass[:i]+"\n"+pass[i:])
			for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/" {
				if byte(c) != pass[i] {
					variants = append(variants, pass[:i]+string(c)+pass[i+1:])
				}
			}
		}
		for _, variant := range variants {
			admit(t, door, variant, noon, musterv1.Code_CODE_PASS_INVALID)
		}
		admit(t, door, pass, noon, musterv1.Code_CODE_PASS_USED)
	}
}

func TestOneOfManyWhoShowAPassAtOnceGetsIn(t *testing.T) {
	door := NewDoor(keys(t, oldSecret), "d")
	pass := door.Issue("ann", "", noon)
	var (
		wg sync.WaitGroup
		in atomic.Int32
	)
	for range 32 {
		wg.Go(func() {
			if _, err := door.Admit(pass, noon); err == nil {
				in.Add(1)
			}
		})
	}
	wg.Wait()
	if in.Load() != 1 {
		t.Errorf("%d got in", in.Load())
	}
}

func TestADoorRemembersAPassForItsLifetimeAndNoLonger(t *testing.T) {
	door := NewDoor(keys(t, oldSecret), "d")
	const step = 100 * time.Millisecond
	const alive = int(Lifetime / step)
	var passes []string
	for i := range 4 * alive {
		now := noon.Add(time.Duration(i) * step)
		passes = append(passes, door.Issue("ann", "", now))
		admit(t, door, passes[i], now, admitted)
		admit(t, door, passes[max(i-alive+1, 0)], now, musterv1.Code_CODE_PASS_USED)
	}
	remembered := 0
	for _, used := range door.used {
		remembered += len(used)
	}
	if remembered > alive+int(time.Second/step) {
		t.Errorf("it remembers %d passes, of which %d are alive", remembered, alive)
	}
}

func TestSettingTheClockBackRevivesNoPassAndShutsNobodyOut(t *testing.T) {
	door := NewDoor(keys(t, oldSecret), "d")
	pass, later := door.Issue("ann", "", noon), noon.Add(time.Minute)
	admit(t, door, pass, noon, admitted)
	admit(t, door, door.Issue("bob", "", later), later, admitted)
	earlier := noon.Add(-time.Hour)
	admit(t, door, pass, earlier, musterv1.Code_CODE_PASS_EXPIRED)
	admit(t, door, door.Issue("cy", "", earlier), earlier, admitted)
}
