package client

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/internal/bundle"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// depot serves one new version, after so many wrong answers.
type depot struct {
	offer    *musterv1.Content
	text     string
	requests atomic.Int32
}

func newDepot(t *testing.T, wrong int32) *depot {
	d := &depot{text: rand.Text()}
	packed, err := bundle.Pack([]*musterv1.BundleItem{{Kind: bundle.FileKind, Name: "f", Data: []byte(d.text)}})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := d.requests.Add(1); {
		case n > wrong:
			_, _ = w.Write(packed)
		case n%2 == 0:
			http.NotFound(w, r)
		default:
			_, _ = w.Write([]byte("<html>Sign in to this network</html>"))
		}
	}))
	t.Cleanup(server.Close)
	d.offer = &musterv1.Content{Digest: bundle.Digest(packed), Size: uint32(len(packed)), Url: server.URL}
	return d
}

func (d *depot) obtain(t *testing.T, cache string, wantRequests int32) {
	t.Helper()
	data, err := gather("", []Option{WithContentCache(cache)}).obtain(t.Context(), d.offer)
	if got, _ := data.File("f"); err != nil || string(got) != d.text || d.requests.Load() != wantRequests {
		t.Errorf("got %q and %v after %d requests, want %d", got, err, d.requests.Load(), wantRequests)
	}
}

// restart forgets what a new process would not have.
func restart() {
	editions.Lock()
	defer editions.Unlock()
	editions.recent = nil
}

func TestManyClientsOfOneProcessDownloadOnce(t *testing.T) {
	d := newDepot(t, 2)
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() { d.obtain(t, "", 3) })
	}
	clients.Wait()
}

func TestADownloadThatIsNotWhatWasNamedIsNeitherUsedNorKept(t *testing.T) {
	d, cache := newDepot(t, downloadTries), t.TempDir()
	_, err := gather("", []Option{WithContentCache(cache)}).obtain(t.Context(), d.offer)
	if kept, _ := os.ReadDir(cache); musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE || !strings.Contains(err.Error(), "not what the server named") || len(kept) > 0 {
		t.Errorf("got %v, and kept %v", err, kept)
	}
	d.obtain(t, cache, downloadTries+1)
	if _, err := gather("", nil).obtain(t.Context(), &musterv1.Content{Digest: "../x"}); musterv1.CodeOf(err) != musterv1.Code_CODE_BAD_FRAME {
		t.Errorf("a path for a digest gave %v", err)
	}
}

func TestTheFolderSavesADownloadUnlessItsCopyIsDamaged(t *testing.T) {
	d, cache := newDepot(t, 0), t.TempDir()
	d.obtain(t, cache, 1)
	restart()
	d.obtain(t, cache, 1)

	restart()
	file := contentFolder(cache).path(d.offer.GetDigest())
	if err := os.Truncate(file, 5); err != nil {
		t.Fatal(err)
	}
	d.obtain(t, cache, 2)
	restart()
	d.obtain(t, cache, 2)

	restart()
	d.obtain(t, filepath.Join(file, "no folder can be here"), 3)
}

func TestTheFolderKeepsAFewVersionsAndWhatIsNotOurs(t *testing.T) {
	cache := t.TempDir()
	other := filepath.Join(cache, "saved.bundle")
	if err := os.WriteFile(other, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for range keptEditions + 2 {
		newDepot(t, 0).obtain(t, cache, 1)
	}
	kept, _ := os.ReadDir(cache)
	if _, err := os.Stat(other); err != nil || len(kept) != keptEditions+1 {
		t.Errorf("it holds %v", kept)
	}
}
