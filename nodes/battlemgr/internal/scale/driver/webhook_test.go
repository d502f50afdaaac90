package driver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

const hookToken = "a-token-of-some-length"

func hook(t *testing.T, answer http.HandlerFunc) *Webhook {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	return NewWebhook(WebhookSettings{URL: server.URL + "/scale?key=a-key-in-the-query", Token: hookToken}, "game", "eu", "gpu")
}

func TestTheWebhookNamesAMachineOnlyWhenAllOnItIsDrained(t *testing.T) {
	posts := make(chan string, 1)
	h := hook(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- fmt.Sprintf("%s %s %s", r.Method, r.Header.Get("Authorization"), body)
	})
	twin := worker("a", policy.Closed, 0)
	twin.ID = "twin"
	o := order(1, worker("a", policy.Open, 1), twin, worker("b", policy.Closed, 0))
	const head = "POST Bearer " + hookToken + ` {"cluster":"game","zone":"eu","pool":"gpu","wanted":1,`
	const onA, onB = `{"id":"on-a","machine":"a"},{"id":"twin","machine":"a"}`, `{"id":"on-b","machine":"b"}`

	outcome, err := h.Apply(t.Context(), o)
	if got := <-posts; err != nil || !slices.Equal(outcome.Drain, []string{"on-b"}) || got != head+`"size":3,"keep":[`+onA+","+onB+`],"remove":[]}` {
		t.Fatalf("posted %s, with %+v and %v", got, outcome, err)
	}
	o.Workers[2].Stance, o.Drained = policy.Leaving, map[string]bool{"on-b": true}
	outcome, err = h.Apply(t.Context(), o)
	if got := <-posts; err != nil || outcome.Drain != nil || got != head+`"size":2,"keep":[`+onA+`],"remove":[`+onB+`]}` {
		t.Fatalf("posted %s, with %+v and %v", got, outcome, err)
	}
}

func TestTheWebhookNeverNamesAMachineThatAnotherPoolUses(t *testing.T) {
	posts := make(chan []byte, 1)
	h := hook(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- body
	})
	o := order(0, worker("a", policy.Closed, 0), worker("b", policy.Leaving, 0))
	o.Drained, o.Shared = map[string]bool{"on-b": true}, map[string]bool{"a": true, "b": true}
	outcome, err := h.Apply(t.Context(), o)
	if got := string(<-posts); err != nil || outcome.Drain != nil || !strings.Contains(got, `"remove":[]`) || !strings.Contains(outcome.Note, "another pool") {
		t.Fatalf("posted %s, with %+v and %v", got, outcome, err)
	}
}

func TestAFailingWebhookDrainsNothingAndShowsNoSecret(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	for _, c := range []struct {
		want   string
		answer http.HandlerFunc
	}{
		{"500: Bearer (hidden) /scale?(hidden) xxx", func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Authorization")+"\n"+r.RequestURI+" "+strings.Repeat("x", 1<<20), http.StatusInternalServerError)
		}},
		{"307", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			}
		}},
		{"does not answer", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"does not answer", func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			giveUp()
			<-r.Context().Done()
		}},
	} {
		outcome, err := hook(t, c.answer).Apply(ctx, order(0, worker("a", policy.Closed, 0)))
		if text := fmt.Sprint(err); outcome.Drain != nil || !strings.Contains(text, c.want) || len(text) > 300 || strings.Contains(text, "a-key") || strings.Contains(text, hookToken) {
			t.Errorf("got %+v and %q, want %q", outcome, text, c.want)
		}
	}
}
