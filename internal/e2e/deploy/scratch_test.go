//go:build deploy

package deploy

import (
	"context"
	"testing"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestDeployScratch(t *testing.T) {
	for _, name := range []string{"zk", "redis", "mysql"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.Stores(t, "modes.duel.time_limit=12s")
			nodes := c.RunAll(cluster.Roles()...)
			lobby, _ := c.Node(nodes[2])
			within := func(d time.Duration) context.Context {
				ctx, cancel := context.WithTimeout(t.Context(), d*time.Second)
				t.Cleanup(cancel)
				return ctx
			}
			in := func() *client.Session {
				return must(client.Login(t.Context(), c.Login, client.Guest(client.NewDeviceID(), "x")))(t)
			}
			a, b, q, r := in(), in(), in(), in()
			go b.Play(t.Context(), "duel")
			battle := must(a.Play(t.Context(), "duel"))(t)
			began := time.Now()
			say := func(what string, err any) { t.Logf("%s %4.1fs %s: %v", name, time.Since(began).Seconds(), what, err) }
			go func() {
				n := 0
				for {
					if _, err := battle.Next(t.Context()); err != nil {
						say("battle over", []any{n, err})
						return
					}
					n++
				}
			}()
			go func() {
				for {
					e, err := a.Next(t.Context())
					if err != nil {
						return
					}
					if _, ok := e.(*musterv1.Rewarded); ok {
						say("rewarded", nil)
					}
				}
			}()
			store := map[string]*testenv.Server{"zk": c.ZooKeeper, "redis": c.Redis, "mysql": c.MariaDB}[name]
			store.Stop()
			time.Sleep(5 * time.Second)
			code, body := rig.Get(t, "http://"+lobby.OpsAddr+"/readyz")
			say("readyz", []any{code, body})
			_, err := q.Profile(within(3))
			say("profile", err)
			_, err = client.Login(within(12), c.Login, client.Guest(client.NewDeviceID(), "x"))
			say("login", err)
			go r.Play(within(6), "duel")
			_, err = q.Play(within(6), "duel")
			say("play", err)
			time.Sleep(time.Until(began.Add(30 * time.Second)))
			store.Start()
			say("store back", nil)
			testenv.Eventually(t, time.Minute, func() error {
				_, err = client.Login(within(12), c.Login, client.Guest(client.NewDeviceID(), "x"))
				return err
			})
			say("login works", nil)
			time.Sleep(6 * time.Second)
			p, err := a.Profile(within(3))
			say("played", []any{p.GetPlayed(), err})
		})
	}
}
