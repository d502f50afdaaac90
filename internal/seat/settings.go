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
	// EntrancePort is BattleMgr's port for visitors, which is open only if there are apps; 0 is any free one.
	EntrancePort int `yaml:"entrance_port"`
	// DefaultApp is the app for visitors who name none. If it is empty and there is only one app, they get that.
	DefaultApp string `yaml:"default_app"`
	// Apps are the streamed programs, by a name of up to 64 letters, digits, `-` and `_` that no mode has. Each needs
	// `command`, `streamer_port` or `external.port`.
	Apps map[string]App `yaml:"apps"`

	// WorkerURL is a worker as viewers reach it. It may also use `{node}`. With `https://play.example.com/{host}/{port}`,
	// your proxy strips that prefix and forwards the rest, to your workers only.
	WorkerURL string `yaml:"worker_url"`
	// SilenceTimeout is how soon a viewer or an engine that vanished is closed, at least 1s. Half of it passes between
	// pings, which keep a proxy from closing a quiet socket.
	SilenceTimeout time.Duration `yaml:"silence_timeout"`
	// ICE is the [STUN and TURN servers](stream-workers.md#stun-and-turn) that viewers and engines are given.
	ICE    ICE    `yaml:"ice"`
	Budget Budget `yaml:",inline"`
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
