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
	// Command is the template of the program and its arguments. No shell reads it.
	Command []string `yaml:"command"`
	// ReadyProbe is a command that must succeed before an instance gets viewers.
	ReadyProbe []string `yaml:"ready_probe"`
	Dialect    Dialect  `yaml:"dialect"`
	// Slots is 0 when it is not set; see Instances.
	Slots int `yaml:"slots"`
	// Warm is how many unreserved instances are kept running, as far as slots are free.
	Warm int `yaml:"warm"`
	// Reuse gives a used process to the next viewer.
	Reuse bool `yaml:"reuse"`
	// GPUMemoryMB is what an instance takes of the Budget, and BitrateMbps what each seat does.
	GPUMemoryMB int `yaml:"gpu_memory_mb"`
	BitrateMbps int `yaml:"bitrate_mbps"`

	// Viewers is the number of seats on an instance.
	Viewers int `yaml:"viewers"`
	// GuestInput is whether a guest has input until the host says otherwise.
	GuestInput bool `yaml:"guest_input"`
	// StartTimeout is how long a new process has to become ready.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// ConnectTimeout is how long a seat waits for its viewer, once the instance is ready.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// ReconnectGrace is how long a seat is held for a viewer who dropped.
	ReconnectGrace time.Duration `yaml:"reconnect_grace"`
	// SessionLimit and IdleTimeout are 0 for none.
	SessionLimit time.Duration `yaml:"session_limit"`
	IdleTimeout  time.Duration `yaml:"idle_timeout"`
	// IdleWarning is how long before IdleTimeout the viewers are warned.
	IdleWarning time.Duration `yaml:"idle_warning"`

	// StreamerPort takes engines that the operator starts, from the addresses in Allow.
	StreamerPort int      `yaml:"streamer_port"`
	Allow        Networks `yaml:"allow"`
	// PlayerPort is a fixed port for the app's page and viewers.
	PlayerPort int `yaml:"player_port"`
	// RequirePass may be turned off for viewers from AllowViewers, or else from Allow.
	RequirePass  bool     `yaml:"require_pass"`
	AllowViewers Networks `yaml:"allow_viewers"`
	// WebRoot is a folder that is served in place of the built-in page.
	WebRoot string `yaml:"web_root"`
	// Parameters names the values of a visitor's query that reach the instance.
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
