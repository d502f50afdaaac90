package seat

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Who may take a seat at the entrance.
const (
	AccessOpen  = "open"
	AccessLink  = "link"
	AccessLogin = "login"
)

const minLinkSecret = 32

// Entrance is the part of the `stream` key that BattleMgr reads.
type Entrance struct {
	// EntranceURL is the entrance as visitors reach it, such as `https://play.example.com`, for invitations, signed links
	// and the way back. If it is empty, it is taken from each request.
	EntranceURL string `yaml:"entrance_url"`
	// Access is [who may take a seat](pixel-streaming.md#requiring-a-login-or-a-signed-link): `open` for anyone, `link` with
	// a signed link, or `login` with a password, a player's sign-in or a signed link.
	Access string `yaml:"access"`
	// LinkSecret signs links, and has at least 32 characters. `access: link` needs it, and your own site may hold it too.
	LinkSecret string `yaml:"link_secret"`
	// Passwords are the bcrypt hash of each user's password, from `htpasswd -nB NAME`. The browser asks for the password, so
	// use HTTPS.
	Passwords map[string]string `yaml:"passwords"`
	// CORSOrigins are the sites, such as `https://shop.example.com` or `*`, whose scripts may call `/signallingserver` and
	// the queue's API. Others get 403.
	CORSOrigins []string `yaml:"cors_origins"`
	// StaticRoot is a folder that the entrance serves at `/`, for a queue page's images and styles; empty for none.
	StaticRoot string `yaml:"static_root"`
}

// Defaults sets what holds when nothing is configured.
func (e *Entrance) Defaults() { e.Access = AccessOpen }

// Validate names the first setting that cannot work.
func (e Entrance) Validate() error {
	switch {
	case e.Access != AccessOpen && e.Access != AccessLink && e.Access != AccessLogin:
		return fmt.Errorf("access is %q; give open, link or login", e.Access)
	case (e.Access == AccessLink || e.LinkSecret != "") && len(e.LinkSecret) < minLinkSecret:
		return fmt.Errorf("link_secret needs at least %d characters; make one with `openssl rand -hex 32`", minLinkSecret)
	case e.EntranceURL != "" && !plainURL(e.EntranceURL):
		return errors.New(`entrance_url looks like "https://play.example.com", with no query`)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Passwords)) {
		if _, err := bcrypt.Cost([]byte(e.Passwords[name])); err != nil {
			return fmt.Errorf("passwords.%s is not a bcrypt hash; make one with `htpasswd -nB %[1]s` and give what follows the colon", name)
		}
	}
	for _, origin := range e.CORSOrigins {
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || strings.Contains(origin, "*") || !strings.EqualFold(strings.TrimSuffix(origin, "/"), u.Scheme+"://"+u.Host)) {
			return fmt.Errorf(`%q is not a CORS origin; write it like "https://shop.example.com", or "*" for any`, origin)
		}
	}
	return nil
}

// Strategy chooses among the hosts that have a free seat.
type Strategy string

// The strategies.
const (
	LeastConnections Strategy = "leastConnections"
	RoundRobin       Strategy = "roundRobin"
	Random           Strategy = "random"
)

// UnmarshalText takes a strategy in any letter case, with or without - and _.
func (s *Strategy) UnmarshalText(text []byte) error {
	name := strings.NewReplacer("_", "", "-", "", " ", "").Replace(string(text))
	for _, known := range []Strategy{LeastConnections, RoundRobin, Random} {
		if strings.EqualFold(name, string(known)) {
			*s = known
			return nil
		}
	}
	return errors.New("the strategies are leastConnections, roundRobin and random")
}

// AppEntrance is the part of an app's settings that BattleMgr reads.
type AppEntrance struct {
	// Strategy is `leastConnections`, `roundRobin` or `random`. It chooses among the hosts with a ready instance, if there
	// are any.
	Strategy Strategy `yaml:"strategy"`
	// Queue is how the app's visitors [wait for a seat](pixel-streaming.md#the-queue).
	Queue Queue `yaml:"queue"`
	// Servers is for signalling servers of your own, which [report as to Epic's Matchmaker](matchmaker.md#in-a-cluster).
	Servers Servers `yaml:"external"`
}

