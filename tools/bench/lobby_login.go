package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

const (
	loginGuests = 10_000
	// loginsAtOnce is how many clients are signing in at any moment.
	loginsAtOnce = 64
)

func init() { parts = append(parts, part{"lobby", "logins", measureLogins}) }

// measureLogins times guests who come back after their actors have gone to sleep: each
// dials Login, signs in, dials its Lobby, is let in, and stays. The clients, the nodes
// and the stores all share the machine.
func measureLogins(r *run) {
	r.needStores()
	c := rig.Stores(r, fmt.Sprint("lobby.capacity=", 2*loginGuests))
	c.RunAll(cluster.Lobby, cluster.PlayerMgr, cluster.Login)
	guests, players := make([]client.Credential, loginGuests), make([]string, loginGuests)
	for i := range guests {
		guests[i] = client.Guest(client.NewDeviceID(), "")
	}
	round := func() (perSecond float64, waits []time.Duration) {
		sessions := make([]*client.Session, loginGuests)
		perSecond, waits = timeLogins(r, func(ctx context.Context, i int) (err error) {
			sessions[i], err = client.Login(ctx, c.Login, guests[i])
			return err
		})
		var goodbyes sync.WaitGroup
		for i, s := range sessions {
			if s.Err() != nil || players[i] != "" && players[i] != s.PlayerID() {
				r.Fatalf("guest %d was %q and is %q, with the error %v", i, players[i], s.PlayerID(), s.Err())
			}
			players[i] = s.PlayerID()
			goodbyes.Go(s.Close)
		}
		goodbyes.Wait()
		testenv.Eventually(r, rig.Patience, func() error {
			for _, n := range c.Status() {
				if n.Role == cluster.Lobby && n.Ability > 0 {
					time.Sleep(time.Second)
					return fmt.Errorf("%d players are still awake", n.Ability)
				}
			}
			return nil
		})
		return perSecond, waits
	}
	r.figures["first_logins_per_s"], _ = round()
	perSecond, waits := round()
	bare := bareLogins(r, c, players)
	r.figures["logins_per_s"], r.figures["bare_logins_per_s"], r.figures["login_ratio"] = perSecond, bare, math.Round(100*perSecond/bare)/100
	r.figures["login_p99_ms"] = percentile(waits, 0.99).Milliseconds()
}

func timeLogins(r *run, login func(ctx context.Context, i int) error) (perSecond float64, waits []time.Duration) {
	waits = make([]time.Duration, loginGuests)
	clients, ctx := errgroup.WithContext(context.Background())
	var next atomic.Int64
	began := time.Now()
	for range loginsAtOnce {
		clients.Go(func() error {
			for i := int(next.Add(1) - 1); i < loginGuests; i = int(next.Add(1) - 1) {
				asked := time.Now()
				if err := login(ctx, i); err != nil {
					return err
				}
				waits[i] = time.Since(asked)
			}
			return nil
		})
	}
	r.check(clients.Wait())
	return math.Round(loginGuests / time.Since(began).Seconds()), waits
}

// bareLogins is the least that any such login does, in one process with no cluster: two
// connections with an exchange on each, a read of the account, and the taking of the
// player's row from the same MariaDB.
func bareLogins(r *run, c *rig.Cluster, players []string) float64 {
	shards, err := shard.OpenMySQL(context.Background(), shard.Settings{Shards: c.Shards}, nil)
	r.check(err)
	defer shards.Close()
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	defer echo.Close()
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() {
				defer conn.Close()
				if message := make([]byte, 128); readAll(conn, message) == nil {
					_, _ = conn.Write(message) // the client reports what goes wrong
				}
			}()
		}
	}()
	exchange := func() error {
		conn, err := net.Dial("tcp", echo.Addr().String())
		if err != nil {
			return err
		}
		defer conn.Close()
		message := make([]byte, 128)
		_, err = conn.Write(message)
		return errors.Join(err, readAll(conn, message))
	}
	store := accounts.New(shards)
	perSecond, _ := timeLogins(r, func(ctx context.Context, i int) error {
		id, _, _ := strings.Cut(players[i], "@")
		_, _, err := shards.Acquire(ctx, kinds.Player.Spec.Name, players[i], 0, false)
		return errors.Join(err, exchange(), store.Standing(ctx, id), exchange())
	})
	return perSecond
}

func readAll(conn net.Conn, message []byte) error {
	_, err := io.ReadFull(conn, message)
	return err
}
