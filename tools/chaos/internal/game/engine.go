package game

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Engine is a stream instance that signals and has no media. Its offer names the process.
// Like a real engine it outlives its socket, so that ending it is the worker's job. It
// returns once the file lifeline has gone.
func Engine(streamerURL, lifeline string) {
	if streamerURL != "" {
		go signal(streamerURL)
	}
	for {
		if _, err := os.Stat(lifeline); err != nil {
			return
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func signal(url string) {
	ctx, name := context.Background(), rand.Text()
	conn, _, err := websocket.Dial(ctx, url, nil)
	for err == nil {
		var m struct {
			Type     string
			PlayerID json.RawMessage
		}
		switch err = wsjson.Read(ctx, conn, &m); m.Type {
		case "identify":
			err = wsjson.Write(ctx, conn, map[string]any{"type": "endpointId", "id": "engine"})
		case "playerConnected":
			err = wsjson.Write(ctx, conn, map[string]any{"type": "offer", "playerId": m.PlayerID, "sdp": name})
		}
	}
}
