// Package swarm runs bots: real clients that log in and play.
//
// A journey is one bot's battle from end to end. The bot signs in as a fresh
// guest, queues, follows the hop, plays until the Result, then signs in again
// and finds that result in its profile. A step that fails ends the journey and
// is counted by its cause; no step is retried. Bots may be matched with each
// other or with outsiders.
package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxPlayers limits the bots of one run.
	MaxPlayers = 50_000

	defaultMatchTimeout = time.Minute
	// roomTimeout is how long a bot waits for its room's host to start.
	roomTimeout = 10 * time.Minute
	// maxLogins is how many of a run's bots sign in at once.
	maxLogins     = 64
	failurePause  = time.Second
	progressEvery = 5 * time.Second
)

// Brain plays one battle.
type Brain = bot.Brain

// BrainFor returns what the game gave to bot.Define for this mode.
func BrainFor(g *spec.Game, mode string) (Brain, bool) {
	brain := defined[Brain](g, mode)
	return brain, brain != nil
}

func defined[B Brain | DedicatedBrain](g *spec.Game, mode string) B {
	for _, brains := range spec.All[map[string]B](g) {
		if brain, ok := brains[mode]; ok {
			return brain
		}
	}
	return nil
}

// Options describe a run.
type Options struct {
	// Addr is Login's address, as for client.Login.
	Addr string
	// Find, unless it is nil, names a serving Login, for when the one at Addr has gone.
	Find    func(context.Context) (string, error)
	Players int
	Mode    string
	// Duration makes bots play battle after battle. At its end, those still queued
	// leave uncounted and the others finish. With zero, each bot plays once.
	Duration time.Duration
	// MatchTimeout is how long a bot waits for opponents in a run without a
	// Duration before it fails. Zero means a minute.
	MatchTimeout time.Duration
	Brain        Brain
	// Dedicated takes the place of Brain in a mode with dedicated servers.
	Dedicated DedicatedBrain
	// Progress, which may be nil, gets a line every few seconds.
	Progress io.Writer
}

func (o Options) validate() error {
	switch {
	case o.Players < 1 || o.Players > MaxPlayers:
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the number of players must be from 1 to %d, not %d", MaxPlayers, o.Players)
	case o.Duration < 0:
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "the duration must not be negative")
	case o.Brain == nil && o.Dedicated == nil:
		return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this game has no bot for mode %q; give it one with bot.Define", o.Mode)
	}
	return nil
}

// Check signs in once and refuses a run that cannot succeed by itself: an unknown
// or streamed mode or, without a Duration, players that do not make whole battles.
func Check(ctx context.Context, o Options) error {
	if err := o.validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	s, err := client.Login(ctx, o.Addr, client.Guest(client.NewDeviceID(), ""), anyBuild)
	if err != nil {
		return err
	}
	defer s.Close()
	modes, err := s.Modes(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, mode := range modes {
		if mode.GetName() == o.Mode {
			return o.fits(mode)
		}
		names = append(names, mode.GetName())
	}
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the cluster has no mode %q; it has: %s", o.Mode, strings.Join(names, ", "))
}

func (o Options) fits(mode *musterv1.Mode) error {
	if mode.GetStreamed() {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "mode %s is streamed, which bots cannot play", o.Mode)
	}
	if mode.GetDedicated() && o.Dedicated == nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "mode %s runs on dedicated servers; give the command of a client for them after --", o.Mode)
	} else if !mode.GetDedicated() && o.Brain == nil {
		return musterv1.Errorf(musterv1.Code_CODE_INVALID, "mode %s has no dedicated servers, so its bots need a brain from bot.Define", o.Mode)
	}
	size := 0
	for _, team := range mode.GetTeams() {
		size += int(team)
	}
	if o.Duration > 0 || size == 0 || o.Players%size == 0 {
		return nil
	}
	spare := o.Players % size
	return musterv1.Errorf(musterv1.Code_CODE_INVALID,
		"a battle of %s takes %d players, so %d of %d would be left without one; use a multiple of %d, such as %d, or give a duration",
		o.Mode, size, spare, o.Players, size, o.Players-spare+size)
}

// Run plays until every bot is done. If ctx ends first, the journeys under way fail.
func Run(ctx context.Context, o Options) Report {
	t := newTally()
	if err := o.validate(); err != nil {
		t.fail("start", err)
		return t.report(0)
	}
	start := time.Now()
	template := journey{
		entry: &entry{addr: o.Addr, find: o.Find}, mode: o.Mode, brain: o.Brain, dedicated: o.Dedicated, tally: t,
		logins: make(chan struct{}, maxLogins), patience: cmp.Or(o.MatchTimeout, defaultMatchTimeout),
	}
	if o.Duration > 0 {
		template.deadline = start.Add(o.Duration)
	}
	var bots sync.WaitGroup
	for i := range o.Players {
		bots.Go(func() { runBot(ctx, template, fmt.Sprintf("Bot-%d", i+1)) })
	}
	done := make(chan struct{})
	go func() {
		bots.Wait()
		close(done)
	}()
	progress := time.NewTicker(progressEvery)
	defer progress.Stop()
	for {
		select {
		case <-done:
			return t.report(time.Since(start))
		case <-progress.C:
			if o.Progress != nil {
				_, _ = fmt.Fprintf(o.Progress, "%v: %s\n", time.Since(start).Round(time.Second), t.progress())
			}
		}
	}
}

func runBot(ctx context.Context, j journey, name string) {
	for {
		j.credential = client.Guest(client.NewDeviceID(), name)
		err := j.run(ctx)
		if errors.Is(err, errTimeUp) {
			return
		}
		if err != nil {
			j.tally.fail(j.step, err)
			// So that a cluster in trouble is not hammered, nor by all bots in step.
			pause(ctx, min(failurePause/2+rand.N(failurePause), time.Until(j.deadline)))
		}
		if ctx.Err() != nil || !time.Now().Before(j.deadline) {
			return
		}
	}
}

// Play has one bot play one battle: in the room, or by the queue if roomID is
// empty. It gives up after a minute in the queue or ten in a room.
func Play(ctx context.Context, addr string, c client.Credential, mode, roomID string, brain Brain) error {
	j := journey{
		entry: &entry{addr: addr}, credential: c, mode: mode, roomID: roomID, brain: brain, tally: newTally(),
		logins: make(chan struct{}, 1), patience: defaultMatchTimeout,
	}
	if roomID != "" {
		j.patience = roomTimeout
	}
	if _, err := j.battle(ctx); err != nil {
		return fmt.Errorf("%s: %w", j.step, err)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
