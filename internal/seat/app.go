package seat

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	maxSlots      = 1024
	maxViewers    = 64
	maxValueBytes = 256
)

// App is one streamed program and how each worker runs it.
type App struct {
	AppEntrance `yaml:",inline"`
	// Command is the program that a worker starts and its arguments, with
	// [placeholders](stream-workers.md#supervised-instances). No shell reads them.
	Command []string `yaml:"command"`
	// ReadyProbe is a command, with the same placeholders, that must exit 0 before an instance gets viewers; empty for none.
	// It runs every 0.5 s, for up to 10 s a try, once the instance has dialled in.
	ReadyProbe []string `yaml:"ready_probe"`
	// Dialect is the engine's version, which decides [how it is signalled](stream-workers.md#dialects): `"4.27"`, or `"5.0"`
	// and up.
	Dialect Dialect `yaml:"dialect"`
	// Slots is the most instances on each worker, up to 1024; `battle.capacity` also bounds those in use. 0 is one, or 1024
	// for engines that dial in with dialect 5.2 or later.
	Slots int `yaml:"slots"`
	// Warm is how many unreserved instances are kept running while slots are free, from 0 to `slots`. The rest start on
	// demand.
	Warm int `yaml:"warm"`
	// Reuse is whether the next viewer gets a used process, and not a fresh one.
	Reuse bool `yaml:"reuse"`
	// GPUMemoryMB is how many MB an instance takes of `stream.gpu_memory_mb`.
	GPUMemoryMB int `yaml:"gpu_memory_mb"`
	// BitrateMbps is how many Mbit/s each seat takes of `stream.bandwidth_mbps`, 1 to 1000.
	BitrateMbps int `yaml:"bitrate_mbps"`

	// Viewers is the number of seats on an instance, 1 to 64.
	Viewers int `yaml:"viewers"`
	// GuestInput is whether a guest has input until the host says otherwise.
	GuestInput bool `yaml:"guest_input"`
	// StartTimeout is how long a new process has to become ready. It is above 0.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// ConnectTimeout is how long an unused seat is held, from when its instance is ready. It is above 0.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// ReconnectGrace is how long a seat is held for a viewer who dropped.
	ReconnectGrace time.Duration `yaml:"reconnect_grace"`
	// SessionLimit is how long an instance is held, from its first viewer; 0 for no limit.
	SessionLimit time.Duration `yaml:"session_limit"`
	// IdleTimeout ends a session once none of its viewers has given input for this long; 0 is never. It applies only to
	// pages that [report input](stream-workers.md#your-own-page).
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// IdleWarning is how long before the idle timeout the viewers are warned. It must be shorter than an `idle_timeout` that
	// is set.
	IdleWarning time.Duration `yaml:"idle_warning"`

	// StreamerPort is the port for engines that you start yourself, in place of `command`; 0 for none. It has no TLS and no
	// token.
	StreamerPort int `yaml:"streamer_port"`
	// Allow is the addresses and CIDR blocks that may dial `streamer_port`.
	Allow Networks `yaml:"allow"`
	// PlayerPort is a fixed port for the app's page and its viewers' sockets, at any path; 0 for none.
	PlayerPort int `yaml:"player_port"`
	// RequirePass is whether every viewer needs a pass from the entrance. If not, those from `allow_viewers` get in without
	// one.
	RequirePass bool `yaml:"require_pass"`
	// AllowViewers is the addresses and CIDR blocks of viewers who need no pass once `require_pass` is off; empty is
	// `allow`. They get TURN credentials too.
	AllowViewers Networks `yaml:"allow_viewers"`
	// WebRoot is a folder with [your own player page](stream-workers.md#your-own-page). Empty is the built-in page.
	WebRoot string `yaml:"web_root"`
	// Parameters names the values of a visitor's query that
	// [reach the instance](stream-workers.md#launch-values-and-results). A value over 256 bytes is left out.
	Parameters []string `yaml:"parameters"`
}

// Defaults sets every field but Command.
func (a *App) Defaults() {
	a.AppEntrance.Defaults()
	a.Dialect = Dialect55
	a.Warm, a.Viewers, a.BitrateMbps = 1, 1, 10
	a.RequirePass, a.GuestInput = true, true
	a.StartTimeout = 2 * time.Minute
	a.ConnectTimeout = 10 * time.Second
	a.ReconnectGrace = 10 * time.Second
	a.IdleWarning = 30 * time.Second
	a.Allow = Networks{{netip.MustParsePrefix("127.0.0.0/8")}, {netip.MustParsePrefix("::1/128")}}
}

