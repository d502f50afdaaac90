package config_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/config"
)

type settings struct {
	Cluster   cluster `yaml:"cluster"`
	ZooKeeper struct {
		Servers        []string      `yaml:"servers"`
		SessionTimeout time.Duration `yaml:"session_timeout"`
	} `yaml:"zookeeper"`
	Login struct {
		door  `yaml:",inline"`
		Share float64 `yaml:"share"`
	} `yaml:"login"`
	Apps    map[string]app `yaml:"apps"`
	Level   slog.Level     `yaml:"level"`
	Ignored string         `yaml:"-"`
}

type cluster struct {
	Name   string   `yaml:"name"`
	Secret []string `yaml:"secret"`
}

func (c cluster) Validate() error {
	if c.Name == "careless" {
		return fmt.Errorf("bad secret %v", c.Secret)
	}
	return nil
}

type door struct {
	Port     int    `yaml:"port"`
	HTTPPort uint16 `yaml:"http_port"`
}

var errPort = errors.New("port is negative")

func (d door) Validate() error {
	if d.Port < 0 {
		return errPort
	}
	return nil
}

type app struct {
	Command   []string      `yaml:"command"`
	Dialect   string        `yaml:"dialect"`
	Slots     int           `yaml:"slots"`
	TimeLimit time.Duration `yaml:"time_limit"`
	Open      *bool         `yaml:"open"`
}

func (a *app) Defaults() { a.Slots = 1 }

func (a *app) Validate() error {
	if a.Slots < 1 {
		return errors.Join(errors.New("no slots"), errors.New("so no seats"))
	}
	return nil
}

func defaults() settings {
	var s settings
	s.Cluster.Name, s.Login.Port, s.ZooKeeper.Servers = "default", 7100, []string{"default:2181"}
	return s
}

// load reads the text as a file, and names it f in errors.
func load(t *testing.T, text string, s config.Sources) (settings, error) {
	t.Helper()
	s.File = filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(s.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got := defaults()
	if err := config.Load(&got, s); err != nil {
		return got, errors.New(strings.ReplaceAll(err.Error(), s.File, "f"))
	}
	return got, nil
}

func wantSettings(t *testing.T, text string, s config.Sources, edit func(*settings)) {
	t.Helper()
	want := defaults()
	edit(&want)
	if got, err := load(t, text, s); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q %+v:\n got %+v, %v\nwant %+v", text, s, got, err, want)
	}
}

// wantFaults expects one line for each of want, starting with it.
func wantFaults(t *testing.T, text string, s config.Sources, want ...string) {
	t.Helper()
	_, err := load(t, text, s)
	if err == nil || !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, strings.HasPrefix) {
		t.Errorf("%.80q %.80q %.80q:\n got %v\nwant %s", text, s.Env, s.Set, err, strings.Join(want, "\n"))
	}
}

func env(entries ...string) config.Sources   { return config.Sources{Env: entries} }
func set(arguments ...string) config.Sources { return config.Sources{Set: arguments} }

func TestEachSourceOverridesTheOneBefore(t *testing.T) {
	wantSettings(t, "login: {http_port: 1, share: 1}\nlevel: warn\nzookeeper: {session_timeout: 1s}", config.Sources{
		Env: []string{"HOME=/", "MUSTER_LOGIN_HTTP_PORT=2", "MUSTER_ZOOKEEPER_SESSION_TIMEOUT=2s", "MUSTER_CLUSTER_NAME=", "MUSTER_CLUSTER_SECRET=a=b\n"},
		Set: []string{"login.http_port=9", "login.http_port=3"},
	}, func(s *settings) {
		s.Login.HTTPPort, s.Login.Share, s.Level, s.ZooKeeper.SessionTimeout = 3, 1, slog.LevelWarn, 2*time.Second
		s.Cluster.Secret = []string{"a=b"}
	})
}

func TestVariablesAndSetReachIntoMaps(t *testing.T) {
	wantSettings(t, "apps:\n  Show-Room: {dialect: a}\n  bare:\n", config.Sources{
		Env: []string{"MUSTER_APPS_SHOW_ROOM_SLOTS=4", "MUSTER_APPS_FREE_FOR_ALL_TIME_LIMIT=8s"},
		Set: []string{"apps.v1.2.open=no", "apps.Show-Room.time_limit=1m"},
	}, func(s *settings) {
		s.Apps = map[string]app{
			"Show-Room":    {Dialect: "a", Slots: 4, TimeLimit: time.Minute},
			"bare":         {Slots: 1},
			"free_for_all": {Slots: 1, TimeLimit: 8 * time.Second},
			"v1.2":         {Slots: 1, Open: new(false)},
		}
	})
}

func TestAListOnOneLineReplacesTheList(t *testing.T) {
	for text, want := range map[string][]string{
		"a:1,b:2":                  {"a:1", "b:2"},
		" [a:1, b:2,] ":            {"a:1", "b:2"},
		`["a,b", 'c\d', ""]`:       {"a,b", `c\d`, ""},
		"[::1]:2181":               {"[::1]:2181"},
		"[{self}, u@tcp(h)/d?x=y]": {"{self}", "u@tcp(h)/d?x=y"},
		"[]":                       {},
		"":                         {},
	} {
		wantSettings(t, "", set("zookeeper.servers="+text), func(s *settings) { s.ZooKeeper.Servers = want })
	}
	for _, text := range []string{"a,,b", `a,"b`, "a,'b' c", "a, “b”"} {
		wantFaults(t, "", set("zookeeper.servers="+text), "--set: zookeeper.servers: item 2: ")
	}
}

