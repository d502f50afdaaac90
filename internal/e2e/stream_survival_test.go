//go:build real

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// awaitTurn follows a place in the queue until it is a seat.
func awaitTurn(t *testing.T, c *rig.Cluster, p queuePlace) queuePlace {
	t.Helper()
	for ctx := patient(t); p.State != "seated"; check(t, ctx.Err()) {
		p = askQueue(t, "GET", c.Entrance+"/api/queue/"+p.Token+"?wait=5")
	}
	return p
}

// hangUp reads a viewer's socket to its end, and gives the reason for that.
func hangUp(conn *websocket.Conn) <-chan error {
	ended := make(chan error, 1)
	go func() {
		for {
			if _, _, err := conn.Read(context.Background()); err != nil {
				ended <- err
				return
			}
		}
	}()
	return ended
}

func TestAStreamingWorkerThatGoes(t *testing.T) {
	t.Parallel()
	c := rig.StreamStores(t, "supervised-stream.yaml", "stream.apps.showroom.connect_timeout=2m",
		"stream.apps.showroom.queue.place_timeout=2m", "stream.apps.showroom.reconnect_grace=0s")
	c.Run(cluster.BattleMgr)
	visit := func() queuePlace { return askQueue(t, "POST", c.Entrance+"/api/queue") }
	hire := func(set ...string) *rig.Process { return c.Run(cluster.Battle, set...) }
	view := func(p queuePlace) *websocket.Conn {
		conn, _ := watchStream(t, awaitTurn(t, c, p).WebSocketURL, nil)
		return conn
	}

	// A drain offers no free slot, and waits for the viewer.
	worker := hire("stream.apps.showroom.slots=2", "node.drain_timeout=10m")
	conn := view(visit())
	ended := hangUp(conn)
	worker.Signal(syscall.SIGTERM)
	testenv.Eventually(t, rig.Patience, func() error {
		if n, _ := c.Node(worker); n.State != "draining" {
			return fmt.Errorf("the worker is %q", n.State)
		}
		return nil
	})
	awaitMetrics(t, c.Admin, `muster_entrance_free_seats{app="showroom"} 0`)
	next := visit()
	if check(t, conn.Ping(patient(t))); next.State != "waiting" || len(ended) > 0 {
		t.Fatalf("the next visitor is %s, and %d streams have ended", next.State, len(ended))
	}
	check(t, conn.CloseNow())
	worker.Succeed(rig.Patience)

	// At its deadline it says why it stops waiting.
	worker = hire("node.drain_timeout=1s")
	ended = hangUp(view(next))
	worker.Stop()
	if err := <-ended; !strings.Contains(err.Error(), "shutting_down") {
		t.Fatalf("the viewer is told %v", err)
	}
	fetchAs(t, http.StatusNoContent, "DELETE", c.Entrance+"/api/queue/"+next.Token)

	// After a crash its viewer passes one who was waiting.
	worker = hire()
	viewer := visit()
	view(viewer)
	awaitMetrics(t, c.Admin, `muster_entrance_hosts{app="showroom",state="active"} 1`)
	waiting := visit()
	worker.Kill()
	testenv.Eventually(t, rig.Patience, func() error {
		// Until the worker's entry has gone, the entrance says to ask again.
		p, err := must(fetchOnce(patient(t), "GET", c.Entrance+"/api/queue/"+viewer.Token, ""))(t).place()
		if p.State != "waiting" {
			return fmt.Errorf("the viewer is %q: %w", p.State, err)
		}
		viewer = p
		return nil
	})
	if waiting = askQueue(t, "GET", c.Entrance+"/api/queue/"+waiting.Token); viewer.Position != 1 || waiting.Position != 2 {
		t.Fatalf("the viewer stands at %d and the other at %d", viewer.Position, waiting.Position)
	}
	hire()
	view(viewer)
}
