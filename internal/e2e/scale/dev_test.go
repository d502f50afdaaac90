package scale

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/e2e/survive"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
)

func TestDevScalesWorkersInsideItsProcess(t *testing.T) {
	t.Parallel()
	c := rig.Dev(t, slices.Concat(surgeSettings, []string{"stream.apps.standin.warm=0"})...)
	dev := c.StartDev()
	surge(t, c)

	// A worker that an operator drains is replaced.
	drained := workers(t, c.Admin)[0].ID
	c.Command([]string{"drain", drained}).Start(t).Succeed(rig.Patience)
	await(t, c.Admin, "default", func(p pool) bool {
		now := workers(t, c.Admin)
		return settled(1)(p) && len(now) == 1 && now[0].ID != drained
	})
	if code, _ := rig.Get(t, c.Admin+"/v1/scaling"); code != http.StatusUnauthorized {
		t.Errorf("without the token, the pools answer %d", code)
	}
	dev.Stop()
}

// play starts a battle for one player, which lasts until it is told to finish.
func play(t *testing.T, c *rig.Cluster, mode string) (tell func(order string)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.Patience)
	t.Cleanup(cancel)
	session, err := client.Login(ctx, c.Login, client.Guest(client.NewDeviceID(), ""))
	check(t, err)
	t.Cleanup(session.Close)
	_, err = session.OpenRoom(ctx, mode)
	check(t, errors.Join(err, session.StartRoom(ctx)))
	place, err := session.Assignment(ctx)
	check(t, err)
	b, err := session.Join(ctx, place)
	check(t, err)
	t.Cleanup(b.Close)
	go func() {
		for err := error(nil); err == nil; {
			_, err = b.Next(ctx)
		}
	}()
	return func(order string) {
		t.Helper()
		check(t, b.Call(ctx, 0, wrapperspb.String(order)))
	}
}

func TestWithoutADriverLongBattlesAreGatheredAndNoneIsCutShort(t *testing.T) {
	for _, mode := range []string{"count", "pinned"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c := rig.Dev(t, append(scaled("default", "max=2", "idle_timeout=1s", "spare_percent=0"), "battle.capacity=2", "modes.duel.time_limit=5s", "log.level=info", "stream.apps.standin.warm=0")...)
			c.Binary = survive.Binary(t)
			dev := c.StartDev()
			oneClosed := func(p pool) bool { return p.Wanted == 1 && p.Draining == 1 }
			await(t, c.Admin, "default", oneClosed)
			testenv.Eventually(t, rig.Patience, func() error {
				all := workers(t, c.Admin)
				if i := slices.IndexFunc(all, func(n node.Summary) bool { return n.State == cluster.Draining }); i < 0 {
					return errors.New("no worker is listed as draining")
				} else if code, _ := rig.Get(t, "http://"+all[i].OpsAddr+"/readyz"); code == http.StatusOK {
					return errors.New("the closed worker is ready, so Kubernetes would not take it first")
				}
				return nil
			})

			// Two fill the open worker. The third is in a queue, which opens the other.
			first, second := play(t, c, mode), play(t, c, mode)
			bots := c.StartBots(2, "duel")
			await(t, c.Admin, "default", func(p pool) bool { return settled(2)(p) && p.Load == 3 })
			awaitMetric(t, c.Admin, `muster_scaling_wanted_workers{pool="default"} 2`)
			third := play(t, c, mode)
			c.Report(bots)
			first("finish")

			if mode == "pinned" {
				await(t, c.Admin, "default", func(p pool) bool {
					return strings.Contains(dev.Log(), "a battle has not moved") && settled(2)(p) && p.Standby == 1 && p.Load == 2
				})
			} else {
				await(t, c.Admin, "default", func(p pool) bool { return oneClosed(p) && p.Load == 2 })
			}
			second("finish")
			third("finish")
			await(t, c.Admin, "default", oneClosed)
			awaitMetric(t, c.Admin, `muster_scaling_wanted_workers{pool="default"} 1`)
			dev.Stop()
		})
	}
}