func TestKubernetesServiceVariablesAreIgnored(t *testing.T) {
	var entries []string
	for _, service := range []string{"MUSTER", "MUSTER_LOGIN", "MUSTER_LOGIN_HTTP", "MUSTER_X"} {
		for _, rest := range []string{
			"_SERVICE_HOST=10.0.0.1", "_SERVICE_PORT=7100", "_SERVICE_PORT_GAME_TCP=7100", "_PORT=tcp://10.0.0.1:7100",
			"_PORT_7100_TCP=tcp://10.0.0.1:7100", "_PORT_7100_TCP_PROTO=tcp", "_PORT_7100_UDP_PORT=7100", "_PORT_7100_TCP_ADDR=10.0.0.1",
		} {
			entries = append(entries, service+rest)
		}
	}
	wantSettings(t, "", env(entries...), func(*settings) {})
	wantSettings(t, "", env("MUSTER_LOGIN_PORT=1"), func(s *settings) { s.Login.Port = 1 })
}

func TestAnUnknownKeyNamesTheNearestKnownOne(t *testing.T) {
	const nearest = ": unknown key; the nearest known one is "
	for text, want := range map[string]string{
		"zookeper:\n  servers: [a]":     "f:1: zookeper" + nearest + "zookeeper",
		"zookeeper:\n  timeout: 1s":     "f:2: zookeeper.timeout" + nearest + "zookeeper.session_timeout",
		"login:\n  httpPort: 1":         "f:2: login.httpPort" + nearest + "login.http_port",
		"apps:\n  a:\n    solts: 1":     "f:3: apps.a.solts" + nearest + "apps.a.slots",
		"zookeeper:\nservers: [a]":      "f:2: servers" + nearest + "zookeeper.servers, so check the indentation",
		"cluster:\n  login:\n    port:": "f:2: cluster.login" + nearest + "login, so check the indentation",
		"login.port: 1":                 "f:1: login.port: unknown key; in a file, write each part",
	} {
		wantFaults(t, text, config.Sources{}, want)
	}
	for key, want := range map[string]string{
		"login.prot": "login.port", "apps.duel.timelimit": "apps.duel.time_limit", "secret": "cluster.secret",
		"login": "login.port", "login.port.x": "login.port", "apps.duel": "apps.duel.",
	} {
		wantFaults(t, "", set(key+"=1"), "--set: "+key+nearest+want)
	}
	for name, want := range map[string]string{
		"MUSTER_CLUSTER_SECERT": "MUSTER_CLUSTER_SECRET", "MUSTER_SECRET": "MUSTER_CLUSTER_SECRET",
		"MUSTER_APPS_A_B_TIMELIMIT": "MUSTER_APPS_A_B_TIME_LIMIT", "MUSTER_": "MUSTER_",
	} {
		wantFaults(t, "", env(name+"=1"), name+": unknown variable; the nearest known one is "+want)
	}
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	wantFaults(t, `zookeeper:
  session_timeout: 4
login:
  port: 1.5
  http_port: 70000
  share: half
  port: 2
cluster: [a]
apps:
  a: {open: maybe, time_limit: soon, slots: 0, dialect: [a], command: [{self}, ~]}
`, config.Sources{Env: []string{"MUSTER_LEVEL=loud"}, Set: []string{"login.port=-1", "login.port"}},
		"f:2: zookeeper.session_timeout: the duration has no unit; add one",
		"f:7: login.port: the key is already on line 4",
		"f:4: login.port: expected a whole number",
		"f:5: login.http_port: the number is out of range",
		"f:6: login.share: expected a number",
		"f:8: cluster: expected a section with keys such as cluster.name, not a list",
		"f:10: apps.a.open: expected true or false",
		"f:10: apps.a.time_limit: expected a duration",
		"f:10: apps.a.dialect: expected text",
		"f:10: apps.a.command[0]: expected text; if the brackets are part of the value, put it in quotes",
		"f:10: apps.a.command[1]: the item is empty",
		"MUSTER_LEVEL: level: ",
		"--set number 2: expected key=value",
		"login: port is negative",
		"apps.a: no slots",
		"apps.a: so no seats",
	)
}

func TestAValidationErrorCanBeMatched(t *testing.T) {
	if err := config.Load(new(defaults()), set("login.port=-1")); !errors.Is(err, errPort) {
		t.Errorf("got %v", err)
	}
}

func TestNoErrorShowsASecret(t *testing.T) {
	const secret = "hunter2hunter2"
	check := func(text string, s config.Sources) {
		t.Helper()
		if _, err := load(t, text, s); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q %+v: %v", text, s, err)
		}
	}
	for _, line := range []string{
		"secert: %s", "secret:%s", "secret: *%s", "secret: &%s", "secret: !%s", "secret: !!%s", "secret: @%s", "secret: “%s”", `secret: "%s`,
		"secret: {%s}", "secret: [&%s]", "{secret:%s}", "{secret %s}", "{name: careless, secret: %s}",
	} {
		check("cluster:\n  "+fmt.Sprintf(line, secret), config.Sources{})
	}
	for _, argument := range []string{secret, "cluster.secret:" + secret + "==", "cluster=" + secret, "login.port=" + secret, "cluster.secret='" + secret} {
		check("", set(argument))
	}
	check("", env("MUSTER_SECRET="+secret))
	check("cluster: {name: careless}", env("MUSTER_CLUSTER_SECRET=other,"+secret))
}

func TestKeysListsEverySetting(t *testing.T) {
	want := strings.Fields(`cluster.name cluster.secret cluster.secret_file zookeeper.servers zookeeper.session_timeout login.port login.http_port login.share
		apps.NAME.command apps.NAME.dialect apps.NAME.slots apps.NAME.time_limit apps.NAME.open level`)
	if got := config.Keys(&settings{}); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
