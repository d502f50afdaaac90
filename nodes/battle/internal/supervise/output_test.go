package supervise

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

type record struct {
	Line  string
	Lines int
}

func printed(t *testing.T, writes ...string) (records []record) {
	t.Helper()
	var log bytes.Buffer
	out := newOutput(slog.New(slog.NewJSONHandler(&log, nil)), "SECRET")
	for _, w := range writes {
		fmt.Fprint(out, w)
	}
	out.finish()
	for line := range bytes.Lines(log.Bytes()) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		records = append(records, r)
	}
	return records
}

func TestTheSecretIsHiddenHoweverTheOutputIsCut(t *testing.T) {
	long := strings.Repeat("x", maxLine-3)
	got := printed(t, "url=SEC", "RET\r\n\n"+long, "SECRET and more", " and more\nlast")
	if want := []record{{Line: "url=******"}, {Line: long + "***"}, {Line: "last"}}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAFloodOfOutputIsDroppedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := printed(t, strings.Repeat("spam\n", lineBurst+7))
		if len(got) != lineBurst+1 || got[lineBurst].Lines != 7 {
			t.Fatalf("got %d records, ending in %v", len(got), got[len(got)-1])
		}
	})
}
