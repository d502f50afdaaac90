package cli

import (
	"encoding"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr"
)

const privateNetworks = "127.0.0.0/8, ::1, 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, fc00::/7"

type matchmakerSettings struct {
	battlemgr.MatchmakerSettings
	https, webserver, logToFile bool
	tls                         front.TLSSettings
	logFile                     string
	logLevel                    slog.Level
}

func matchmakerDefaults() *matchmakerSettings {
	s := &matchmakerSettings{webserver: true}
	s.Entrance.Defaults()
	s.App.Defaults()
	s.Admin.Defaults()
	s.HTTPPort, s.HTTPSPort, s.App.Servers.Port = 80, 443, 9999
	s.AdminBind, s.AnyAdminPort = loopback, true
	s.Entrance.CORSOrigins = []string{"*"}
	s.tls.CertFile, s.tls.KeyFile = filepath.Join("certificates", "client-cert.pem"), filepath.Join("certificates", "client-key.pem")
	_ = s.setAllow(privateNetworks) // they are well-formed
	return s
}

// option is one key of the file, and one flag. A list is written with commas.
type option struct {
	name, help string
	set        func(value string) error
}

func (s *matchmakerSettings) options() []option {
	servers, queue := &s.App.Servers, &s.App.Queue
	return []option{
		{"HttpPort", "for visitors (80)", setPort(&s.HTTPPort)},
		{"MatchmakerPort", "for servers' reports (9999)", setPort(&servers.Port)},
		{"UseHTTPS", "serve visitors over TLS, and redirect HttpPort there (false)", setBool(&s.https)},
		{"HttpsPort", "for visitors, with UseHTTPS (443)", setPort(&s.HTTPSPort)},
		{"HTTPSCertFile", "(certificates/client-cert.pem)", setString(&s.tls.CertFile)},
		{"HTTPSKeyFile", "(certificates/client-key.pem)", setString(&s.tls.KeyFile)},
		{"EnableWebserver", "serve the files of html/custom, or else html/sample (true)", setBool(&s.webserver)},
		{"QueuePage", "the waiting page's template (queue/queue.html in that folder, or a built-in one)", setString(&queue.Page)},
		{"LogToFile", "also log to logs/matchmaker.log (false)", setBool(&s.logToFile)},
		{"LogFile", "also log to this file", setString(&s.logFile)},
		{"LogLevel", "debug, info, warn or error (info)", s.setLogLevel},
		{"CorsAllowedOrigins", "sites whose scripts may ask for a server (*)", setList(&s.Entrance.CORSOrigins)},
		{"Strategy", "leastConnections, roundRobin or random (leastConnections)", setText(&s.App.Strategy)},
		{"HeartbeatTimeout", "ms of silence after which a POSTing server is unhealthy (10000)", setMillis(&servers.HeartbeatTimeout, 1)},
		{"CirrusTimeout", "ms of silence after which a cirrus is dropped (95000)", setMillis(&servers.CirrusTimeout, 1)},
		{"CooldownPeriod", "ms for which a seat that was handed out is not offered again (10000)", setMillis(&servers.Cooldown, 0)},
		{"PlaceTimeout", "ms for which a place is kept for a visitor who stopped asking (15000)", setMillis(&queue.PlaceTimeout, 1000)},
		{"TypicalSession", "ms that a session is taken to last, until some have ended (300000)", setMillis(&queue.TypicalSession, 1)},
		{"MaxWaiting", "places in the queue (20000)", setInt(&queue.Limit, 1, math.MaxInt32)},
		{"MaxWaitingPerAddress", "places for one address (256)", setInt(&queue.PerAddress, 1, math.MaxInt32)},
		{"Allow", "networks that may report (loopback and private ones)", s.setAllow},
		{"PublicUrl", "where viewers reach a server ({scheme}://{host}:{port})", setString(&servers.PublicURL)},
		{"EntranceUrl", "where visitors reach this matchmaker, behind a proxy", setString(&s.Entrance.EntranceURL)},
		{"TrustedProxies", "proxies whose X-Forwarded-For is believed", setList(&s.Front.TrustedProxies)},
		{"Access", "open, link or login (open)", setString(&s.Entrance.Access)},
		{"LinkSecret", "signs links", setString(&s.Entrance.LinkSecret)},
		{"Passwords", "USER:BCRYPT_HASH for each login", s.setPasswords},
		{"Bind", "the address to listen on (all)", setString(&s.Bind)},
		{"AdminPort", "for the page of hosts and the metrics (7190, or any if that is taken)", func(value string) error {
			s.AnyAdminPort = false
			return setPort((*int)(&s.Admin.Port))(value)
		}},
		{"AdminBind", "the address of that port (127.0.0.1)", setString(&s.AdminBind)},
		{"AdminToken", "its password (a new one at each start)", setString(&s.Admin.Token)},
	}
}

// fold makes HttpPort, httpPort and http-port one name.
func fold(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(strings.TrimSpace(name)))
}

// assignment is a value for a key, and where it was written.
type assignment struct{ place, key, value string }

