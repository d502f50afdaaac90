package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
)

const (
	idlePlayers = 9000
	// idleFor lets every link go through two heartbeats, whose garbage is part of the cost.
	idleFor = 2*link.Heartbeat + time.Second
)

func init() {
	for _, carrier := range []string{"tcp", "tls", "websocket"} {
		figure := strings.TrimSuffix("idle_player_bytes_"+carrier, "_tcp")
		parts = append(parts, part{"battle", "idle-" + carrier, func(r *run) { r.figures[figure] = idlePlayerBytes(r, carrier) }})
	}
}

// idlePlayerBytes is how much a Lobby process's resident memory grows for each player
// that signs in and stays. No garbage collection is forced.
func idlePlayerBytes(r *run, carrier string) int {
	r.needStores()
	c := rig.Stores(r, "lobby.capacity=20000")
	addr, options, set := c.Login, []client.Option(nil), []string(nil)
	switch carrier {
	case "websocket":
		addr = "ws" + strings.TrimPrefix(c.Page, "http")
	case "tls":
		dir, err := os.MkdirTemp("", "muster-bench-")
		r.check(err)
		r.Cleanup(func() { _ = os.RemoveAll(dir) })
		cert := testenv.WriteCertificate(r, dir)
		options, set = append(options, client.WithTLS(cert.Client)), []string{"node.tls.cert_file=" + cert.CertFile, "node.tls.key_file=" + cert.KeyFile}
	}
	lobby := c.Ready(c.Launch(cluster.Lobby, set...))
	c.RunAll(cluster.PlayerMgr, cluster.Login)
	gauge := func(name string) int {
		_, text := rig.Get(r, "http://"+lobby.OpsAddr+"/metrics")
		found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(text)
		if found == nil {
			r.Fatalf("the Lobby has no metric %s", name)
		}
		value, err := strconv.ParseFloat(found[1], 64)
		r.check(err)
		return int(value)
	}
	before := gauge("process_resident_memory_bytes")

	sessions := make([]*client.Session, idlePlayers)
	r.Cleanup(func() {
		var goodbyes sync.WaitGroup // each waits for its answer
		for _, s := range sessions {
			if s != nil {
				goodbyes.Go(s.Close)
			}
		}
		goodbyes.Wait()
	})
	logins, ctx := errgroup.WithContext(context.Background())
	logins.SetLimit(16)
	for i := range sessions {
		logins.Go(func() (err error) {
			if sessions[i], err = client.Login(ctx, addr, client.Guest(client.NewDeviceID(), fmt.Sprint("Idle ", i)), options...); err == nil {
				_, err = sessions[i].Profile(ctx)
			}
			return err
		})
	}
	r.check(logins.Wait())
	time.Sleep(idleFor)
	if links := gauge("muster_gate_links"); links != idlePlayers {
		r.Fatalf("the Lobby holds %d links, not %d", links, idlePlayers)
	}
	return (gauge("process_resident_memory_bytes") - before) / idlePlayers
}
