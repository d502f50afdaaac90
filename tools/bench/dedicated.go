package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/examples/dedicated"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const allocations = 200

func init() { parts = append(parts, part{"engines", "allocation", warmAllocation}) }

// warmAllocation uses a ready check to know when a match is made: with its last answer.
func warmAllocation(r *run) {
	r.needStores()
	set := rig.GuessSettings(r)
	for _, mode := range []string{dedicated.Mode, "duel"} {
		set = append(set, "modes."+mode+".queue.ready_check=1m", "modes."+mode+".queue.interval=100ms")
	}
	c := rig.Stores(r, append(set, "modes.guess.server.warm=2")...)
	c.RunAll(cluster.Roles()...)

	took := map[string][]time.Duration{}
	for i := range allocations + 1 {
		for _, mode := range []string{dedicated.Mode, "duel"} {
			d, err := timeAllocation(c.Login, mode)
			if r.check(err); i > 0 { // the first opens the links between nodes
				took[mode] = append(took[mode], d)
			}
		}
	}
	for figure, mode := range map[string]string{"warm_allocation": dedicated.Mode, "go_allocation": "duel"} {
		for name, share := range map[string]float64{"p50": .5, "p99": .99} {
			r.figures[fmt.Sprintf("%s_%s_ms", figure, name)] = float64(percentile(took[mode], share).Microseconds()/100) / 10
		}
	}
}

// timeAllocation also sees the battle to its result, so that none is left for the next.
func timeAllocation(login, mode string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	var (
		sessions [2]*client.Session
		places   [2]*musterv1.Assigned
		match    string
	)
	for i := range sessions {
		s, err := client.Login(ctx, login, client.Guest(client.NewDeviceID(), ""))
		if err != nil {
			return 0, err
		}
		defer s.Close()
		if sessions[i], err = s, s.Queue(ctx, mode); err != nil {
			return 0, err
		}
	}
	for match == "" {
		event, err := sessions[1].Next(ctx)
		if err != nil {
			return 0, err
		}
		check, _ := event.(*musterv1.ReadyCheck)
		match = check.GetMatchId()
	}
	var (
		matched time.Time
		err     error
	)
	for _, s := range sessions {
		if matched = time.Now(); err == nil {
			err = s.AnswerReadyCheck(ctx, match, true)
		}
	}
	for i, s := range sessions {
		if err == nil {
			places[i], err = s.Assignment(ctx)
		}
	}
	took := time.Since(matched)
	if err != nil {
		return 0, err
	}
	return took, playOut(ctx, sessions, places)
}

func playOut(ctx context.Context, sessions [2]*client.Session, places [2]*musterv1.Assigned) error {
	var players errgroup.Group
	for i, s := range sessions {
		players.Go(func() (err error) {
			if places[i].GetDedicated() {
				err = dedicated.Play(ctx, places[i])
			} else if b, failure := s.Join(ctx, places[i]); failure == nil {
				b.Close()
			} else if musterv1.CodeOf(failure) != musterv1.Code_CODE_FINISHED { // the other has come and gone
				err = failure
			}
			if err == nil {
				_, err = s.Result(ctx, places[i].GetBattleId())
			}
			return err
		})
	}
	return players.Wait()
}
