package seat

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LoopbackVariable is set to 1 in an instance's environment when its worker is
// published on loopback. The stand-in then keeps its media there too.
const LoopbackVariable = "STREAM_LOOPBACK_ONLY"

// Other braces, as in a JSON argument, are plain text.
var placeholder = regexp.MustCompile(`\{[A-Za-z][A-Za-z0-9_-]*\}`)

// Values fills a command's placeholders.
type Values struct {
	Share
	Self                   string
	StreamerURL, ResultURL string
	// StreamerPort is a loopback port of the instance's own, for an engine that takes no URL.
	StreamerPort int
	Slot         int
}

func (v Values) byName() map[string]string {
	return map[string]string{
		"{self}": v.Self, "{streamer_url}": v.StreamerURL, "{streamer_port}": strconv.Itoa(v.StreamerPort), "{result_url}": v.ResultURL,
		"{slot}": strconv.Itoa(v.Slot), "{gpu}": v.GPU, "{min_port}": strconv.Itoa(v.MinPort), "{max_port}": strconv.Itoa(v.MaxPort),
	}
}

// Expand returns a command with its placeholders filled. What a value holds is not
// expanded again.
func (v Values) Expand(command []string) []string {
	values, args := v.byName(), make([]string, len(command))
	for i, arg := range command {
		args[i] = placeholder.ReplaceAllStringFunc(arg, func(name string) string { return values[name] })
	}
	return args
}

// NeedsOwnPort tells whether the command uses {streamer_port}.
func (a App) NeedsOwnPort() bool { return a.uses("{streamer_port}") }

func (a App) uses(name string) bool {
	return slices.ContainsFunc(a.Command, func(arg string) bool { return strings.Contains(arg, name) })
}

func (a App) checkCommands() error {
	if len(a.Command) == 0 || a.Command[0] == "" {
		return errors.New(`command is missing; give the program and its arguments, such as ["./Game.sh", "-PixelStreamingURL={streamer_url}"], ` +
			"or set streamer_port for engines that dial in")
	}
	known := Values{}.byName()
	for _, arg := range slices.Concat(a.Command, a.ReadyProbe) {
		for _, name := range placeholder.FindAllString(arg, -1) {
			if _, ok := known[name]; !ok {
				return fmt.Errorf("a command has the unknown placeholder %s; there are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), " "))
			}
		}
	}
	if !a.uses("{streamer_url}") && !a.NeedsOwnPort() {
		return errors.New("command does not tell the instance where to dial; add the argument -PixelStreamingURL={streamer_url}")
	}
	return nil
}

// Hook is a game's handler for the battles of one app.
type Hook[F any] struct {
	App    string
	Handle F
}
