package node

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
)

func askProfile(ctx context.Context, path string) *httptest.ResponseRecorder {
	mux, w := http.NewServeMux(), httptest.NewRecorder()
	mux.HandleFunc(profileRoute, serveProfile)
	mux.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/debug/pprof/"+path, http.NoBody))
	return w
}

func TestEveryListedProfileIsServed(t *testing.T) {
	gone, leave := context.WithCancel(t.Context())
	leave() // so that those which run for a time end at once
	paths := strings.Fields(askProfile(gone, "").Body.String())
	if len(paths) < 8 {
		t.Fatalf("only %v are listed", paths)
	}
	for _, path := range paths {
		magic := "\x1f\x8b" // gzip
		if strings.HasPrefix(path, "trace") {
			magic = "go 1."
		}
		if w := askProfile(gone, path); w.Code != http.StatusOK || !strings.HasPrefix(w.Body.String(), magic) {
			t.Errorf("%s answers %d: %.100q", path, w.Code, w.Body)
		}
	}
}

func TestBadRequestsForProfilesAreRefused(t *testing.T) {
	for path, want := range map[string]int{
		"cmdline": 404, "profile?seconds=0": 400, "profile?seconds=301": 400, "trace?seconds=x": 400, "goroutine?debug=3": 400, "heap?seconds=5": 400,
	} {
		if w := askProfile(t.Context(), path); w.Code != want {
			t.Errorf("%s answers %d, want %d", path, w.Code, want)
		}
	}
}

func TestOneProfileRecordsAtATimeAndLeavesNoSamplingOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := make(chan int)
		go func() { first <- askProfile(t.Context(), "mutex?seconds=300").Code }()
		synctest.Wait()
		if w := askProfile(t.Context(), "block"); w.Code != http.StatusConflict || runtime.SetMutexProfileFraction(-1) == 0 {
			t.Errorf("the second answers %d, or the first does not sample", w.Code)
		}
		if code := <-first; code != http.StatusOK || runtime.SetMutexProfileFraction(-1) != 0 {
			t.Errorf("the first answers %d, or still samples", code)
		}
	})
}
