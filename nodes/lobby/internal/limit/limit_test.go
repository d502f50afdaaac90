package limit

import (
	"strings"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestALineKeepsItsTextAndLosesWhatActsOnOthers(t *testing.T) {
	for typed, want := range map[string]string{
		"  <b>'; --  ":          "<b>'; --",
		"a\tb\nc\u2028d":        "a b c d",
		"\x1b[1m\x00\x7f\u009b": "[1m",
		"a\u202eb\u2066c":       "abc",
		"می\u200cشود":           "می\u200cشود", // the joiners belong to the spelling
		"👨\u200d👩\u200d👧":       "👨\u200d👩\u200d👧",
		strings.Repeat("𠮷", 8):  strings.Repeat("𠮷", 8),
		"\xff":                  "\ufffd",
	} {
		if got, err := Line("a line", typed, 8); got != want || err != nil {
			t.Errorf("%q gave %q and %v, want %q", typed, got, err, want)
		}
	}
	for _, typed := range []string{"123456789", strings.Repeat(" ", 60_000)} {
		if _, err := Line("a line", typed, 8); musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID {
			t.Errorf("%d bytes gave %v", len(typed), err)
		}
	}
}

func TestARateAllowsItsBurstAndThenSaysHowLongToWait(t *testing.T) {
	rate, start, rested := Rate{PerSecond: 2, Burst: 3}, time.Unix(1000, 0), int64(0)
	for i, step := range []struct{ atMs, waitMs uint64 }{
		{0, 0}, {0, 0}, {0, 0}, {0, 500}, {499, 1}, {500, 0}, {500, 500},
		{60_000, 0}, {60_000, 0}, {60_000, 0}, {60_000, 500}, // rest saves up no more than the burst
	} {
		var wait uint64
		if err := rate.Spend(&rested, start.Add(time.Duration(step.atMs)*time.Millisecond), "lines"); err != nil {
			wait = musterv1.Public(err).GetRetryAfterMs()
		}
		if wait != step.waitMs {
			t.Errorf("step %d must wait %d ms, want %d", i, wait, step.waitMs)
		}
	}
}
