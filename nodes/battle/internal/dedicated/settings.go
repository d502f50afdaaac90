package dedicated

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/muster/muster/internal/sim"
)

const (
	maxSlots = 1024
	// defaultTimeLimit is for a mode that sets none, so that no battle holds its slot for ever.
	defaultTimeLimit = time.Hour
)

// Settings is the `server` key of a mode.
type Settings struct {
	// Command is the program that a worker starts and its arguments, with `{port}` among its
	// [placeholders](dedicated-servers.md#the-command). No shell reads them.
	Command []string `yaml:"command"`
	// Teams is the size of each team, such as `[5, 5]`; up to 256 players together.
	Teams []int `yaml:"teams"`
	// Slots is the most servers on each worker, 1 to 1024; `battle.capacity` also bounds those in use.
	Slots int `yaml:"slots"`
	// Warm is how many servers without a battle are kept running while slots are free, from 0 to `slots`. The rest start on
	// demand.
	Warm int `yaml:"warm"`
	// Backfill is whether a matched battle wants its free places [filled](dedicated-servers.md#backfill) from the start.
	Backfill bool `yaml:"backfill"`
	// Agones is whether the server may also use [the Agones SDK's REST calls](dedicated-servers.md#agones), which carry no
	// token.
	Agones bool `yaml:"agones"`
	// StartTimeout is how long a new process has to become ready. It is above 0.
	StartTimeout time.Duration `yaml:"start_timeout"`
	// HealthTimeout is how long a ready server may go without a health call before it counts as hung; 0 for no limit.
	HealthTimeout time.Duration `yaml:"health_timeout"`
	// EmptyTimeout ends a battle that has had no player present for this long; 0 is never. With `agones`, it applies only
	// once the server has checked a pass.
	EmptyTimeout time.Duration `yaml:"empty_timeout"`
	// Linger is how long a server may run on after its result, before it is stopped.
	Linger time.Duration `yaml:"linger"`
}

// Defaults sets every field but Command and Teams.
func (s *Settings) Defaults() {
	s.Slots, s.Warm = 8, 1
	s.StartTimeout, s.HealthTimeout, s.EmptyTimeout, s.Linger = 2*time.Minute, 30*time.Second, time.Minute, 10*time.Second
}

// Other braces, as in a JSON argument, are plain text.
var placeholder = regexp.MustCompile(`\{[A-Za-z][A-Za-z0-9_-]*\}`)

// Validate names the first setting that cannot work.
func (s Settings) Validate() error {
	players := 0
	for _, size := range s.Teams {
		players += min(size, sim.MaxPlayers+1)
	}
	switch {
	case len(s.Command) == 0 || s.Command[0] == "":
		return errors.New(`command is missing; give the program and its arguments, such as ["./Server.sh", "-port={port}"]`)
	case len(s.Teams) == 0 || slices.Min(s.Teams) < 1 || players > sim.MaxPlayers:
		return fmt.Errorf("teams is %v; give each team's size, such as [5, 5], with at most %d players together", s.Teams, sim.MaxPlayers)
	case s.Slots < 1 || s.Slots > maxSlots:
		return fmt.Errorf("slots is %d; give 1 to %d", s.Slots, maxSlots)
	case s.Warm < 0 || s.Warm > s.Slots:
		return fmt.Errorf("warm is %d; give 0 to %d, the number of slots", s.Warm, s.Slots)
	case s.StartTimeout <= 0:
		return errors.New("start_timeout must be above zero, such as 2m")
	case min(s.HealthTimeout, s.EmptyTimeout, s.Linger) < 0:
		return errors.New("health_timeout, empty_timeout and linger must be zero or more, such as 30s")
	}
	used, known := placeholder.FindAllString(strings.Join(s.Command, " "), -1), Launch{}.byName()
	for _, name := range used {
		if _, ok := known[name]; !ok {
			return fmt.Errorf("command has the unknown placeholder %s; there are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), " "))
		}
	}
	if !slices.Contains(used, "{port}") {
		return errors.New("command does not tell the server where to listen; add an argument such as -port={port}")
	}
	return nil
}

// Mode is what is played on a kind of server. It is only read.
type Mode struct {
	Settings
	rules     *sim.Mode
	timeLimit time.Duration
}

// NewMode takes valid settings, and fails for a name that no mode can have.
func NewMode(name string, s Settings, timeLimit time.Duration) (*Mode, error) {
	if timeLimit == 0 {
		timeLimit = defaultTimeLimit
	}
	rules := &sim.Mode{
		Name: name, Teams: s.Teams, TickRate: int(time.Second / StepEvery), Bandwidth: sim.MinBandwidth, Backfill: s.Backfill, Remote: true,
		State: (*emptypb.Empty)(nil).ProtoReflect().Type(),
	}
	return &Mode{s, rules, timeLimit}, rules.Validate()
}

// Name is the mode's.
func (m *Mode) Name() string { return m.rules.Name }

// Launch is what one process is told.
type Launch struct {
	Self string
	Slot int
	// Players reach the server at Host and Port, for which it listens on Bind.
	Host, Bind string
	Port       int
	// APIPort is the process's own, on loopback.
	APIPort int
}

func (l Launch) byName() map[string]string {
	return map[string]string{
		"{self}": l.Self, "{slot}": strconv.Itoa(l.Slot), "{bind}": l.Bind, "{port}": strconv.Itoa(l.Port), "{api_port}": strconv.Itoa(l.APIPort),
	}
}

// Expand returns a command with its placeholders filled. What a value holds is not expanded again.
func (l Launch) Expand(command []string) []string {
	values, args := l.byName(), make([]string, len(command))
	for i, arg := range command {
		args[i] = placeholder.ReplaceAllStringFunc(arg, func(name string) string { return values[name] })
	}
	return args
}