// Defaults sets what holds when nothing is configured.
func (a *AppEntrance) Defaults() {
	a.Strategy = LeastConnections
	a.Queue = Queue{Limit: 20_000, PerAddress: 256, PlaceTimeout: 15 * time.Second, TypicalSession: 5 * time.Minute}
	a.Servers = Servers{HeartbeatTimeout: 10 * time.Second, CirrusTimeout: 95 * time.Second, Cooldown: 10 * time.Second}
}

// External tells whether servers report to BattleMgr for this app.
func (a AppEntrance) External() bool { return a.Servers.Port != 0 }

// Queue is how an app's visitors wait.
type Queue struct {
	// Limit is the most places in the queue, at least 1. More visitors get 409.
	Limit int `yaml:"limit"`
	// PerAddress is the most places for one IPv4 address or IPv6 /64, at least 1. More get 429.
	PerAddress int `yaml:"per_address"`
	// PlaceTimeout is how long a place is kept for a visitor who has stopped asking, at least 1s. It may lapse up to a
	// quarter sooner.
	PlaceTimeout time.Duration `yaml:"place_timeout"`
	// TypicalSession is the session length, above 0, from which the estimate of the wait starts. The estimate then follows
	// the last 16 or so sessions.
	TypicalSession time.Duration `yaml:"typical_session"`
	// Page is the file of your own queue page, which is read at start. Empty is the built-in page.
	Page string `yaml:"page"`
}

// Validate names the first setting that cannot work.
func (q Queue) Validate() error {
	switch {
	case q.Limit < 1 || q.PerAddress < 1:
		return errors.New("limit and per_address are at least 1")
	case q.PlaceTimeout < time.Second:
		return errors.New("place_timeout is at least 1s, and should span a few reloads of the queue page")
	case q.TypicalSession <= 0:
		return errors.New("typical_session must be above zero, such as 5m")
	}
	return nil
}

// Servers is how an app's external servers report.
type Servers struct {
	// Port is the app's Matchmaker port, on `node.private_bind`; 0 for none.
	Port int `yaml:"port"`
	// Allow is the addresses and CIDR blocks that may report. `port` needs it, since reports carry no proof of their sender.
	Allow Networks `yaml:"allow"`
	// PublicURL is a server as viewers reach it. It may use `{scheme}`, `{host}`, `{port}` and `{id}`. Empty is
	// `{scheme}://{host}:{port}`.
	PublicURL string `yaml:"public_url"`
	// HeartbeatTimeout is the silence, by BattleMgr's clock, after which a server that reports by POST is Unhealthy. It is
	// above 0.
	HeartbeatTimeout time.Duration `yaml:"heartbeat_timeout"`
	// CirrusTimeout is the silence after which a cirrus, which pings every 30 s, is dropped. It is above 0.
	CirrusTimeout time.Duration `yaml:"cirrus_timeout"`
	// Cooldown is how long a seat that was handed out is held for a viewer who has not yet arrived.
	Cooldown time.Duration `yaml:"cooldown"`
}

// Validate names the first setting that cannot work.
func (s Servers) Validate() error {
	switch {
	case s.Port < 0 || s.Port > 65535:
		return fmt.Errorf("port is %d; give 1 to 65535, such as 9999", s.Port)
	case s.Port != 0 && len(s.Allow) == 0:
		return errors.New(`reports carry no proof of their sender, so allow must list the servers' networks, such as ["10.0.0.0/8"]`)
	case s.HeartbeatTimeout <= 0 || s.CirrusTimeout <= 0:
		return errors.New("heartbeat_timeout and cirrus_timeout must be above zero")
	case s.Cooldown < 0:
		return errors.New("cooldown must be zero or more, such as 10s")
	}
	return CheckServerURL(s.PublicURL)
}

// CheckServerURL refuses a template that ServerURL could not make a URL of.
func CheckServerURL(template string) error {
	if !plainURL(ServerURL(template, "http", "host", "1", "id")) {
		return errors.New(`a server's public URL looks like "https://play.example.com/s/{host}/{port}"; it may use {scheme}, {host}, {port} and {id}`)
	}
	return nil
}

func plainURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")) && !strings.ContainsAny(text, "{}?#@ ")
}

// ServerURL fills in a template, or with none gives the server's own address. The
// result does not end in a slash.
func ServerURL(template, scheme, host, port, id string) string {
	if template == "" {
		template = "{scheme}://{host}:{port}"
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.TrimRight(strings.NewReplacer("{scheme}", scheme, "{host}", host, "{port}", port, "{id}", id).Replace(template), "/")
}
