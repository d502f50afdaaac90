package gen_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const (
	clean     = "id,name,damage:int,speed:float\nrifle,步枪,1200,12.5\nbow,007,3,0.25\n"
	cleanRows = `[{"id":"rifle","name":"步枪","damage":1200,"speed":12.5},{"id":"bow","name":"007","damage":3,"speed":0.25}]`
)

func TestMessyCSVGivesTheCleanDataOrNamesTheCause(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	encode := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		check(t, err)
		return encoded
	}
	gbk := encode(simplifiedchinese.GBK, clean)
	for name, c := range map[string]struct{ file, text, want string }{
		"clean":                 {"t.csv", clean, cleanRows},
		"title rows":            {"t.csv", "Weapons; draft\n,,,\n" + clean, cleanRows},
		"empty rows":            {"t.csv", swap("\n", "\n\n,,,\n"), cleanRows},
		"semicolons":            {"t.csv", "sep=;\n" + swap(",", ";"), cleanRows},
		"decimal commas":        {"t.csv", swap(",", ";", ".", ","), cleanRows},
		"BOM and CRLF":          {"T.CSV", "\ufeff" + swap("\n", "\r\n"), cleanRows},
		"CR":                    {"t.csv", swap("\n", "\r"), cleanRows},
		"UTF-16":                {"t.tsv", encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), swap(",", "\t")), cleanRows},
		"GBK by name":           {"t.gbk.csv", gbk, cleanRows},
		"GBK":                   {"t.csv", gbk, `t.csv, row 2: the text is not UTF-8, or is damaged; save it as "CSV UTF-8", or put its encoding in the file's name, as in t.gbk.csv`},
		"UTF-8 named GBK":       {"t.gbk.csv", clean, "take .gbk out of the name"},
		"name like an encoding": {"t.korean.csv", clean + "步枪,,1,1\n步枪,,1,1", `the id "步枪" is also`},
		"spelled numbers":       {"t.csv", swap("1200", `" 1 200.00"`, ",3,", ",'３,", "0.25", "25%"), cleanRows},
		"letter case":           {"t.csv", swap("id,name,damage:int", "ID, Name ,DAMAGE：Int"), cleanRows},
		"note column":           {"t.csv", swap("float\n", "float,# why\n", "12.5\n", "12.5,fast\n,,,,more\n", "0.25", "0.25,"), cleanRows},
		"1.234 with commas":     {"t.csv", swap(",", ";", "12.5", "1.234", "0.25", "0,25"), `t.csv, cell D2: speed: "1.234" is ambiguous`},
		"1,234 alone":           {"t.csv", "id;v:float\na;1,234", "is ambiguous"},
		"1,234 with commas":     {"t.csv", "id;v:float\na;1,234\nb;1.000,5", `[{"id":"a","v":1.234},{"id":"b","v":1000.5}]`},
		"1.000 as an int":       {"t.csv", swap("1200", "1.000"), `cell C2: damage: "1.000" is ambiguous`},
		"unquoted comma":        {"t.csv", swap("12.5", "12,5"), `cell E2: "5" is in a column with no header`},
		"date":                  {"t.csv", swap("12.5", "12-May"), "looks like a date"},
		"lost digits":           {"t.csv", swap("1200", "1.23457E+11"), "may have dropped digits"},
		"#REF!":                 {"t.csv", swap("007", "#REF!"), "cell B3: name: the formula gives the error #REF!"},
		"open quote":            {"t.csv", swap("007", `"007`), "row 3: a quotation mark"},
		"second header":         {"t.csv", clean + "id,name\n", "cell A4: this is a second header, after row 1"},
		"labels above":          {"t.csv", "ID,名称\nid:int,name\n", "cell A2: this is a second header"},
		"the id id":             {"t.csv", "id,name\nen,English\nid,Indonesian", `[{"id":"en","name":"English"},{"id":"id","name":"Indonesian"}]`},
		"empty file":            {"t.csv", "", "no row has a column named id"},
		"row after a break":     {"t.csv", swap("步枪", "\"a\nb\"", ",3,", ",x,"), `cell C3: damage: "x" is not a number`},
	} {
		t.Run(name, func(t *testing.T) { files{c.file: c.text}.expect(t, c.want) })
	}
}

func TestTypesAndTheirProblems(t *testing.T) {
	for _, c := range [][2]string{
		{"id:int,MaxHP:int=5,on:bool,k:enum(a|B)=a,l:float[],s:string[]\n7,,YES,b,1.5| 2,\n", `[{"id":7,"max_hp":5,"on":true,"k":"B","l":[1.5,2],"s":[]}]`},
		{"id,a:ref(items),b:ref(items)?,c:ref(Items)[],d:ref(t)?\nx,2,,1|2,x", `[{"id":"x","a":2,"b":0,"c":[1,2],"d":"x"}]`},
		{"id,s:ref(loot) server\nx,gold", `[{"id":"x","s":"gold"}]`},
		{"id\n", "[]"},
		{"id,n:int\na,9007199254740992\nb,9007199254740993\nc,1.5\nd,\nd,1\n,1", "B3: n: \"9007199254740993\" is beyond\nnot a whole number\nB5: n: the cell is empty\nA6: the id \"d\" is also in row 5\nA7: the row has no id"},
		{"id,f:float,b:bool,e:enum(a),l:int[]\na,NaN,2,z,\"100,200\"", "not a number\nneither true nor false\nnot one of\nambiguous as a list"},
		{"id,r:ref(items),n:ref(nothing),s:ref(loot)\na,3,,gold\nb,,,gold", "C1: there is no table nothing\nD1: clients get the column s\nB2: r: \"3\" is no id of the table items\nB3: r: the cell is empty"},
		{"id,a:integer,b:int=x,c server:int,d (server),1st,e,E,a1,a_1,k:enum(a b|a_b|*)\n", "is no type\nthe default of b\nserver goes last\nmakes no name\nstart it with a letter\nalso in cell G1\nwould be A1\nwould be TKAB\nmakes no name"},
		{"id server\na", "cannot be server-only"},
		{"id:float\n1", "id or id:int"},
	} {
		header, _, _ := strings.Cut(c[0], "\n")
		t.Run(header, func(t *testing.T) {
			files{"t.csv": c[0], "items.csv": "id:int\n1\n2", "server/loot.csv": "id\ngold"}.expect(t, c[1])
		})
	}
}

