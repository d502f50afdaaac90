package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const instances = 1000

func init() { parts = append(parts, part{"stream", "instances", measureInstances}) }

// measureInstances takes a worker's resident memory with no instance and with 1,000,
// each a supervised process with a battle and a viewer. The processes only sleep, and
// this one speaks for them.
func measureInstances(r *run) {
	r.needStores()
	dir, err := os.MkdirTemp("", "muster-bench-")
	r.check(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	urls, app := filepath.Join(dir, "urls"), "stream.apps.showroom."
	c := rig.StreamStores(r, "supervised-stream.yaml",
		app+`command=[sh, -c, 'echo "$0" >> "$1"; exec sleep 900', {streamer_url}, `+urls+`]`,
		fmt.Sprint(app, "slots=", instances), app+"warm=0", app+"connect_timeout=5m", fmt.Sprint("battle.capacity=", 2*instances))
	worker := c.RunAll(cluster.Battle, cluster.BattleMgr)[0]
	before := workerMemory(r, worker.PID())

	ctx, cancel := context.WithCancel(context.Background())
	r.Cleanup(cancel)
	var playing atomic.Int64
	for range instances {
		testenv.Eventually(r, rig.Patience, func() error {
			code, location := rig.Get(r, c.Entrance)
			page, err := url.Parse(location)
			if code != http.StatusFound || err != nil {
				return fmt.Errorf("the entrance answers %d", code)
			}
			playPart(ctx, r, page.Query().Get("ss"), &playing)
			return nil
		})
	}
	var started []string
	testenv.Eventually(r, rig.Patience, func() error {
		text, _ := os.ReadFile(urls)
		if started = strings.Fields(string(text)); len(started) < instances {
			return fmt.Errorf("%d instances have started", len(started))
		}
		return nil
	})
	for _, streamerURL := range started {
		playPart(ctx, r, streamerURL, &playing)
	}
	allPlay := func() error {
		if n := playing.Load(); n != instances {
			return fmt.Errorf("%d instances have a viewer", n)
		}
		return nil
	}
	testenv.Eventually(r, rig.Patience, allPlay)
	after := workerMemory(r, worker.PID())
	r.check(allPlay())
	r.figures["instances"] = instances
	r.figures["instance_bytes"] = (after - before) / instances
	r.figures["empty_worker_bytes"] = before
}

// playPart is an engine or a viewer, whichever it is greeted as. An engine counts in
// playing from its viewer's answer until either leaves.
func playPart(ctx context.Context, r *run, socketURL string, playing *atomic.Int64) {
	conn, _, err := websocket.Dial(ctx, socketURL, nil) //nolint:bodyclose // Dial closes it.
	r.check(err)
	sdp := strings.Repeat("a=as long as a browser's\r\n", 250)
	go func() {
		engine := false
		for {
			var in struct{ Type, PlayerID string }
			if wsjson.Read(ctx, conn, &in) != nil || in.Type == "playerDisconnected" {
				playing.Add(-1)
				return
			}
			out := map[string]string{}
			switch {
			case in.Type == "identify":
				engine, out["type"], out["id"] = true, "endpointId", "bench"
			case in.Type == "config" && !engine:
				out["type"] = "listStreamers"
			case in.Type == "streamerList":
				out["type"], out["streamerId"] = "subscribe", "bench"
			case in.Type == "playerConnected":
				out["type"], out["playerId"], out["sdp"] = "offer", in.PlayerID, sdp
			case in.Type == "offer":
				out["type"], out["sdp"] = "answer", sdp
			case in.Type == "answer":
				playing.Add(1)
			}
			if len(out) > 0 {
				_ = wsjson.Write(ctx, conn, out) // the next read fails too
			}
		}
	}()
}

func workerMemory(r *run, pid int) int {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	r.check(err)
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	r.check(err)
	return resident * os.Getpagesize()
}
