package battle_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/spec"
)

type hook = battle.Hook[*pb.Round]

func TestAnInvalidModeFailsAtStartAndNamesItsLine(t *testing.T) {
	teams := []int{1, 1}
	with := func(c battle.Config, hooks ...hook) spec.Part { return battle.Define("m", c, hooks...) }
	classes := func(list battle.Classes, hooks ...hook) spec.Part {
		return with(battle.Config{Teams: teams, Classes: list}, hooks...)
	}
	grabAnywhere := battle.OnCall(func(*battle.Battle, *pb.Round, battle.PlayerID, *pb.Grab) error { return nil })

	for want, part := range map[string]spec.Part{
		"a name is":                             battle.Define[*pb.Round]("My.Mode", battle.Config{Teams: teams}),
		"the state must be":                     battle.Define[proto.Message]("m", battle.Config{Teams: teams}),
		"Teams is []":                           with(battle.Config{}),
		"Teams is [1 0]":                        with(battle.Config{Teams: []int{1, 0}}),
		"Teams is [200 200]":                    with(battle.Config{Teams: []int{200, 200}}),
		"TickRate is 1000":                      with(battle.Config{Teams: teams, TickRate: 1000}),
		"TimeLimit is -1ns":                     with(battle.Config{Teams: teams, TimeLimit: -1}),
		"Classes[0] is incomplete":              classes(battle.Classes{nil}),
		"Classes[1] is incomplete":              classes(battle.Classes{coins, battle.Class[*pb.Note]{}}),
		"Classes[2] is incomplete":              classes(battle.Classes{coins, runners, battle.NewClass[*pb.Note](nil)}),
		"two classes hold":                      classes(battle.Classes{coins, battle.NewClass[*pb.Coin](battle.Everyone())}),
		"needs the float fields":                classes(battle.Classes{battle.NewClass[*pb.Note](battle.Within(1))}),
		"give a positive distance":              classes(battle.Classes{battle.NewClass[*pb.Coin](battle.Within(0))}),
		"add that class":                        classes(nil, battle.OnOwnerCall(grab)),
		"OnStart is given twice: at":            classes(nil, battle.OnStart(start), battle.OnStart(start)),
		"coins.v1.TimeUp is given twice":        classes(nil, battle.OnTimer(timeUp), battle.OnTimer(timeUp)),
		"the call coins.v1.Grab is given twice": classes(battle.Classes{runners}, battle.OnOwnerCall(grab), grabAnywhere),
		"hook 1 needs a function":               classes(nil, battle.OnTick[*pb.Round](nil)),
	} {
		_, err := spec.Assemble(part)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mode_test.go:") {
			t.Errorf("got %v, want an error with %q and this file", err, want)
		}
	}
}
