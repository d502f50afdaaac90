package seat

import (
	"errors"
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
		"slots is -1":                func(a *App) { a.Slots = -1 },
		"not both":                   func(a *App) { a.StreamerPort = 8888 },
		"idle_warning is 30s":        func(a *App) { a.IdleTimeout = time.Second },
		"placeholder {port}":         func(a *App) { a.ReadyProbe = []string{"curl", "{port}"} },
		"warm is 2":                  func(a *App) { a.Warm = 2 },
		"warm is -1":                 func(a *App) { a.Warm = -1 },
		"viewers is 65":              func(a *App) { a.Viewers = 65 },
		"start_timeout":              func(a *App) { a.StartTimeout = 0 },
		"connect_timeout":            func(a *App) { a.ConnectTimeout = 0 },
		"reconnect_grace":            func(a *App) { a.ReconnectGrace = -time.Second },
		"command is missing":         func(a *App) { a.Command = nil },
		"unknown placeholder {card}": func(a *App) { a.Command = append(a.Command, "-graphicsadapter={card}") },
		"where to dial":              func(a *App) { a.Command = a.Command[:2] },
	} {
		app := validApp()
		spoil(&app)
		if err := app.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestABadStreamSettingIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Settings){
		"entrance_port is 70000":                     func(s *Settings) { s.EntrancePort = 70000 },
		`the name "a/b"`:                             func(s *Settings) { s.Apps["a/b"] = validApp() },
		`"shwroom"; name one of the apps [showroom]`: func(s *Settings) { s.DefaultApp = "shwroom" },
		"worker_url must":                            func(s *Settings) { s.WorkerURL = "https://example.com/{worker}" },
		"apps.showroom can never start":              func(s *Settings) { s.Budget.BandwidthMbps = 5 },
		"names one GPU twice":                        func(s *Settings) { s.Budget.GPUs = []string{"0", "0"} },
		"media_port_min":                             func(s *Settings) { s.Budget.MediaPortMax = 1000 },
		"item 1 of urls":                             func(s *Settings) { s.ICE.URLs = []string{"turn.example.com"} },
		"needs either secret":                        func(s *Settings) { s.ICE.URLs = []string{"turn:example.com"} },
		"relay_only needs":                           func(s *Settings) { s.ICE.RelayOnly = true },
	} {
		s := Settings{Apps: map[string]App{"showroom": validApp()}}
		s.Defaults()
		spoil(&s)
		if err := errors.Join(s.Validate(), s.Budget.Validate(), s.ICE.Validate()); err == nil || !strings.Contains(err.Error(), want) {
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
	got := Values{Self: "/opt/{slot}/muster", StreamerURL: "ws://127.0.0.1:1/t", Slot: 3}.Expand(app.Command)
	want := []string{"/opt/{slot}/muster", "standin", "-PixelStreamingURL=ws://127.0.0.1:1/t", "-log=$HOME/3 3.log", `-json={"a":1}`}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
