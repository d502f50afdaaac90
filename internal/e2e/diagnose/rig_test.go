package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/doctor"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/internal/trace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// verdict is a run of `muster doctor --json`.
type verdict struct {
	doctor.Report
	t    *testing.T
	text string
}

// doctorCommand waits long for each answer, since the machine may be busy. Later flags win.
func doctorCommand(c *rig.Cluster, flags ...string) rig.Command {
	return c.Command(append([]string{"doctor", "--json", "--timeout", "30s"}, flags...))
}

func examine(t *testing.T, command rig.Command) verdict {
	t.Helper()
	p, v := command.Start(t), verdict{t: t}
	code := p.Wait(2 * rig.Patience)
	if err := json.Unmarshal([]byte(p.Output()), &v.Report); err != nil {
		t.Fatalf("%v: %s%s", err, p.Output(), p.Log())
	}
	var text strings.Builder
	must(t, doctor.WriteText(&text, v.Findings))
	if v.text = text.String(); v.OK != (code == 0) || v.OK != (len(v.Failed()) == 0) {
		t.Fatalf("it exited with %d and said ok=%t:\n%s", code, v.OK, v.text)
	}
	t.Log("\n" + v.text)
	return v
}

// fails requires that just these checks have failed.
func (v verdict) fails(checks ...string) verdict {
	v.t.Helper()
	if !slices.Equal(v.Failed(), checks) {
		v.t.Fatalf("the checks %v failed, and not %v", v.Failed(), checks)
	}
	return v
}

// says requires a finding that holds all the words.
func (v verdict) says(check string, status doctor.Status, words ...string) verdict {
	v.t.Helper()
	for _, f := range v.Findings {
		text := fmt.Sprint(f.Subjects, f.Detail, " ", f.Fix)
		if f.Check == check && f.Status == status && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) {
			if status == doctor.Fail && f.Fix == "" {
				v.t.Fatalf("%+v does not say what to change", f)
			}
			return v
		}
	}
	v.t.Fatalf("%s has no %s with %q", check, status, words)
	return v
}

// duel is two players who were matched by the queue and stand in their battle.
type duel struct {
	sessions [2]*client.Session
	battles  [2]*client.Battle
	id       string
	worker   string
}

func startDuel(t *testing.T, c *rig.Cluster) (d duel) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	for i := range d.sessions {
		s, err := client.Login(ctx, c.Login, client.Guest(client.NewDeviceID(), ""))
		must(t, err)
		t.Cleanup(s.Close)
		must(t, s.Queue(ctx, "duel"))
		d.sessions[i] = s
	}
	for i, s := range d.sessions {
		place, err := s.Assignment(ctx)
		must(t, err)
		b, err := s.Join(ctx, place)
		must(t, err)
		t.Cleanup(b.Close)
		go func() {
			for err := error(nil); err == nil; {
				_, err = b.Next(t.Context())
			}
		}()
		d.battles[i], d.id, d.worker = b, place.GetBattleId(), place.GetBattle().GetNodeId()
	}
	return d
}

// timeline waits until `muster trace --json` shows the steps in this order.
func timeline(t *testing.T, c *rig.Cluster, id string, steps ...trace.Step) (found trace.Timeline) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		p := c.Command([]string{"trace", id, "--json"}).Start(t)
		if p.Wait(rig.Patience) != 0 {
			return fmt.Errorf("%s", p.Log())
		}
		found = trace.Timeline{}
		must(t, json.Unmarshal([]byte(p.Output()), &found))
		rest := steps
		for _, e := range found.Events {
			if len(rest) > 0 && e.Step == rest[0] {
				rest = rest[1:]
			}
		}
		if len(rest) > 0 {
			return fmt.Errorf("the timeline lacks %v: %s", rest, p.Output())
		}
		return nil
	})
	return found
}
