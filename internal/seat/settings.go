package seat

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Dialect55 is the signalling of Unreal Engine 5.5 and later.
const Dialect55 = "5.5"

const (
	maxSlots   = 1024
	maxViewers = 64
)

var appName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Settings is the `stream` key.
type Settings struct {
	Entrance `yaml:",inline"`
	// EntrancePort is where BattleMgr takes visitors; 0 is any free port.
	EntrancePort int `yaml:"entrance_port"`
	// DefaultApp is for visitors who name none. A lone app needs no mention here.
	DefaultApp string         `yaml:"default_app"`
	Apps       map[string]App `yaml:"apps"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Entrance.Defaults()
	s.EntrancePort = 8090
}

// Validate checks the keys above the apps. Each App has its own Validate.
func (s Settings) Validate() error {
	if s.EntrancePort < 0 || s.EntrancePort > 65535 {
		return fmt.Errorf("entrance_port is %d; give a port up to 65535, or 0 for any", s.EntrancePort)
	}
	for _, name := range s.Names() {
		if !appName.MatchString(name) {
			return fmt.Errorf("apps has the name %q; use at most 64 letters, digits, - and _, starting with a letter or digit", name)
		}
	}
	if _, ok := s.Apps[s.DefaultApp]; !ok && s.DefaultApp != "" {
		return fmt.Errorf("default_app is %q; name one of the apps [%s]", s.DefaultApp, strings.Join(s.Names(), ", "))
	}
	return nil
}

// Names returns the apps' names in order.
func (s Settings) Names() []string { return slices.Sorted(maps.Keys(s.Apps)) }

// Default returns the app for a visitor who names none, or "".
func (s Settings) Default() string {
	if s.DefaultApp == "" && len(s.Apps) == 1 {
		return s.Names()[0]
	}
	return s.DefaultApp
}

// App is one streamed program and how each worker runs it.
type App struct {
	AppEntrance `yaml:",inline"`
	// Command is the template of the program and its arguments. No shell reads it.
	Command []string `yaml:"command"`
	Dialect string   `yaml:"dialect"`
	// Slots is the most instances that one worker runs.
	Slots int `yaml:"slots"`
	// Warm is how many unreserved instances are kept running, as far as slots are free.
	Warm int `yaml:"warm"`
	// Viewers is the number of seats on an instance.
	Viewers int `yaml:"viewers"`
	// StartTimeout is how long a new process has to dial in and identify itself.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// ConnectTimeout is how long a seat waits for its viewer, once the instance is ready.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// ReconnectGrace is how long a seat is held for a viewer who dropped.
	ReconnectGrace time.Duration `yaml:"reconnect_grace"`
	// RequirePass may be turned off for viewers who come straight to a worker.
	RequirePass bool `yaml:"require_pass"`
	// Parameters names the values of a visitor's query that reach the instance.
	Parameters []string `yaml:"parameters"`
}

// Defaults sets every field but Command.
func (a *App) Defaults() {
	a.AppEntrance.Defaults()
	a.Dialect = Dialect55
	a.Slots, a.Warm, a.Viewers = 1, 1, 1
	a.RequirePass = true
	a.StartTimeout = 2 * time.Minute
	a.ConnectTimeout = 10 * time.Second
	a.ReconnectGrace = 10 * time.Second
}

// Validate names the first setting that cannot work.
func (a App) Validate() error {
	switch {
	case a.Dialect != Dialect55:
		return fmt.Errorf("dialect is %q, but only %q is spoken", a.Dialect, Dialect55)
	case a.Slots < 1 || a.Slots > maxSlots:
		return fmt.Errorf("slots is %d; give 1 to %d", a.Slots, maxSlots)
	case a.Warm < 0 || a.Warm > a.Slots:
		return fmt.Errorf("warm is %d; give 0 to %d, the number of slots", a.Warm, a.Slots)
	case a.Viewers < 1 || a.Viewers > maxViewers:
		return fmt.Errorf("viewers is %d; give 1 to %d", a.Viewers, maxViewers)
	case a.StartTimeout <= 0:
		return errors.New("start_timeout must be above zero, such as 2m")
	case a.ConnectTimeout <= 0:
		return errors.New("connect_timeout must be above zero, such as 10s")
	case a.ReconnectGrace < 0:
		return errors.New("reconnect_grace must be zero or more, such as 10s")
	}
	if a.External() {
		return nil
	}
	return checkCommand(a.Command)
}