// DialIn tells whether the operator starts the engines, and not the worker.
func (a App) DialIn() bool { return len(a.Command) == 0 }

// Instances is the most that one worker has. Unless Slots says otherwise, it takes
// as many dial-in engines as Epic's server of that dialect does.
func (a App) Instances() int {
	if a.Slots == 0 && a.DialIn() && a.Dialect >= Dialect52 {
		return maxSlots
	}
	return max(a.Slots, 1)
}

// OpenTo tells whether a viewer at this address needs no pass.
func (a App) OpenTo(addr netip.Addr) bool {
	if len(a.AllowViewers) > 0 {
		return !a.RequirePass && a.AllowViewers.Allows(addr)
	}
	return !a.RequirePass && a.Allow.Allows(addr)
}

// Allowed returns the values that Parameters names. One that is too long is left out.
func (a App) Allowed(query map[string]string) map[string]string {
	values := map[string]string{}
	for _, name := range a.Parameters {
		if value, ok := query[name]; ok && len(value) <= maxValueBytes {
			values[name] = value
		}
	}
	return values
}

// Validate names the first setting that cannot work.
func (a App) Validate() error {
	switch {
	case a.Slots < 0 || a.Slots > maxSlots:
		return fmt.Errorf("slots is %d; give 1 to %d", a.Slots, maxSlots)
	case a.Warm < 0 || a.Warm > a.Instances():
		return fmt.Errorf("warm is %d; give 0 to %d, the number of slots", a.Warm, a.Instances())
	case a.Viewers < 1 || a.Viewers > maxViewers:
		return fmt.Errorf("viewers is %d; give 1 to %d", a.Viewers, maxViewers)
	case a.StartTimeout <= 0:
		return errors.New("start_timeout must be above zero, such as 2m")
	case a.ConnectTimeout <= 0:
		return errors.New("connect_timeout must be above zero, such as 10s")
	case min(a.ReconnectGrace, a.SessionLimit, a.IdleTimeout, a.IdleWarning) < 0:
		return errors.New("reconnect_grace, session_limit, idle_timeout and idle_warning must be zero or more, such as 10s")
	case a.IdleTimeout > 0 && a.IdleWarning >= a.IdleTimeout:
		return fmt.Errorf("idle_warning is %v; it counts back from idle_timeout, so make it shorter than that", a.IdleWarning)
	case a.GPUMemoryMB < 0 || a.BitrateMbps < 1 || a.BitrateMbps > 1000:
		return errors.New("gpu_memory_mb must be zero or more, and bitrate_mbps 1 to 1000")
	case min(a.StreamerPort, a.PlayerPort) < 0 || max(a.StreamerPort, a.PlayerPort) > maxPort:
		return errors.New("streamer_port and player_port are 1 to 65535, or 0 for none")
	case a.DialIn() && len(a.ReadyProbe) > 0:
		return errors.New("ready_probe is for an app with a command")
	case !a.DialIn() && a.StreamerPort != 0:
		return errors.New("give command, for engines that the worker starts, or streamer_port, for engines that dial in; not both")
	case a.DialIn() && (a.External() || a.StreamerPort != 0):
		return nil
	}
	return a.checkCommands()
}

// Network is an address or a CIDR block.
type Network struct{ prefix netip.Prefix }

func (n Network) String() string { return n.prefix.String() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) (err error) {
	if addr, err := netip.ParseAddr(string(text)); err == nil {
		n.prefix = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
		return nil
	}
	if n.prefix, err = netip.ParsePrefix(strings.TrimSpace(string(text))); err != nil {
		return errors.New("expected an address or a block, such as 10.0.0.0/8")
	}
	return nil
}

// Networks is an allow-list.
type Networks []Network

// Allows tells whether addr is in any of the networks.
func (ns Networks) Allows(addr netip.Addr) bool {
	return slices.ContainsFunc(ns, func(n Network) bool { return n.prefix.Contains(addr.Unmap().WithZone("")) })
}