func (s *matchmakerSettings) assign(a assignment) error {
	var names []string
	for _, o := range s.options() {
		if fold(o.name) != fold(a.key) {
			names = append(names, o.name)
		} else if strings.ContainsAny(a.value, curlyQuotes) && strings.Trim(a.value, curlyQuotes) != a.value {
			return fmt.Errorf("%s%s: %w", a.place, o.name, errCurly)
		} else if err := o.set(strings.TrimSpace(a.value)); err != nil {
			return fmt.Errorf("%s%s: %w", a.place, o.name, err)
		} else {
			return nil
		}
	}
	return fmt.Errorf("%s%.40s is not a setting; the nearest is %s, and `muster matchmaker --help` lists all", a.place, a.key, config.Nearest(a.key, names))
}

// loadMatchmaker reads the defaults, then the file, then the flags.
func loadMatchmaker(args []string) (*matchmakerSettings, error) {
	flags, err := parseEpicFlags(args)
	if err != nil {
		return nil, err
	}
	file, named := "config.json", false
	flags = slices.DeleteFunc(flags, func(a assignment) bool {
		if fold(a.key) != "configfile" && fold(a.key) != "config" {
			return false
		}
		file, named = a.value, true
		return true
	})
	keys, err := readEpicConfig(file)
	if err != nil && (named || !errors.Is(err, os.ErrNotExist)) {
		return nil, err
	}
	s := matchmakerDefaults()
	var faults []error
	for _, a := range append(keys, flags...) {
		faults = append(faults, s.assign(a))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	s.complete()
	return s, errors.Join(s.Entrance.Validate(), s.App.Servers.Validate(), s.Admin.Validate())
}

// complete finds what Epic's Matchmaker would in the working folder.
func (s *matchmakerSettings) complete() {
	if s.https {
		s.Front.TLS = s.tls
	}
	if s.logToFile && s.logFile == "" {
		s.logFile = filepath.Join("logs", "matchmaker.log")
	}
	for _, folder := range []string{filepath.Join("html", "custom"), filepath.Join("html", "sample")} {
		if _, err := os.Stat(folder); err != nil {
			continue
		}
		page := filepath.Join(folder, "queue", "queue.html")
		if _, err := os.Stat(page); err == nil && s.App.Queue.Page == "" {
			s.App.Queue.Page = page
		}
		if s.webserver {
			s.Entrance.StaticRoot = folder
		}
		return
	}
}

// parseEpicFlags reads `--Key value`, `--Key=value`, and a bare `--Key` as true.
func parseEpicFlags(args []string) (flags []assignment, err error) {
	for i := 0; i < len(args); i++ {
		key, isFlag := strings.CutPrefix(args[i], "--")
		if !isFlag {
			return nil, fmt.Errorf("argument %d is not a flag; write `--Key value`, and see `muster matchmaker --help`", i+1)
		}
		key, value, joined := strings.Cut(key, "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
			i++
			value = args[i]
		} else if !joined {
			value = "true"
		}
		flags = append(flags, assignment{"--", key, value})
	}
	return flags, nil
}

func setString(to *string) func(string) error {
	return func(value string) error {
		*to = value
		return nil
	}
}

func setText(to encoding.TextUnmarshaler) func(string) error {
	return func(value string) error { return to.UnmarshalText([]byte(value)) }
}

func splitItems(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

func setList(to *[]string) func(string) error {
	return func(value string) error {
		*to = splitItems(value)
		return nil
	}
}

func setBool(to *bool) func(string) error {
	return func(value string) (err error) {
		if *to, err = strconv.ParseBool(strings.ToLower(value)); err != nil {
			return errors.New("expected true or false")
		}
		return nil
	}
}

func setInt(to *int, least, most int) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseFloat(value, 64) // JSON may write 90 as 90.0 or 9e1
		if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		*to = int(n)
		return nil
	}
}

func setPort(to *int) func(string) error { return setInt(to, 0, math.MaxUint16) }

func setMillis(to *time.Duration, least int) func(string) error {
	return func(value string) error {
		var ms int
		if d, err := time.ParseDuration(value); err == nil {
			value = strconv.FormatInt(d.Milliseconds(), 10)
		}
		if err := setInt(&ms, least, math.MaxInt32)(value); err != nil {
			return fmt.Errorf("%w, in milliseconds", err)
		}
		*to = time.Duration(ms) * time.Millisecond
		return nil
	}
}

func (s *matchmakerSettings) setAllow(value string) error {
	items := splitItems(value)
	s.App.Servers.Allow = make(seat.Networks, len(items))
	for i, item := range items {
		if err := s.App.Servers.Allow[i].UnmarshalText([]byte(item)); err != nil {
			return err
		}
	}
	return nil
}

func (s *matchmakerSettings) setPasswords(value string) error {
	s.Entrance.Passwords = map[string]string{}
	for _, item := range splitItems(value) {
		user, hash, ok := strings.Cut(item, ":")
		if !ok {
			return errors.New("expected USER:HASH, as `htpasswd -nB USER` prints it")
		}
		s.Entrance.Passwords[user] = hash
	}
	return nil
}

// setLogLevel also takes the names that Node.js loggers use.
func (s *matchmakerSettings) setLogLevel(value string) error {
	switch strings.ToLower(value) {
	case "trace", "verbose", "silly", "http":
		value = "debug"
	case "warning":
		value = "warn"
	case "fatal":
		value = "error"
	}
	if s.logLevel.UnmarshalText([]byte(value)) != nil {
		return errors.New("expected debug, info, warn or error")
	}
	return nil
}
