package entrance

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// door is an entrance that records the seats taken through it.
type door struct {
	settings seat.Settings
	refusal  error
	reserved []string
}

func newDoor() *door {
	return &door{settings: seat.Settings{DefaultApp: "showroom", Apps: map[string]seat.App{"showroom": {}, "garage": {}}}}
}

func (d *door) ask(method, target string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(context.Background(), method, "http://entrance.test"+target, nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	Handler(d.settings, func(_ context.Context, app string) (string, error) {
		d.reserved = append(d.reserved, app)
		return "http://worker.test/stream/?pass=P&ss=S", d.refusal
	}, slog.New(slog.DiscardHandler)).ServeHTTP(w, r)
	return w
}

func redirectQuery(t *testing.T, w *httptest.ResponseRecorder) url.Values {
	t.Helper()
	query, ok := strings.CutPrefix(w.Header().Get("Location"), "http://worker.test/stream/?")
	values, err := url.ParseQuery(query)
	if w.Code != http.StatusFound || !ok || err != nil || w.Header().Get("Cache-Control") != "no-store" {
		t.Fatalf("got %d %v, %v; want an uncached redirect to the page", w.Code, w.Header(), err)
	}
	return values
}

func TestTheQuerySurvivesTheRedirect(t *testing.T) {
	got := redirectQuery(t, newDoor().ask("GET", "/?AutoConnect=true&car=a;b&car=%0D%0A%23%26"))
	want := url.Values{
		"pass": {"P"}, "ss": {"S"}, "AutoConnect": {"true"}, "car": {"a;b", "\r\n#&"},
		"entrance": {"http://entrance.test/?AutoConnect=true&car=a%3Bb&car=%0D%0A%23%26"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAVisitorCannotOverrideTheSeatsParameters(t *testing.T) {
	got := redirectQuery(t, newDoor().ask("GET", "/?ss=x&SS=x&%73s=x&pass=x&Pass=x&entrance=x", "X-Forwarded-Proto", "https"))
	if want := (url.Values{"pass": {"P"}, "ss": {"S"}, "entrance": {"https://entrance.test/"}}); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestOnlyAVisitUsesASeat(t *testing.T) {
	for _, c := range []struct {
		method, target string
		header         []string
		want           int
	}{
		{"HEAD", "/", nil, 200},
		{"GET", "/favicon.ico", nil, 404},
		{"POST", "/", nil, 405},
		{"GET", "/", []string{"Sec-Purpose", "prefetch;prerender"}, 503},
		{"GET", "/?app=attic", nil, 404},
		{"GET", "/?a=%zz", nil, 400},
		{"GET", "/?a=" + strings.Repeat("x", maxQuery), nil, 414},
	} {
		d := newDoor()
		if w := d.ask(c.method, c.target, c.header...); w.Code != c.want || len(d.reserved) != 0 {
			t.Errorf("%s %.20s: got %d and seats %v, want %d and none", c.method, c.target, w.Code, d.reserved, c.want)
		}
	}
}

func TestTheAppIsTheNamedOneOrTheDefaultOrTheOnlyOne(t *testing.T) {
	d := newDoor()
	d.ask("GET", "/?app=garage")
	d.ask("GET", "/")
	d.settings.DefaultApp = ""
	if w := d.ask("GET", "/"); w.Code != 404 || !strings.Contains(w.Body.String(), "?app=NAME") {
		t.Errorf("with two apps and no default: %d %s", w.Code, w.Body)
	}
	delete(d.settings.Apps, "showroom")
	d.ask("GET", "/")
	if want := []string{"garage", "showroom", "garage"}; !slices.Equal(d.reserved, want) {
		t.Errorf("reserved %v, want %v", d.reserved, want)
	}
}

func TestWithoutASeatTheVisitorGetsAPageThatReloads(t *testing.T) {
	for refusal, want := range map[error]int{
		musterv1.Errorf(musterv1.Code_CODE_FULL, "private"):        200,
		musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "private"): 200,
		errors.New("private"): 503,
	} {
		d := newDoor()
		d.refusal = refusal
		w := d.ask("GET", "/")
		body := w.Body.String()
		if w.Code != want || w.Header().Get("Cache-Control") != "no-store" || !strings.Contains(body, `http-equiv="refresh"`) || strings.Contains(body, "private") {
			t.Errorf("%v: got %d %v %s", refusal, w.Code, w.Header(), body)
		}
	}
}
