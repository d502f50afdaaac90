package directory

import (
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
)

func TestARoundDoesNotWaitForASentinelThatNeverAnswers(t *testing.T) {
	ss := &sentinels{name: "game"}
	ss.last.Store(new(verdict))
	for _, silent := range []bool{false, true, false} {
		fake := miniredis.RunT(t)
		check(t, fake.Server().Register("SENTINEL", func(peer *server.Peer, _ string, args []string) {
			switch {
			case silent:
				<-t.Context().Done()
			case args[0] == "master":
				peer.WriteStrings([]string{"config-epoch", "7"})
			default:
				peer.WriteStrings([]string{"127.0.0.1", "1"})
			}
		}))
		c := newClient(&redis.Options{Addr: fake.Addr(), ReadTimeout: -1})
		t.Cleanup(func() { _ = c.Close() })
		ss.clients = append(ss.clients, c)
	}
	if got := ss.round(t.Context()); got != (verdict{master: master{"127.0.0.1:1", 7}, confirmed: true}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheLatestFailoverDecidesTheMaster(t *testing.T) {
	a0, a1, b2, c2 := master{"a", 0}, master{"a", 1}, master{"b", 2}, master{"c", 2}
	for name, c := range map[string]struct {
		was     master
		answers []master
		want    verdict
	}{
		"all agree":                     {master{}, []master{a0, a0, a0}, verdict{master: a0, confirmed: true}},
		"one is enough to start":        {master{}, []master{a0}, verdict{master: a0}},
		"one knows of a failover":       {a1, []master{a1, b2, a1}, verdict{master: b2}},
		"most know of it":               {a1, []master{b2, a1, b2}, verdict{master: b2, confirmed: true}},
		"none answers":                  {b2, nil, verdict{master: b2}},
		"only one that is behind does":  {b2, []master{a1}, verdict{master: b2}},
		"they have been set up anew":    {b2, []master{a0, a0}, verdict{master: a0, confirmed: true}},
		"they differ in the same epoch": {a1, []master{c2, b2, b2}, verdict{master: b2, confirmed: true}},
	} {
		if got := decide(c.was, c.answers, 3); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestSettingsThatCannotWorkAreNamedWithoutTheirPasswords(t *testing.T) {
	sentinel := &SentinelSettings{Servers: []string{"127.0.0.1:26379"}}
	for _, c := range []struct {
		Settings
		want string
	}{
		{Settings{URL: "redis://:hunter2/x@127.0.0.1"}, "must look like"},
		{Settings{URL: "redis://:1/hunter2@127.0.0.1"}, "must look like"},
		{Settings{URL: "redis://:1#hunter2@127.0.0.1"}, "must look like"},
		{Settings{URL: "redis://:1?hunter2@127.0.0.1"}, "must look like"},
		{Settings{URL: "redis://:%hunter2@127.0.0.1"}, "must look like"},
		{Settings{URL: "redis://:hunter2@127.0.0.1", Password: "hunter2"}, "keep one"},
		{Settings{URL: "redis://127.0.0.1", Username: "muster"}, "needs a password"},
		{Settings{URL: "redis://127.0.0.1", Sentinel: sentinel}, "must name their master"},
		{Settings{URL: "redis+sentinel://127.0.0.1:26379", Sentinel: sentinel}, "with no port"},
		{Settings{URL: "redis+sentinel://game"}, "needs redis.sentinel.servers"},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", c.URL, err)
		}
	}
}

func TestAURLKeepsItsOwnCredentials(t *testing.T) {
	shared := Settings{Username: "user", Password: "shared"}
	for url, want := range map[string]string{"redis://h": "user shared", "redis://ann@h": "ann shared", "redis://:own@h": " own", "redis://ann:own@h": "ann own"} {
		options, _, err := optionsOf(shared.At(url))
		check(t, err)
		if got := options.Username + " " + options.Password; got != want {
			t.Errorf("%s signs in as %q", url, got)
		}
	}
}
