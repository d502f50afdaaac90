package seat

import (
	"errors"
	"fmt"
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
	Self        string
	StreamerURL string
	Slot        int
}

func (v Values) lookup(name string) (string, bool) {
	switch name {
	case "{self}":
		return v.Self, true
	case "{streamer_url}":
		return v.StreamerURL, true
	case "{slot}":
		return strconv.Itoa(v.Slot), true
	}
	return "", false
}

// Expand returns the app's command with its placeholders filled. What a value
// holds is not expanded again.
func (a App) Expand(v Values) []string {
	args := make([]string, len(a.Command))
	for i, arg := range a.Command {
		args[i] = placeholder.ReplaceAllStringFunc(arg, func(name string) string {
			value, _ := v.lookup(name)
			return value
		})
	}
	return args
}

func checkCommand(command []string) error {
	if len(command) == 0 || command[0] == "" {
		return errors.New(`command is missing; give the program and its arguments, such as ["./Game.sh", "-PixelStreamingURL={streamer_url}"]`)
	}
	for _, arg := range command {
		for _, name := range placeholder.FindAllString(arg, -1) {
			if _, ok := (Values{}).lookup(name); !ok {
				return fmt.Errorf("command has the unknown placeholder %s; there are {self}, {streamer_url} and {slot}", name)
			}
		}
	}
	if !slices.ContainsFunc(command[1:], func(arg string) bool { return strings.Contains(arg, "{streamer_url}") }) {
		return errors.New("command does not tell the instance where to dial; add the argument -PixelStreamingURL={streamer_url}")
	}
	return nil
}
