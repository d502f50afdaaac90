package lobby_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/spec"
)

type text = *wrapperspb.StringValue

func echo(_ *lobby.Context, _, m text) (text, error) { return m, nil }

func TestAMistakeInAGameIsNamedAtStart(t *testing.T) {
	wins := lobby.NewBoard("wins", lobby.Sum)
	for want, parts := range map[string][]spec.Part{
		"Handle for google.protobuf.StringValue is given twice": {lobby.Player(lobby.Handle(echo), lobby.Receive(echo), lobby.Handle(echo))},
		"hook 1 needs a function":                               {lobby.Player(lobby.OnCreate[text](nil))},
		"hook 2 needs a function": {lobby.Player(lobby.Handle(echo),
			lobby.Before(func(*lobby.Context, text, proto.Message) error { return nil }))},
		"the data must be a pointer":  {lobby.Player[proto.Message]()},
		"lobby.Player is given twice": {lobby.Player[text](), lobby.Player[text]()},
		`board "wins" is given twice`: {lobby.Boards(wins, wins.LowestFirst())},
		"a board's name":              {lobby.Boards(lobby.NewBoard("Top 10", lobby.Best))},
		"a board keeps":               {lobby.Boards(lobby.NewBoard("top", 0))},
	} {
		_, err := spec.Assemble(parts...)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "lobby_test.go") {
			t.Errorf("got %q, want %q with the game's line", got, want)
		}
	}
}
