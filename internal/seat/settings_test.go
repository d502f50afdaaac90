package seat

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func validApp() App {
	app := App{Command: []string{"{self}", "standin", "-PixelStreamingURL={streamer_url}"}}
	app.Defaults()
	return app
}

func TestAnAppNeedsOnlyItsCommand(t *testing.T) {
	if err := validApp().Validate(); err != nil {
		t.Fatal(err)
	}
}

func TestABadAppSettingIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*App){
		`only "5.5" is spoken`:      func(a *App) { a.Dialect = "5.4" },
		"slots is 0":                func(a *App) { a.Slots = 0 },
		"warm is 2":                 func(a *App) { a.Warm = 2 },
		"warm is -1":                func(a *App) { a.Warm = -1 },
		"viewers is 65":             func(a *App) { a.Viewers = 65 },
		"start_timeout":             func(a *App) { a.StartTimeout = 0 },
		"connect_timeout":           func(a *App) { a.ConnectTimeout = 0 },
		"reconnect_grace":           func(a *App) { a.ReconnectGrace = -time.Second },
		"command is missing":        func(a *App) { a.Command = nil },
		"unknown placeholder {gpu}": func(a *App) { a.Command = append(a.Command, "-graphicsadapter={gpu}") },
		"where to dial":             func(a *App) { a.Command = a.Command[:2] },
	} {
		app := validApp()
		spoil(&app)
		if err := app.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestABadStreamSettingIsNamed(t *testing.T) {
	for want, s := range map[string]Settings{
		"entrance_port is 70000":                     {EntrancePort: 70000},
		`the name "a/b"`:                             {Apps: map[string]App{"a/b": validApp()}},
		`"shwroom"; name one of the apps [showroom]`: {DefaultApp: "shwroom", Apps: map[string]App{"showroom": validApp()}},
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPlaceholdersAreFilledOnceAndOtherTextIsKept(t *testing.T) {
	app := validApp()
	app.Command = append(app.Command, "-log=$HOME/{slot} {slot}.log", `-json={"a":1}`)
	if err := app.Validate(); err != nil {
		t.Fatal(err)
	}
	got := app.Expand(Values{Self: "/opt/{slot}/muster", StreamerURL: "ws://127.0.0.1:1/t", Slot: 3})
	want := []string{"/opt/{slot}/muster", "standin", "-PixelStreamingURL=ws://127.0.0.1:1/t", "-log=$HOME/3 3.log", `-json={"a":1}`}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
