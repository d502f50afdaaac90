//go:build linux

package dedicated

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/client"
	guess "github.com/muster/muster/examples/dedicated"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// insist repeats a harmless call for as long as a stalled node makes it time out.
func insist[T any](t *testing.T, call func(context.Context) (T, error)) (T, error) {
	for ctx := patient(t); ; time.Sleep(100 * time.Millisecond) {
		answer, err := call(ctx)
		if code := musterv1.CodeOf(err); ctx.Err() != nil || code != musterv1.Code_CODE_UNAVAILABLE && code != musterv1.Code_CODE_OUTCOME_UNKNOWN {
			return answer, err
		}
	}
}

type player struct {
	*client.Session
	t     *testing.T
	login string
	who   client.Credential
	place *musterv1.Assigned
}

func signIn(t *testing.T, c *rig.Cluster) *player {
	p := &player{t: t, login: c.Login, who: client.Guest(client.NewDeviceID(), "")}
	p.signInAgain()
	return p
}

func (p *player) signInAgain() {
	p.t.Helper()
	if p.Session != nil {
		p.Close()
	}
	s, err := insist(p.t, func(ctx context.Context) (*client.Session, error) { return client.Login(ctx, p.login, p.who) })
	check(p.t, err)
	p.Session = s
	p.t.Cleanup(s.Close)
}

// match has the players queue, and waits for their places.
func match(mode string, players ...*player) {
	for _, p := range players {
		check(p.t, p.Queue(patient(p.t), mode))
	}
	for _, p := range players {
		p.awaitPlace()
	}
}

func pair(t *testing.T, c *rig.Cluster, mode string) (a, b *player) {
	a, b = signIn(t, c), signIn(t, c)
	match(mode, a, b)
	return a, b
}

func (p *player) awaitPlace() {
	p.t.Helper()
	var err error
	p.place, err = p.Assignment(patient(p.t))
	if check(p.t, err); !p.place.GetDedicated() || p.place.GetBattle().GetPass() == "" {
		p.t.Fatalf("the place is %v", p.place)
	}
}

// pass returns a new one.
func (p *player) pass() string {
	p.t.Helper()
	place, err := insist(p.t, p.FindBattle)
	if check(p.t, err); place.GetBattle().GetPublicAddr() != p.place.GetBattle().GetPublicAddr() {
		p.t.Fatalf("found %v, and was sent to %v", place, p.place)
	}
	return place.GetBattle().GetPass()
}

func (p *player) wantEnd(ending musterv1.Ending, reason string) *musterv1.Result {
	p.t.Helper()
	r, err := p.Result(patient(p.t), p.place.GetBattleId())
	if check(p.t, err); r.GetEnding() != ending || r.GetReason() != reason || reason != "" && len(r.GetWinners()) > 0 {
		p.t.Fatalf("the result is %v, want %v %q", r, ending, reason)
	}
	return r
}

func playGuess(players ...*player) {
	var playing sync.WaitGroup
	errs := make([]error, len(players))
	for i, p := range players {
		ctx := patient(p.t)
		playing.Go(func() { errs[i] = guess.Play(ctx, p.place) })
	}
	playing.Wait()
	check(players[0].t, errors.Join(errs...))
}

// wantTheExamplePlayed has bots play, and then two players who are offline when it ends.
func wantTheExamplePlayed(t *testing.T, c *rig.Cluster) {
	if report := c.Report(c.StartBots(2, guess.Mode)); report.Journeys != 2 || report.Decided != 1 || report.Points != 1 {
		t.Errorf("the bots report %+v", report)
	}

	a, b := pair(t, c, guess.Mode)
	a.Close()
	b.Close()
	playGuess(a, b)
	winners := 0
	for _, p := range []*player{a, b} {
		p.signInAgain()
		result := p.wantEnd(musterv1.Ending_ENDING_FINISHED, "")
		profile, err := p.Profile(patient(t))
		check(t, err)
		coins, before := int64(10), result.GetStandings()[0].GetRating().GetMean()
		won := slices.Contains(result.GetWinners(), p.PlayerID())
		if won {
			coins, winners = 25, winners+1
		}
		if rating := profile.GetRatings()[guess.Mode]; profile.GetWallet()["coins"] != coins || rating == nil || rating.GetMean() > before != won {
			t.Errorf("won: %v, and the profile is %v", won, profile)
		}
		if _, err := insist(t, p.FindBattle); musterv1.CodeOf(err) != musterv1.Code_CODE_NOT_FOUND {
			t.Errorf("looking for the battle after its end: %v", err)
		}
	}
	if winners != 1 {
		t.Errorf("%d have won", winners)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if !done() {
			return errors.New("still waiting for " + what)
		}
		return nil
	})
}

// metric sums a series over the workers.
func metric(t *testing.T, workers []string, series string) (sum float64) {
	for _, addr := range workers {
		_, page := rig.Get(t, "http://"+addr+"/metrics")
		if _, rest, found := strings.Cut(page, "\n"+series+" "); found {
			var value float64
			_, err := fmt.Sscan(rest, &value)
			check(t, err)
			sum += value
		}
	}
	return sum
}
