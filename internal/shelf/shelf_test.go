package shelf

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/internal/bundle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func put(t *testing.T, s *Shelf, public, secret string) error {
	packed, err := bundle.Pack([]*musterv1.BundleItem{
		{Kind: bundle.FileKind, Name: "public", Data: []byte(public)},
		{Kind: bundle.FileKind, Name: "secret", Data: []byte(secret), ServerOnly: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	return s.Put(packed)
}

func mustPut(t *testing.T, s *Shelf, public, secret string) *Edition {
	t.Helper()
	if err := put(t, s, public, secret); err != nil {
		t.Fatal(err)
	}
	return s.Current()
}

func TestAServerOnlyChangeIsANewVersionAndNoNewDownload(t *testing.T) {
	s := New(nil)
	if a, b := mustPut(t, s, "x", "1"), mustPut(t, s, "x", "2"); a.Version() == b.Version() || a.Digest() != b.Digest() {
		t.Errorf("the versions are %s and %s, and the digests %s and %s", a.Version(), b.Version(), a.Digest(), b.Digest())
	}
}

func TestAVersionThatFailsACheckChangesNothing(t *testing.T) {
	refusal := errors.New("no")
	s := New([]bundle.Check{func(d *bundle.Data) error {
		if text, _ := d.File("public"); string(text) == "bad" {
			return refusal
		}
		return nil
	}})
	good := mustPut(t, s, "good", "")
	if err := put(t, s, "bad", ""); !errors.Is(err, refusal) || s.Put([]byte("junk")) == nil || s.Put([]byte{8, 2}) == nil || s.Current() != good {
		t.Errorf("got %v", err)
	}
}

func TestAnOldVersionStaysOnlyWhileABattleHoldsIt(t *testing.T) {
	s := New(nil)
	held, dropped, previous := mustPut(t, s, "a", ""), mustPut(t, s, "b", "").Version(), mustPut(t, s, "c", "").Version()
	mustPut(t, s, "d", "")
	runtime.GC()
	if s.Version(held.Version()) != held || s.Version(dropped) != nil || s.Version(previous) == nil || mustPut(t, s, "a", "") != held {
		t.Error("it should have the held one and the last two, and no other")
	}
}

func TestADoorServesItsDigestsAndSendsOnForOthers(t *testing.T) {
	s, mux := New(nil), http.NewServeMux()
	e := mustPut(t, s, strings.Repeat("public ", 1000), "secret")
	mux.Handle(Route, s.Handler(func(digest string) string { return map[string]string{"other": "wss://host/door/1/ws"}[digest] }))
	for _, c := range []struct {
		digest, header, value string
		code                  int
		body                  []byte
	}{
		{e.Digest(), "Accept-Encoding", "identity", 200, e.download},
		{e.Digest(), "Accept-Encoding", "br, gzip; q=0.5", 200, e.zipped()},
		{e.Digest(), "Accept-Encoding", "gzip;q=0.0", 200, e.download},
		{e.Digest(), "Range", "bytes=100-", 206, e.download[100:]},
		{e.Version(), "Accept", "*/*", 404, nil},
		{"other", "Accept", "*/*", 307, nil},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, prefix+c.digest, http.NoBody)
		r.Header.Set(c.header, c.value)
		mux.ServeHTTP(w, r)
		kept := strings.Contains(w.Header().Get("Cache-Control"), "immutable")
		if w.Code != c.code || kept != (c.body != nil) || kept && w.Body.String() != string(c.body) || w.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%s with %s: %d, %v", c.digest, c.value, w.Code, w.Header())
		}
		if to := w.Header().Get("Location"); c.code == 307 && to != "https://host/door/1/content/other" {
			t.Errorf("it sends on to %s", to)
		}
	}
}
