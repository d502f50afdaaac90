// Race is a game whose one mode is the stream app "showroom".
package main

import (
	"encoding/json"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/stream"
)

func main() { muster.Main(stream.OnLaunch("showroom", launch), stream.OnResult("showroom", score)) }

func launch(_ *actor.Context, b *stream.Battle) error {
	b.Values["track"] = "alps"
	for _, p := range b.Players {
		b.Args = append(b.Args, "-Driver="+p.GetPlayerId())
	}
	return nil
}

func score(_ *actor.Context, _ *stream.Battle, report []byte) (result stream.Result, err error) {
	err = json.Unmarshal(report, &result.Scores)
	return result, err
}
