//go:build real

package gen_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const contentSources = "client/unity/Runtime/Content"

// awkwardGame adds every type of column, names that C# has taken, and every part of a map.
func awkwardGame() files {
	f, random := game(), rand.New(rand.NewPCG(wireSeed, 0))
	f["tables.csv"] = "ID,equals:bool,tables_row:bool[],to_string:enum(2x|equals|tables to string),string:string[],𠀀 server,json:float[]\n" +
		"a,yes,y|n,2x,\"<\\>|\"\"\u2028😀\",,1|2.5\nb,no,,equals,,,\n"
	f["numbers.csv"] = "id:int,value:float\n-9007199254740992,5e-324\n9007199254740992,1.7976931348623157e308\n0,-0\n"
	for id := range 300 {
		value := []float64{random.NormFloat64(), math.Ldexp(random.Float64(), random.IntN(2000)-1000)}[id%2]
		f["numbers.csv"] += fmt.Sprintf("%d,%s\n", id+1, strconv.FormatFloat(value, 'e', -1, 64))
	}
	properties := `"properties":[{"name":"a","type":"float","value":0.1},{"name":"b","type":"bool","value":true},{"name":"c","type":"class","value":{"d":"e"}}]`
	f["cave.tmj"] = tiledMap(`{"firstgid":1,"name":"rock","tilecount":4,"tiles":[{"id":0,"type":"wall",`+properties+`}]}`,
		`{"type":"tilelayer","name":"floor","class":"ground","width":2,"height":1,"data":[0,2147483649],`+properties+`},`+
			objects(`{"id":3,"name":"zone","type":"trap","x":1.5,"y":-2,"rotation":45,"polygon":[{"x":0,"y":1},{"x":2.25,"y":3}],`+properties+`},{"gid":1,"width":4,"height":5}`))
	return f
}

func TestCSharpReadsTheTablesAndMapsThatGoDoes(t *testing.T) {
	t.Parallel()
	dir, out := awkwardGame().write(t), t.TempDir()
	_, err := gen.Job{Data: dir, To: gen.Targets{NoGo: true, CSharp: out}}.Run()
	check(t, err)
	if code, err := os.ReadFile(filepath.Join(out, "data.gen.cs")); err != nil || strings.Contains(strings.ToLower(string(code)), "secret") {
		t.Errorf("clients get %s (%v)", code, err)
	}
	result, err := gen.Build(dir)
	check(t, err)
	packed, err := bundle.ForClients(open(t, result.Bundle))
	check(t, err)
	file, client := filepath.Join(out, "bundle"), open(t, packed)
	check(t, os.WriteFile(file, packed, 0o600))

	var want []string
	add := func(kind musterv1.BundleKind, name string) {
		if item := bundle.Item(client, kind, name); item != nil {
			var value any
			check(t, json.Unmarshal(item.GetData(), &value))
			want = append(want, plainName(name)+" "+dump(value))
		}
	}
	for _, table := range result.Schema.Tables {
		add(bundle.TableKind, table.Name)
	}
	for _, m := range result.Schema.Maps {
		add(bundle.MapKind, m.Name)
	}
	program := compileCSharp(t, "Dump Data", out, contentSources)
	if got := lines(program.Run(t, nil, "Data.Print", file)); len(want) != 7 || !slices.Equal(got, want) {
		t.Errorf("C# reads\n%s\nand Go\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	program.Run(t, nil, "Data.Use", file, client.Version())
	program.Run(t, nil, "Data.LaterDataReadsOrSaysWhyNot")

	small, err := bundle.Pack([]*musterv1.BundleItem{bundle.Item(client, bundle.TableKind, "weapons"), bundle.Item(client, bundle.MapKind, "cave")})
	check(t, err)
	check(t, os.WriteFile(file, small, 0o600))
	program.Run(t, nil, "Data.DamageThrowsOnlyGameDataException", file)
}
