package seat

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxPort = 65535

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Settings is the `stream` key.
type Settings struct {
	Entrance `yaml:",inline"`
	// EntrancePort is where BattleMgr takes visitors; 0 is any free port.
	EntrancePort int `yaml:"entrance_port"`
	// DefaultApp is for visitors who name none. A lone app needs no mention here.
	DefaultApp string         `yaml:"default_app"`
	Apps       map[string]App `yaml:"apps"`

	// WorkerURL is the template of a worker's address as viewers see it.
	WorkerURL string `yaml:"worker_url"`
	// SilenceTimeout is how soon a viewer or an engine that vanished is noticed.
	SilenceTimeout time.Duration `yaml:"silence_timeout"`
	ICE            ICE           `yaml:"ice"`
	Budget         Budget        `yaml:",inline"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Entrance.Defaults()
	s.EntrancePort = 8090
	s.WorkerURL, s.SilenceTimeout = "{scheme}://{host}:{port}", 30*time.Second
	s.ICE.Defaults()
	s.Budget.Defaults()
}

// Validate checks the keys above the apps. Each App has its own Validate.
func (s Settings) Validate() error {
	if s.EntrancePort < 0 || s.EntrancePort > 65535 {
		return fmt.Errorf("entrance_port is %d; give a port up to 65535, or 0 for any", s.EntrancePort)
	}
	for _, name := range s.Names() {
		if !plainName.MatchString(name) {
			return fmt.Errorf("apps has the name %q; use at most 64 letters, digits, - and _, starting with a letter or digit", name)
		}
	}
	if _, ok := s.Apps[s.DefaultApp]; !ok && s.DefaultApp != "" {
		return fmt.Errorf("default_app is %q; name one of the apps [%s]", s.DefaultApp, strings.Join(s.Names(), ", "))
	}
	if s.SilenceTimeout < time.Second {
		return errors.New("silence_timeout must be at least 1s")
	}
	for _, name := range s.Names() {
		if err := s.Budget.Fits(s.Apps[name]); err != nil {
			return fmt.Errorf("apps.%s can never start: %w", name, err)
		}
	}
	_, err := s.Public("http", "worker", "80", "battle-1")
	return err
}

// Public fills in WorkerURL.
func (s Settings) Public(scheme, host, port, node string) (*url.URL, error) {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	text := strings.NewReplacer("{scheme}", scheme, "{host}", host, "{port}", port, "{node}", node).Replace(s.WorkerURL)
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, "{}?#") {
		return nil, errors.New("worker_url must look like https://play.example.com/{host}/{port}, with no query; it may use {scheme}, {host}, {port} and {node}")
	}
	return u, nil
}

// WithoutAppPorts returns the settings of a second worker in one process.
func (s Settings) WithoutAppPorts() Settings {
	s.Apps = maps.Clone(s.Apps)
	for name, app := range s.Apps {
		app.StreamerPort, app.PlayerPort = 0, 0
		s.Apps[name] = app
	}
	return s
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