func TestProblemsOfAllFilesAreListedUpToALimit(t *testing.T) {
	files{"a/t.csv": "id", "b/T.csv": "id", "bundle.csv": "id", "c.xls": "", "d.ods": "", "e.tmx": ""}.expect(t,
		"b/T.csv: the table t is also in a/t.csv\nbundle.csv: the table bundle would be Bundle\nc.xls: this format is not read\nd.ods: this format\ne.tmx: this is Tiled's XML")
	text := "id,n:int\n"
	for i := range 130 {
		text += fmt.Sprint(i, ",x\n")
	}
	files{"t.csv": text}.expect(t, strings.Repeat("not a number\n", 100)+"and 30 more")
}

func TestCSVThatCouldBeMisread(t *testing.T) {
	for _, c := range [][2]string{
		{"id,x:float\na,1.250.000\nb,1.500", `B3: x: "1.500" is ambiguous`},
		{"id,l:int[],x:float\na,1.250.000,1.500", `C2: x: "1.500" is ambiguous`},
		{"id;x:float\na;1.250.000\nb;1,500", `[{"id":"a","x":1250000},{"id":"b","x":1.5}]`},
		{"id;x:float\na;1,250,000\nb;1.500", `[{"id":"a","x":1250000},{"id":"b","x":1.5}]`},
		{"id;x:float\na;1,250,000\nb;1,500\nc;0,5", `B3: x: "1,500" is ambiguous`},

		{"id,x:float,n:int=1\na,1,2\nb,1", "row 3: the row ends after 2 of the header's 3 cells"},
		{"id,x:float,# why\na,1,5\nb,2", "row 3: the row ends after 2"},
		{"id,x:float,note\na,1,5,", "row 2: the row has 4 cells, and the header 3"},
		{"id,x:float,n:int\na,1,5,2", `D2: "2" is in a column with no header`},
		{"Title\nid,x,\na,\n,\nb,1,,,", `[{"id":"a","x":""},{"id":"b","x":"1"}]`},

		{"id,hint=none (server)", `B1: "none (server)" reads as the default`},
		{"id,hint=none;server", "reads as the default"},
		{"id,h=0 server only,i:int=0 serverOnly", "reads as the default\nreads as the default"},
		{"id,hint server only,h-server,h_server_only", "B1: clients would get\nC1: clients would get\nD1: clients would get"},
		{"id,server,server_name=observer,e:enum(a|server)=server\nx,eu,,", `[{"id":"x","server":"eu","server_name":"observer","e":"server"}]`},
		{",server,Server only,server\nid,a,b,c server", `B1: "server" in a title hides nothing` + "\nC1"},

		{"id,a,b\nint,string,int\n1,x,2", "row 2: this looks like a second header row"},
		{"id,a,b,#\n\nall,Client,server,who\nint,float[],,", "row 3: this looks like a second header row\nrow 4: this looks like"},
		{"Title,ID\n\nid,name\na,b", "A3: this is a second header, after row 1"},
		{"id,a\nint,Intellect\nall,all", `[{"id":"int","a":"Intellect"},{"id":"all","a":"all"}]`},
	} {
		t.Run(c[0], func(t *testing.T) { files{"t.csv": c[0]}.expect(t, c[1]) })
	}
}

func TestNamedEncodingIsOverruledOnlyByClearUTF8(t *testing.T) {
	files{"t.gbk.csv": "id\n\xc3\xab\xc4\xa7\xd2\xa9"}.expect(t, `[{"id":"毛魔药"}]`)
	files{"t.windows-1252.csv": "id\népée"}.expect(t, "take .windows-1252 out of the name")
}

func TestTableIsNotPackedAsAFile(t *testing.T) {
	const text = "Weapons\r\nid\trate server\r\na\t1\r\n"
	for _, e := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)} {
		encoded, err := e.NewEncoder().String(text)
		check(t, err)
		files{"t.TXT": encoded}.expect(t, "rename it to end in .tsv")
	}
	for _, name := range []string{"t.xltx", "t.xltm", "t.ots"} {
		files{name: ""}.expect(t, "this format is not read")
	}
	if n := (files{"credits.txt": "Thanks, all\nid\n", "empty.txt": ""}).build(t).Files; n != 2 {
		t.Errorf("%d of 2 texts are files", n)
	}
}
