package directory

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/internal/config"
)

// Settings is the `redis` key.
type Settings struct {
	// URL is `redis://HOST:PORT/DB`, `rediss://` for TLS, or `redis+sentinel://MASTER/DB` for the
	// master of that name at `redis.sentinel.servers`. `USER:PASSWORD@` may follow the slashes.
	URL string `yaml:"url" secret:"true"`
	// Username is an ACL user, for a URL that holds no password.
	Username string `yaml:"username"`
	// Password is for a URL that holds none. It needs no escaping.
	Password string `yaml:"password"`
	// TLS holds for Redis, its Sentinels and `battle.checkpoint.redis` alike.
	TLS config.TLS `yaml:"tls"`
	// Sentinel is for a `redis+sentinel://` URL.
	Sentinel *SentinelSettings `yaml:"sentinel"`
}

// SentinelSettings is the `redis.sentinel` key.
type SentinelSettings struct {
	// Servers are the `HOST:PORT` of every Sentinel.
	Servers []string `yaml:"servers"`
	// Username is an ACL user of the Sentinels.
	Username string `yaml:"username"`
	// Password is the Sentinels' own, if they ask for one.
	Password string `yaml:"password"`
}

// Validate refuses malformed addresses.
func (s SentinelSettings) Validate() error {
	for i, server := range s.Servers {
		host, port, err := net.SplitHostPort(server)
		if number, _ := strconv.Atoi(port); err != nil || host == "" || strings.ContainsAny(host, ", /@") || number < 1 || number > 65535 {
			return fmt.Errorf("servers[%d] must be one HOST:PORT, such as 10.0.0.2:26379", i)
		}
	}
	if s.Username != "" && s.Password == "" {
		return errors.New("username needs a password")
	}
	return nil
}

// Validate refuses keys that contradict each other. It allows an empty URL, which is an
// error only for a command that needs Redis.
func (s Settings) Validate() error {
	if s.URL == "" {
		return nil
	}
	options, master, err := parseURL(s.URL)
	switch {
	case err != nil:
		return fmt.Errorf("url %w", err)
	case options.Password != "" && s.Password != "":
		return errors.New("url holds a password and password is set too; keep one of the two")
	case s.Username != "" && options.Password == "" && s.Password == "":
		return errors.New("username needs a password")
	case master == "" && len(s.sentinels()) > 0:
		return errors.New("with sentinel.servers, url must name their master, as in redis+sentinel://mymaster/0")
	case master != "" && len(s.sentinels()) == 0:
		return errNoSentinels
	}
	return nil
}

var errNoSentinels = errors.New("a redis+sentinel:// URL needs redis.sentinel.servers")

func (s Settings) sentinels() []string {
	if s.Sentinel == nil {
		return nil
	}
	return s.Sentinel.Servers
}

// At returns the settings of another server that shares these credentials, authorities and Sentinels.
func (s Settings) At(url string) Settings {
	s.URL = url
	return s
}

// errURL repeats no part of the text: in a malformed one, any part may be the password.
var errURL = errors.New("must look like redis://HOST:6379/0, rediss://HOST:6379/0 or redis+sentinel://MASTER/0; " +
	"give a password with other characters than letters and digits in redis.password")

// parseURL also returns the master's name, if the URL is one for Sentinel.
func parseURL(text string) (options *redis.Options, master string, err error) {
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || strings.Contains(text, "#") || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, "", errURL
	}
	if scheme, ok := strings.CutSuffix(u.Scheme, "+sentinel"); ok {
		if u.Scheme, master = scheme, u.Host; master == "" || strings.Contains(master, ":") {
			return nil, "", errors.New("names the master after redis+sentinel://, with no port; the Sentinels go in redis.sentinel.servers")
		}
	}
	if options, err = redis.ParseURL(u.String()); err != nil {
		return nil, "", errURL
	}
	return options, master, nil
}

// optionsOf returns where and how to connect. Their TLSConfig leaves the name to each dial.
func optionsOf(s Settings) (options *redis.Options, master string, err error) {
	if options, master, err = parseURL(s.URL); err != nil {
		return nil, "", fmt.Errorf("redis.url %w", err)
	}
	if master != "" && len(s.sentinels()) == 0 {
		return nil, "", errNoSentinels
	}
	if options.Password == "" {
		options.Username, options.Password = cmp.Or(options.Username, s.Username), s.Password
	}
	if options.TLSConfig != nil {
		options.TLSConfig.ServerName = ""
	}
	var own *tls.Config
	own, err = s.TLS.Client("redis.tls")
	options.TLSConfig = cmp.Or(own, options.TLSConfig)
	return options, master, err
}
