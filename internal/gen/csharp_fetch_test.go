//go:build real

package gen_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/testenv"
)

// offer is what a server names, and how testdata/csharp/Fetch.cs goes about it.
type offer struct {
	url, digest, folder, way string
	size                     int
}

func (o offer) args() []string {
	return []string{"Fetch.Once", o.url, o.digest, strconv.Itoa(o.size), o.folder, o.way}
}

// serve offers packed, and counts the requests. answer gets each one's number.
func serve(t *testing.T, packed []byte, secure bool, answer func(w http.ResponseWriter, r *http.Request, n int32)) (offer, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, requests.Add(1)) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if t.Cleanup(server.Close); secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	return offer{url: server.URL + "/bundle", digest: bundle.Digest(packed), size: len(packed)}, &requests
}

func TestCSharpFetchesABundle(t *testing.T) {
	t.Parallel()
	program := compileCSharp(t, "Fetch", contentSources)
	packed := files{"big.bin": strings.Repeat("muster", 50000)}.build(t).Bundle
	version := open(t, packed).Version()
	plain := func(w http.ResponseWriter, _ *http.Request, _ int32) { _, _ = w.Write(packed) }
	stall := func(w http.ResponseWriter, r *http.Request, _ int32) {
		_, _ = w.Write(packed[:9999])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	expect := func(t *testing.T, o offer, want string) {
		t.Helper()
		code, cause, _ := strings.Cut(want, "...")
		if got := string(program.Run(t, nil, o.args()...)); !strings.HasPrefix(got, code) || !strings.Contains(got, cause) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	for name, c := range map[string]struct {
		answer    func(http.ResponseWriter, *http.Request, int32)
		secure    bool
		way, want string
		requests  int32 // or 0 for any number
	}{
		"once for many clients":              {answer: plain, way: "many", requests: 1},
		"over TLS":                           {answer: plain, secure: true, way: "trusting", requests: 1},
		"not with a certificate of nobody's": {answer: plain, secure: true, want: "Unavailable"},
		"through failures, a redirect and gzip": {requests: 4, answer: func(w http.ResponseWriter, r *http.Request, n int32) {
			switch n {
			case 1:
				w.WriteHeader(http.StatusBadGateway)
			case 2:
				_, _ = w.Write(bytes.Replace(packed, []byte("muster"), []byte("master"), 1))
			case 3:
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			default:
				w.Header().Set("Content-Encoding", "gzip")
				zipped := gzip.NewWriter(w)
				_, _ = zipped.Write(packed)
				_ = zipped.Close()
			}
		}},
		"five times at most": {requests: 5, want: "Unavailable...it answers 404", answer: func(w http.ResponseWriter, r *http.Request, _ int32) { http.NotFound(w, r) }},
		"not without end": {want: "Unavailable...not what the server named", answer: func(w http.ResponseWriter, _ *http.Request, _ int32) {
			for err := error(nil); err == nil; {
				_, err = w.Write(packed)
			}
		}},
		"not if it stalls": {answer: stall, way: "impatient", want: "Unavailable...cannot download"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, requests := serve(t, packed, c.secure, c.answer)
			o.way = c.way
			if expect(t, o, cmp.Or(c.want, version)); c.requests != 0 && requests.Load() != c.requests {
				t.Errorf("%d requests, want %d", requests.Load(), c.requests)
			}
		})
	}

	t.Run("not if the offer is wrong", func(t *testing.T) {
		t.Parallel()
		later := []byte{8, 2}
		o, _ := serve(t, later, false, func(w http.ResponseWriter, _ *http.Request, _ int32) { _, _ = w.Write(later) })
		expect(t, o, "VersionMismatch...format 2")
		expect(t, offer{url: o.url, digest: "../" + o.digest[3:]}, "BadFrame")
		expect(t, offer{url: o.url, digest: o.digest, size: bundle.MaxSize + 1}, "BadFrame")
		expect(t, offer{url: "file://" + files{"b": string(later)}.write(t) + "/b", digest: o.digest, size: o.size}, "Unavailable...no HTTP address")
	})

	t.Run("until it is cancelled", func(t *testing.T) {
		t.Parallel()
		o, requests := serve(t, packed, false, stall)
		o.way = "cancelled"
		var out bytes.Buffer
		cmd := program.Command(o.args()...)
		cmd.Stdout = &out
		cancel, err := cmd.StdinPipe()
		check(t, err)
		exited := testenv.Spawn(t, cmd)
		testenv.Eventually(t, 2*time.Minute, func() error { return map[bool]error{true: io.ErrNoProgress}[requests.Load() == 0] })
		check(t, cancel.Close())
		select {
		case <-exited:
		case <-time.After(2 * time.Minute):
			t.Fatal("it goes on")
		}
		if !strings.HasPrefix(out.String(), "Unavailable") || requests.Load() != 1 {
			t.Errorf("got %q after %d requests", &out, requests.Load())
		}
	})

	t.Run("and keeps the last four in a folder", func(t *testing.T) {
		t.Parallel()
		o, requests := serve(t, packed, false, plain)
		older := func(digit string) string { return strings.Repeat(digit, 64) + ".bundle" }
		ours := o.digest + ".bundle"
		names := []string{"notes.bundle", older("1") + ".part", older("1"), older("2"), older("3"), older("4"), ours}
		o.folder = t.TempDir()
		for i, name := range names {
			files{name: "damaged"}.writeTo(t, o.folder)
			check(t, os.Chtimes(filepath.Join(o.folder, name), time.Time{}, time.Unix(int64(1e9+100*i), 0)))
		}
		expect(t, o, version)
		expect(t, o, version)
		left, err := filepath.Glob(filepath.Join(o.folder, "*"))
		check(t, err)
		for i := range left {
			left[i] = filepath.Base(left[i])
		}
		if want := slices.Sorted(slices.Values(append(names[3:], names[0]))); requests.Load() != 1 || !slices.Equal(left, want) {
			t.Errorf("after %d requests the folder has %v", requests.Load(), left)
		}
		o.folder = filepath.Join(o.folder, ours, "under-a-file")
		expect(t, o, version)
	})
}
