package dedicated

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testenv"
)

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	check(t, valid().Validate())
	for want, change := range map[string]func(*Settings){
		"command is missing":         func(s *Settings) { s.Command = nil },
		"-port={port}":               func(s *Settings) { s.Command = []string{"server", "-port=7777"} },
		"unknown placeholder {Port}": func(s *Settings) { s.Command = []string{"server", "{Port}"} },
		"teams is [1 0]":             func(s *Settings) { s.Teams = []int{1, 0} },
		"at most 256":                func(s *Settings) { s.Teams = []int{200, 200} },
		"slots is 0":                 func(s *Settings) { s.Slots = 0 },
		"slots is 1025":              func(s *Settings) { s.Slots = maxSlots + 1 },
		"warm is 9":                  func(s *Settings) { s.Warm = 9 },
		"start_timeout":              func(s *Settings) { s.StartTimeout = 0 },
		"linger must be":             func(s *Settings) { s.Linger = -1 },
	} {
		s := valid()
		if change(&s); s.Validate() == nil || !strings.Contains(s.Validate().Error(), want) {
			t.Errorf("got %v, want %q", s.Validate(), want)
		}
	}
}

func TestPlaceholdersAreFilledOnce(t *testing.T) {
	got := Launch{Self: "/{port}/m", Port: 7, APIPort: 8}.Expand([]string{"{self}", `{"p":{port}}`, "HttpPort={api_port}"})
	if want := []string{"/{port}/m", `{"p":7}`, "HttpPort=8"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAPortIsGivenOutOnlyWhileNobodyHasIt(t *testing.T) {
	const host = "127.0.0.1"
	free := testenv.FreePort(t)
	ports := Ports{free, free}
	port, release, err := ports.Take(host)
	if check(t, err); port != free {
		t.Fatalf("got port %d of %v", port, ports)
	}
	if _, _, err := ports.Take(host); err == nil {
		t.Error("a port was given out twice before its server had bound it")
	}
	release()
	stranger, err := net.ListenPacket("udp", net.JoinHostPort(host, strconv.Itoa(free)))
	check(t, err)
	if _, _, err := ports.Take(host); err == nil || !strings.Contains(err.Error(), "battle.server_port_min") {
		t.Errorf("taking a port that another program has: %v", err)
	}
	check(t, stranger.Close())
	_, release, err = ports.Take(host)
	check(t, err)
	release()
}
