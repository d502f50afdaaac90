package gen_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/bundle"
)

const hide = `"properties":[{"name":"server","type":"bool","value":true}]`

func tiledMap(tilesets, layers string) string {
	return `{"compressionlevel":-1,"height":1,"layers":[` + layers + "],\n" +
		`"orientation":"orthogonal","tileheight":8,"tilesets":[` + tilesets + `],"tilewidth":8,"type":"map","width":2}`
}

func objects(list string) string {
	return `{"type":"objectgroup","name":"things","objects":[` + list + `]}`
}

func TestEveryLayerEncodingGivesTheSameTilesAndNoMore(t *testing.T) {
	for compression, packer := range map[string]func(io.Writer) io.WriteCloser{
		"":     nil,
		"zlib": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"zstd": func(w io.Writer) io.WriteCloser { z, err := zstd.NewWriter(w); check(t, err); return z },
	} {
		with := func(data []byte) files {
			if packer != nil {
				var b bytes.Buffer
				w := packer(&b)
				_, err := w.Write(data)
				check(t, err)
				check(t, w.Close())
				data = b.Bytes()
			}
			return files{"Big Field.json": tiledMap("", fmt.Sprintf(
				`{"type":"tilelayer","name":"floor","encoding":"base64","compression":%q,"data":%q}`, compression, base64.StdEncoding.EncodeToString(data)))}
		}
		m, err := content.MapNamed(open(t, with([]byte{1, 0, 0, 0, 2, 0, 0, 0x80}).build(t).Bundle), "big_field")
		check(t, err)
		if got := m.Layer("floor").Tiles; !slices.Equal(got, []uint32{1, 0x80000002}) {
			t.Errorf("%q gives %v", compression, got)
		}
		with(make([]byte, 1<<20)).expect(t, "not the 2 that the map's size calls for")
	}
}

func TestGroupsTemplatesAndTilesetsAreFilledIn(t *testing.T) {
	d := open(t, files{
		"maps/field.tmj": tiledMap(`{"firstgid":11,"source":"../sets/a.tsj"}`, `{"type":"tilelayer","name":"floor","data":[0,13]},
			{"type":"group","name":"g","offsetx":100,"layers":[{"type":"objectgroup","name":"things","offsetx":10,"offsety":5,"objects":[
			{"id":1,"x":1,"template":"../sets/crate.tj","properties":[{"name":"hp","value":9}]},
			{"id":2,"class":"wall","polygon":[{"x":1,"y":2}]}]}]}`),
		"sets/a.tsj": `{"name":"a","tiles":[{"id":2,"type":"rock"},{"id":3}]}`,
		"sets/crate.tj": `{"tileset":{"firstgid":1,"source":"a.tsj"},
			"object":{"gid":3,"type":"crate","width":8,"properties":[{"name":"hp","value":1},{"name":"loot","value":"gold"}]}}`,
	}.build(t).Bundle)
	m, err := content.MapNamed(d, "field")
	check(t, err)
	const want = "[{1  crate tile 111 5 8 0 0 [] 13 map[hp:9 loot:gold]} {2  wall polygon 110 5 0 0 0 [{1 2}] 0 map[]}] rock"
	if got := fmt.Sprint(m.Layer("g/things").Objects, " ", m.Tile(m.Layer("floor").Tiles[1]).Class); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if data := bundle.Item(d, bundle.MapKind, "field").GetData(); bytes.Contains(data, []byte("null")) {
		t.Errorf("there is a null in %s", data)
	}
}

func TestMapProblemsNameTheCause(t *testing.T) {
	empty := tiledMap("", "")
	for want, text := range map[string]string{
		`"server_only" hides nothing; name it`: tiledMap("", objects(`{"properties":[{"name":"server_only","value":true}]}`)),
		`layer "g": the property "serverOnly"`: tiledMap("", `{"type":"group","name":"g","properties":[{"name":"serverOnly","value":true}]}`),
		"hides nothing on a map":               strings.Replace(empty, "{", `{"properties":[{"name":"Server Only","value":true}],`, 1),
		"hides nothing on a tileset":           tiledMap(`{`+hide+`}`, ""),
		"untick Infinite":                      strings.Replace(empty, "{", `{"infinite":true,`, 1),
		"more than 16777216 tiles":             strings.Replace(empty, `"height":1`, `"height":9000000`, 1),
		"half-saved":                           empty[:40],
		"Tiled's XML format":                   tiledMap(`{"source":"a.tsx"}`, ""),
		"outside the data folder":              tiledMap(`{"source":"../a.tsj"}`, ""),
		"has no file a.tsj":                    tiledMap(`{"source":"a.tsj"}`, ""),
		"its template is in the folder server": tiledMap("", objects(`{"template":"server/trap.tj"}`)),
		"object 4: the property server is not": tiledMap("", objects(`{"id":4,"properties":[{"name":"server","value":"true"}]}`)),
	} {
		t.Run(want, func(t *testing.T) { files{"m.json": text, "server/trap.tj": `{"object":{}}`}.expect(t, want) })
	}
}
