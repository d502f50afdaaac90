package web

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/swarm"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// bots are ordinary clients. They take turns on a fixed set of accounts, so that
// asking for them again and again stores nothing more.
type bots struct {
	node *node.Node
	idle chan client.Credential
}

func newBots(n *node.Node, limit int) *bots {
	b := &bots{node: n, idle: make(chan client.Credential, limit)}
	for i := range limit {
		b.idle <- client.Guest(client.NewDeviceID(), fmt.Sprintf("Bot %d", i+1))
	}
	return b
}

func (b *bots) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var order struct {
		Mode   string `json:"mode"`
		RoomID string `json:"room_id"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&order); err != nil {
		node.WriteError(w, http.StatusBadRequest, musterv1.Errorf(musterv1.Code_CODE_INVALID, `send {"mode": NAME}, and "room_id" for a room`))
		return
	}
	brain, ok := swarm.BrainFor(b.node.Game, order.Mode)
	if !ok {
		node.WriteError(w, http.StatusNotFound, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "the game has no bot for mode %.64q", order.Mode))
		return
	}
	select {
	case credential := <-b.idle:
		go func() {
			defer func() { b.idle <- credential }()
			ctx, addr := b.node.Context(), node.ClientAddr(b.node.Entry.PublicAddr, b.node.Entry.TLS)
			if err := swarm.Play(ctx, addr, credential, order.Mode, order.RoomID, brain); err != nil && ctx.Err() == nil {
				b.node.Log.Info("a bot did not play", "mode", order.Mode, "error", err)
			}
		}()
		w.WriteHeader(http.StatusAccepted)
	default:
		node.WriteError(w, http.StatusServiceUnavailable,
			musterv1.Errorf(musterv1.Code_CODE_FULL, "all %d bots are busy; try again later, or raise login.bots", cap(b.idle)))
	}
}
