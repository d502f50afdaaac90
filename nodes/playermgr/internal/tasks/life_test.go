package tasks

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

// job reads JSON in which ACCOUNT and PLAYER stand for ids.
func job(t *testing.T, text string) *nodev1.Job {
	t.Helper()
	j := &nodev1.Job{}
	must(t, protojson.Unmarshal([]byte(strings.NewReplacer("ACCOUNT", "abcdefghijklmnop", "PLAYER", "abcdefghijklmnop@eu").Replace(text)), j))
	return j
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func events(t *task) string {
	var all []string
	for _, row := range t.news {
		all = append(all, row.GetEvent())
	}
	return strings.Join(all, " ")
}

func TestAFaultyJobIsRefusedInWordsThatNameTheFault(t *testing.T) {
	for text, word := range map[string]string{
		`{}`:                                   "needs one of",
		`{"id":"a/b","announce":{"text":"x"}}`: "id must",
		`{"every":"10ms","announce":{"text":"x"}}`:                            "every must",
		`{"every":"0mo","announce":{"text":"x"}}`:                             "every must",
		`{"every":"1h","ban":{"account":"ACCOUNT"}}`:                          "cannot repeat",
		`{"announce":{}}`:                                                     "text must",
		`{"announce":{"text":"\u001b[2J"}}`:                                   "plain text",
		`{"announce":{"text":"x","zone":"e%"}}`:                               "a zone is",
		`{"mail":{"subject":"s"}}`:                                            "either",
		`{"mail":{"subject":"s","zone":"eu","players":["PLAYER"]}}`:           "either",
		`{"mail":{"subject":"a\nb","zone":"eu"}}`:                             "plain text",
		`{"mail":{"subject":"s","players":["ACCOUNT"]}}`:                      "ACCOUNT@ZONE",
		`{"mail":{"subject":"s","zone":"eu","reward":{"gold":-1}}}`:           "an amount",
		`{"mail":{"subject":"s","zone":"eu","reward":{"Gold":1}}}`:            "a currency",
		`{"mail":{"subject":"s","zone":"eu","per_second":5001}}`:              "per_second",
		`{"mail":{"subject":"s","zone":"eu","expires_after":"soon"}}`:         "expires_after",
		`{"mail":{"zone":"eu","subject":"` + strings.Repeat("字", 101) + `"}}`: "not 101",
		`{"ban":{"account":"PLAYER"}}`:                                        "before the @",
		`{"ban":{"account":"ACCOUNT","for":"0s"}}`:                            "for must",
		`{"ban":{"account":"ACCOUNT","for":"65535d"}}`:                        "for must",
		`{"silence":{"player":"PLAYER"}}`:                                     "for must",
		`{"grant":{"player":"PLAYER"}}`:                                       "a currency",
		`{"grant":{"player":"PLAYER","change":{"gold":9007199254740992}}}`:    "an amount",
		`{"maintenance":{"zone":"eu"}}`:                                       "closed must",
		`{"maintenance":{"zone":"eu","closed":true,"allow":["bob"]}}`:         "allow-list",
		`{"at":"2029-01-31T12:00:00Z","announce":{"text":"x"}}`:               "an hour ago",
		`{"at":"9999-01-31T12:00:00Z","announce":{"text":"x"}}`:               "ten years",
	} {
		err := check(job(t, text))
		if err == nil {
			err = checkTime(job(t, text), noon)
		}
		if musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: %v", text, err)
		}
	}
	must(t, check(job(t, `{"every":"1mo","mail":{"zone":"eu","text":"a\nb","expires_after":"7d","subject":"`+strings.Repeat("字", 100)+`"}}`)))
}

func TestARepeatingTaskKeepsItsTimesAndSkipsThoseThatPassed(t *testing.T) {
	k := newTask(job(t, `{"id":"t","at":"2030-01-01T00:00:00Z","every":"7d","rollover":{"board":"b"}}`), nil, noon)
	for run, c := range []struct {
		due  string
		late time.Duration
		err  error
	}{{"02-05", time.Second, nil}, {"02-12", 20 * day, nil}, {"03-05", 0, actor.ErrNotFound}, {"03-12", 0, nil}} {
		if k.State != scheduled || k.due.Format("01-02 15:04:05") != c.due+" 00:00:00" {
			t.Fatalf("it is %s for %v, not %s", k.State, k.due, c.due)
		}
		now := k.due.Add(c.late)
		if k.begin(now); k.operation() != fmt.Sprint("t#", run+1) {
			t.Fatalf("run %d is %s", run+1, k.operation())
		}
		k.stepped(time.Time{}, c.err, now)
	}
	if events(k) != "submitted done done failed done" {
		t.Fatal(events(k))
	}
}

func TestAShortMonthTakesItsLastDay(t *testing.T) {
	p, at := period{months: 1}, noon
	for _, want := range []string{"02-28", "03-31", "04-30"} {
		if at = p.next(noon, at); at.Format("01-02 15") != want+" 12" {
			t.Fatalf("got %v, want %s", at, want)
		}
	}
}

func TestOnlyAFailureThatMayPassIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		job   string
		err   error
		after time.Duration
		want  string
	}{
		{`{"grant":{}}`, actor.ErrOutcomeUnknown, day, running},
		{`{"grant":{}}`, context.DeadlineExceeded, day, running},
		{`{"grant":{}}`, musterv1.Errorf(musterv1.Code_CODE_INSUFFICIENT_FUNDS, "no"), 0, failed},
		{`{"announce":{}}`, actor.ErrUnavailable, time.Second, running},
		{`{"announce":{}}`, actor.ErrUnavailable, time.Hour, failed},
		{`{"delete_account":{}}`, actor.ErrPanic, day, running},
	} {
		k, now := newTask(job(t, c.job), nil, noon), noon.Add(c.after)
		for range 100 {
			if k.begin(noon); k.State == running {
				k.stepped(time.Time{}, c.err, now)
			}
		}
		if k.State != c.want || k.Run.GetNumber() != 1 || k.Run.GetError() == nil || k.State == running && !k.due.Equal(now.Add(maxBackoff)) {
			t.Errorf("%s after %v: %v, due %v", c.job, c.err, k.Task, k.due)
		}
	}
}

func TestAMailGoesOnFromTheFirstPlayerInDoubt(t *testing.T) {
	k := newTask(job(t, `{"mail":{}}`), nil, noon)
	k.begin(noon)
	if k.delivered([]string{"a", "b", "c", "d"}, []error{nil, actor.ErrNotFound, actor.ErrOutcomeUnknown, nil}) == nil || k.Run.Cursor != "b" {
		t.Fatalf("it stands at %v", k.Run)
	}
	must(t, k.delivered([]string{"c", "d"}, []error{nil, nil}))
	if r := k.Run; r.Reached != 3 || r.Refused != 1 || r.Refusals["b"] != "not_found" {
		t.Fatalf("it stands at %v", r)
	}
}

func TestADeletionCanBeCancelledOnlyBeforeItBegins(t *testing.T) {
	k := newTask(job(t, `{"delete_account":{}}`), nil, noon)
	must(t, k.cancel(nil, noon))
	must(t, k.cancel(nil, noon))
	if !k.due.IsZero() || events(k) != "submitted cancelled" {
		t.Fatalf("%s, due %v", events(k), k.due)
	}
	k = newTask(k.Job, nil, noon)
	if k.begin(noon); k.cancel(nil, noon) == nil {
		t.Fatal("it was cancelled")
	}
}
